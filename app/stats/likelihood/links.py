"""Links: how a mean follows from the linear predictor, eta."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf, nan, pi, sqrt

import numpy as np
from scipy import special

from app.arrays import Floats

Transform = Callable[[Floats], Floats]


@dataclass(frozen=True)
class FittedMean:
    value: Floats
    slope: Floats  # The mean's derivative by eta.
    bend: Floats | float  # The mean's second derivative over its first.
    complement: Floats | float = nan  # One minus a probability, with all its digits.


@dataclass(frozen=True)
class Link:
    name: str
    apply: Transform  # From the mean to eta.
    inverse: Transform
    # The mean with its derivatives. Far in a tail eta is held back, so that no weight becomes 0 / 0.
    at: Callable[[Floats], FittedMean]
    is_power: bool = False  # Eta then has units, and gives a mean of zero at a finite value.
    lowest: float = -inf  # Eta must be above it.
    gives_ratios: bool = False  # Whether exp() of a difference in eta is a ratio of means or of odds.

    def with_interval(self, eta: Floats, std_error: Floats, margin: Floats) -> dict[str, Floats]:
        """The mean, its standard error by the delta method, and eta's interval mapped back."""
        eta = np.where(eta > self.lowest, eta, nan)
        ends = self.inverse(np.maximum(eta - margin, self.lowest)), self.inverse(eta + margin)
        return {
            "fit": self.inverse(eta),
            "std_error": std_error * np.abs(self.at(eta).slope),
            "conf_low": np.minimum(*ends),
            "conf_high": np.maximum(*ends),
        }


def _identity(eta: Floats) -> FittedMean:
    return FittedMean(eta, np.ones_like(eta), 0.0)


def _log(eta: Floats) -> FittedMean:
    mean = np.exp(np.clip(eta, -300, 300))
    return FittedMean(mean, mean, 1.0)


def _sqrt(eta: Floats) -> FittedMean:
    return FittedMean(np.where(eta > 0, eta * eta, nan), 2 * eta, 1 / eta)


def _inverse(eta: Floats) -> FittedMean:
    mean = np.where(eta > 0, 1 / eta, nan)
    return FittedMean(mean, -mean * mean, -2 * mean)


def _logit(eta: Floats) -> FittedMean:
    odds = np.exp(np.clip(eta, -300, 300))
    complement = 1 / (1 + odds)
    mean = odds * complement
    return FittedMean(mean, mean * complement, complement - mean, complement)


def _probit(eta: Floats) -> FittedMean:
    eta = np.clip(eta, -35, 35)
    return FittedMean(special.ndtr(eta), np.exp(-eta * eta / 2) / sqrt(2 * pi), -eta, special.ndtr(-eta))


def _cloglog(eta: Floats) -> FittedMean:
    hazard = np.exp(np.clip(eta, -300, 6.4))
    survival = np.exp(-hazard)
    return FittedMean(-np.expm1(-hazard), hazard * survival, 1 - hazard, survival)


LINKS = {
    link.name: link
    for link in [
        Link("identity", np.asarray, np.asarray, _identity, is_power=True),
        Link("log", np.log, np.exp, _log, gives_ratios=True),
        Link("sqrt", np.sqrt, np.square, _sqrt, is_power=True, lowest=0),
        Link("inverse", np.reciprocal, np.reciprocal, _inverse, is_power=True, lowest=0),
        Link("logit", special.logit, special.expit, _logit, gives_ratios=True),
        Link("probit", special.ndtri, special.ndtr, _probit),
        Link("cloglog", lambda mean: np.log(-np.log1p(-mean)), lambda eta: -np.expm1(-np.exp(eta)), _cloglog),
    ]
}
