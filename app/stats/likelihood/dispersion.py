"""Whether counts scatter more than their distribution allows, and the negative binomial's theta that would."""

from dataclasses import dataclass
from functools import partial
from math import copysign, exp, inf, log

import numpy as np
from scipy import special

from app.arrays import Floats
from app.engine.stream import Stream
from app.lazy import lazy
from app.stats.likelihood.newton import NotConverged
from app.stats.moments import Range
from app.stats.tests.residual_tests import ResidualTest

# Beyond this many times the largest mean, theta adds under 0.01% to any row's variance.
_AS_GOOD_AS_POISSON = 1e4
_LEAST_THETA = 1e-8


def pearson_test(statistic: float, kurtosis: float, df: int) -> ResidualTest:
    """Tests the sum of squared Pearson residuals, allowing for their mean excess kurtosis. Its size is that sum over
    `df`.

    Small counts make the sum vary far more than a chi-square, so the chi-square is matched to its variance.
    """
    stretch = max(1.0, 1 + kurtosis / 2)
    return ResidualTest(statistic, float(special.chdtrc(df / stretch, statistic / stretch)), statistic / df, df)


@dataclass(frozen=True)
class CountRows:
    """Some rows of a count model."""

    y: Floats
    mean: Floats
    weights: Floats

    @lazy
    def distinct(self) -> tuple[Floats, Floats]:
        """Each count that occurs, and its rows' weight."""
        counts, places = np.unique(self.y, return_inverse=True)
        return counts, np.bincount(places, self.weights).astype(float)

    def slopes(self, theta: float) -> tuple[float, float, Range]:
        """The log-likelihood's first and second derivatives by theta, and the range of the means."""
        (counts, totals), share = self.distinct, (self.mean - self.y) / (self.mean + theta)
        first = totals @ (special.digamma(counts + theta) - special.digamma(theta))
        second = totals @ (special.polygamma(1, counts + theta) - special.polygamma(1, theta))
        first += self.weights @ (share - np.log1p(self.mean / theta))
        second += self.weights @ ((self.mean / theta - share) / (self.mean + theta))
        return float(first), float(second), Range.of(self.mean)


def best_theta(rows: Stream[CountRows], start: float) -> float:
    """The most likely theta at these means (Lawless 1987); infinite if the counts are no wider than Poisson's.

    By Newton's steps in its log, kept short and within what is known. Raises `NotConverged` if it runs to zero.
    """
    at, low, high = log(start), -inf, inf
    while at > log(_LEAST_THETA):
        score, bend, means = rows.sum(partial(CountRows.slopes, theta=exp(at)))
        if score >= 0 and exp(at) > _AS_GOOD_AS_POISSON * max(means.high, 1):
            return inf
        low, high = (at, high) if score >= 0 else (low, at)
        slope = score + exp(at) * bend
        step = float(np.clip(-score / slope, -2, 2)) if slope < 0 else copysign(2, score)
        if abs(step) < 1e-7 or high - low < 1e-12:  # What is left after such a step is about its square.
            return exp(np.clip(at + step, low, high))
        at = at + step if low < at + step < high else (low + high) / 2
    raise NotConverged
