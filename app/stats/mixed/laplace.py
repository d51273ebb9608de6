"""Laplace's approximation to a generalised mixed model's deviance, with the coefficients profiled out."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.linalg import cho_solve, cholesky

from app.arrays import Floats
from app.stats.likelihood.family import Family
from app.stats.likelihood.newton import NotConverged
from app.stats.mixed.cholesky import Cholesky
from app.stats.mixed.linear import Solution
from app.stats.mixed.structure import Structure

_MOST_STEPS, _SETTLED, _SPACING = 100, 1e-20, 1e-4


class Laplace:
    """The link must be canonical. Each evaluation starts from the one before."""

    def __init__(
        self,
        structure: Structure,
        x: Floats,
        y: Floats,
        weights: Floats,
        offset: Floats | float,
        family: Family,
        beta: Floats,
    ) -> None:
        self._structure, self._x, self._y, self._weights, self._offset = structure, x, y, weights, offset
        self._family, self._beta, self._modes = family, beta, np.zeros(structure.width)

    def criterion(self, theta: Floats) -> float:
        return self.solve(theta).criterion

    def solve(self, theta: Floats) -> Solution:
        return self._settle(theta, None)[0]

    def with_exact_information(self, theta: Floats) -> Solution:
        """The solution, with the criterion's own curvature in beta where the steps use the penalised deviance's."""
        found = self.solve(theta)
        moves = _SPACING * np.linalg.inv(found.information_root).T
        slopes = np.array([-self._settle(theta, found.beta + move)[1] for move in moves])
        information = np.linalg.solve(moves, slopes)
        return replace(found, information_root=np.linalg.cholesky((information + information.T) / 2).T)

    def _settle(self, theta: Floats, fixed_beta: Floats | None) -> tuple[Solution, Floats]:
        """The conditional modes, and the best beta unless one is given. Also the log-likelihood's gradient in beta."""
        structure, x, family = self._structure, self._x, self._family
        relative = structure.covariance_factor(theta)
        z = structure.z @ sparse.csr_array(relative)
        beta, modes = self._beta if fixed_beta is None else fixed_beta, self._modes

        def penalised(beta: Floats, modes: Floats) -> float:
            mean = family.link.at(x @ beta + z @ modes + self._offset)
            return family.deviance(self._y, mean, self._weights) + float(modes @ modes)

        for _ in range(_MOST_STEPS):
            mean = family.link.at(x @ beta + z @ modes + self._offset)
            weights, scores = self._weights * mean.slope, self._weights * family.distribution.residuals(self._y, mean)
            factor = Cholesky(relative.T @ structure.cross_products(weights) @ relative, structure.stages)
            # The log-determinant moves with the weights, and so adds to the gradient in beta.
            pull = factor.inverse_forms([z])[:, 0, 0] * weights * mean.bend / 2
            weighted = x * weights[:, None]
            along = factor.forward(z.T @ weighted)
            rest, pulled = factor.forward(np.column_stack([z.T @ scores - modes, z.T @ pull])).T
            gradient = (scores - pull) @ x - (rest - pulled) @ along
            root = cholesky(x.T @ weighted - along.T @ along, check_finite=False)
            step = cho_solve((root, False), gradient) * (fixed_beta is None)
            gain = float(step @ gradient + rest @ rest)
            value = family.deviance(self._y, mean, self._weights) + float(modes @ modes)
            if gain < _SETTLED * max(value, 1):
                self._beta, self._modes = beta, modes
                solved = np.column_stack([along, factor.forward(modes + z.T @ (weights * (z @ modes)))])
                return Solution(value + factor.log_determinant, beta, root, 1.0, relative, factor, solved), gradient
            change, share = factor.back(rest - along @ step), 1.0
            allowance = 2 * abs(float((pull @ x - pulled @ along) @ step))
            while (
                gain > 0.01 and not penalised(beta + share * step, modes + share * change) < value + share * allowance
            ):
                if (share := share / 2) < 1e-9:
                    raise NotConverged
            beta, modes = beta + share * step, modes + share * change
        raise NotConverged
