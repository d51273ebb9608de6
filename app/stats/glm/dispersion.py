"""Whether counts scatter more than their distribution allows, and the negative binomial's theta that would."""

from math import exp, inf, log

import numpy as np
import scipy
from scipy import special

from app.arrays import Floats
from app.engine.supervision import checkpoint
from app.stats.glm.irls import NotConverged
from app.stats.residual_tests import Outcome

# Beyond this many times the largest mean, theta adds under 0.01% to any row's variance.
_AS_GOOD_AS_POISSON = 1e4
_LEAST_THETA = 1e-8


def pearson_test(squares: Floats, kurtoses: Floats, df: int) -> Outcome:
    """Of squared Pearson residuals, with each row's excess kurtosis. Size: their sum over its degrees of freedom.

    Small counts make the sum vary far more than a chi-square, so the chi-square is matched to its variance.
    """
    statistic = float(squares.sum())
    stretch = max(1.0, 1 + float(kurtoses.mean()) / 2)
    return Outcome(statistic, float(special.chdtrc(df / stretch, statistic / stretch)), statistic / df, df)


def best_theta(y: Floats, mean: Floats, weights: Floats) -> float:
    """The most likely theta at these means (Lawless 1987); infinite if the counts are no wider than Poisson's.

    Raises `NotConverged` if it runs to zero.
    """
    counts, places = np.unique(y, return_inverse=True)
    totals = np.bincount(places, weights)

    def score(log_theta: float) -> float:
        checkpoint()
        theta = exp(log_theta)
        by_count = totals @ (special.digamma(counts + theta) - special.digamma(theta))
        return float(by_count + weights @ ((mean - y) / (mean + theta) - np.log1p(mean / theta)))

    # From below, as the score is mere rounding long before theta is infinite.
    low, most = log(_LEAST_THETA), log(_AS_GOOD_AS_POISSON * max(float(mean.max()), 1))
    if not score(low) > 0:
        raise NotConverged
    for high in np.append(np.arange(0, most, 2.0), most):
        if score(high) < 0:
            return exp(scipy.optimize.brentq(score, low, high, xtol=1e-12))
        low = high
    return inf
