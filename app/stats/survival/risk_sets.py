"""Which rows are at risk at each event time, and sums over them.

The usual running sum subtracts the rows that leave, and so loses the digits of a small risk set. Here each row's
stretch of event times is cut in two at a multiple of a power of 2, and each half is a running sum that only adds.
"""

from dataclasses import dataclass
from math import inf
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from app.arrays import Floats, Ints
from app.engine.supervision import checkpoint
from app.lazy import lazy
from app.stats.grouped import sums_by_code

_TIE = 1.5e-8  # Times that are closer than this share of their mean differ only by rounding.


@dataclass(frozen=True)
class _Level:
    """The rows whose stretches are cut at odd multiples of `length`. Slots run from each half's far end to the cut."""

    length: int
    entries: csr_array  # (slots, rows) The slot at which each half of a row's stretch begins.
    slots: Ints  # The slots that stand for an event time.
    times: Ints  # The event time of each.


@dataclass(frozen=True)
class RiskSets:
    """Event times are numbered by stratum, then by time. A row is at risk from `first` up to, but not at, `last`."""

    first: Ints
    last: Ints
    events: Ints  # The rows that end in an event, in the order of their event times.
    times: Floats  # This and the next are for each event time.
    strata: Ints

    @classmethod
    def of(cls, spans: Floats, is_event: Floats, strata: Ints) -> Self:
        """A row is at risk after the start of its span, and up to and at its end."""
        times = spans if np.isfinite(spans[0, 0]) else spans[:, 1:]
        distinct, places = np.unique(times, return_inverse=True)
        is_new = np.diff(distinct, prepend=-inf) > _TIE * np.abs(distinct).mean()
        count, ranks = int(is_new.sum()) + 1, np.cumsum(is_new)[places.reshape(times.shape)]
        starts, ends = strata * count + (ranks[:, 0] if ranks.shape[1] > 1 else 0), strata * count + ranks[:, -1]
        events = np.flatnonzero(is_event)
        events = events[np.argsort(ends[events], kind="stable")]
        keys = np.unique(ends[events])
        last = np.searchsorted(keys, ends, side="right")
        first = np.searchsorted(keys, np.minimum(starts, ends - 1), side="right")
        return cls(first, last, events, distinct[is_new][keys % count - 1], keys // count)

    @lazy
    def time_of_event(self) -> Ints:
        return self.last[self.events] - 1

    def over_events(self, values: Floats) -> Floats:
        """From a value for each event to their sum at each event time."""
        return sums_by_code(self.time_of_event, values, len(self.times))

    def over_rows(self, values: Floats) -> Floats:
        """From (rows, columns) to the sums over each event time's risk set."""
        totals = np.zeros((len(self.times), values.shape[1]))
        for level in self._levels:
            halves = (level.entries @ values).reshape(-1, level.length, values.shape[1])
            totals[level.times] += np.cumsum(halves, axis=1, out=halves).reshape(-1, values.shape[1])[level.slots]
        return totals

    def over_times(self, values: Floats) -> Floats:
        """From a value, or a row of them, for each event time to the sum over each row's time at risk."""
        totals = np.zeros((len(self.first), *values.shape[1:]))
        for level in self._levels:
            slots = np.zeros((level.entries.shape[0], *values.shape[1:]))
            slots[level.slots] = values[level.times]
            halves = slots.reshape(len(slots) // level.length, level.length, -1)[:, ::-1]
            np.cumsum(halves, axis=1, out=halves)
            totals += level.entries.T @ slots
        return totals

    @lazy
    def _levels(self) -> list[_Level]:
        powers = np.where(self.first < self.last, np.frexp(self.first ^ self.last)[1] - 1, -1)
        present = np.flatnonzero(np.bincount(powers + 1)[1:])
        return [self._level(power, np.flatnonzero(powers == power)) for power in present.tolist()]

    def _level(self, power: int, rows: Ints) -> _Level:
        checkpoint()
        length, first, last = 1 << power, self.first[rows], self.last[rows]
        is_cut = np.bincount(last >> power) > 0
        cuts, places = np.flatnonzero(is_cut) << power, (np.cumsum(is_cut) - 1)[last >> power]
        own, has_second = cuts[places], last > cuts[places]
        begins = [2 * length * places + first - own + length, (2 * length * (places + 1) + own - last)[has_second]]
        entries = np.concatenate(begins), np.concatenate([rows, rows[has_second]])
        times = (cuts[:, None] + np.concatenate([np.arange(-length, 0), np.arange(length)[::-1]])).ravel()
        slots = np.flatnonzero(times < len(self.times))
        matrix = csr_array((np.ones(len(entries[0])), entries), (len(times), len(self.first)))
        return _Level(length, matrix, slots, times[slots])
