"""The tests of a model's assumptions. A weighted fit is judged on its rows times the roots of their weights."""

from dataclasses import dataclass

import numpy as np

from app.models.fitted import Fitted
from app.models.model import Model
from app.schemas.diagnostics import OutlierTest
from app.stats import residual_tests
from app.stats.collinearity import inflation_factors
from app.stats.moments import norm
from app.stats.residual_tests import Outcome
from app.stats.tails import t_p_value


@dataclass(frozen=True)
class Evidence:
    shapiro_wilk: Outcome | None = None
    jarque_bera: Outcome | None = None
    breusch_pagan: Outcome | None = None
    durbin_watson: Outcome | None = None
    reset: Outcome | None = None
    outlier: OutlierTest | None = None


def gather_evidence(fitted: Fitted) -> Evidence:
    if not fitted.has_testable_residuals:
        return Evidence()
    model, projection = fitted.model, fitted.projection
    residuals, effects = fitted.weighted_residuals / model.measures.sigma, model.estimates.effects
    flat = norm(effects[model.design.intercept :]) <= 1e-12 * np.hypot(norm(effects), norm(fitted.weighted_residuals))
    return Evidence(
        residual_tests.shapiro_wilk(residuals),
        residual_tests.jarque_bera(residuals),
        residual_tests.breusch_pagan(projection, residuals),
        residual_tests.durbin_watson(projection, residuals, fitted.rows.time_order),
        None if flat else residual_tests.reset(projection, residuals, fitted.rows.weighted(fitted.linear_predictor)),
        _outlier(fitted),
    )


def inflation(model: Model, groups: list[list[int]]) -> list[tuple[float, int]]:
    """For each group of the design's columns: its generalised VIF among these groups, and its estimated columns."""
    kept = set(model.estimates.basis.kept.tolist())
    groups = [[column for column in group if column in kept] for group in groups]
    position = {column: at for at, column in enumerate(column for group in groups for column in group)}
    if not position:
        return [(np.nan, 0)] * len(groups)
    centred = model.estimates.basis.coordinates[model.design.intercept :, list(position)]
    factors = inflation_factors(centred, [[position[column] for column in group] for group in groups])
    return list(zip(factors, map(len, groups), strict=True))


def _outlier(fitted: Fitted) -> OutlierTest | None:
    scores = fitted.influence.standardized if fitted.estimator.is_robust else fitted.influence.studentized
    if not (tested := np.count_nonzero(~np.isnan(scores))):
        return None
    at = np.nanargmax(np.abs(scores))
    p_value = min(1, tested * t_p_value(scores[at], fitted.model.measures.df_residual - 1))
    return OutlierTest(row=fitted.sample.frame.rows[at], statistic=scores[at], p_value=p_value)
