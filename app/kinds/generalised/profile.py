"""Profile-likelihood intervals (Venzon and Moolgavkar 1988), as R's `confint` gives for a `glm`."""

from functools import cache, partial
from math import nan, sqrt

import numpy as np
import scipy

from app.arrays import Floats
from app.engine.supervision import declare_heavy
from app.errors import quote
from app.model.fitted import Fitted
from app.model.kind import ProfileIntervals
from app.model.linearised import without_separated
from app.schemas.base import Notice
from app.stats.likelihood.irls import Likelihood
from app.stats.likelihood.newton import NotConverged
from app.stats.moments import norm
from app.stats.tests.tails import normal_critical

_MOST_WIDENINGS = 40


def profile_intervals(fitted: Fitted, level: float) -> ProfileIntervals:
    model, estimates = fitted.model, fitted.model.estimates
    declare_heavy()
    blocks = fitted.rows.blocks.changed(partial(without_separated, estimates, model.family))
    likelihood, ends = Likelihood(blocks, estimates.basis, model.family), np.full((2, len(model.design.names)), nan)
    for column, gradient in zip(estimates.basis.kept, estimates.basis.to_estimates, strict=True):
        if estimates.std_errors[column] > 0:
            for side, sign in enumerate((-1, 1)):
                distance = _distance(fitted, likelihood, sign * gradient / norm(gradient), normal_critical(level))
                ends[side, column] = estimates.coefficients[column] + sign * distance * estimates.std_errors[column]
    lost = [model.design.names[at] for at in np.flatnonzero(np.isnan(ends).any(axis=0) & (estimates.std_errors > 0))]
    message = (
        f"For {quote(*lost)} the likelihood does not fall far enough within the family's range, so an end is null."
    )
    return ProfileIntervals(ends[0], ends[1], [Notice(code="undefined_statistic", message=message)] if lost else [])


def _distance(fitted: Fitted, likelihood: Likelihood, direction: Floats, critical: float) -> float:
    """How many standard errors along this unit vector of coordinates the root of the scaled deviance is `critical`."""
    estimates, deviance = fitted.model.estimates, fitted.model.details.deviance
    whitening, scale = estimates.basis.whitening, estimates.covariance.scale
    others = whitening @ scipy.linalg.null_space(direction[None])
    # Each fit starts on the line through the nearest point of the profile that is known.
    slopes = {0.0: whitening @ direction * scale}

    @cache
    def excess(distance: float) -> float:
        if not distance:
            return -critical
        slope = slopes[min(slopes, key=lambda known: abs(known - distance))]
        found = likelihood.maximise(estimates.centred + distance * slope, others, is_finite=True)
        slopes[distance] = (found.point - estimates.centred) / distance
        return sqrt(max(found.deviance - deviance, 0)) / scale - critical

    low, step = 0.0, 1.02 * critical
    for _ in range(_MOST_WIDENINGS):
        try:
            if excess(low + step) > 0:
                return float(scipy.optimize.brentq(excess, low, low + step, xtol=1e-7))
            low += step
            step *= 1.2
        except NotConverged:  # The step left the family's range.
            step /= 3
    return nan
