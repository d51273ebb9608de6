"""The predictor of a model whose baseline is not among its coefficients: a log ratio to a reference row."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from app.arrays import Floats, Ints
from app.formula.design import Design
from app.formula.sql.text import literal
from app.formula.terms import crossed_parts
from app.model.estimates import Estimates
from app.model.kind import only_the_fit
from app.model.predictor import Contribution, GroupEffects, NewRows, SqlPart, Terms
from app.model.sql_sums import SqlSums, value_by_level
from app.observations.observations import Observations
from app.settings import Limits
from app.stats.likelihood.links import LINKS
from app.stats.linalg.blocks import Block
from app.tables.column import Column


@dataclass(frozen=True)
class ReferenceRows:
    levels: tuple[str, ...]  # The strata; empty if one reference serves all rows.
    values: Floats  # (strata, p)

    def positions(self, design: Design, variables: Mapping[str, Column]) -> Floats:
        """Each row's stratum; NaN for one that was not fitted."""
        return variables[design.groupings[0]].with_levels(self.levels).values

    def codes(self, design: Design, rows: NewRows) -> Ints:
        found = self.positions(design, rows.variables) if self.levels else np.zeros(len(rows.frame))
        return np.nan_to_num(found).astype(np.intp)

    def suits(self, design: Design) -> bool:
        shape = (len(self.levels) or 1, len(design.names))
        has_strata = len(set(self.levels)) == len(self.levels) and len(design.groupings) in (1, bool(self.levels))
        return has_strata and self.values.shape == shape and bool(np.isfinite(self.values).all())


def reference_row(rows: Observations, estimates: Estimates) -> ReferenceRows:
    """As in R, a column of zeros and ones is at zero, and any other at its mean. Aliased columns need all the means."""

    def sums(block: Block) -> tuple[Floats, Any, float]:
        weights = np.ones(len(block.y)) if block.weights is None else block.weights
        return weights @ block.x, ((block.x != 0) & (np.abs(block.x) != 1)).any(axis=0), weights.sum()

    totals, is_amount, weight = rows.blocks.sum(sums)
    return ReferenceRows((), (totals / weight * (is_amount | bool(estimates.aliased)))[None])


@dataclass(frozen=True, kw_only=True)
class RelativeTerms(Terms):
    references: ReferenceRows

    def predict(self, rows: NewRows) -> Contribution:
        centers = self.references.values[self.references.codes(self.design, rows)]
        relative = rows.matrix.changed(lambda block: replace(block, matrix=block.x - centers[block.rows]))
        return super().predict(replace(rows, matrix=relative))

    def sql(self, sums: SqlSums) -> SqlPart:
        total, shifts = sums.combination(self.estimates.solution, every_term=True), -self._at_references
        if not self.references.levels:
            sets = [part for text in self.design.groupings for part in crossed_parts(self.design.nodes[text])]
            return SqlPart([total, literal(shifts[0])], [f"(NOT {sums.writer.value(own).is_missing})" for own in sets])
        return SqlPart([total, value_by_level(sums, self.design.groupings[0], self.references.levels, shifts)], [])

    def text(self, digits: int, limits: Limits) -> list[str]:
        (terms,), shift = super().text(digits, limits), self._at_references[0]
        if self.references.levels:
            return [f"{terms} - reference({self.design.groupings[0]})"]
        return [f"{terms} {'+' if shift < 0 else '-'} {abs(shift):.{digits}g}" if shift else terms]

    @property
    def _at_references(self) -> Floats:
        return self.references.values @ self.estimates.solution


@dataclass(frozen=True)
class KnownStrata(GroupEffects):
    """The strata fitted. They add nothing to the predictor, but a row of any other stratum has no prediction."""

    design: Design
    references: ReferenceRows

    @property
    def most_levels(self) -> int:
        return len(self.references.levels)

    def levels(self) -> Mapping[str, tuple[str, ...]]:
        return {self.design.groupings[0]: self.references.levels}

    def positions(self, groups: Mapping[str, Column]) -> dict[str, Floats]:
        return {self.design.groupings[0]: self.references.positions(self.design, groups)}

    def fitted(self, block: Block) -> float:
        return 0.0

    def predict(self, rows: NewRows) -> Contribution:
        return Contribution(0.0)

    def sql(self, sums: SqlSums) -> SqlPart:
        return SqlPart([], [])

    def text(self, digits: int, limits: Limits) -> list[str]:
        return []


def ratio_intervals(eta: Floats, std_errors: Floats, critical: Floats | float) -> dict[str, Floats]:
    return only_the_fit(eta) | LINKS["log"].with_interval(eta, std_errors, critical * std_errors)
