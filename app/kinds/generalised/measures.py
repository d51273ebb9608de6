"""The measures of a generalised fit, from its means."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from math import isinf, isnan, nan
from typing import Any

import numpy as np

from app.engine.stream import Stream
from app.errors import quote
from app.kinds.generalised.overdispersion import dispersion_test, explain_overdispersion, is_overdispersed
from app.kinds.linear.solution import no_residual_df
from app.model.estimates import Estimates
from app.model.linearised import Linearised
from app.model.measures import Measures
from app.model.model import Model
from app.observations.observations import Observations
from app.observations.piece import trials_of
from app.schemas.base import Notice
from app.schemas.summary import ChiSquaredTest, JointHypothesis
from app.stats import sandwich
from app.stats.likelihood.distributions import Gaussian
from app.stats.likelihood.family import Family
from app.stats.moments import QUARTILES
from app.stats.sketch import Sketch
from app.stats.tests.sums_of_squares import marginal
from app.stats.tests.tails import chi_squared_or_f, chi_squared_p_value


@dataclass(frozen=True)
class GeneralisedDetails:
    deviance: float
    null_deviance: float
    dispersion: float
    iterations: int


def measure_likelihood(
    rows: Observations, family: Family, linearised: Stream[Linearised], rank: int, null_deviance: float, iterations: int
) -> tuple[Measures, GeneralisedDetails, list[Notice]]:
    """`rank` counts every coefficient, whether its estimate is finite or not."""
    n, df, exact, warnings = len(rows), len(rows) - rank, linearised.fits_in_memory, []

    def sums(own: Linearised) -> tuple[float, float, float, Sketch, float]:
        sizes, likelihood = np.zeros(0), 0.0
        if family.estimates_dispersion:
            mean = family.link.at(own.eta)
            sizes = own.block.weighted(mean.value / np.sqrt(family.distribution.variance(mean)))[own.takes_part]
        else:
            likelihood = log_likelihood_of(family, 1.0, own)
        roots, sketch = own.deviance_residuals, Sketch.of(own.deviance_residuals, exact=exact)
        return float(roots @ roots), float(own.residuals @ own.residuals), float(sizes @ sizes), sketch, likelihood

    deviance, pearson, size, sketch, log_likelihood = linearised.sum(sums)
    dispersion = 1.0
    if family.estimates_dispersion:
        dispersion = nan if not df else pearson / df if pearson > 1e-26 * size else 0.0
        log_likelihood = nan
        if dispersion > 0 and not family.is_quasi:  # As R's, which takes the dispersion from the deviance.
            weight = n if isinstance(family.distribution, Gaussian) else rows.totals.weight
            log_likelihood = linearised.total(partial(log_likelihood_of, family, weight / deviance))
        if not dispersion > 0:
            message = f"The terms give {quote(rows.design.response)} exactly, so there is no error to test against."
            warnings.append(Notice(code="perfect_fit", message=message) if df else no_residual_df())
    elif is_overdispersed(test := dispersion_test(rows, linearised, df)):
        assert test is not None
        meaning, remedy, ways = explain_overdispersion(rows, test)
        warnings.append(Notice(code="overdispersion", message=f"{meaning} {remedy}", suggestions=ways))
    has_scale = not family.distribution.is_discrete or rows.spec.family == "negative_binomial"
    measures = Measures(n, df, sketch.quantiles(QUARTILES), log_likelihood, parameters=rank + has_scale)
    return measures, GeneralisedDetails(deviance, null_deviance, dispersion, iterations), warnings


def deviance_fields(details: GeneralisedDetails) -> dict[str, Any]:
    explained = 1 - details.deviance / (details.null_deviance or nan)
    return {"deviance": details.deviance, "null_deviance": details.null_deviance, "deviance_explained": explained}


def likelihood_ratio_test(model: Model[Any]) -> ChiSquaredTest | None:
    """The test of the model against the one with no terms. It needs classical errors."""
    details, df = model.details, len(model.term_parameters) - len(model.estimates.aliased)
    explained = details.null_deviance - details.deviance
    if model.spec.std_errors != "classical" or not (df and details.dispersion > 0) or isnan(explained):
        return None
    statistic = max(explained, 0) / details.dispersion
    return ChiSquaredTest(statistic=statistic, df=df, p_value=chi_squared_p_value(statistic, df))


def wald_test(estimates: Estimates, parameters: Collection[int]) -> JointHypothesis | None:
    """The test of all the terms' parameters, where a sandwich rules out the likelihood ratio."""
    covariance = estimates.covariance
    if covariance.root is None or estimates.infinite:
        return None
    directions = marginal(estimates.basis, parameters, [])
    if not (df1 := directions.shape[1]):
        return None
    standardised = estimates.whitened @ directions / covariance.scale
    if isnan(statistic := sandwich.wald(standardised, directions.T @ covariance.root)):
        return None
    df2 = None if isinf(covariance.df) else int(covariance.df)
    return JointHypothesis(df1=df1, df2=df2, **vars(chi_squared_or_f(statistic, df1, covariance.df)))


def log_likelihood_of(family: Family, precision: float, own: Linearised) -> float:
    """`precision` is a continuous family's, at a weight of 1."""
    block, trials, ones = own.block, trials_of(own.block), np.ones(len(own.eta))
    weights = ones if block.weights is None else block.weights
    if isinstance(family.distribution, Gaussian):
        copies, precisions = ones, weights * precision
    else:
        copies, precisions = (weights, ones * precision) if trials is None else (weights / trials, trials)
    densities = family.distribution.log_densities(block.y, family.link.at(own.eta), precisions)
    return float(copies @ np.where(own.takes_part, densities, 0))
