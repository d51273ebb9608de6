"""Penalised logistic regression, by Newton's steps that each solve a penalised quadratic."""

from collections.abc import Iterator
from math import inf

import numpy as np
import scipy.optimize
from scipy import special

from app.arrays import Floats, Ints
from app.stats.likelihood.newton import NotConverged, Step, minimise
from app.stats.penalised.path import PathPoint, Penalised, Solver
from app.stats.penalised.quadratic import Quadratic

_FURTHEST = float(special.logit(1 - 1e-5))


class PenalisedLogistic(Penalised):
    def without(self, left_out: Ints) -> Solver:
        shares = self.weights.copy()
        shares[left_out] = 0
        return _ProximalNewton(self, shares / shares.sum())

    def losses(self, eta: Floats, y: Floats) -> Floats:
        """The deviance, with each chance kept 1e-5 from its ends as glmnet does, so that no one row decides."""
        eta = np.clip(eta, -_FURTHEST, _FURTHEST)
        return np.asarray(2 * (np.logaddexp(0, eta) - y * eta - _entropies(y)))


def _entropies(y: Floats) -> Floats:
    return np.asarray(special.entr(y) + special.entr(1 - y))


class _ProximalNewton:
    """The mean deviance plus twice the penalty. The information is found anew only when the steps slow down."""

    def __init__(self, problem: Penalised, shares: Floats) -> None:
        self._problem, self._shares, x = problem, shares, problem.x
        squares = np.einsum("i,ij,ij->j", shares, x, x)[1:]
        variances = squares - (shares @ x)[1:] ** 2
        self._spreads = np.sqrt(np.where(variances > 1e-12 * squares, variances, 0))
        self._units, self._entropy = np.where(self._spreads > 0, 1 / self._spreads, 0), shares @ _entropies(problem.y)
        self._penalty, self._is_exact, self._last_gain, self._is_stale = 0.0, False, inf, True
        self._point = np.zeros(0)

    @property
    def largest_pull(self) -> float:
        self.move_to(self._without_terms())
        return float(np.abs(self._gradient()[1:] * self._units).max())

    def path(self, lambdas: Floats, *, exactly: bool = False) -> Iterator[PathPoint]:
        null = self.move_to(point := self._without_terms())
        for at, penalty in enumerate(lambdas.tolist(), 1):
            self._penalty, self._is_exact = penalty, exactly and at == len(lambdas)
            point = minimise(self, point, may_creep=False).point
            self.move_to(point)
            yield PathPoint(point, 1 - self._deviance / null)

    def has_levelled(self, before: float, after: float) -> bool:
        return after - before < 1e-5

    @property
    def settled(self) -> float:
        return 1e-18 if self._is_exact else 1e-8

    def move_to(self, point: Floats) -> float:
        problem, slopes = self._problem, point[1:] * self._spreads
        if not np.array_equal(point, self._point):
            self._point, self._eta = point, problem.x @ point + problem.offset
            self._deviance = 2 * float(
                self._shares @ (np.logaddexp(0, self._eta) - problem.y * self._eta) - self._entropy
            )
        size = problem.alpha * np.abs(slopes).sum() + (1 - problem.alpha) * (slopes @ slopes) / 2
        return float(self._deviance + 2 * self._penalty * size)

    def step(self) -> Step:
        if self._is_stale or self._is_exact:
            self._find_information()
        gradient, slopes = self._gradient(), self._point[1:] * self._spreads
        linear = self._gram @ slopes + (gradient[1:] - gradient[0] * self._means) * self._units
        quadratic = Quadratic(self._gram, linear, 10 * (1 + slopes @ self._gram @ slopes), self._problem.alpha)
        lambdas = np.array([self._penalty])
        best = quadratic.exactly(self._penalty, slopes) if self._is_exact else next(quadratic.path(lambdas, slopes))
        change = best * self._units - self._point[1:]
        gain = float((best - slopes) @ self._gram @ (best - slopes) + gradient[0] ** 2 / self._weight)
        self._is_stale, self._last_gain = gain > self._last_gain / 100, gain if gain > self.settled else inf
        return Step(np.append(gradient[0] / self._weight - self._means @ change, change), gain, 1.0, 0.0)

    def _gradient(self) -> Floats:
        return np.asarray((self._shares * (self._problem.y - special.expit(self._eta))) @ self._problem.x)

    def _find_information(self) -> None:
        """Computes the Fisher information of the standardised slopes, with the intercept profiled out."""
        chances = special.expit(self._eta)
        rooted = self._problem.x * np.sqrt(self._shares * chances * (1 - chances))[:, None]
        information = rooted.T @ rooted
        self._weight, self._means = information[0, 0], information[0, 1:] / information[0, 0]
        centred = information[1:, 1:] - self._weight * np.outer(self._means, self._means)
        self._gram = centred * np.outer(self._units, self._units)

    def _without_terms(self) -> Floats:
        offset, shares = self._problem.offset, self._shares
        if not 1e-12 < (mean := shares @ self._problem.y) < 1 - 1e-12:
            raise NotConverged
        low, high = special.logit(mean) - np.array([offset.max() + 1, offset.min() - 1])
        constant = scipy.optimize.brentq(lambda own: shares @ special.expit(own + offset) - mean, low, high)
        return np.append(constant, np.zeros(len(self._spreads)))
