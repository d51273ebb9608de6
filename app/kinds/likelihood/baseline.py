"""A Cox model's baseline hazard, and the survival that follows from it, as `survival::survfit`."""

from dataclasses import dataclass
from math import nan
from typing import Self

import numpy as np

from app.arrays import Floats, Ints
from app.engine.supervision import checkpoint
from app.kinds.likelihood.design import WhiteDesign
from app.model.estimates import Estimates
from app.stats.survival.partial_likelihood import Hazards
from app.stats.survival.risk_sets import RiskSets


@dataclass(frozen=True)
class Baseline:
    """Running sums within each stratum, over its event times, for a row at the stratum's `means`."""

    means: Floats  # (strata, p)
    longest: Floats  # The last time to which each stratum was followed.
    starts: Ints  # Where each stratum's event times begin, and then their count.
    times: Floats
    sums: Floats  # (times, 2 + p) The hazard, its variance, and the hazard times the risk set's mean of x.

    @classmethod
    def of(cls, hazards: Hazards, risk_sets: RiskSets, design: WhiteDesign) -> Self:
        piece, longest = design.rows.whole, np.zeros(len(design.means))
        assert piece.response.spans is not None
        np.maximum.at(longest, piece.group_codes, piece.response.spans[:, 1])
        starts = np.searchsorted(risk_sets.strata, np.arange(len(longest) + 1))
        sums = np.column_stack([hazards.hazard, hazards.variance, hazards.moments @ design.coordinates])
        for stratum in np.split(sums, starts[1:-1]):
            np.cumsum(stratum, axis=0, out=stratum)
        return cls(design.means, longest, starts, risk_sets.times, sums)

    def suits(self, strata: int, width: int) -> bool:
        count = self.times.size
        shapes = [own.shape for own in (self.means, self.longest, self.starts, self.times, self.sums)]
        if shapes != [(strata, width), (strata,), (strata + 1,), (count,), (count, width + 2)]:
            return False
        return bool(count and self.starts[0] == 0 and self.starts[-1] == count and (np.diff(self.starts) >= 0).all())

    def log_survival(self, estimates: Estimates, x: Floats, offset: Floats, strata: Ints, times: Floats) -> Floats:
        """The log of each row's survival at each time, and its standard error. Shape (2, times, rows)."""
        centred, found = x - self.means[strata], np.empty((2, len(times), len(x)))
        relative = estimates.linear_combination(centred)
        risks = np.where(relative.estimable, np.exp(relative.values + offset), nan)
        for at, time in enumerate(times):
            checkpoint()
            counts = np.diff(np.append(0, np.cumsum(self.times <= time))[self.starts])[strata]
            sums = np.where(counts[:, None] > 0, self.sums[self.starts[strata] + counts - 1], 0)
            errors = estimates.linear_combination(centred * sums[:, :1] - sums[:, 2:]).std_errors
            known = np.where(time <= self.longest[strata], risks, nan)
            found[:, at] = -known * sums[:, 0], known * np.sqrt(sums[:, 1] + errors**2)
        return found
