"""Penalised fits along a path of penalties. Each fit standardises the columns on its own rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from app.arrays import Floats, Ints

NO_ROWS = np.zeros(0, np.intp)


@dataclass(frozen=True)
class PathPoint:
    coefficients: Floats  # The intercept first.
    explained: float  # The share of the null deviance.


class Solver(Protocol):
    """The fits to some rows."""

    @property
    def largest_pull(self) -> float:
        """The largest derivative of the mean loss by a standardised coefficient, in the model with no terms."""

    def path(self, lambdas: Floats, *, exactly: bool = False) -> Iterator[PathPoint]:
        """With `exactly`, the last fit has all its digits. Raises `NotConverged`."""

    def has_levelled(self, before: float, after: float) -> bool:
        """Whether the share explained has grown too little for the path to go on."""


@dataclass(frozen=True)
class Penalised(ABC):
    x: Floats  # The columns about their means, after a first column of ones.
    y: Floats
    weights: Floats
    offset: Floats
    alpha: float

    @abstractmethod
    def without(self, left_out: Ints) -> Solver: ...

    @abstractmethod
    def losses(self, eta: Floats, y: Floats) -> Floats: ...

    def whole_path(self, left_out: Ints = NO_ROWS) -> tuple[Floats, Floats]:
        """Up to 100 penalties and their coefficients, from the least that leaves all zero until the fit levels off."""
        solver, (rows, width) = self.without(left_out), self.x.shape
        smallest = 0.01 if rows - len(left_out) < width - 1 else 1e-4
        lambdas = solver.largest_pull / max(self.alpha, 1e-3) * np.geomspace(1, smallest, 100)
        points: list[PathPoint] = []
        # No finite ridge penalty leaves the coefficients zero, so the first fit has one as good as infinite.
        for point in solver.path(np.append(1e30, lambdas[1:])[: 100 if lambdas[0] else 1]):
            points.append(point)
            if len(points) >= 5 and (
                point.explained > 0.999 or solver.has_levelled(points[-2].explained, point.explained)
            ):
                break
        return lambdas[: len(points)], np.array([point.coefficients for point in points])

    def held_out_losses(self, lambdas: Floats, left_out: Ints, scored: Ints) -> Floats:
        """As in cv.glmnet, the other rows get a path of their own, which is interpolated. Shape (rows, lambdas)."""
        own, coefficients = self.whole_path(left_out)
        shares = np.array([np.interp(lambdas, own[::-1], unit[::-1]) for unit in np.eye(len(own))])
        return self.losses(self.x[scored] @ (coefficients.T @ shares) + self.offset[scored, None], self.y[scored, None])
