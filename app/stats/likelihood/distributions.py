"""How a response scatters about its mean.

`precision` is each row's: a binomial's trials, or for a continuous response its weight over the dispersion.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from math import inf, pi
from typing import ClassVar

import numpy as np
from numpy.random import Generator
from scipy import special

from app.arrays import Floats
from app.stats.likelihood.links import FittedMean
from app.stats.moments import EPSILON, is_zero_or_one


class Distribution(ABC):
    is_discrete: ClassVar[bool] = True
    lowest_mean: ClassVar[float] = 0

    @abstractmethod
    def variance(self, mean: FittedMean) -> Floats:
        """The variance of a response with this mean, at a precision of 1."""

    @abstractmethod
    def variance_slope(self, mean: FittedMean) -> Floats | float:
        """The variance's derivative by the mean."""

    @abstractmethod
    def deviances(self, y: Floats, mean: FittedMean) -> Floats:
        """Each row's, at a weight of 1."""

    @abstractmethod
    def log_densities(self, y: Floats, mean: FittedMean, precision: Floats) -> Floats: ...

    @abstractmethod
    def chances_below(self, y: Floats, mean: Floats, precision: Floats) -> tuple[Floats, Floats]:
        """The probabilities P(Y < y) and P(Y <= y)."""

    @abstractmethod
    def draw(self, random: Generator, mean: Floats, precision: Floats) -> Floats: ...

    def residuals(self, y: Floats, mean: FittedMean) -> Floats:
        return y - mean.value

    def edges(self, y: Floats) -> Floats:
        """-1 where y is the least that a mean can approach, 1 where it is the most, and otherwise 0."""
        return np.where(y == 0, -1.0, 0.0) if self.is_discrete else np.zeros(len(y))


@dataclass(frozen=True)
class Gaussian(Distribution):
    is_discrete = False
    lowest_mean = -inf

    def variance(self, mean: FittedMean) -> Floats:
        return np.ones_like(mean.value)

    def variance_slope(self, mean: FittedMean) -> float:
        return 0.0

    def deviances(self, y: Floats, mean: FittedMean) -> Floats:
        return np.square(y - mean.value)

    def log_densities(self, y: Floats, mean: FittedMean, precision: Floats) -> Floats:
        return np.asarray(np.log(precision / (2 * pi)) - precision * self.deviances(y, mean)) / 2

    def chances_below(self, y: Floats, mean: Floats, precision: Floats) -> tuple[Floats, Floats]:
        chance = special.ndtr((y - mean) * np.sqrt(precision))
        return chance, chance

    def draw(self, random: Generator, mean: Floats, precision: Floats) -> Floats:
        return mean + random.standard_normal(len(mean)) / np.sqrt(precision)


@dataclass(frozen=True)
class Binomial(Distribution):
    """The response is the share of the trials that were events."""

    def variance(self, mean: FittedMean) -> Floats:
        return mean.value * mean.complement

    def variance_slope(self, mean: FittedMean) -> Floats:
        return mean.complement - mean.value

    def deviances(self, y: Floats, mean: FittedMean) -> Floats:
        if is_zero_or_one(y):
            return -2 * np.log(np.where(y == 1, mean.value, mean.complement))
        # With many trials the usual two logs nearly cancel. Written so, each part is small and keeps its digits.
        events, others = _excess_log(y, mean.value), _excess_log(1 - y, np.asarray(mean.complement))
        return 2 * (events + others)

    def log_densities(self, y: Floats, mean: FittedMean, precision: Floats) -> Floats:
        if (precision == 1).all():
            return self.deviances(y, mean) / -2
        events = np.round(y * precision)
        others = np.round(precision) - events
        ways = -np.log1p(events + others) - special.betaln(events + 1, others + 1)
        return np.asarray(ways + _times_log(events, mean.value) + _times_log(others, np.asarray(mean.complement)))

    def chances_below(self, y: Floats, mean: Floats, precision: Floats) -> tuple[Floats, Floats]:
        def under(events: Floats) -> Floats:
            inside = special.betainc(np.maximum(precision - events + 1, 1), np.maximum(events, 1), 1 - mean)
            return np.where(events <= 0, 0.0, np.where(events > precision, 1.0, inside))

        return under(np.round(y * precision)), under(np.round(y * precision) + 1)

    def draw(self, random: Generator, mean: Floats, precision: Floats) -> Floats:
        return np.asarray(random.binomial(np.round(precision).astype(np.int64), mean) / np.round(precision))

    def residuals(self, y: Floats, mean: FittedMean) -> Floats:
        return y * mean.complement - (1 - y) * mean.value

    def edges(self, y: Floats) -> Floats:
        return np.where(y == 1, 1.0, np.where(y == 0, -1.0, 0.0))


