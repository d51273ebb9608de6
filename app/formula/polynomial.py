"""Orthonormal polynomials by the three-term recurrence (Forsythe 1957)."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from app.arrays import Floats


@dataclass(frozen=True)
class Basis:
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
            shifts.append(float(u @ current**2))
            following = (u - shifts[-1]) * current - norms[-1] * before
            norms.append(float(np.hypot.reduce(following)))
            before, current = current, following / norms[-1]
        return cls(center, shifts, norms)

    @classmethod
    def unpack(cls, numbers: list[float]) -> Self:
        degree = len(numbers) // 2 - 1
        return cls(numbers[0], numbers[1 : degree + 1], numbers[degree + 1 :])

    def pack(self) -> list[float]:
        return [self.center, *self.shifts, *self.norms]

    def at(self, x: Any) -> list[Any]:
        """Degrees 1 and up, at an array of values or at a numpy polynomial."""
        u, before, current, found = x - self.center, 0.0, 1 / self.norms[0], []
        for shift, norm, next_norm in zip(self.shifts, self.norms, self.norms[1:], strict=False):
            before, current = current, ((u - shift) * current - norm * before) / next_norm
            found.append(current)
        return found
