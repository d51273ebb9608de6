"""How a variable, and a term made of several, become columns of a design."""

from dataclasses import dataclass
from itertools import product
from math import prod

import numpy as np

from app.arrays import Floats, Ints
from app.engine.stream import Whole
from app.lazy import lazy
from app.stats.linalg.compact import Indicators
from app.stats.polynomials import Orthonormal
from app.tables.column import Column

MOST_ORDERED = 25


@dataclass(frozen=True)
class Factor:
    """A variable as one term codes it."""

    text: str
    levels: tuple[str, ...] | None  # None for numbers.
    suffixes: tuple[str, ...]  # What follows `text` in each column's name: a level, a degree, or nothing.
    ordered: bool = False  # Whether its contrasts are polynomials in the levels' positions.

    @property
    def omits_reference(self) -> bool:
        return self.levels is not None and len(self.suffixes) < len(self.levels)

    @property
    def is_polynomial(self) -> bool:
        return self.ordered and self.omits_reference

    @property
    def is_valid(self) -> bool:
        """Whether its columns suit its levels."""
        if self.levels is None:
            return not self.ordered
        count = len(self.levels)
        if len(set(self.levels)) < count or (self.ordered and count > MOST_ORDERED):
            return False
        return (
            len(self.suffixes) == count - 1 if self.is_polynomial else self.suffixes in (self.levels, self.levels[1:])
        )

    @lazy
    def contrasts(self) -> Floats:
        """(columns, levels) The polynomials."""
        positions = np.arange(len(self.suffixes) + 1.0)
        return np.array(Orthonormal.learn(Whole(positions), len(self.suffixes)).at(positions))

    def encode(self, column: Column) -> Floats:
        """Categories become positions among the levels fitted; NaN for any other."""
        return column.values if self.levels is None else column.as_category(self.text).with_levels(self.levels).values

    def code(self, values: Floats, sum_to_zero: bool) -> Floats:
        """(rows,) or (rows, columns) to (columns, rows)."""
        if self.levels is None:
            return values.T if values.ndim == 2 else values[None]
        if self.is_polynomial:
            return np.asarray(self.contrasts @ (np.arange(len(self.levels))[:, None] == values))
        indicators: Floats = (np.arange(self.omits_reference, len(self.levels))[:, None] == values).astype(float)
        return indicators - (values == 0) if sum_to_zero and self.omits_reference else indicators


@dataclass(frozen=True)
class Term:
    factors: tuple[Factor, ...]

    @property
    def label(self) -> str:
        return ":".join(factor.text for factor in self.factors)

    @property
    def width(self) -> int:
        return prod(len(factor.suffixes) for factor in self.factors)

    @property
    def variables(self) -> set[str]:
        return {factor.text for factor in self.factors}

    def code(self, encoded: dict[str, Floats], rows: slice | Ints, *, sum_to_zero: bool = False) -> Floats:
        """(columns, rows)"""
        columns, *others = (factor.code(encoded[factor.text][rows], sum_to_zero) for factor in self.factors)
        for other in others:
            columns = (other[:, None] * columns).reshape(-1, columns.shape[1])
        return columns

    @property
    def is_sparse(self) -> bool:
        """Whether its categories leave most of each row's columns zero."""
        categories = [factor for factor in self.factors if factor.levels]
        return not any(own.is_polynomial for own in categories) and prod(len(own.suffixes) for own in categories) > 3

    def indicators(self, encoded: dict[str, Floats], rows: slice | Ints, start: int) -> list[Indicators]:
        """A sparse term's columns, from `start` on: a set of indicators for each product of its numbers."""
        shape = [len(factor.suffixes) for factor in self.factors]
        places = np.arange(start, start + self.width).reshape(shape, order="F")
        categories = [at for at, factor in enumerate(self.factors) if factor.levels]
        # The last code is for the rows that fill no column.
        codes, is_blank, cells = np.zeros(1), np.zeros(1, dtype=bool), prod(shape[at] for at in categories)
        for at in categories:
            own = encoded[self.factors[at].text][rows] - self.factors[at].omits_reference
            codes, is_blank = codes * shape[at] + own, is_blank | ~(own >= 0)
        codes[is_blank] = cells
        columns = np.moveaxis(places, categories, range(len(categories))).reshape(cells, -1, order="C")
        numbers = Term(tuple(factor for factor in reversed(self.factors) if not factor.levels))
        values = numbers.code(encoded, rows) if numbers.factors else [None]
        whole = codes.astype(np.intp)
        return [Indicators(np.append(own, -1), whole, value) for own, value in zip(columns.T, values, strict=True)]

    def cells(self) -> list[tuple[int, ...]]:
        """Says which column of each factor goes into each of the term's columns. The first factor varies fastest."""
        return [cell[::-1] for cell in product(*(range(len(factor.suffixes)) for factor in self.factors[::-1]))]
