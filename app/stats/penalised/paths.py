"""Penalised fits along a path of penalties. Each fit standardises the columns on its own rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from math import inf
from operator import add

import numpy as np
import scipy.optimize
from scipy import special

from app.arrays import Floats, Ints
from app.engine.threads import map_partitions
from app.lazy import lazy
from app.stats.likelihood.newton import NotConverged, Step, minimise
from app.stats.penalised.quadratic import Quadratic


@dataclass(frozen=True)
class PathPoint:
    coefficients: Floats  # The intercept first.
    explained: float  # The share of the null deviance.


@dataclass(frozen=True)
class Penalised(ABC):
    x: Floats  # The columns about their means, after a first column of ones.
    y: Floats
    weights: Floats
    offset: Floats
    alpha: float

    @abstractmethod
    def path(self, lambdas: Floats, left_out: Ints, *, exactly: bool = False) -> Iterator[PathPoint]:
        """The fits without some rows. With `exactly`, the last one has all its digits. Raises `NotConverged`."""

    @abstractmethod
    def losses(self, eta: Floats, y: Floats) -> Floats: ...

    @abstractmethod
    def null_residuals(self) -> Floats: ...

    @abstractmethod
    def has_levelled(self, before: float, after: float) -> bool:
        """Whether the share explained has grown too little for the path to go on."""

    def lambdas(self) -> Floats:
        """A hundred penalties, down from the least that leaves every coefficient zero."""
        shares = self.weights / self.weights.sum()
        spreads = np.sqrt(np.einsum("i,ij,ij->j", shares, self.x, self.x))[1:]
        pulls = np.abs((shares * self.null_residuals()) @ self.x)[1:] / np.where(spreads > 0, spreads, inf)
        smallest = 0.01 if len(self.y) < len(spreads) else 1e-4
        return np.asarray(pulls.max() / max(self.alpha, 1e-3) * np.geomspace(1, smallest, 100))

    def whole_path(self, lambdas: Floats) -> list[PathPoint]:
        """The fits to all rows, as far as a smaller penalty makes a difference."""
        points: list[PathPoint] = []
        for point in self.path(lambdas, NO_ROWS):
            points.append(point)
            if len(points) >= 5 and (
                point.explained > 0.999 or self.has_levelled(points[-2].explained, point.explained)
            ):
                break
        return points

    def held_out_losses(self, lambdas: Floats, left_out: Ints, scored: Ints) -> Floats:
        """Shape (scored rows, lambdas)."""
        coefficients = np.array([point.coefficients for point in self.path(lambdas, left_out)])
        return self.losses(self.x[scored] @ coefficients.T + self.offset[scored, None], self.y[scored, None])


NO_ROWS = np.zeros(0, np.intp)


class PenalisedGaussian(Penalised):
    """It needs only cross-products, and those of some rows are the total's less the others'."""

    def path(self, lambdas: Floats, left_out: Ints, *, exactly: bool = False) -> Iterator[PathPoint]:
        products = self._total - self._products(left_out)
        means = products[0, 1:] / products[0, 0]
        covariances = products[1:, 1:] / products[0, 0] - np.outer(means, means)
        varies = np.diag(covariances) > 1e-12 * np.diag(self._total)[1:] / products[0, 0]
        spreads = np.where(varies, np.sqrt(np.diag(covariances)), inf)
        correlations, unit = covariances / np.outer(spreads, spreads), spreads[-1] if varies[-1] else 1.0
        # The response is standardised too, which divides the ridge part of the penalty by its spread.
        quadratic = Quadratic(correlations[:-1, :-1], correlations[-1, :-1].copy(), 1.0, self.alpha)
        for at, slopes in enumerate(quadratic.path(lambdas / unit, np.zeros(len(spreads) - 1)), 1):
            own = quadratic.exactly(lambdas[-1] / unit, slopes) if exactly and at == len(lambdas) else slopes
            scaled = own * unit / spreads[:-1]
            intercept = self._center + means[-1] - means[:-1] @ scaled
            yield PathPoint(np.append(intercept, scaled), float(own @ (2 * quadratic.linear - quadratic.gram @ own)))

    def losses(self, eta: Floats, y: Floats) -> Floats:
        return np.square(y - eta)

    def null_residuals(self) -> Floats:
        return self.y - self.offset - self._center

    def has_levelled(self, before: float, after: float) -> bool:
        return after - before < 1e-5 * after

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


class PenalisedLogistic(Penalised):
    def path(self, lambdas: Floats, left_out: Ints, *, exactly: bool = False) -> Iterator[PathPoint]:
        shares = self.weights.copy()
        shares[left_out] = 0
        search = _ProximalNewton(self, shares / shares.sum())
        point = search.without_terms()
        null = search.move_to(point)
        for at, search.penalty in enumerate(lambdas, 1):
            search.is_exact = exactly and at == len(lambdas)
            point = minimise(search, point, may_creep=False).point
            yield PathPoint(point, 1 - search.deviance / null)

    def losses(self, eta: Floats, y: Floats) -> Floats:
        """The deviance, with each chance kept 1e-5 from its ends as glmnet does, so that no one row decides."""
        return _deviances(np.clip(eta, -special.logit(1 - 1e-5), special.logit(1 - 1e-5)), y)

    def null_residuals(self) -> Floats:
        point = _ProximalNewton(self, self.weights / self.weights.sum()).without_terms()
        return np.asarray(self.y - special.expit(point[0] + self.offset))

    def has_levelled(self, before: float, after: float) -> bool:
        return after - before < 1e-5


def _deviances(eta: Floats, y: Floats) -> Floats:
    return np.asarray(2 * (np.logaddexp(0, eta) - y * eta - special.entr(y) - special.entr(1 - y)))


class _ProximalNewton:
    """The mean deviance plus twice the penalty. The information is found anew only when the steps slow down."""

    penalty, is_exact = 0.0, False

    def __init__(self, problem: Penalised, shares: Floats) -> None:
        self._problem, self._shares, x = problem, shares, problem.x
        squares = np.einsum("i,ij,ij->j", shares, x, x)[1:]
        variances = squares - (shares @ x)[1:] ** 2
        self._spreads = np.sqrt(np.where(variances > 1e-12 * squares, variances, 0))
        self._last_gain, self._is_stale, self._point = inf, True, np.zeros(0)

    @property
    def settled(self) -> float:
        return 1e-18 if self.is_exact else 1e-9

    def without_terms(self) -> Floats:
        problem, shares = self._problem, self._shares
        if not 1e-12 < (mean := shares @ problem.y) < 1 - 1e-12:
            raise NotConverged
        low, high = special.logit(mean) - np.array([problem.offset.max() + 1, problem.offset.min() - 1])
        constant = scipy.optimize.brentq(lambda own: shares @ special.expit(own + problem.offset) - mean, low, high)
        return np.append(constant, np.zeros(len(self._spreads)))

    def move_to(self, point: Floats) -> float:
        problem, slopes = self._problem, point[1:] * self._spreads
        self._point, self._eta = point, problem.x @ point + problem.offset
        self.deviance = float(self._shares @ _deviances(self._eta, problem.y))
        size = problem.alpha * np.abs(slopes).sum() + (1 - problem.alpha) * (slopes @ slopes) / 2
        return float(self.deviance + 2 * self.penalty * size)

    def step(self) -> Step:
        problem, chances = self._problem, special.expit(self._eta)
        units = np.where(self._spreads > 0, 1 / self._spreads, 0)
        if self._is_stale or self.is_exact:
            rooted = problem.x * np.sqrt(self._shares * chances * (1 - chances))[:, None]
            information = rooted.T @ rooted
            self._weight, self._means = information[0, 0], information[0, 1:] / information[0, 0]
            self._gram = (information[1:, 1:] - self._weight * np.outer(self._means, self._means)) * np.outer(
                units, units
            )
        gradient, slopes = (self._shares * (problem.y - chances)) @ problem.x, self._point[1:] * self._spreads
        linear = self._gram @ slopes + (gradient[1:] - gradient[0] * self._means) * units
        quadratic = Quadratic(self._gram, linear, 10 * (1 + slopes @ self._gram @ slopes), problem.alpha)
        best = (
            quadratic.exactly(self.penalty, slopes)
            if self.is_exact
            else next(quadratic.path(np.array([self.penalty]), slopes))
        )
        change = best * units - self._point[1:]
        gain = float((best - slopes) @ self._gram @ (best - slopes) + gradient[0] ** 2 / self._weight)
        self._is_stale, self._last_gain = gain > self._last_gain / 30, gain if gain > self.settled else inf
        return Step(np.append(gradient[0] / self._weight - self._means @ change, change), gain, 1.0, 0.0)
