"""Finding the categories that are nested in others, so that means need not average over cells that cannot exist."""

from collections.abc import Mapping, Sequence
from itertools import permutations

import numpy as np

from app.arrays import Ints
from app.engine.supervision import checkpoint
from app.formula.references import columns_of
from app.model.model import Nesting, Typical
from app.model.variables import labels_of
from app.observations.observations import Observations
from app.observations.piece import Piece


def find_nestings(rows: Observations, typical: Mapping[str, Typical]) -> tuple[Nesting, ...]:
    """A category is nested in another if the formula says so, as a / b does, or if each level lies in just one."""
    design = rows.design
    terms = [set(columns_of([design.nodes[text] for text in term.variables], rows.columns)) for term in design.terms]
    sizes = {
        name: len(own.levels) for name, own in typical.items() if len(own.levels) > 1 and name in set().union(*terms)
    }

    def by_formula(inner: str, outer: str) -> bool:
        with_inner = [term for term in terms if inner in term]
        return all(outer in term for term in with_inner) and sum(outer in term for term in terms) > len(with_inner)

    pairs = [pair for pair in permutations(sizes, 2) if by_formula(*pair) or sizes[pair[0]] > sizes[pair[1]]]
    outers: dict[str, list[str]] = {}
    for (inner, outer), found in zip(pairs, _combinations(rows, typical, pairs), strict=True):
        if by_formula(inner, outer) or len(found) == sizes[inner]:
            outers.setdefault(inner, []).append(outer)
    sets = [(inner, *own) for inner, own in outers.items()]
    return tuple(
        Nesting(names, tuple(map(tuple, found.tolist())))
        for names, found in zip(sets, _combinations(rows, typical, sets), strict=True)
    )


def _combinations(rows: Observations, typical: Mapping[str, Typical], sets: Sequence[tuple[str, ...]]) -> list[Ints]:
    """The combinations of levels that occur in each set of variables. Each has the shape (count, variables)."""

    def occurring(piece: Piece) -> list[Ints]:
        codes = {name: labels_of(piece.frame, name, typical[name]).values for name in set().union(*sets)}
        return [_distinct(np.column_stack([codes[name] for name in names])) for names in sets]

    def merge(some: list[Ints], more: list[Ints]) -> list[Ints]:
        return [_distinct(np.vstack(pair)) for pair in zip(some, more, strict=True)]

    return rows.pieces.reduce(occurring, merge) if sets else []


def _distinct(codes: np.ndarray) -> Ints:
    checkpoint(cells=10 * codes.size)
    return np.unique(codes[~np.isnan(codes).any(axis=1)].astype(np.intp), axis=0)
