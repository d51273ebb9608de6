"""The maximum of a concave log-likelihood, or its limit where the rows are separated.

Separation sends the estimates to infinity along some directions. There the information vanishes, and the search rests.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

import numpy as np
import scipy.linalg

from app.arrays import Floats
from app.engine.supervision import checkpoint
from app.stats.likelihood.newton import NotConverged, Step, minimise
from app.stats.moments import norm, norms

# Each is a share of the information at the start.
_VANISHED, _SUSPECT = 1e-12, 1e-8
_GRADIENT_ROUNDING = 1e-13


class Derivatives(NamedTuple):
    log_likelihood: float
    gradient: Floats
    information: Floats


@dataclass(frozen=True)
class Limit:
    """The result's directions are in standard coordinates, in which the information at the start is the identity."""

    point: Floats
    log_likelihood: float
    at_start: float
    iterations: int
    standardising: Floats  # From the point's coordinates to the standard ones. It omits any that the rows ignore.
    root: Floats  # The root of the information, along the directions in which the estimates are finite.
    flat: Floats  # The other directions, as orthonormal columns.


def maximise(derivatives: Callable[[Floats], Derivatives], start: Floats) -> Limit:
    """The point's coordinates should give each row an information of about 1 / n or more. Raises `NotConverged`."""
    first = derivatives(start)
    if not np.isfinite(first.log_likelihood):
        raise NotConverged
    sizes, axes = np.linalg.eigh(first.information)
    sizes, axes = np.sqrt(sizes[sizes > _VANISHED]), axes[:, sizes > _VANISHED]
    search = _Search(derivatives, start, axes / sizes, first)
    found = minimise(search, np.zeros(len(sizes)), may_creep=False)
    curvatures, directions = search.curvatures, search.directions
    is_flat = (curvatures < _VANISHED) | ((curvatures < _SUSPECT) & (np.abs(found.last_step @ directions) > 0.01))
    return Limit(
        start + search.to_point @ found.point,
        search.last.log_likelihood,
        first.log_likelihood,
        found.iterations,
        (axes * sizes).T,
        (directions[:, ~is_flat] * np.sqrt(curvatures[~is_flat])).T,
        directions[:, is_flat],
    )


@dataclass
class _Search:
    """The deviance in standard coordinates."""

    derivatives: Callable[[Floats], Derivatives]
    start: Floats
    to_point: Floats
    last: Derivatives
    settled = 1e-15

    def move_to(self, point: Floats) -> float:
        checkpoint()
        if point.any():
            self.last = self.derivatives(self.start + self.to_point @ point)
        is_finite = np.isfinite(self.last.log_likelihood) and np.isfinite(self.last.information).all()
        return -2 * self.last.log_likelihood if is_finite else inf

    def step(self) -> Step:
        self.curvatures, self.directions = np.linalg.eigh(self.to_point.T @ self.last.information @ self.to_point)
        slopes, curvatures = (
            self.last.gradient @ self.to_point @ self.directions,
            np.maximum(self.curvatures, _VANISHED),
        )
        moves = (self.curvatures > _VANISHED) | (slopes**2 > 1e-4 * _VANISHED)
        change = np.where(moves, slopes / curvatures, 0)
        rounding = float(np.sum(_GRADIENT_ROUNDING**2 / curvatures[moves]))
        return Step(self.directions @ change, float(slopes @ change), 1.0, rounding)


def score_test(at_estimates: Derivatives, fitted: Floats, added: Floats) -> tuple[float, int]:
    """Rao's chi-square and its degrees of freedom, for freeing the `added` directions beside the `fitted` ones.

    The derivatives are those of the larger model, and each direction is a column.
    """
    sizes, axes = np.linalg.eigh(at_estimates.information)
    kept = sizes > 1e-11 * sizes.max(initial=0)
    sizes, axes = np.sqrt(sizes[kept]), axes[:, kept]

    def explained(directions: Floats) -> tuple[float, int]:
        lengths = norms(directions, axis=0)
        columns = (axes * sizes).T @ (directions[:, lengths > 0] / lengths[lengths > 0])
        span = scipy.linalg.orth(columns, rcond=1e-7)
        return norm(at_estimates.gradient @ axes / sizes @ span) ** 2, span.shape[1]

    (more, rank), (less, fewer) = explained(np.hstack([fitted, added])), explained(fitted)
    return max(more - less, 0), rank - fewer
