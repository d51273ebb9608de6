"""M-estimation by iteratively reweighted least squares (Huber 1981)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from app.arrays import Floats
from app.stats.blocks import Blocks
from app.stats.moments import length
from app.stats.qr import factorise

Loss = Literal["huber", "bisquare"]

# Each gives 95% efficiency under normal errors.
_HUBER, _BISQUARE = 1.345, 4.685


@dataclass(frozen=True)
class RobustFit:
    move: Floats  # (k,) From the least-squares solution, in the orthonormal basis.
    residuals: Floats  # (n,) Times the roots of the prior weights.
    scale: float
    spread: float  # Takes the place of sigma in the standard errors.
    converged: bool


def robust_weights(loss: Loss, residuals: Floats, scale: float) -> Floats:
    if scale == 0:
        return np.where(residuals == 0, 1.0, 0.0)
    size = np.abs(residuals) / scale
    if loss == "huber":
        return _HUBER / np.maximum(size, _HUBER)
    return np.where(size < _BISQUARE, (1 - (size / _BISQUARE) ** 2) ** 2, 0.0)


def fit_robust(basis: Floats, residuals: Floats, loss: Loss, noise: float, most_steps: int) -> RobustFit:
    """`basis` is Q (n, k) and `residuals` are those of least squares, both weighted; `noise` is their rounding."""
    rows, rank = basis.shape
    move, converged = np.zeros(rank), False
    for _ in range(most_steps):
        scale = _scale(residuals)
        if scale * rows**0.5 <= noise:  # Most rows lie on the fit exactly.
            exact = np.abs(residuals) <= 100 * noise
            return RobustFit(move, np.where(exact, 0.0, residuals), 0.0, 0.0, converged=True)
        qr = factorise(Blocks.of(basis), residuals, np.sqrt(robust_weights(loss, residuals, scale)), intercept=False)
        step = np.zeros(rank)
        step[qr.kept] = qr.inverse @ qr.effects
        move, residuals = move + step, residuals - basis @ step
        if converged := length(step) <= 1e-11 * scale * rows**0.5:
            break
    scale = _scale(residuals)
    return RobustFit(move, residuals, scale, _spread(loss, residuals, scale, rank), converged)


def _scale(residuals: Floats) -> float:
    return float(np.median(np.abs(residuals))) / 0.6745


def _spread(loss: Loss, residuals: Floats, scale: float, rank: int) -> float:
    """Huber's formula 7.6.5, with its correction for small samples."""
    rows, size = len(residuals), np.abs(residuals) / scale
    inside = np.minimum(size / _BISQUARE, 1) ** 2
    slopes = (size <= _HUBER).astype(float) if loss == "huber" else (1 - inside) * (1 - 5 * inside)
    correction = 1 + rank * slopes.var(ddof=1) / (rows * slopes.mean() ** 2)
    influence = residuals * robust_weights(loss, residuals, scale)
    return float(length(influence) / (rows - rank) ** 0.5 * correction / slopes.mean())
