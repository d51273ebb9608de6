"""Winning back, in twice the precision, the digits that an ill-conditioned design costs."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from math import hypot, sqrt

import numpy as np

from app.arrays import Floats
from app.stats.linalg import precise
from app.stats.linalg.blocks import Block, Blocks
from app.stats.linalg.qr import Factorisation
from app.stats.moments import EPSILON, norm

DIGITS_WANTED = 1e-12
_MOST_REFINEMENTS = 6
# Refinement makes a dozen passes over its rows, so they should stay in the processor's nearest caches.
_CACHED_CELLS = 2**14
# A limit on rows times columns squared. Past it the standard errors keep the digits that they have, which are R's.
_MOST_SHARPENING = 10**7

# For each column that is a whole power of another: its position, that other's, and the exponent.
Powers = Sequence[tuple[int, int, int]]


def sharpened(blocks: Blocks, qr: Factorisation, powers: Powers) -> Factorisation:
    """The factorisation with a basis that is orthonormal to the last digits, which the standard errors rest on."""
    basis = qr.basis
    if EPSILON * basis.condition <= DIGITS_WANTED or blocks.height * basis.rank**2 > _MOST_SHARPENING:
        return qr

    def products(block: Block) -> Floats:
        x, lost = block.x[:, basis.kept].T, _lost_by_powers(block.x, powers)[:, basis.kept].T
        columns = [precise.dot(x, (own, np.zeros(basis.rank)))[0] + own @ lost for own in basis.to_estimates.T]
        rows = block.weighted(np.array(columns))
        return np.asarray(rows @ rows.T)

    near_identity = blocks.total(products)
    if not np.abs(near_identity - np.eye(basis.rank)).sum(axis=0).max() < 0.5:  # As when a product overflows.
        return qr
    return replace(qr, basis=basis.transformed(np.triu(np.linalg.inv(np.linalg.cholesky(near_identity).T))))


def refine(blocks: Blocks, qr: Factorisation, estimates: Floats, powers: Powers) -> tuple[Floats, Floats, float]:
    """The estimates, the centred ones, and the residuals' norm.

    By corrected semi-normal equations (Björck 1987), with residuals and X'r in twice the precision.
    """
    basis = qr.basis
    # Powers of two bring every column near 1, exactly, so that no product overflows.
    units = np.ldexp(1.0, np.frexp(np.append(basis.sizes[basis.kept], qr.y_size))[1])
    x_units, y_unit = units[:-1], units[-1]

    def precise_residuals(block: Block) -> tuple[float, precise.Pair]:
        scaled = Block(block.rows, block.x[:, basis.kept] / x_units, block.y / y_unit, block.weights)
        return _precise_residuals(scaled, _lost_by_powers(block.x, powers)[:, basis.kept] / x_units, solution)

    to_estimates, zeros = basis.to_estimates * x_units[:, None], np.zeros(basis.rank)
    solution = estimates / y_unit * x_units, zeros
    for _ in range(_MOST_REFINEMENTS):
        size, gradient = blocks.reduce(precise_residuals, _merge_residuals)
        move = precise.dot(to_estimates, gradient)[0]
        step = to_estimates @ move
        solution = precise.add(solution, (step, zeros))
        settled = np.abs(step) <= DIGITS_WANTED / 10 * np.abs(solution[0]) + EPSILON**1.5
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


def _lost_by_powers(x: Floats, powers: Powers) -> Floats:
    """What rounding took from each cell. In a polynomial of high degree that alone costs half the digits."""
    lost = np.zeros_like(x)
    for column, base, exponent in powers:
        high, low = precise.power(x[:, base], exponent)
        lost[:, column] = np.nan_to_num((high - x[:, column]) + low, posinf=0, neginf=0)
    return lost


def _precise_residuals(block: Block, lost: Floats, solution: precise.Pair) -> tuple[float, precise.Pair]:
    """The weighted norm of the block's residuals r, and its X'Wr, where X is its own plus what was `lost`."""
    residuals, gradients = np.empty(len(block.y)), []
    step = max(16, _CACHED_CELLS // block.x.shape[1])
    for rows in (slice(start, start + step) for start in range(0, len(block.y), step)):
        high, low = precise.dot(block.x[rows].T, solution)
        residual = precise.add((block.y[rows], np.zeros_like(low)), (-high, -low - lost[rows] @ solution[0]))
        residuals[rows] = residual[0]
        if block.weights is not None:
            high, low = precise.two_product(residual[0], block.weights[rows])
            residual = high, low + residual[1] * block.weights[rows]
        high, low = precise.dot(block.x[rows], residual)
        gradients.append((high, low + residual[0] @ lost[rows]))
    return norm(block.weighted(residuals)), reduce(precise.add, gradients)


def _merge_residuals(one: tuple[float, precise.Pair], other: tuple[float, precise.Pair]) -> tuple[float, precise.Pair]:
    return hypot(one[0], other[0]), precise.add(one[1], other[1])
