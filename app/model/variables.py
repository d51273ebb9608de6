"""Describing the columns that a model's predictions need."""

from collections.abc import Mapping, Sequence

import numpy as np

from app.errors import Problem, Rewrite, quote
from app.formula.design import Design
from app.formula.functions import arguments, labelled_by
from app.formula.references import uses_of
from app.formula.terms import crossed_parts
from app.model.model import Typical
from app.observations.observations import Observations
from app.observations.piece import Piece
from app.schemas.summary import Variable
from app.spelling import nearest_name, spell_name
from app.stats.moments import Moments
from app.tables.cells.use import Use
from app.tables.column import LOGICAL_LEVELS, Column, Frame
from app.tables.layout.header import folded

# A summary does not list more of an absorbed effect's levels than this.
_MOST_LEVELS_SHOWN = 1000


def describe_variables(design: Design, frame: Frame, groups: Sequence[Column]) -> list[Variable]:
    """Each column's type, with its range or its levels. `groups` are those of the absorbed effects."""
    nodes = [design.nodes[text] for text in (*design.factors, *design.offsets)]
    roles = [(node, Use.VALUE) for node in nodes]
    roles += [(part, Use.LABELS) for text in design.groupings for part in crossed_parts(design.nodes[text])]
    # In the order of the first term that has the column's own labels, so that the reference comes first.
    levels = {text: own.levels for text, own in zip(design.groupings, groups, strict=True)}
    for text, factor in reversed(design.factors.items()):
        if factor.levels:
            inner = labelled_by(design.nodes[text])
            inner = labelled_by(arguments(inner)["x"]) if inner.is_call("tolower") else inner
            levels |= {inner.value: factor.levels} if inner.kind == "name" else {}
    described = []
    for name, use in uses_of(roles, frame.columns).items():
        column = frame.columns[name]
        if column.kind == "logical":
            described.append(Variable(name=name, type="logical", levels=list(levels.get(name, LOGICAL_LEVELS))))
        elif column.kind == "category" or use == Use.LABELS:  # A number only ever inside factor() is a category.
            own = levels.get(name) or column.as_category(name).levels
            shown = own if len(own) <= _MOST_LEVELS_SHOWN or not design.groupings else ()
            described.append(Variable(name=name, type="category", levels=list(shown)))
        else:
            low, high = column.extremes
            described.append(Variable(name=name, type=column.kind, min=low, max=high))
    return described


def find_variable(variables: Sequence[Variable], name: str) -> Variable:
    """The one with this name, or failing that with this name in another letter case."""
    for spelling in (str, folded):
        if found := [variable for variable in variables if spelling(variable.name) == spelling(name)]:
            return found[0]
    known = f"Its variables are {quote(*(variable.name for variable in variables))}." if variables else "It has none."
    near = nearest_name(name, [variable.name for variable in variables])
    ways = [Rewrite(f"Use {near}", spell_name(name), spell_name(near))] if near else []
    raise Problem("unknown_column", f"The model has no variable {quote(name)}. {known}", column=name, suggestions=ways)


def counted_means(variables: Sequence[Variable], rows: Observations) -> dict[str, float]:
    """The numeric variables' means, over the observations that the rows stand for."""
    names = [variable.name for variable in variables if variable.levels is None]

    def moments(piece: Piece, name: str) -> Moments:
        values, counts = piece.frame.columns[name].values, piece.response.counts
        present = ~np.isnan(values)
        return Moments.of(values[present], None if counts is None else counts[present])

    totals = rows.pieces.sum(lambda piece: tuple(moments(piece, name) for name in names))
    return {name: own.mean for name, own in zip(names, totals, strict=True)}


def typical_values(variables: Sequence[Variable], frame: Frame, means: Mapping[str, float]) -> dict[str, Typical]:
    """`frame` shows every level and extreme. The `means` that are not given are taken from it."""
    found = {}
    for variable in variables:
        name, column = variable.name, frame.columns[variable.name]
        gaps = np.zeros(len(frame), dtype=bool) if column.is_surely_finite else np.isnan(column.values)
        if variable.levels is None:
            ends = variable.min, variable.max
            two_values = all(
                ((some == ends[0]) | (some == ends[1])).all() for some in (column.values[:50], column.values)
            )
            present = column.values[~gaps] if gaps.any() else column.values
            mean = means[name] if name in means else float(np.add.reduce(present) / len(present))
            found[name] = Typical(bool(gaps.any()), mean, two_values)
        elif variable.levels:
            labels = column.as_category(name).without_unused_levels()
            labels = labels.with_levels(variable.levels) if set(variable.levels) == set(labels.levels) else labels
            stored = np.empty(len(labels.levels))
            stored[labels.values[~gaps].astype(np.intp)] = column.values[~gaps]
            found[name] = Typical(bool(gaps.any()), levels=labels.levels, stored=tuple(stored.tolist()))
    return found


def labels_of(frame: Frame, name: str, typical: Typical) -> Column:
    """A variable's column. A category has its levels in the model's order."""
    column = frame.columns[name]
    return column.as_category(name).with_levels(typical.levels) if typical.levels else column
