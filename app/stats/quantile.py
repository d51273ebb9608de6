"""Quantile regression by an interior-point method, with the preprocessing of Portnoy and Koenker (1997)."""

from dataclasses import dataclass
from math import pi

import numpy as np
from scipy import special

from app.arrays import Floats, Mask
from app.engine.supervision import checkpoint
from app.stats.likelihood.newton import NotConverged
from app.stats.moments import norms

_MOST_STEPS, _TO_THE_EDGE = 200, 0.99995


@dataclass(frozen=True)
class QuantileSolution:
    coefficients: Floats
    is_unique: bool


def pinball_losses(residuals: Floats, tau: float) -> Floats:
    return np.asarray(residuals * (tau - (residuals < 0)))


def hall_sheather(tau: float, rows: int) -> float:
    """Half the width of the band of quantiles over which the density is estimated (Hall and Sheather 1988)."""
    z = special.ndtri(tau)
    squared_density = np.exp(-z * z) / (2 * pi)
    width = (special.ndtri(0.975) ** 2 * 1.5 * squared_density / (2 * z * z + 1) / rows) ** (1 / 3)
    while width >= min(tau, 1 - tau):
        width /= 2
    return float(width)


def fit_quantile(x: Floats, y: Floats, tau: float) -> QuantileSolution:
    """`x` has orthonormal columns. Raises `NotConverged`.

    Of many rows, those far above a first fit act as one, and so do those far below, as long as they keep their side.
    """
    size, random = int(((x.shape[1] + 1) * len(y)) ** (2 / 3)), np.random.default_rng(0)
    while 4 * size < len(y):
        some = random.choice(len(y), size, replace=False)
        distances = (y - x @ _solve(x[some], y[some], tau).coefficients) / np.maximum(norms(x, axis=1), 1e-300)
        low, high = np.quantile(distances, np.clip(tau + np.array([-0.5, 0.5]) * size / len(y), 0, 1))
        sides = (distances > high).astype(float) - (distances < low)
        for _ in range(4):
            near, far = sides == 0, np.array([sides == side for side in (-1, 1) if (sides == side).any()], dtype=float)
            found = _solve(np.vstack([x[near], far @ x]), np.append(y[near], far @ y), tau)
            if not (crossed := sides * (y - x @ found.coefficients) < 0).any():
                return found
            sides[crossed] = 0
            if crossed.sum() > size:
                break
        size *= 2
    return _solve(x, y, tau)


def _solve(x: Floats, y: Floats, tau: float) -> QuantileSolution:
    """Mehrotra's predictor and corrector on the dual: maximise y'a, with a from 0 to 1 and x'a = (1 - tau) x'1."""
    x = np.asfortranarray(x)
    coefficients: Floats = np.asarray(np.linalg.lstsq(x.T @ x, y @ x)[0])
    residuals = y - x @ coefficients
    if (first := float(np.abs(residuals).mean())) <= 1e-14 * np.abs(y).mean():
        return QuantileSolution(coefficients, is_unique=True)
    # The two rows of `shares` are a and 1 - a, and those of `parts` are the residuals' negative and positive parts.
    shares = np.outer([1 - tau, tau], np.ones(len(y)))
    parts = np.maximum(np.outer([-1, 1], residuals), 0) + np.median(np.abs(residuals)) / 4 + 1e-6 * first
    for _ in range(_MOST_STEPS):
        checkpoint()
        gap, scale = float(np.mean(shares * parts)), max(float(np.median(parts[0] + parts[1])), 1e-3 * first)
        if gap < 1e-13 * scale:
            return _at_vertex(x, y, coefficients, shares.min(axis=0) > (parts[0] + parts[1]) / scale)
        newton = _Newton(x, shares, parts)
        _, moves, shifts = newton.step(np.zeros((2, 1)))
        reached = np.mean((shares + _length(shares, moves) * moves) * (parts + _length(parts, shifts) * shifts))
        change, moves, shifts = newton.step(gap * (reached / gap) ** 3 - moves * shifts)
        length = _length(parts, shifts)
        shares, parts = shares + _length(shares, moves) * moves, parts + length * shifts
        coefficients = coefficients + length * change
    raise NotConverged


class _Newton:
    """The steps that take each product of a share and a part to a target."""

    def __init__(self, x: Floats, shares: Floats, parts: Floats) -> None:
        self._x, self._shares, self._parts, self._ratios = x, shares, parts, parts / shares
        self._weights = 1 / (self._ratios[0] + self._ratios[1])
        sizes, self._axes = np.linalg.eigh((x.T * self._weights) @ x)
        self._sizes = np.maximum(sizes, 1e-15 * sizes[-1])

    def step(self, targets: Floats) -> tuple[Floats, Floats, Floats]:
        """The changes in the coefficients, the shares and the parts."""
        pulls = targets / self._shares - self._parts
        working = pulls[0] - pulls[1]
        change = self._axes @ ((self._weights * working) @ self._x @ self._axes / self._sizes)
        moves = np.outer([1, -1], self._weights * (working - self._x @ change))
        return change, moves, pulls - self._ratios * moves


def _length(values: Floats, changes: Floats) -> float:
    """The longest step, up to 1, that keeps every value above zero."""
    return _TO_THE_EDGE / max(float(-(changes / values).min()), _TO_THE_EDGE)


def _at_vertex(x: Floats, y: Floats, coefficients: Floats, is_on_fit: Mask) -> QuantileSolution:
    """Every solution passes through the same rows. If those determine the coefficients, there is no other."""
    sizes = np.maximum(norms(x[is_on_fit], axis=1), 1e-300)
    change, _, rank, _ = np.linalg.lstsq(x[is_on_fit] / sizes[:, None], (y - x @ coefficients)[is_on_fit] / sizes, 1e-9)
    return QuantileSolution(coefficients + change, bool(rank == x.shape[1]))
