"""The measures of a generalised fit, from its means."""

from math import nan

import numpy as np

from app.arrays import Floats
from app.errors import quote
from app.models.estimators.estimator import Linearised
from app.models.estimators.linear import QUARTILES, no_residual_df
from app.models.model import LikelihoodRatio, Measures
from app.models.observations import Observations
from app.models.text import show, state_p
from app.schemas.base import Notice
from app.spelling import option
from app.stats.glm.dispersion import pearson_test
from app.stats.glm.distributions import Gaussian
from app.stats.glm.family import Family
from app.stats.glm.links import Mean
from app.stats.moments import norm, quantiles
from app.stats.residual_tests import Outcome
from app.stats.tails import chi_squared_p_value

# Under this, standard errors are less than a tenth too small.
_DISPERSION_THAT_MATTERS = 1.2


def measure_likelihood(
    rows: Observations, family: Family, mean: Mean, linearised: Linearised, rank: int, null_deviance: float
) -> tuple[Measures, list[Notice]]:
    """`rank` counts every coefficient, whether its estimate is finite or not."""
    assert linearised.deviance_residuals is not None
    n, df, warnings = len(rows), len(rows) - rank, []
    deviance, pearson, dispersion = norm(linearised.deviance_residuals) ** 2, norm(linearised.residuals), 1.0
    if family.estimates_dispersion:
        rounding = 1e-13 * norm(
            rows.weighted(mean.value / np.sqrt(family.distribution.variance(mean)))[linearised.takes_part]
        )
        dispersion = nan if not df else pearson**2 / df if pearson > rounding else 0.0
        if not dispersion > 0:
            message = f"The terms give {quote(rows.design.response)} exactly, so there is no error to test against."
            warnings.append(Notice(code="perfect_fit", message=message) if df else no_residual_df())
    elif is_overdispersed(test := dispersion_test(rows, family, mean.value, linearised, df)):
        assert test is not None
        warnings.append(Notice(code="overdispersion", message=" ".join(explain_overdispersion(rows, test))))
    explained, model_df = null_deviance - deviance, rank - rows.design.intercept
    statistic = max(explained, 0) / dispersion if dispersion > 0 and model_df else nan
    has_scale = not family.distribution.is_discrete or rows.spec.family == "negative_binomial"
    measures = Measures(
        n,
        df,
        quantiles(linearised.deviance_residuals, QUARTILES),
        np.full(len(rows.design.names), nan),
        log_likelihood=_log_likelihood(rows, family, mean, linearised, deviance) if dispersion > 0 else nan,
        parameters=rank + has_scale,
        deviance=deviance,
        null_deviance=null_deviance,
        dispersion=dispersion,
        lr_test=LikelihoodRatio(statistic, model_df, chi_squared_p_value(statistic, model_df))
        if statistic >= 0
        else None,
    )
    return measures, warnings


def dispersion_test(
    rows: Observations, family: Family, mean: Floats, linearised: Linearised, df: int
) -> Outcome | None:
    """Pearson's, for Poisson counts and binomial groups. Single trials can show nothing of it."""
    trials, taking_part = rows.response.trials, linearised.takes_part
    if rows.spec.family not in ("poisson", "binomial") or (family.is_binomial and (trials is None or trials.max() < 2)):
        return None
    squares = linearised.residuals**2
    if rows.weights is not None:  # Whatever the weights stand for, their unit says nothing about the scatter.
        squares /= np.mean(rows.weights if trials is None else rows.weights / trials)
    kurtoses = 1 / mean if trials is None else (1 / (mean * (1 - mean)) - 6) / trials
    # A row with next to no variance adds next to nothing to the sum, except once in a long while.
    return pearson_test(squares, np.minimum(kurtoses[taking_part], len(rows)), df) if df > 0 else None


def is_overdispersed(test: Outcome | None) -> bool:
    return test is not None and test.p_value < 0.01 and test.size > _DISPERSION_THAT_MATTERS


def explain_overdispersion(rows: Observations, test: Outcome) -> tuple[str, str]:
    """What it means, and the remedy."""
    spec = rows.spec
    harm = (
        f"so the standard errors are about {show(test.size**0.5, 2)} times too small"
        if spec.std_errors == "classical"
        else "which the standard errors allow for, but AIC and simulations do not"
    )
    message = (
        f"{quote(rows.design.response)} varies {show(test.size, 3)} times as much as the {spec.family} family allows "
        f"(Pearson {state_p(test.p_value)}), {harm}."
    )
    others = (
        f", or {option('family', 'negative_binomial')}" if spec.family == "poisson" and not rows.design.absorbed else ""
    )
    without = " without `method`" if spec.method == "firth" else ""
    return message, f"Send {option('family', 'quasi' + spec.family)}{others}{without}."


def _log_likelihood(rows: Observations, family: Family, mean: Mean, linearised: Linearised, deviance: float) -> float:
    """As R's, which estimates a continuous family's dispersion from the deviance."""
    if family.is_quasi:
        return nan
    ones, trials = np.ones(len(rows)), rows.response.trials
    weights = ones if rows.weights is None else rows.weights
    if isinstance(family.distribution, Gaussian):
        copies, precision = ones, weights * len(rows) / deviance
    elif family.distribution.is_discrete:
        copies, precision = (weights, ones) if trials is None else (weights / trials, trials)
    else:
        copies, precision = weights, ones * weights.sum() / deviance
    return float(
        copies @ np.where(linearised.takes_part, family.distribution.log_densities(rows.y, mean, precision), 0)
    )
