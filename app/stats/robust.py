"""M-estimation by iteratively reweighted least squares (Huber 1981)."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from app.arrays import Floats
from app.stats.blocks import Block
from app.stats.moments import norm
from app.stats.projection import Projection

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


def fit_robust(projection: Projection, residuals: Floats, loss: Loss, noise: float, most_steps: int) -> RobustFit:
    """`residuals` are those of least squares, weighted, and `noise` is their rounding."""
    rows, rank = projection.shape
    move, converged = np.zeros(rank), False
    for _ in range(most_steps):
        scale = _scale(residuals)
        if scale * rows**0.5 <= noise:  # Most rows lie on the fit exactly.
            exact = np.abs(residuals) <= 100 * noise
            return RobustFit(move, np.where(exact, 0.0, residuals), 0.0, 0.0, converged=True)
        task = partial(_normal_equations, projection, residuals, robust_weights(loss, residuals, scale))
        step = _solve(*projection.blocks.sum(task))
        move, residuals = move + step, residuals - projection.combine(step)
        if converged := norm(step) <= 1e-11 * scale * rows**0.5:
            break
    scale = _scale(residuals)
    return RobustFit(move, residuals, scale, _spread(loss, residuals, scale, rank), converged)


def _normal_equations(
    projection: Projection, residuals: Floats, weights: Floats, block: Block
) -> tuple[Floats, Floats]:
    """In the orthonormal basis they are well conditioned, and each step mends the rounding of the one before."""
    roots = np.sqrt(weights[block.rows])
    rows = projection.basis.rows_of(block) * roots[:, None]
    return rows.T @ rows, (residuals[block.rows] * roots) @ rows


def _solve(products: Floats, gradient: Floats) -> Floats:
    """A direction in which every row has lost its weight is left where it is."""
    try:
        if np.diag(np.linalg.cholesky(products)).min(initial=1) > 1e-6:
            return np.asarray(np.linalg.solve(products, gradient))
    except np.linalg.LinAlgError:
        pass
    return np.asarray(np.linalg.pinv(products, 1e-13, hermitian=True) @ gradient)


def _scale(residuals: Floats) -> float:
    return float(np.median(np.abs(residuals))) / 0.6745


def _spread(loss: Loss, residuals: Floats, scale: float, rank: int) -> float:
    """Huber's formula 7.6.5, with its correction for small samples."""
    rows, size = len(residuals), np.abs(residuals) / scale
    inside = np.minimum(size / _BISQUARE, 1) ** 2
    slopes = (size <= _HUBER).astype(float) if loss == "huber" else (1 - inside) * (1 - 5 * inside)
    correction = 1 + rank * slopes.var(ddof=1) / (rows * slopes.mean() ** 2)
    influence = residuals * robust_weights(loss, residuals, scale)
    return float(norm(influence) / (rows - rank) ** 0.5 * correction / slopes.mean())
