"""Coefficients from a factorisation, refined where rounding would cost digits."""

from dataclasses import dataclass
from functools import partial, reduce
from math import hypot, sqrt

import numpy as np

from app.arrays import Floats
from app.stats import precise
from app.stats.blocks import Block, Blocks
from app.stats.moments import DATA_ROUNDING, EPSILON, norm, norms
from app.stats.qr import Factorisation

_DIGITS_WANTED = 1e-12
_MOST_REFINEMENTS = 6
# Refinement makes a dozen passes over its rows, so they should stay in the processor's nearest caches.
_CACHED_CELLS = 2**14


@dataclass(frozen=True)
class Solution:
    estimates: Floats  # (k,) For the kept columns as they stand.
    centred: Floats  # (k,) For the centred columns and response: fitted values from these suffer no cancellation.
    residual_norm: float  # Weighted; exactly zero for a perfect fit.
    noise: float  # Weighted residuals of this norm could be the rounding of the data alone.


def solve(blocks: Blocks, qr: Factorisation, hidden_size: float = 0) -> Solution:
    """`hidden_size` is the norm of an offset taken from y, whose rounding y still carries."""
    basis = qr.basis
    centred = basis.whitening @ qr.effects
    estimates = uncentre(qr, centred)
    if not np.isfinite(estimates).all():
        raise OverflowError
    size = qr.remainder
    if basis.rank and not _is_accurate(qr, centred, estimates, blocks.height):
        estimates, centred, size = _refine(blocks, qr, estimates)
    noise = DATA_ROUNDING * float(qr.y_size + hidden_size + np.abs(estimates) @ basis.sizes[basis.kept])
    if basis.rank == blocks.height or size <= noise:
        return Solution(without_noise(qr, estimates, noise), centred, 0.0, noise)
    return Solution(without_noise(qr, estimates, 0), centred, size, noise)


def uncentre(qr: Factorisation, centred: Floats) -> Floats:
    """The coefficients of the columns as they stand."""
    estimates = centred.copy()
    estimates[:1] += qr.y_center - qr.basis.center[qr.basis.kept] @ centred
    return estimates


def without_noise(qr: Factorisation, estimates: Floats, noise: float) -> Floats:
    """The estimates, with zero for one whose whole contribution is lost in the rounding of the response."""
    floor = np.full(len(estimates), 4 * EPSILON * qr.y_spread)
    floor[:1] = 4 * EPSILON * (qr.y_size if qr.y_center else qr.y_spread)
    return np.where(np.abs(estimates) * qr.basis.spreads[qr.basis.kept] <= np.maximum(floor, noise / 4), 0.0, estimates)


def _is_accurate(qr: Factorisation, centred: Floats, estimates: Floats, rows: int) -> bool:
    """By a first-order estimate of the error (Higham 2002, ch. 20), taking the rows' roundings to be independent."""
    basis = qr.basis
    size, unit_errors = qr.y_spread + np.abs(centred) @ basis.spreads[basis.kept], norms(basis.to_estimates, axis=1)
    scatter = (size + basis.condition * qr.remainder) * min(1, 10 / rows**0.5)
    error = np.abs(basis.to_estimates) @ (np.abs(qr.triangle) @ np.abs(centred)) + unit_errors * scatter
    error[0] += abs(qr.y_center)
    # With many rows, an estimate near zero has all the digits that mean anything once its standard error's are safe.
    std_errors = unit_errors * qr.remainder / rows**0.5 if rows > 1000 else 0
    digits_safe = EPSILON * error <= _DIGITS_WANTED * np.maximum(np.abs(estimates), 100 * std_errors)
    return bool(digits_safe.all() and EPSILON * size <= _DIGITS_WANTED * qr.remainder)


def _refine(blocks: Blocks, qr: Factorisation, estimates: Floats) -> tuple[Floats, Floats, float]:
    """The estimates, the centred ones, and the residuals' norm.

    By corrected semi-normal equations (Björck 1987), with residuals and X'r in twice the precision.
    """
    basis = qr.basis
    # Powers of two bring every column near 1, exactly, so that no product overflows.
    units = np.ldexp(1.0, np.frexp(np.append(basis.sizes[basis.kept], qr.y_size))[1])
    x_units, y_unit = units[:-1], units[-1]
    scaled = blocks.changed(lambda b: Block(b.rows, b.x[:, basis.kept] / x_units, b.y / y_unit, b.weights))
    to_estimates, zeros = basis.to_estimates * x_units[:, None], np.zeros(basis.rank)
    solution = estimates / y_unit * x_units, zeros
    for _ in range(_MOST_REFINEMENTS):
        size, gradient = scaled.reduce(partial(_precise_residuals, solution=solution), _merge_residuals)
        move = precise.dot(to_estimates, gradient)[0]
        step = to_estimates @ move
        solution = precise.add(solution, (step, zeros))
        settled = np.abs(step) <= _DIGITS_WANTED / 10 * np.abs(solution[0]) + EPSILON**1.5
        if settled.all() and norm(move) <= 1e-7 * qr.remainder / y_unit + EPSILON**1.5:
            break
    size *= sqrt(max(1 - (norm(move) / (size or 1)) ** 2, 0))  # The last step took its part off.
    estimates = solution[0] * y_unit / x_units
    centred = estimates.copy()
    if basis.center.any() or qr.y_center:
        point = basis.center[basis.kept] / x_units
        point[0] = 1 / x_units[0]
        high, low = precise.dot(point[:, None], solution)
        centred[0] = ((high[0] - qr.y_center / y_unit) + low[0]) * y_unit
    return estimates, centred, size * float(y_unit)


def _precise_residuals(block: Block, solution: precise.Pair) -> tuple[float, precise.Pair]:
    """The weighted norm of the block's residuals r, and its X'Wr."""
    residuals, gradients = np.empty(len(block.y)), []
    step = max(16, _CACHED_CELLS // block.x.shape[1])
    for rows in (slice(start, start + step) for start in range(0, len(block.y), step)):
        high, low = precise.dot(block.x[rows].T, solution)
        residual = precise.add((block.y[rows], np.zeros_like(low)), (-high, -low))
        residuals[rows] = residual[0]
        if block.weights is not None:
            high, low = precise.two_product(residual[0], block.weights[rows])
            residual = high, low + residual[1] * block.weights[rows]
        gradients.append(precise.dot(block.x[rows], residual))
    return norm(block.weighted(residuals)), reduce(precise.add, gradients)


def _merge_residuals(one: tuple[float, precise.Pair], other: tuple[float, precise.Pair]) -> tuple[float, precise.Pair]:
    return hypot(one[0], other[0]), precise.add(one[1], other[1])
