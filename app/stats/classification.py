"""How well probabilities predict a yes-or-no response."""

from dataclasses import dataclass

import numpy as np

from app.arrays import Floats
from app.stats.tests.residual_tests import ResidualTest
from app.stats.tests.tails import chi_squared_p_value


@dataclass(frozen=True)
class Calibration:
    """The expected and observed shares of events, in groups of rows with like probabilities."""

    sizes: Floats
    expected: Floats  # The mean probability.
    observed: Floats  # The share of events.


def roc_curve(y: Floats, probabilities: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The shares of non-events and of events at or above each probability, from the highest down."""
    places = np.unique(-np.round(probabilities, 12), return_inverse=True)[1]
    others, events = (np.append(0, np.cumsum(np.bincount(places, weights * part))) for part in (1 - y, y))
    return others / (others[-1] or np.nan), events / (events[-1] or np.nan)


def area_under_curve(y: Floats, probabilities: Floats, weights: Floats) -> float:
    """The chance that an event has a higher probability than a non-event, with ties counting half."""
    others, events = roc_curve(y, probabilities, weights)
    return float(np.trapezoid(events, others))


def calibrate(y: Floats, probabilities: Floats, weights: Floats, count: int = 10) -> Calibration:
    """Divides the rows into `count` groups of about equal weight. Rows that tie stay together."""
    rounded = np.round(probabilities, 12)
    order = np.argsort(rounded)
    ranks = np.cumsum(weights[order])
    # Each group ends at the observation at, or just below, R's default quantile.
    ends = np.searchsorted(ranks, np.arange(1, count) * (ranks[-1] - 1) / count + 1e-9, side="right")
    groups = np.searchsorted(np.unique(rounded[order[ends]]), rounded)
    sizes, expected, observed = (np.bincount(groups, weights * part).astype(float) for part in (1, probabilities, y))
    filled = sizes > 0
    return Calibration(sizes[filled], expected[filled] / sizes[filled], observed[filled] / sizes[filled])


def hosmer_lemeshow(groups: Calibration) -> ResidualTest | None:
    """Hosmer and Lemeshow (1980). Size: the mean gap between observed and expected, over the rarer outcome's share."""
    variances = groups.sizes * groups.expected * (1 - groups.expected)
    # In a group that expects almost no events, a single one would decide the test.
    if (df := int(np.count_nonzero(usable := variances > 0.5)) - 2) < 1:
        return None
    gaps = groups.sizes * (groups.observed - groups.expected)
    statistic, events = float((gaps[usable] ** 2 / variances[usable]).sum()), groups.sizes @ groups.observed
    size = float(np.abs(gaps).sum() / min(events, groups.sizes.sum() - events))
    return ResidualTest(statistic, chi_squared_p_value(statistic, df), size, df)
