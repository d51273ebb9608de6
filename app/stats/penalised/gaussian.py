"""Penalised least squares. It needs only cross-products, and those of some rows are the total's less the others'."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from math import inf
from operator import add

import numpy as np

from app.arrays import Floats, Ints
from app.engine.threads import map_partitions
from app.lazy import lazy
from app.stats.penalised.path import PathPoint, Penalised, Solver
from app.stats.penalised.quadratic import Quadratic


class PenalisedGaussian(Penalised):
    def without(self, left_out: Ints) -> Solver:
        products = self._total - self._products(left_out)
        means = products[0, 1:] / products[0, 0]
        covariances = products[1:, 1:] / products[0, 0] - np.outer(means, means)
        varies = np.diag(covariances) > 1e-12 * np.diag(self._total)[1:] / products[0, 0]
        spreads = np.where(varies, np.sqrt(np.diag(covariances)), inf)
        correlations = covariances / np.outer(spreads, spreads)
        quadratic = Quadratic(correlations[:-1, :-1].copy(), correlations[-1, :-1].copy(), 1.0, self.alpha)
        return _Standardised(
            quadratic, means[:-1], spreads[:-1], self._center + means[-1], spreads[-1] if varies[-1] else 1
        )

    def losses(self, eta: Floats, y: Floats) -> Floats:
        return np.square(y - eta)

    @lazy
    def _center(self) -> float:
        return float(np.average(self.y - self.offset, weights=self.weights))

    @lazy
    def _total(self) -> Floats:
        every = np.arange(len(self.y))
        total: Floats = reduce(add, map_partitions(self._products, np.array_split(every, 1 + self.x.size // 2**21)))
        return total

    def _products(self, rows: Ints) -> Floats:
        columns = np.column_stack([self.x[rows], self.y[rows] - self.offset[rows] - self._center])
        columns *= np.sqrt(self.weights[rows, None])
        return np.asarray(columns.T @ columns)


@dataclass(frozen=True)
class _Standardised:
    """The response is standardised too, which divides the ridge part of the penalty by its spread."""

    quadratic: Quadratic
    means: Floats
    spreads: Floats
    y_mean: float
    y_spread: float

    @property
    def largest_pull(self) -> float:
        return float(np.abs(self.quadratic.linear).max() * self.y_spread)

    def path(self, lambdas: Floats, *, exactly: bool = False) -> Iterator[PathPoint]:
        quadratic, scaled = self.quadratic, lambdas / self.y_spread
        for at, found in enumerate(quadratic.path(scaled, np.zeros(len(self.means))), 1):
            own = quadratic.exactly(scaled[-1], found) if exactly and at == len(lambdas) else found
            slopes, explained = own * self.y_spread / self.spreads, own @ (2 * quadratic.linear - quadratic.gram @ own)
            yield PathPoint(np.append(self.y_mean - self.means @ slopes, slopes), float(explained))

    def has_levelled(self, before: float, after: float) -> bool:
        return after - before < 1e-5 * after
