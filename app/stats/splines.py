"""B-splines (de Boor 1978), and natural cubic splines made from them."""

from dataclasses import dataclass
from math import factorial, inf
from typing import Any

import numpy as np
import scipy

from app.arrays import Floats
from app.lazy import lazy


@dataclass(frozen=True)
class Spline:
    knots: list[float]  # The inner ones.
    boundary: list[float]
    degree: int
    intercept: bool  # Whether the columns span a constant.
    natural: bool  # Whether it is straight at the boundary and beyond. Otherwise its last pieces go on.

    @property
    def width(self) -> int:
        return len(self.knots) + self.degree + self.intercept - 2 * self.natural

    def at(self, x: Floats) -> Floats:
        """(rows, width)"""
        if not self.natural:
            return np.asarray(self._pieces(x))
        inside = np.clip(x, self.boundary[0], self.boundary[1])
        values = np.asarray(self._pieces(inside))
        beyond = np.flatnonzero(x != inside)
        values[beyond] += (x - inside)[beyond, None] * self.slopes(x[beyond])
        return values

    def slopes(self, x: Floats) -> Floats:
        return np.asarray(self._pieces(np.clip(x, self.boundary[0], self.boundary[1]) if self.natural else x, nu=1))

    def polynomials(self) -> list[tuple[float, float, Floats]]:
        """The spline on each interval: its end, a point in it, and (powers, width) coefficients about it."""
        low, high = self.boundary
        starts = sorted({low, *self.knots})
        found = [
            (
                end,
                start,
                np.array([self._pieces(start, nu=power) / factorial(power) for power in range(self.degree + 1)]),
            )
            for start, end in zip(starts, [*starts[1:], high if self.natural else inf], strict=True)
        ]
        if not self.natural:
            return found
        below, above = (np.array([self._pieces(end), self._pieces(end, nu=1)]) for end in self.boundary)
        return [(low, low, below), *found, (inf, high, above)]

    @lazy
    def _pieces(self) -> Any:
        low, high = ([end] * (self.degree + 1) for end in self.boundary)
        knots = [*low, *self.knots, *high]
        columns = np.eye(len(self.knots) + self.degree + 1)[:, 0 if self.intercept else 1 :]
        if self.natural:
            # The combinations with no second derivative at either end, in the basis that Householder's QR gives.
            bends = scipy.interpolate.BSpline(knots, columns, self.degree)(self.boundary, nu=2)
            columns = columns @ np.linalg.qr(bends.T, mode="complete")[0][:, 2:]
        return scipy.interpolate.BSpline(knots, columns, self.degree)
