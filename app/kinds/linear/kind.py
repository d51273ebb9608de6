"""What the kinds share whose response is a prediction plus an error."""

from collections.abc import Callable, Iterator
from math import inf, nan, sqrt
from typing import Any, ClassVar, TypeVar

from app.arrays import Floats
from app.formula.design import Design
from app.kinds.linear.anova import variance_rows
from app.kinds.linear.intervals import linear_intervals
from app.kinds.linear.solution import LinearDetails
from app.kinds.linear.text import linear_measures
from app.model.fitted import Fitted
from app.model.kind import LINEAR_PICTURES, ROW_CHECKS, Kind, ResidualCheck
from app.model.linearised import Linearised, linear_block
from app.model.model import Model
from app.model.predictor import NewRows
from app.model.units import Smearing, log_of_response_base, own_units
from app.observations.observations import Observations
from app.observations.piece import counts_of
from app.schemas.anova import AnovaRow
from app.schemas.base import Notice
from app.schemas.fit import Picture
from app.schemas.summary import Summary
from app.stats.linalg.blocks import Block
from app.stats.linalg.projection import Projection
from app.stats.moments import EPSILON, norm

D = TypeVar("D", bound=LinearDetails)


class Linear(Kind[D]):
    residual_checks: ClassVar[tuple[ResidualCheck, ...]] = ("reset", "normal_residuals", *ROW_CHECKS)
    pictures: ClassVar[tuple[Picture, ...]] = LINEAR_PICTURES

    def is_consistent(self, model: Model[D]) -> bool:
        return model.details.std_estimates.shape == (len(model.design.names),) and not model.details.sigma < 0

    def summary_fields(self, model: Model[D]) -> dict[str, Any]:
        return {"sigma": model.details.sigma, "rss": model.details.rss, "rmse": model.details.rmse}

    def coefficient_columns(self, model: Model[D]) -> dict[str, Floats]:
        return {"std_estimate": model.details.std_estimates}

    def text_lines(self, summary: Summary) -> Iterator[str]:
        return linear_measures(summary)

    def intervals(
        self, model: Model[D], rows: NewRows, eta: Floats, std_errors: Floats, critical: Floats | float
    ) -> tuple[dict[str, Floats], list[Notice]]:
        return linear_intervals(model, rows, eta, std_errors, critical)

    def largest_leverage(self, model: Model[D]) -> float:
        rounding = 1e-9 + 1000 * EPSILON * model.estimates.basis.condition
        return model.details.max_leverage * (1 + rounding) if model.spec.weights is None else inf

    def error_scale(self, model: Model[D]) -> float:
        return model.details.sigma

    def log_ratio_per_unit(self, design: Design) -> float:
        return log_of_response_base(design)

    def smearing(self, model: Model[D], rows: Callable[[], Observations]) -> Smearing | None:
        return smearing_of(model, rows)

    def anova_rows(self, fitted: Fitted, type: int) -> Iterator[AnovaRow]:
        return variance_rows(fitted, type)

    def span(self, fitted: Fitted) -> Projection:
        return Projection(fitted.rows.blocks, fitted.model.estimates.basis, has_constant=False)

    def improvement(self, small: Fitted, large: Fitted, largest: Model[D]) -> tuple[float, float]:
        # The fall is d (d + 2 e). Without a curve, the larger fit's residuals e are at right angles to the change d.
        change, is_curved = small.each_row.residuals - large.each_row.residuals, bool(large.model.design.curve)
        size = sqrt(max(float(change @ (change + 2 * large.each_row.residuals)), 0)) if is_curved else norm(change)
        adds_terms = small.model.measures.df_residual != large.model.measures.df_residual
        size = size if adds_terms and size > large.model.estimates.noise else 0.0
        return size * size, (size / (largest.estimates.covariance.scale or nan)) ** 2

    def linearise(self, model: Model[D], block: Block) -> Linearised:
        return linear_block(model.estimates, block, model.predictor.fitted_group_effects(block))


def smearing_of(model: Model, rows: Callable[[], Observations]) -> Smearing | None:
    if not (units := own_units(model.design)).function:
        return None
    return units.smearing(rows().blocks.mapped(lambda own: (model.kind.linearise(model, own).errors, counts_of(own))))
