"""Pearson's correlation under sampling weights, with its standard error by linearisation."""

from dataclasses import dataclass
from math import nan, sqrt

import numpy as np

from app.arrays import Floats
from app.engine.stream import Stream
from app.schemas.correlation import Alternative
from app.stats.moments import DATA_ROUNDING, Moments
from app.stats.tests.tails import t_critical, t_p_value


@dataclass(frozen=True)
class WeightedCorrelation:
    """NaN where a column is constant."""

    n: int
    r: float = nan
    z_error: float = nan  # The standard error of Fisher's z.
    population_covariance: float = 0.0
    covariance: float = 0.0  # Unbiased, as R's `cov.wt` has it.

    def test(self, alternative: Alternative) -> tuple[float, float]:
        """Fisher's z over its standard error, and its p-value as a t on n - 2 degrees of freedom."""
        t = float(np.divide(np.arctanh(self.r), self.z_error))
        return t, float(t_p_value(t, self.n - 2, alternative))

    def interval(self, level: float, alternative: Alternative) -> tuple[float, float]:
        margin = self.z_error * t_critical(level if alternative == "two_sided" else 2 * level - 1, self.n - 2)
        below, above = (np.inf if alternative == side else margin for side in ("less", "greater"))
        z = np.arctanh(self.r)
        return (self.r, self.r) if abs(self.r) == 1 else (float(np.tanh(z - below)), float(np.tanh(z + above)))


def weighted_pearson(pieces: Stream[list[Floats]], sample_size: int) -> WeightedCorrelation:
    """Each piece has x, y and the weights. `sample_size` also counts the survey's rows that were left out."""
    x, y, n = pieces.sum(lambda own: (Moments.of(own[0], own[2]), Moments.of(own[1], own[2]), len(own[2])))
    if not (x.spread and y.spread):
        return WeightedCorrelation(n)
    x_sd, y_sd = (own.spread / sqrt(own.weight) for own in (x, y))

    def standardised(own: list[Floats]) -> tuple[Floats, Floats, Floats]:
        """The squares of the sum and of the difference of the standard scores, over 4; and the rows' shares."""
        a, b = (own[0] - x.rough_mean - x.correction) / x_sd, (own[1] - y.rough_mean - y.correction) / y_sd
        return (a + b) ** 2 / 4, (a - b) ** 2 / 4, own[2] / x.weight

    # These are (1 + r) / 2 and (1 - r) / 2, each of which keeps its digits where r is near 1 or -1.
    rows = pieces.mapped(standardised)
    together, apart, squared_shares = rows.sum(lambda own: (own[2] @ own[0], own[2] @ own[1], own[2] @ own[2]))
    if sqrt(min(together, apart)) <= DATA_ROUNDING * (2 + abs(x.mean) / x_sd + abs(y.mean) / y_sd):
        r, variance = float(np.sign(together - apart)), 0.0
    else:  # Fisher's z is half the log of their ratio, which gives each row's influence on it.
        r = float((together - apart) / (together + apart))
        variance = rows.total(lambda own: float(np.square(own[2] * (own[0] / together - own[1] / apart) / 2).sum()))
    population = r * x_sd * y_sd
    error = sqrt(variance * sample_size / (sample_size - 1))
    return WeightedCorrelation(n, r, error, population, float(np.divide(population, 1 - squared_shares)))


def weighted_mean_and_sd(values: Floats, weights: Floats) -> tuple[float, float]:
    """The mean and the standard deviation of the values that are present, as R's `cov.wt` gives them."""
    present = ~np.isnan(values)
    shares = weights[present] / weights[present].sum()
    moments = Moments.of(values[present], shares)
    return moments.mean, float(np.divide(moments.spread, np.sqrt(1 - shares @ shares))) if len(shares) else nan
