"""Quantiles of values that come in pieces: exact if they fit in memory, and otherwise from a summary of fixed size."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from app.arrays import Floats, Ints
from app.engine.stream import Stream
from app.lazy import lazy
from app.stats.moments import quantiles

_POINTS_A_PIECE, _POINTS, _MOST_POINTS = 2**10, 2**14, 2**17


@dataclass(frozen=True)
class Sketch:
    """Neighbouring values are merged into their mean, as in Dunning's t-digest but with equal counts."""

    # Each has a row of values, then one for each amount that goes with them; and, unless exact, one of counts.
    parts: tuple[Floats, ...]
    is_exact: bool

    @classmethod
    def of(cls, values: Floats, *amounts: Floats, exact: bool) -> Self:
        if exact:
            return cls((np.array([values, *amounts]) if amounts else values[None],), is_exact=True)
        if not amounts and len(values) > _POINTS_A_PIECE:  # Sorting values is far quicker than finding their order.
            starts = _starts(np.arange(_POINTS_A_PIECE) * len(values) // _POINTS_A_PIECE, len(values))
            counts = np.diff(starts, append=len(values))
            return cls((np.array([np.add.reduceat(np.sort(values), starts) / counts, counts]),), is_exact=False)
        return cls((_merged(np.array([values, *amounts, np.ones(len(values))]), _POINTS_A_PIECE),), is_exact=False)

    def __add__(self, other: "Sketch") -> "Sketch":
        parts = self.parts + other.parts
        if not self.is_exact and sum(part.shape[1] for part in parts) > _MOST_POINTS:
            parts = (_merged(np.hstack(parts), _POINTS),)
        return Sketch(parts, self.is_exact)

    def points(self) -> Floats:
        """The values and their amounts. Each point stands for about as many rows."""
        return self._joined if self.is_exact else self._joined[:-1]

    def quantiles(self, shares: Sequence[float]) -> list[float]:
        values, counts = self._joined[0], self._joined[-1]
        if self.is_exact:
            return quantiles(values, shares)
        ranks = np.cumsum(counts) - (counts + 1) / 2
        return list(np.interp(np.multiply(shares, counts.sum() - 1), ranks, values).tolist())

    @lazy
    def _joined(self) -> Floats:
        joined = self.parts[0] if len(self.parts) == 1 else np.hstack(self.parts)
        return joined if self.is_exact else _merged(joined, _POINTS)


def quantiles_of(values: Stream[Floats], shares: Sequence[float]) -> list[float]:
    return values.total(partial(Sketch.of, exact=values.fits_in_memory)).quantiles(shares)


def _merged(points: Floats, count: int) -> Floats:
    """The points in order, as about `count` of equal weight. The least and the greatest stay as they are."""
    if (points[0, 1:] < points[0, :-1]).any():
        points = points[:, np.argsort(points[0], kind="stable")]
    if points.shape[1] <= count:
        return points
    ranks = np.cumsum(points[-1])
    starts = _starts(np.searchsorted(ranks, np.arange(count) * (ranks[-1] / count), side="right"), len(ranks))
    merged = np.add.reduceat(points, starts, axis=1)
    merged[0] = np.add.reduceat(points[0] * points[-1], starts) / merged[-1]
    return np.asarray(merged)


def _starts(evenly_spaced: Ints, count: int) -> Ints:
    """Where each run of merged points begins, so that the first and the last of `count` stand alone."""
    starts = np.sort(np.append(evenly_spaced, [1, count - 1]))
    return np.asarray(starts[np.diff(starts, prepend=-1) > 0])
