"""A model's linear predictor, as a sum of parts. Each part gives its own values, SQL and text."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from math import nan
from typing import ClassVar

import numpy as np

from app.arrays import Floats, Mask
from app.formula.design import Design
from app.formula.equation import write_operand, write_terms
from app.formula.evaluate import Scope
from app.formula.sql.text import literal
from app.lazy import lazy
from app.model.estimates import Estimates
from app.model.sql_sums import SqlSums
from app.settings import Limits
from app.stats.linalg.blocks import Block, Blocks
from app.tables.column import Column, Frame


@dataclass(frozen=True)
class NewRows:
    """Rows to predict, with the design's terms evaluated on them."""

    scope: Scope
    variables: dict[str, Column]  # The design's variables, offsets and groupings.
    matrix: Blocks

    @property
    def frame(self) -> Frame:
        return self.scope.frame


@dataclass(frozen=True)
class Contribution:
    """What one part adds to each row's linear predictor."""

    values: Floats | float
    std_errors: Floats | float = 0.0  # NaN if they are not known.
    estimable: Mask | bool = True
    df: Floats | float = nan
    leverage: Floats | float = 0.0


@dataclass(frozen=True)
class SqlPart:
    summands: list[str]
    conditions: list[str]  # A row has a prediction only if it meets them all.


class Part(ABC):
    why_not_estimable: ClassVar[str | None] = None  # The reason, for a row that this part cannot estimate.

    @abstractmethod
    def predict(self, rows: NewRows) -> Contribution: ...

    @abstractmethod
    def sql(self, sums: SqlSums) -> SqlPart: ...

    @abstractmethod
    def text(self, digits: int, limits: Limits) -> list[str]:
        """The part's summands in the model's equation."""


class GroupEffects(Part):
    """A part with a value for each level of the design's groupings."""

    @property
    @abstractmethod
    def most_levels(self) -> int:
        """The number of levels in its largest grouping."""

    def levels(self) -> Mapping[str, tuple[str, ...]]:
        """The levels of each grouping in which a row with any other level has no prediction."""
        return {}

    def positions(self, groups: Mapping[str, Column]) -> dict[str, Floats]:
        """Each row's position among those levels; NaN for any other level."""
        return {}

    @abstractmethod
    def fitted(self, block: Block) -> Floats | float:
        """The part's value for some of the rows fitted."""


@dataclass(frozen=True)
class Terms(Part):
    """The design's columns times their coefficients."""

    design: Design
    estimates: Estimates
    judges_rows: bool = True  # False if another part decides which rows are estimable.

    def predict(self, rows: NewRows) -> Contribution:
        def combine(block: Block) -> Floats:
            found = self.estimates.linear_combination(block.x)
            leverage = np.square(found.coordinates).sum(axis=1)
            return np.array(
                [found.values, found.std_errors, found.estimable, np.full(len(leverage), found.df), leverage]
            )

        values, std_errors, estimable, df, leverage = rows.matrix.stack(combine)
        shared_df = float(df[0]) if len(df) and (df == df[0]).all() else df  # One critical value then serves all.
        return Contribution(values, std_errors, estimable == 1 if self.judges_rows else True, shared_df, leverage)

    def sql(self, sums: SqlSums) -> SqlPart:
        basis, weights = self.estimates.basis, np.zeros(len(self.estimates.coefficients))
        weights[basis.kept] = self.estimates.centred
        total = sums.combination(weights, self.estimates.origin, every_term=True)
        return SqlPart([total], list(self._dependencies_hold(sums)) if self.judges_rows else [])

    def text(self, digits: int, limits: Limits) -> list[str]:
        estimates = self.estimates
        values = estimates.solution if estimates.infinite else estimates.coefficients
        return [write_terms(self.design, values, digits, limits)]

    def _dependencies_hold(self, sums: SqlSums) -> Iterator[str]:
        """The conditions that each aliased column follows from the others, as it did in the rows fitted."""
        basis = self.estimates.basis
        for column, dependency, tolerance in zip(basis.aliased, basis.dependencies.T, basis.tolerances, strict=True):
            weights = np.zeros(len(basis.center))
            weights[basis.kept] = -basis.whitening @ dependency
            weights[np.abs(weights) * basis.spreads < tolerance / 100] = 0
            weights[column] = 1
            yield f"ABS({sums.combination(weights)}) <= {literal(10 * tolerance)}"


@dataclass(frozen=True)
class Offsets(Part):
    design: Design

    def predict(self, rows: NewRows) -> Contribution:
        return Contribution(self.design.offset(rows.variables))

    def sql(self, sums: SqlSums) -> SqlPart:
        values = (sums.writer.value(self.design.nodes[text]) for text in self.design.offsets)
        return SqlPart([sums.writer.dialect.summand(value.number) for value in values], [])

    def text(self, digits: int, limits: Limits) -> list[str]:
        return [write_operand(self.design, self.design.nodes[text].children[0]) for text in self.design.offsets]


@dataclass(frozen=True)
class Predictor:
    terms: Terms
    group_effects: tuple[GroupEffects, ...] = ()

    @lazy
    def parts(self) -> list[Part]:
        offsets = [Offsets(self.terms.design)] if self.terms.design.offsets else []
        return [self.terms, *offsets, *self.group_effects]

    @lazy
    def known_levels(self) -> dict[str, tuple[str, ...]]:
        return {text: levels for part in self.group_effects for text, levels in part.levels().items()}

    @property
    def why_not_estimable(self) -> str:
        if self.terms.estimates.infinite:
            return "this rests on a coefficient that separation leaves without an estimate."
        aliased = "the fit has aliased terms, and this combination of values was never seen, so it has no estimate."
        return next(filter(None, (part.why_not_estimable for part in self.parts)), aliased)

    def predict(self, rows: NewRows) -> Contribution:
        """The sum of the parts, whose errors are taken as independent."""
        total = self.terms.predict(rows)
        for more in (part.predict(rows) for part in reversed(self.parts[1:])):
            total = replace(
                total,
                values=total.values + more.values,
                std_errors=np.hypot(total.std_errors, more.std_errors),
                estimable=total.estimable & more.estimable,
            )
        return total

    def fitted_group_effects(self, block: Block) -> Floats | float:
        return sum((part.fitted(block) for part in self.group_effects), 0.0)
