"""A linear mixed model's criterion, with the coefficients and the residual variance profiled out."""

from dataclasses import dataclass
from math import log, pi
from typing import Any

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from app.arrays import Floats
from app.stats.mixed.cholesky import Cholesky
from app.stats.mixed.structure import Structure


@dataclass(frozen=True)
class Solution:
    """The penalised fit at one theta."""

    criterion: float
    beta: Floats
    information_root: Floats  # The upper triangle R for which beta's covariance is scale² inverse(R'R).
    scale: float
    covariance_factor: Any
    factor: Cholesky
    half_solved: Floats  # The solution of L x = Lambda' Z'W [X | residual]. Shape (random effects, k + 1).

    @property
    def covariance(self) -> Floats:
        inverse = solve_triangular(self.information_root, np.eye(len(self.beta)), check_finite=False)
        return np.asarray(self.scale**2 * inverse @ inverse.T)


class LinearMixed:
    """The cross-products are formed once, so no evaluation passes over the rows."""

    def __init__(self, structure: Structure, columns: Floats, weights: Floats, *, is_restricted: bool) -> None:
        """`columns` is [X | y]."""
        self._structure, self._is_restricted = structure, is_restricted
        weighted = columns * weights[:, None]
        self._zz, self._zc, self._cc = structure.cross_products(weights), structure.z.T @ weighted, columns.T @ weighted
        self.df = len(columns) - (columns.shape[1] - 1) * is_restricted
        self._log_weights = float(np.log(weights).sum())

    def criterion(self, theta: Floats) -> float:
        return self._factorised(theta)[0]

    def solve(self, theta: Floats) -> Solution:
        criterion, root, relative, factor, solved = self._factorised(theta)
        beta = solve_triangular(root[:-1, :-1], root[:-1, -1], check_finite=False)
        solved[:, -1] -= solved[:, :-1] @ beta
        return Solution(criterion, beta, root[:-1, :-1], root[-1, -1] / self.df**0.5, relative, factor, solved)

    def _factorised(self, theta: Floats) -> tuple[float, Floats, Any, Cholesky, Floats]:
        relative = self._structure.covariance_factor(theta)
        factor = Cholesky(relative.T @ self._zz @ relative, self._structure.stages)
        solved = factor.forward(relative.T @ self._zc)
        root = cholesky(self._cc - solved.T @ solved, check_finite=False)
        logs = 2 * np.log(np.diag(root))
        criterion = factor.log_determinant - self._log_weights + self.df * (1 + log(2 * pi / self.df) + logs[-1])
        return float(criterion + self._is_restricted * logs[:-1].sum()), root, relative, factor, solved
