"""Orthonormal polynomials by the three-term recurrence (Forsythe 1957)."""

from dataclasses import dataclass
from functools import partial
from math import hypot
from typing import Any, Self

import numpy as np

from app.arrays import Floats
from app.engine.stream import Stream
from app.engine.supervision import checkpoint
from app.stats.moments import Moments, norm


@dataclass(frozen=True)
class Orthonormal:
    """p[j+1] = ((u - shifts[j]) p[j] - norms[j] p[j-1]) / norms[j+1], where u = x - center and p[0] = 1 / norms[0]."""

    center: float
    shifts: list[float]
    norms: list[float]

    @classmethod
    def learn(cls, x: Stream[Floats], degree: int) -> Self:
        """Finds the orthonormal polynomials of x, with one pass for each degree."""
        center, shifts, norms = x.total(Moments.of).mean, list[float](), list[float]()
        recurrence = x.mapped(lambda values: (values - center, np.zeros_like(values), np.ones_like(values)))
        while True:
            checkpoint()
            shift, size = recurrence.reduce(_measure, _merge)
            if len(norms := [*norms, size]) > degree:
                return cls(center, shifts, norms)
            shifts.append(shift)
            recurrence = recurrence.mapped(partial(_advance, shift=shift, size=size))

    def roots(self, degree: int) -> Floats:
        """A polynomial's roots in the centred x: the eigenvalues of the recurrence's matrix (Golub and Welsch 1969)."""
        return np.asarray(np.linalg.eigvalsh(np.diag(self.shifts[:degree]) + np.diag(self.norms[1:degree], -1)))

    def at(self, x: Any) -> list[Any]:
        """Degrees 1 and up, at an array of values or at a numpy polynomial."""
        u, before, current, found = x - self.center, 0.0, 1 / self.norms[0], []
        for shift, own_norm, next_norm in zip(self.shifts, self.norms, self.norms[1:], strict=False):
            before, current = current, ((u - shift) * current - own_norm * before) / next_norm
            found.append(current)
        return found


# u, the last polynomial, and the next one before it is divided by its norm.
_Recurrence = tuple[Floats, Floats, Floats]


def _advance(recurrence: _Recurrence, shift: float, size: float) -> _Recurrence:
    u, before, unscaled = recurrence
    current = unscaled / size
    return u, current, (u - shift) * current - size * before


def _measure(recurrence: _Recurrence) -> tuple[float, float]:
    """The mean of u under the next polynomial's squares, and that polynomial's norm."""
    u, _, unscaled = recurrence
    size = norm(unscaled)
    return float(u @ (unscaled / (size or 1)) ** 2), size


def _merge(one: tuple[float, float], other: tuple[float, float]) -> tuple[float, float]:
    size = hypot(one[1], other[1])
    return one[0] + (other[0] - one[0]) * (other[1] / (size or 1)) ** 2, size
