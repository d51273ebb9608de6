"""Orthonormal polynomials by the three-term recurrence (Forsythe 1957)."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from app.arrays import Floats
from app.engine.supervision import checkpoint
from app.stats.moments import norm


@dataclass(frozen=True)
class Orthonormal:
    """p[j+1] = ((u - shifts[j]) p[j] - norms[j] p[j-1]) / norms[j+1], where u = x - center and p[0] = 1 / norms[0]."""

    center: float
    shifts: list[float]
    norms: list[float]

    @classmethod
    def learn(cls, x: Floats, degree: int) -> Self:
        center = float(x.mean())
        u, shifts, norms = x - center, [], [float(np.sqrt(len(x)))]
        before, current = np.zeros_like(x), np.full_like(x, 1 / norms[0])
        for _ in range(degree):
            checkpoint()
            shifts.append(float(u @ current**2))
            following = (u - shifts[-1]) * current - norms[-1] * before
            norms.append(norm(following))
            before, current = current, following / norms[-1]
        return cls(center, shifts, norms)

    def at(self, x: Any) -> list[Any]:
        """Degrees 1 and up, at an array of values or at a numpy polynomial."""
        u, before, current, found = x - self.center, 0.0, 1 / self.norms[0], []
        for shift, own_norm, next_norm in zip(self.shifts, self.norms, self.norms[1:], strict=False):
            before, current = current, ((u - shift) * current - own_norm * before) / next_norm
            found.append(current)
        return found
