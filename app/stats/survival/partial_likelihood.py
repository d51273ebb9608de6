"""Cox's partial likelihood, with Efron's (1977) handling of ties.

Of d events that tie, the one in turn l, from 0, meets the risk set less the share l / d of those who fail with it.
"""

from dataclasses import dataclass

import numpy as np

from app.arrays import Floats
from app.lazy import lazy
from app.stats.likelihood.concave import Derivatives
from app.stats.survival.risk_sets import RiskSets


@dataclass(frozen=True)
class Hazards:
    """What the baseline adds at each event time, for a linear predictor of zero (Tsiatis 1981)."""

    hazard: Floats
    variance: Floats  # With the coefficients taken as known.
    moments: Floats  # The hazard times the risk set's mean of x. Shape (times, columns).


@dataclass(frozen=True)
class PartialLikelihood:
    """The likelihood at one linear predictor."""

    risk_sets: RiskSets
    x: Floats
    eta: Floats
    weights: Floats

    def derivatives(self, multipliers: Floats | float = 1.0) -> Derivatives:
        """The term of each event time counts as many times as its multiplier says."""
        sets, (means, tied, _) = self.risk_sets, self._means
        each = np.broadcast_to(multipliers, len(sets.times))
        expected, observed = self.expected_events(each), np.zeros(len(self.eta))
        observed[sets.events] = self.weights[sets.events] * each[sets.time_of_event]
        plain, mixed, squared = each * self._sums_over_turns(2)
        products = (means.T * plain - tied.T * mixed) @ means + (tied.T * squared - means.T * mixed) @ tied
        logs = np.log(self._left * self._totals[sets.time_of_event, 0]) + self.eta.max()
        return Derivatives(
            float(self.weights[sets.events] @ self.eta[sets.events] - self._turns[1] @ logs),
            (observed - expected) @ self.x,
            (self.x.T * expected) @ self.x - products,
        )

    def expected_events(self, multipliers: Floats | float = 1.0) -> Floats:
        """Each row's cumulative hazard, times its weight."""
        whole, spared = multipliers * self._sums_over_turns(1) / self._totals[:, 0]
        return self._risks * self._while_at_risk(whole, spared)

    def scores(self) -> Floats:
        """Each row's score residual (Lin and Wei 1989), times its weight. Shape (rows, columns)."""
        (means, tied, _), events = self._means, self.risk_sets.events
        plain, mixed, squared = (self._sums_over_turns(2) / self._totals[:, 0])[..., None]
        moments = self._while_at_risk(plain * means - mixed * tied, mixed * means - squared * tied)
        scores = self._risks[:, None] * moments - self.expected_events()[:, None] * self.x
        scores[events] += self.weights[events, None] * self.schoenfeld_residuals()
        return np.asarray(scores)

    def schoenfeld_residuals(self) -> Floats:
        """For each event, its x less the mean of its risk set."""
        sets, (means, tied, _), (whole, spared) = self.risk_sets, self._means, self._sums_over_turns(1)[..., None]
        centers = (whole * means - spared * tied) / sets.over_events(self._turns[1])[:, None]
        return np.asarray(self.x[sets.events] - centers[sets.time_of_event])

    def hazards(self) -> Hazards:
        (means, tied, _), (plain, mixed, _) = self._means, self._sums_over_turns(2)
        units = np.exp(-self.eta.max()) / self._totals[:, 0]
        moments = (plain * units)[:, None] * means - (mixed * units)[:, None] * tied
        return Hazards(self._sums_over_turns(1)[0] * units, plain * units**2, moments)

    @lazy
    def _risks(self) -> Floats:
        return np.asarray(self.weights * np.exp(self.eta - self.eta.max()))

    @lazy
    def _weighted(self) -> Floats:
        """[1 | x] times the risks."""
        rows = np.empty((len(self.eta), self.x.shape[1] + 1))
        rows[:, 0] = self._risks
        np.multiply(self.x, self._risks[:, None], out=rows[:, 1:])
        return rows

    @lazy
    def _totals(self) -> Floats:
        return self.risk_sets.over_rows(self._weighted)

    @lazy
    def _means(self) -> tuple[Floats, Floats, Floats]:
        """At each event time, over the total risk: the risk set's sum of x, the events' sum of x, and their risk."""
        tied = self.risk_sets.over_events(self._weighted[self.risk_sets.events]) / self._totals[:, :1]
        return self._totals[:, 1:] / self._totals[:, :1], tied[:, 1:], tied[:, 0]

    @lazy
    def _turns(self) -> tuple[Floats, Floats]:
        """For each event: its l / d, and the mean weight of the events that it ties with."""
        sets, times = self.risk_sets, self.risk_sets.time_of_event
        counts = np.bincount(times)
        turns = np.arange(len(times)) - (np.cumsum(counts) - counts)[times]
        return turns / counts[times], (np.bincount(times, self.weights[sets.events]) / counts)[times]

    @lazy
    def _left(self) -> Floats:
        """The share of its risk set that each event meets."""
        return np.asarray(1 - self._turns[0] * self._means[2][self.risk_sets.time_of_event])

    def _sums_over_turns(self, power: int) -> Floats:
        """For j from 0 to `power`, each event time's sum of weight * (l / d)^j / left^power."""
        (turns, weights), times = self._turns, self.risk_sets.time_of_event
        terms = weights / self._left**power
        return np.array([np.bincount(times, terms * turns**j) for j in range(power + 1)])

    def _while_at_risk(self, whole: Floats, spared: Floats) -> Floats:
        """Each row's sum over its event times. A row that fails is `spared` the turns after its own."""
        totals = self.risk_sets.over_times(whole)
        totals[self.risk_sets.events] -= spared[self.risk_sets.time_of_event]
        return totals
