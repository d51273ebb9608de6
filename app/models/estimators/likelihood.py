"""The measures of a generalised fit, from its means."""

from functools import partial
from math import nan
from typing import Any

import numpy as np

from app.engine.stream import Stream
from app.errors import Suggestion, quote
from app.models.advice import with_family
from app.models.estimators.linear import no_residual_df
from app.models.linearised import Linearised
from app.models.model import LikelihoodRatio, Measures
from app.models.observations import Observations
from app.models.piece import trials_of
from app.models.text import show, state_p
from app.schemas.base import Notice
from app.spelling import option
from app.stats.glm.dispersion import pearson_test
from app.stats.glm.distributions import Gaussian
from app.stats.glm.family import Family
from app.stats.moments import QUARTILES
from app.stats.residual_tests import Outcome
from app.stats.sketch import Sketch
from app.stats.tails import chi_squared_p_value

# Under this, standard errors are less than a tenth too small.
_DISPERSION_THAT_MATTERS = 1.2


def measure_likelihood(
    rows: Observations, family: Family, linearised: Stream[Linearised], rank: int, null_deviance: float
) -> tuple[Measures, list[Notice]]:
    """`rank` counts every coefficient, whether its estimate is finite or not."""
    n, df, exact, warnings = len(rows), len(rows) - rank, linearised.fits_in_memory, []

    def sums(own: Linearised) -> tuple[float, float, float, Sketch, float]:
        sizes, likelihood = np.zeros(0), 0.0
        if family.estimates_dispersion:
            mean = family.link.at(own.eta)
            sizes = own.block.weighted(mean.value / np.sqrt(family.distribution.variance(mean)))[own.takes_part]
        else:
            likelihood = _log_likelihood(family, 1.0, own)
        roots, sketch = own.deviance_residuals, Sketch.of(own.deviance_residuals, exact=exact)
        return float(roots @ roots), float(own.residuals @ own.residuals), float(sizes @ sizes), sketch, likelihood

    deviance, pearson, size, sketch, log_likelihood = linearised.sum(sums)
    dispersion = 1.0
    if family.estimates_dispersion:
        dispersion = nan if not df else pearson / df if pearson > 1e-26 * size else 0.0
        log_likelihood = nan
        if dispersion > 0 and not family.is_quasi:  # As R's, which takes the dispersion from the deviance.
            weight = n if isinstance(family.distribution, Gaussian) else rows.totals.weight
            log_likelihood = linearised.total(partial(_log_likelihood, family, weight / deviance))
        if not dispersion > 0:
            message = f"The terms give {quote(rows.design.response)} exactly, so there is no error to test against."
            warnings.append(Notice(code="perfect_fit", message=message) if df else no_residual_df())
    elif is_overdispersed(test := dispersion_test(rows, linearised, df)):
        assert test is not None
        meaning, remedy, ways = explain_overdispersion(rows, test)
        warnings.append(Notice(code="overdispersion", message=f"{meaning} {remedy}", suggestions=ways))
    explained, model_df = null_deviance - deviance, rank - rows.design.intercept
    statistic = max(explained, 0) / dispersion if dispersion > 0 and model_df else nan
    has_scale = not family.distribution.is_discrete or rows.spec.family == "negative_binomial"
    measures = Measures(
        n,
        df,
        sketch.quantiles(QUARTILES),
        np.full(len(rows.design.names), nan),
        log_likelihood=log_likelihood,
        parameters=rank + has_scale,
        deviance=deviance,
        null_deviance=null_deviance,
        dispersion=dispersion,
        lr_test=LikelihoodRatio(statistic, model_df, chi_squared_p_value(statistic, model_df))
        if statistic >= 0
        else None,
    )
    return measures, warnings


def dispersion_test(rows: Observations, linearised: Stream[Linearised], df: int) -> Outcome | None:
    """Pearson's test, for Poisson counts and binomial groups. Single trials and survey weights leave it no meaning."""
    family, n = rows.spec.family, len(rows)
    if (
        df < 1
        or rows.spec.sample
        or not (family == "poisson" or (family == "binomial" and rows.totals.trials_a_row.high >= 2))
    ):
        return None

    def sums(own: Linearised) -> tuple[Any, ...]:
        trials, mean, weights = trials_of(own.block), own.fitted, own.block.piece.response.weights
        kurtoses = 1 / mean if trials is None else (1 / (mean * (1 - mean)) - 6) / trials
        copies = len(mean) if weights is None else np.sum(weights[own.block.rows] / (1 if trials is None else trials))
        # A row with next to no variance adds next to nothing to the sum, except once in a long while.
        return (
            own.residuals @ own.residuals,
            copies,
            np.minimum(kurtoses[own.takes_part], n).sum(),
            own.takes_part.sum(),
        )

    squares, copies, kurtoses, count = linearised.sum(sums)
    # Whatever the weights stand for, their unit says nothing about the scatter.
    return pearson_test(float(squares * n / copies), float(kurtoses / count), df)


def is_overdispersed(test: Outcome | None) -> bool:
    return test is not None and test.p_value < 0.01 and test.size > _DISPERSION_THAT_MATTERS


def explain_overdispersion(rows: Observations, test: Outcome) -> tuple[str, str, list[Suggestion]]:
    """What overdispersion means for this fit, and the remedy in words and as suggestions."""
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
    families = [f"quasi{spec.family}"]
    families += ["negative_binomial"] if spec.family == "poisson" and not rows.design.absorbed else []
    without = " without `method`" if spec.method == "firth" else ""
    remedy = f"Send {', or '.join(option('family', family) for family in families)}{without}."
    return message, remedy, [with_family(spec, family) for family in families]


def _log_likelihood(family: Family, precision: float, own: Linearised) -> float:
    """`precision` is a continuous family's, at a weight of 1."""
    block, trials, ones = own.block, trials_of(own.block), np.ones(len(own.eta))
    weights = ones if block.weights is None else block.weights
    if isinstance(family.distribution, Gaussian):
        copies, precisions = ones, weights * precision
    else:
        copies, precisions = (weights, ones * precision) if trials is None else (weights / trials, trials)
    densities = family.distribution.log_densities(block.y, family.link.at(own.eta), precisions)
    return float(copies @ np.where(own.takes_part, densities, 0))
