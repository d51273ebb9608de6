"""Finding the theta that minimises a profiled criterion, by Newton's steps on its numerical derivatives.

Theta is not bounded, as the sign of a factor's column does not matter. So a variance of zero is an ordinary minimum.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from math import inf

import numpy as np

from app.arrays import Floats
from app.stats.likelihood.newton import NotConverged, Step, minimise

_SPACING, _FLAT, _SMALL = 1e-3, 1e-5, 0.1
_LONGEST = 0.75  # Far from the optimum the curvature is slight, and a whole step would overshoot.
SINGULAR = 1e-4  # A relative standard deviation under this is zero, as in lme4's isSingular.


@dataclass(frozen=True)
class Optimum:
    theta: Floats
    criterion: float
    axes: Floats  # Each row is a principal axis of the criterion, at the length of a small step.
    lengths: Floats  # Theta's standard error along each axis, in such steps; infinite where the criterion is flat.


class _Criterion:
    settled = 1e-8

    def __init__(self, evaluate: Callable[[Floats], float]) -> None:
        self._evaluate = evaluate

    def move_to(self, point: Floats) -> float:
        self.theta = point
        try:
            self.value = self._evaluate(point)
        except (np.linalg.LinAlgError, NotConverged):
            self.value = inf
        return self.value

    def step(self) -> Step:
        """The step is taken in asinh(theta), in which the criterion is nearly quadratic, for sizes large and small."""
        self.units = np.hypot(self.theta, _SMALL)
        moves, evaluate, theta = np.diag(_SPACING * self.units), self._evaluate, self.theta
        up, down = (np.array([evaluate(theta + sign * move) for move in moves]) - self.value for sign in (1, -1))
        hessian = np.diag(up + down)
        for i, j in combinations(range(len(theta)), 2):
            both = evaluate(theta + moves[i] + moves[j]) + evaluate(theta - moves[i] - moves[j]) - 2 * self.value
            hessian[i, j] = hessian[j, i] = (both - hessian[i, i] - hessian[j, j]) / 2
        if not np.isfinite(hessian).all():
            raise NotConverged
        hessian += np.diag((up - down) * _SPACING / 2 * theta / self.units)  # The chain rule's second term.
        self.curvatures, self.axes = np.linalg.eigh(hessian / _SPACING**2)
        self.flat = _FLAT + 4e-15 * abs(self.value) / _SPACING**2
        slopes = (up - down) / (2 * _SPACING) @ self.axes
        along = -slopes / np.maximum(np.abs(self.curvatures), self.flat)
        # At a saddle, such as a variance of zero that should grow, the slope is zero and the way on is the curve's.
        along = np.where(self.curvatures < -10 * self.flat, -np.copysign(np.maximum(np.abs(along), 0.3), slopes), along)
        gain = float(np.abs(slopes * along).sum() / 2 - np.minimum(self.curvatures + 10 * self.flat, 0) @ along**2 / 2)
        change = self.axes @ along / max(np.abs(along).max() / _LONGEST, 1)
        return Step(_SMALL * np.sinh(np.arcsinh(theta / _SMALL) + change) - theta, gain, 1.0, 0.0)


def find_optimum(evaluate: Callable[[Floats], float], start: Floats) -> Optimum:
    """`evaluate` gives minus twice a log-likelihood. Raises `NotConverged`."""
    criterion = _Criterion(evaluate)
    try:
        theta = minimise(criterion, start, may_creep=False).point
        if (np.abs(theta - criterion.theta) > 1e-6 * criterion.units).any():  # The curvature must be the optimum's.
            criterion.move_to(theta)
            criterion.step()
    except np.linalg.LinAlgError:
        raise NotConverged from None
    before = criterion.theta, criterion.value
    theta = np.where(np.abs(theta) < SINGULAR / 10, 0.0, theta)
    theta, value = (theta, value) if (value := evaluate(theta)) <= before[1] + 1e-7 else before
    curvatures = np.where(criterion.curvatures > criterion.flat, criterion.curvatures, 0)
    return Optimum(theta, value, _SPACING * criterion.axes.T * criterion.units, np.sqrt(2 / curvatures) / _SPACING)


def best_optimum(evaluate: Callable[[Floats], float], start: Floats, is_singular: Callable[[Floats], bool]) -> Optimum:
    """A minimum on the boundary may be only a local one, so the search then begins again from two other sides."""
    found = [find_optimum(evaluate, start)]
    for scale in (0.2, 4) if is_singular(found[0].theta) else ():
        try:
            found.append(find_optimum(evaluate, scale * (start - 0.5 * np.sign(found[0].theta) * (start == 0))))
        except NotConverged:
            continue
    return min(found, key=lambda optimum: optimum.criterion - 1e-6 * (optimum is found[0]))
