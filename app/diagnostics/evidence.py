"""The tests of a model's assumptions. A weighted fit is judged on its rows times the roots of their weights."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from app.arrays import Floats
from app.models.estimators.likelihood import dispersion_test
from app.models.fitted import Fitted
from app.models.model import Model
from app.schemas.diagnostics import OutlierTest
from app.stats import residual_tests
from app.stats.classification import area_under_curve, calibrate, hosmer_lemeshow
from app.stats.collinearity import inflation_factors
from app.stats.moments import EPSILON, norm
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
    dispersion: Outcome | None = None
    hosmer_lemeshow: Outcome | None = None
    auc: float = np.nan


def gather_evidence(fitted: Fitted) -> Evidence:
    if not fitted.has_testable_residuals:
        return Evidence()
    return _of_linear(fitted) if fitted.model.spec.is_linear else _of_generalised(fitted)


def is_binary(fitted: Fitted) -> bool:
    """Whether each row is a single trial."""
    trials = fitted.rows.response.trials
    return fitted.model.spec.event is not None and (trials is None or bool((trials == 1).all()))


def binary_outcomes(fitted: Fitted) -> tuple[Floats, Floats, Floats]:
    """A binomial model's responses, their fitted chances, and weights that sum to the number of trials."""
    rows, ones = fitted.rows, np.ones(len(fitted.rows))
    trials = len(rows) if rows.response.trials is None else rows.response.trials.sum()
    return rows.y, fitted.fitted, ones if rows.weights is None else rows.weights * (trials / rows.weights.sum())


def quantile_residuals(fitted: Fitted) -> Floats:
    """Normal if the family is right (Dunn and Smyth 1996). A count's is drawn within its step, always with one seed.

    A quasi family has no distribution, so its standardized deviance residuals stand in.
    """
    family, rows, ones = fitted.model.family, fitted.rows, np.ones(len(fitted.rows))
    if family.is_quasi:
        return fitted.influence.standardized
    precision = ones if rows.response.trials is None else rows.response.trials
    if family.estimates_dispersion:
        precision = (ones if rows.weights is None else rows.weights) / fitted.model.measures.dispersion
    under, up_to = family.distribution.chances_below(rows.y, fitted.fitted, precision)
    chances = under + np.random.default_rng(0).random(len(rows)) * (up_to - under)
    return np.asarray(ndtri(np.clip(chances, EPSILON, 1 - EPSILON)))


def _of_generalised(fitted: Fitted) -> Evidence:
    """The tests of a linear model apply to Pearson's residuals, and those of normality to the quantile residuals."""
    model, linearised, projection = fitted.model, fitted.linearised, fitted.projection
    assert linearised.weights is not None
    residuals, eta = linearised.residuals / model.estimates.covariance.scale, fitted.linear_predictor
    eta = eta - np.average(eta, weights=linearised.weights) if model.design.intercept else eta
    unit, roots = eta / (np.abs(eta[linearised.takes_part]).max() or 1), np.sqrt(linearised.weights)
    curves = np.ptp(eta) > 1e-9 * np.abs(fitted.linear_predictor).max()
    found = Evidence(
        durbin_watson=residual_tests.durbin_watson(projection, residuals, fitted.rows.time_order),
        reset=residual_tests.added_terms(projection, residuals, [roots * unit**2]) if curves else None,
        outlier=_outlier(fitted),
        dispersion=dispersion_test(fitted.rows, model.family, fitted.fitted, linearised, model.measures.df_residual),
    )
    if is_binary(fitted):
        outcomes = binary_outcomes(fitted)
        return replace(found, hosmer_lemeshow=hosmer_lemeshow(calibrate(*outcomes)), auc=area_under_curve(*outcomes))
    if model.family.is_quasi:
        return found
    normal = quantile_residuals(fitted)
    return replace(
        found, shapiro_wilk=residual_tests.shapiro_wilk(normal), jarque_bera=residual_tests.jarque_bera(normal)
    )


def _of_linear(fitted: Fitted) -> Evidence:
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
    df = fitted.model.measures.df_residual - 1 if fitted.model.family.estimates_dispersion else np.inf
    p_value = min(1, tested * t_p_value(scores[at], df))
    return OutlierTest(row=fitted.sample.frame.rows[at], statistic=scores[at], p_value=p_value)
