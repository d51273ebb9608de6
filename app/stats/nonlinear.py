"""Nonlinear least squares. scipy searches, and Bates and Watts's (1981) relative offset says whether it has arrived."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from math import inf, isfinite, sqrt

import numpy as np
import scipy.optimize

from app.arrays import Floats
from app.lazy import lazy
from app.stats.linalg.qr import Factorisation, factorise_array
from app.stats.moments import EPSILON, norm

_SETTLED, _CLOSE_ENOUGH = 1e-8, 1e-5  # The step that is left, in standard errors.
_TOLERANCES = {"ftol": 1e-15, "xtol": 1e-15, "gtol": 1e-15}
_MOST_EVALUATIONS = 3000


@dataclass(frozen=True)
class Squares:
    """The response and the curve, each times the root of its weight."""

    y: Floats
    values: Callable[[Floats], Floats]
    jacobian: Callable[[Floats], Floats]  # Shape (parameters, rows).

    @lazy
    def rounding(self) -> float:
        return 50 * EPSILON * norm(self.y)


@dataclass(frozen=True)
class Stop:
    """Where a search ended."""

    point: Floats
    qr: Factorisation  # Of the Jacobian, with the residuals.
    offset: float  # Infinite if the Jacobian lacks full rank.

    @property
    def is_minimum(self) -> bool:
        return self.offset < _CLOSE_ENOUGH


def least_squares(squares: Squares, starts: Sequence[Floats]) -> Stop | None:
    """The first minimum that is reached, or else the lowest stop; None if the curve has no finite derivatives."""
    stops = []
    for search, start in product((_levenberg_marquardt, _trust_region), starts):
        if stop := _polished(squares, search(squares, start)):
            if stop.is_minimum:
                return stop
            stops.append(stop)
    return min(stops, key=lambda own: own.qr.y_spread, default=None)


def _levenberg_marquardt(squares: Squares, start: Floats) -> Floats:
    """Levenberg-Marquardt is many times as quick as the trust region, but is more often lost from a poor start."""

    def errors(point: Floats) -> Floats:
        found = squares.values(point) - squares.y
        return found if isfinite(found @ found) else np.full(len(found), 1e150)

    options = _TOLERANCES | {"maxfev": _MOST_EVALUATIONS // 10, "factor": 1}
    return np.asarray(scipy.optimize.leastsq(errors, start, (), squares.jacobian, True, True, **options)[0])


def _trust_region(squares: Squares, start: Floats) -> Floats:
    def jacobian(point: Floats) -> Floats:
        return np.nan_to_num(squares.jacobian(point).T, posinf=1e150, neginf=-1e150)

    options = _TOLERANCES | {"max_nfev": _MOST_EVALUATIONS, "gtol": None}
    try:
        return np.asarray(
            scipy.optimize.least_squares(lambda own: squares.values(own) - squares.y, start, jacobian, **options).x
        )
    except (ValueError, np.linalg.LinAlgError):  # The numbers have overflowed.
        return start


def _polished(squares: Squares, point: Floats) -> Stop | None:
    """Gauss and Newton's steps find digits that the sum of squares is too flat to show."""
    best = _judged(squares, point)
    for _ in range(50):
        if best is None or not _SETTLED < best.offset < 1:
            break
        after = _judged(squares, best.point + best.qr.basis.whitening @ best.qr.whitened)
        if after is None or after.offset >= best.offset:
            break
        best = after
    return best


def _judged(squares: Squares, point: Floats) -> Stop | None:
    try:
        qr = factorise_array(squares.jacobian(point).T, squares.y - squares.values(point))
    except OverflowError:
        return None
    if qr.basis.rank < len(point):
        return Stop(point, qr, inf)
    step, df = norm(qr.whitened), max(len(squares.y) - len(point), 1)
    # Where the fit is all but exact, a step that rounding could give counts as close enough.
    scale = max(qr.remainder * sqrt(len(point) / df), squares.rounding / _CLOSE_ENOUGH)
    return Stop(point, qr, step / scale if step else 0.0)
