"""M-estimation by iteratively reweighted least squares (Huber 1981)."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Literal, Self

import numpy as np
from scipy.linalg import cho_solve

from app.arrays import Floats
from app.engine.supervision import checkpoint
from app.stats.linalg.blocks import Block, Blocks, Rows
from app.stats.linalg.projection import Projection
from app.stats.moments import norm

Loss = Literal["huber", "bisquare"]

# Each gives 95% efficiency under normal errors.
_HUBER, _BISQUARE = 1.345, 4.685
_NEAR = 0.1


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
    q = projection.blocks.stack(lambda block: projection.basis.rows_of(block).T)
    move, converged, equations = np.zeros(rank), False, None
    for _ in range(most_steps):
        checkpoint()
        scale = _scale(residuals)
        if scale * rows**0.5 <= noise:  # Most rows lie on the fit exactly.
            exact = np.abs(residuals) <= 100 * noise
            return RobustFit(move, np.where(exact, 0.0, residuals), 0.0, 0.0, converged=True)
        weights, small = robust_weights(loss, residuals, scale), 1e-11 * scale * rows**0.5
        gradient = q @ (weights * residuals)
        # The fit that the steps settle on does not depend on the equations' matrix, so an earlier one may serve.
        step = equations.step_if_sound(q, weights, gradient) if equations else None
        if step is None or norm(step[0]) <= small:
            step = (equations := _Equations.of(q, weights)).step(q, gradient)
        move, residuals = move + step[0], residuals - step[1]
        if converged := norm(step[0]) <= small:
            break
    scale = _scale(residuals)
    return RobustFit(move, residuals, scale, _spread(loss, residuals, scale, rank), converged)


@dataclass(frozen=True)
class _Equations:
    """The weighted normal equations. In the orthonormal basis `q`, which is (k, n), they are well conditioned."""

    weights: Floats
    solve: Callable[[Floats], Floats]

    @classmethod
    def of(cls, q: Floats, weights: Floats) -> Self:
        def weighted(rows: Rows, _count: int) -> Block:
            return Block(rows, (q[:, rows] * np.sqrt(weights[rows])).T, weights[rows])

        products = Blocks.built(len(weights), len(q), weighted).total(lambda block: block.x.T @ block.x)
        with suppress(np.linalg.LinAlgError):
            if np.diag(root := np.linalg.cholesky(products).T).min(initial=1) > 1e-6:
                return cls(weights, partial(cho_solve, (root, False), check_finite=False))
        # A direction in which every row has lost its weight is left where it is.
        return cls(weights, np.linalg.pinv(products, 1e-13, hermitian=True).dot)

    def step(self, q: Floats, gradient: Floats) -> tuple[Floats, Floats]:
        """Newton's step in the basis's coordinates, and the change that it makes in each row."""
        step = self.solve(gradient)
        return step, step @ q

    def step_if_sound(self, q: Floats, weights: Floats, gradient: Floats) -> tuple[Floats, Floats] | None:
        """Reuses the factorisation under other weights; None unless they would take a step of about the same length."""
        if np.abs(weights - self.weights).max() > _NEAR:
            return None
        step, change = self.step(q, gradient)
        expected = float(step @ gradient)
        return (step, change) if abs(weights @ change**2 - expected) <= _NEAR * expected else None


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
