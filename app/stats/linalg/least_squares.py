"""Coefficients from a factorisation, refined where rounding would cost digits."""

from dataclasses import dataclass

import numpy as np

from app.arrays import Floats
from app.stats.linalg.blocks import Blocks
from app.stats.linalg.qr import Factorisation
from app.stats.linalg.refinement import DIGITS_WANTED, Powers, refine
from app.stats.moments import DATA_ROUNDING, EPSILON, norms


@dataclass(frozen=True)
class Solution:
    estimates: Floats  # (k,) For the kept columns as they stand.
    centred: Floats  # (k,) For the centred columns and response: fitted values from these suffer no cancellation.
    residual_norm: float  # Weighted; exactly zero for a perfect fit.
    noise: float  # Weighted residuals of this norm could be the rounding of the data alone.


def solve(blocks: Blocks, qr: Factorisation, hidden_size: float = 0, powers: Powers = ()) -> Solution:
    """`hidden_size` is the norm of an offset taken from y, whose rounding y still carries."""
    basis = qr.basis
    centred = basis.whitening @ qr.whitened
    estimates = uncentre(qr, centred)
    if not np.isfinite(estimates).all():
        raise OverflowError
    size = qr.remainder
    if basis.rank and not _is_accurate(qr, centred, estimates, blocks.height):
        estimates, centred, size = refine(blocks, qr, estimates, powers)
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
    """Whether the first-order error (Higham 2002, ch. 20) is small. It takes roundings as independent."""
    basis = qr.basis
    size, unit_errors = qr.y_spread + np.abs(centred) @ basis.spreads[basis.kept], norms(basis.to_estimates, axis=1)
    scatter = (size + basis.condition * qr.remainder) * min(1, 10 / rows**0.5)
    error = np.abs(basis.to_estimates) @ (np.abs(qr.triangle) @ np.abs(centred)) + unit_errors * scatter
    error[0] += abs(qr.y_center)
    # With many rows, an estimate near zero has all the digits that mean anything once its standard error's are safe.
    std_errors = unit_errors * qr.remainder / rows**0.5 if rows > 1000 else 0
    digits_safe = EPSILON * error <= DIGITS_WANTED * np.maximum(np.abs(estimates), 100 * std_errors)
    return bool(digits_safe.all() and EPSILON * size <= DIGITS_WANTED * qr.remainder)
