"""Coefficients and residuals from a factorisation, refined where rounding would cost digits."""

from dataclasses import dataclass

import numpy as np

from app.arrays import Floats
from app.stats import precise
from app.stats.blocks import Blocks
from app.stats.moments import DATA_ROUNDING, EPSILON, length, lengths
from app.stats.qr import Factorisation

_DIGITS_WANTED = 1e-12
_MOST_REFINEMENTS = 6
# Refinement makes a dozen passes over each block, so a block should stay in the processor's cache.
_CACHED_CELLS = 2**14


@dataclass(frozen=True)
class Solution:
    estimates: Floats  # (k,) For the kept columns as they stand.
    centred: Floats  # (k,) For the centred columns and response: fitted values from these suffer no cancellation.
    residuals: Floats  # (n,) Unweighted; exactly zero for a perfect fit.
    noise: float  # Residuals of this length, weighted, could be the rounding of the data alone.


def solve(x: Blocks, y: Floats, root_weights: Floats | None, qr: Factorisation, hidden_size: float = 0) -> Solution:
    """`hidden_size` is the length of an offset taken from y, whose rounding y still carries."""
    centred = qr.inverse @ qr.effects
    estimates = uncentre(qr, centred)
    if not np.isfinite(estimates).all():
        raise OverflowError
    if qr.rank and not _is_accurate(qr, centred, estimates, x.height):
        estimates, centred, residuals = _refine(x, y, root_weights, qr, estimates)
    else:
        residuals = y - qr.center[-1] - x.map(lambda block: qr.centre(block) @ centred)
    noise = DATA_ROUNDING * float(qr.sizes[-1] + hidden_size + np.abs(estimates) @ qr.sizes[qr.kept])
    if qr.rank == x.height or length(residuals if root_weights is None else root_weights * residuals) <= noise:
        residuals = np.zeros(x.height)
    return Solution(without_noise(qr, estimates, noise if not residuals.any() else 0), centred, residuals, noise)


def uncentre(qr: Factorisation, centred: Floats) -> Floats:
    estimates = centred.copy()
    estimates[:1] += qr.center[-1] - qr.center[qr.kept] @ centred
    return estimates


def without_noise(qr: Factorisation, estimates: Floats, noise: float) -> Floats:
    """Zero for a coefficient whose whole contribution is lost in the rounding of the response."""
    floor = np.full(qr.rank, 4 * EPSILON * qr.spreads[-1])
    floor[:1] = 4 * EPSILON * (qr.sizes[-1] if qr.center[-1] else qr.spreads[-1])
    return np.where(np.abs(estimates) * qr.spreads[qr.kept] <= np.maximum(floor, noise / 4), 0.0, estimates)


def _is_accurate(qr: Factorisation, centred: Floats, estimates: Floats, rows: int) -> bool:
    """A first-order estimate of the error (Higham 2002, ch. 20), taking the rows' roundings to be independent."""
    size = qr.spreads[-1] + np.abs(centred) @ qr.spreads[qr.kept]
    scatter = (size + qr.condition * qr.remainder) * min(1, 10 / rows**0.5)
    substitution = np.abs(qr.coordinates[:, qr.kept]) @ np.abs(centred)
    error = np.abs(qr.to_estimates) @ substitution + lengths(qr.to_estimates, axis=1) * scatter
    error[0] += abs(qr.center[-1])
    digits_safe = EPSILON * error <= _DIGITS_WANTED * np.abs(estimates)
    return bool(digits_safe.all() and EPSILON * size <= _DIGITS_WANTED * qr.remainder)


def _refine(
    x: Blocks, y: Floats, root_weights: Floats | None, qr: Factorisation, estimates: Floats
) -> tuple[Floats, Floats, Floats]:
    """Corrected semi-normal equations (Björck 1987), with residuals and X'r in twice the precision."""
    # Powers of two bring every column near 1, exactly, so that no product overflows.
    units = np.ldexp(1.0, np.frexp(np.append(qr.sizes[qr.kept], qr.sizes[-1]))[1])
    x_units, y_unit = units[:-1], units[-1]
    to_estimates = qr.to_estimates * x_units[:, None]
    zeros, residuals = np.zeros(qr.rank), np.empty(x.height)
    solution = estimates / y_unit * x_units, zeros
    for _ in range(_MOST_REFINEMENTS):
        gradient = zeros, zeros
        for rows, block in x.in_steps(max(16, _CACHED_CELLS // x.width)):
            scaled = block[:, qr.kept] / x_units
            high, low = precise.dot(scaled.T, solution)
            residual = precise.add((y[rows] / y_unit, 0 * low), (-high, -low))
            residuals[rows] = residual[0] * y_unit
            if root_weights is not None:
                weights = root_weights[rows] ** 2
                high, low = precise.two_product(residual[0], weights)
                residual = high, low + residual[1] * weights
            gradient = precise.add(gradient, precise.dot(scaled, residual))
        move = precise.dot(to_estimates, gradient)[0]
        step = to_estimates @ move
        solution = precise.add(solution, (step, zeros))
        settled = np.abs(step) <= _DIGITS_WANTED / 10 * np.abs(solution[0]) + EPSILON**1.5
        if settled.all() and length(move) <= 1e-7 * qr.remainder / y_unit + EPSILON**1.5:
            break
    residuals -= x.map(lambda block: qr.centre(block) @ (qr.inverse @ move)) * y_unit
    estimates = solution[0] * y_unit / x_units
    centred = estimates.copy()
    if qr.center.any():
        point = qr.center[qr.kept] / x_units
        point[0] = 1 / x_units[0]
        high, low = precise.dot(point[:, None], solution)
        centred[0] = ((high[0] - qr.center[-1] / y_unit) + low[0]) * y_unit
    return estimates, centred, residuals
