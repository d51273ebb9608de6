"""A fitted model, and the rows that it was fitted to."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.arrays import Floats, Mask
from app.formula.design import Design
from app.formula.evaluate import Scope
from app.schemas.fit import Summary
from app.settings import Limits
from app.stats.blocks import Blocks
from app.stats.influence import Influence, influence, leverages, robust_influence
from app.stats.moments import lengths
from app.stats.qr import Factorisation
from app.stats.robust import robust_weights
from app.tables.column import Column, ColumnType, Frame


@dataclass(frozen=True)
class Uncertainty:
    """The coefficients' covariance in the orthonormal basis is `spread² root root'`."""

    spread: float
    root: Floats | None  # None for the identity, as classical standard errors have it.
    df: int  # Of t.

    def std_errors(self, combinations: Floats) -> Floats:
        """Of each row of (m, k) combinations of coordinates."""
        classical = lengths(combinations, axis=1)
        if self.root is None:
            return self.spread * classical
        sandwich = lengths(combinations @ self.root, axis=1)
        # A sandwich can be empty in some direction, as for a category within one cluster. That is no certainty.
        return self.spread * np.where(sandwich >= 1e-6 * classical, sandwich, np.nan)


@dataclass(frozen=True)
class Model:
    """All that a prediction needs. Its size does not grow with the rows fitted."""

    summary: Summary
    design: Design
    columns: dict[str, ColumnType]  # Those kept with its rows.
    qr: Factorisation
    centred_estimates: Floats
    uncertainty: Uncertainty
    max_leverage: float
    noise: float  # The length of weighted residuals that rounding alone could give.
    total_rows: int
    incomplete: tuple[str, ...]  # The columns whose gaps left rows out.

    @property
    def is_robust(self) -> bool:
        return self.summary.method != "least_squares"

    def linear_predictor(self, block: Floats) -> Floats:
        return self.qr.centre(block) @ self.centred_estimates + float(self.qr.center[-1])


@dataclass(frozen=True)
class Sample:
    """The rows used."""

    frame: Frame
    residuals: Floats


@dataclass(frozen=True)
class Fitted:
    """A model with its rows. Each array has one entry for each row used, and is computed when first needed."""

    model: Model
    sample: Sample
    limits: Limits

    @cached_property
    def variables(self) -> dict[str, Column]:
        return self.model.design.evaluate(self.sample.frame, self.limits)

    def matrix(self, *, sum_to_zero: bool = False) -> Blocks:
        design = self.model.design
        return design.matrix(design.encode(self.variables), len(self.sample.frame), sum_to_zero=sum_to_zero)

    @cached_property
    def observed(self) -> Floats:
        design = self.model.design
        return Scope(self.sample.frame, design.learnt, self.limits).variable(design.nodes[design.response]).values

    @cached_property
    def offset(self) -> Floats | float:
        return self.model.design.offset(self.variables)

    @cached_property
    def fitted(self) -> Floats:
        return self.matrix().map(self.model.linear_predictor) + self.offset

    @cached_property
    def prior_weights(self) -> Floats:
        name = self.model.summary.weights
        return np.ones(len(self.sample.frame)) if name is None else self.sample.frame.columns[name].values

    @cached_property
    def root_weights(self) -> Floats:
        return np.sqrt(self.prior_weights)

    @cached_property
    def weighted_residuals(self) -> Floats:
        return self.sample.residuals * self.root_weights

    @cached_property
    def weights(self) -> Floats:
        """For a robust fit, the robust weights."""
        summary = self.model.summary
        if summary.method == "least_squares":
            return self.prior_weights
        return robust_weights(summary.method, self.weighted_residuals, np.nan_to_num(summary.sigma))

    @property
    def set_aside(self) -> Mask:
        """The rows to which a robust fit gives under half weight."""
        return (self.weights < 0.5) & self.model.is_robust

    @cached_property
    def basis(self) -> Floats:
        return self.model.qr.basis(self.matrix(), self.root_weights if self.model.summary.weights else None)

    @cached_property
    def leverage(self) -> Floats:
        return leverages(self.basis, self.model.qr.condition)

    @cached_property
    def influence(self) -> Influence:
        model = self.model
        if model.is_robust:
            return robust_influence(self.weighted_residuals, self.leverage, model.summary.sigma, model.qr.rank)
        return influence(self.basis, self.weighted_residuals, self.leverage, model.summary.sigma, model.noise)

    @property
    def has_residuals(self) -> bool:
        """False for a perfect fit, a constant response, or no residual degrees of freedom."""
        summary = self.model.summary
        return summary.sigma > 0 and not any(warning.code == "constant_column" for warning in summary.warnings)

    @property
    def has_testable_residuals(self) -> bool:
        """With one degree of freedom the design alone fixes the residuals' pattern."""
        return self.has_residuals and self.model.summary.df_residual >= 2