@dataclass(frozen=True)
class Poisson(Distribution):
    def variance(self, mean: FittedMean) -> Floats:
        return mean.value

    def variance_slope(self, mean: FittedMean) -> float:
        return 1.0

    def deviances(self, y: Floats, mean: FittedMean) -> Floats:
        return 2 * _excess_log(y, mean.value)

    def log_densities(self, y: Floats, mean: FittedMean, precision: Floats) -> Floats:
        return np.asarray(_times_log(y, mean.value) - mean.value - special.gammaln(y + 1))

    def chances_below(self, y: Floats, mean: Floats, precision: Floats) -> tuple[Floats, Floats]:
        return np.where(y > 0, special.gammaincc(y, mean), 0.0), special.gammaincc(y + 1, mean)

    def draw(self, random: Generator, mean: Floats, precision: Floats) -> Floats:
        return random.poisson(mean).astype(float)


@dataclass(frozen=True)
class NegativeBinomial(Distribution):
    theta: float

    def variance(self, mean: FittedMean) -> Floats:
        return mean.value * (1 + mean.value / self.theta)

    def variance_slope(self, mean: FittedMean) -> Floats:
        return 1 + 2 * mean.value / self.theta

    def deviances(self, y: Floats, mean: FittedMean) -> Floats:
        shifted = y + self.theta
        return 2 * (y * _log_ratio(y, mean.value) - shifted * _log_ratio(shifted, mean.value + self.theta))

    def log_densities(self, y: Floats, mean: FittedMean, precision: Floats) -> Floats:
        theta, mu = self.theta, mean.value
        ways = -np.log(y + theta) - special.betaln(y + 1, theta)
        return np.asarray(ways - theta * np.log1p(mu / theta) + _times_log(y, mu / (mu + theta)))

    def chances_below(self, y: Floats, mean: Floats, precision: Floats) -> tuple[Floats, Floats]:
        share = self.theta / (self.theta + mean)
        return np.where(y > 0, special.betainc(self.theta, y, share), 0.0), special.betainc(self.theta, y + 1, share)

    def draw(self, random: Generator, mean: Floats, precision: Floats) -> Floats:
        return random.poisson(random.gamma(self.theta, mean / self.theta)).astype(float)


@dataclass(frozen=True)
class Gamma(Distribution):
    is_discrete = False

    def variance(self, mean: FittedMean) -> Floats:
        return mean.value * mean.value

    def variance_slope(self, mean: FittedMean) -> Floats:
        return 2 * mean.value

    def deviances(self, y: Floats, mean: FittedMean) -> Floats:
        return 2 * ((y - mean.value) / mean.value - _log_ratio(y, mean.value))

    def log_densities(self, y: Floats, mean: FittedMean, precision: Floats) -> Floats:
        scaled = precision * y / mean.value
        return np.asarray(precision * np.log(scaled) - scaled - np.log(y) - special.gammaln(precision))

    def chances_below(self, y: Floats, mean: Floats, precision: Floats) -> tuple[Floats, Floats]:
        chance = special.gammainc(precision, precision * y / mean)
        return chance, chance

    def draw(self, random: Generator, mean: Floats, precision: Floats) -> Floats:
        return random.gamma(precision, mean / precision)


def _times_log(factor: Floats, value: Floats) -> Floats:
    """Zero where the factor is."""
    return factor * np.log(np.where(factor > 0, value, 1.0))


def _excess_log(y: Floats, mean: Floats) -> Floats:
    """y log(y / mean) - (y - mean), which is never negative."""
    return np.asarray(np.maximum(np.where(y > 0, y * _log_ratio(y, mean), 0) - (y - mean), 0))


def _log_ratio(y: Floats, mean: Floats) -> Floats:
    """log(y / mean), with all its digits where the two are close. Finite where y is zero."""
    excess = (y - mean) / mean
    return np.where(excess > -0.5, np.log1p(np.maximum(excess, -0.5)), np.log(np.where(y > 0, y / mean, EPSILON)))
