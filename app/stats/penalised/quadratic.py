"""The minimum of b' G b / 2 - c' b + lambda (alpha |b|_1 + (1 - alpha) |b|² / 2), by scikit-learn's descent."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from math import sqrt

import numpy as np

from app.arrays import Floats
from app.engine.supervision import checkpoint
from app.stats.likelihood.newton import NotConverged

# The conditions for a minimum are checked here instead.
warnings.filterwarnings("ignore", "Objective did not converge", module="sklearn")
_LAMBDAS_AT_ONCE = 10


@dataclass(frozen=True)
class Quadratic:
    gram: Floats
    linear: Floats
    size: float  # The sum of squares that it is a part of, which tolerances are shares of.
    alpha: float

    def path(self, lambdas: Floats, start: Floats) -> Iterator[Floats]:
        """The minimum for each of these falling penalties."""
        if not self.alpha:
            sizes, axes = np.linalg.eigh(self.gram)
            yield from (self.linear @ axes / (np.maximum(sizes, 0) + lambdas[:, None])) @ axes.T
            return
        for at in range(0, len(lambdas), _LAMBDAS_AT_ONCE):
            found = self._descend(lambdas[at : at + _LAMBDAS_AT_ONCE], start, 1e-9, 3_000)
            start = found[-1]
            yield from found

    def exactly(self, penalty: float, start: Floats) -> Floats:
        """The minimum, with the conditions for one checked. Raises `NotConverged`."""
        for _ in range(200):
            found = self._descend(np.array([penalty]), start, 1e-14, 1_000)[0] if self.alpha else np.ones(len(start))
            # Descent finds the signs long before the values, and the signs give the values by one linear system.
            active, solved = found != 0, np.zeros(len(found))
            system = self.gram[np.ix_(active, active)] + penalty * (1 - self.alpha) * np.eye(int(active.sum()))
            rest = (self.linear - penalty * self.alpha * np.sign(found))[active] - system @ found[active]
            solved[active] = found[active] + np.linalg.lstsq(system, rest, 1e-14)[0]
            for own in (solved, found):
                if self._is_minimum(own, penalty):
                    return own
            # Toward that solution the objective falls, as far as the first change of sign.
            crossings = np.where(solved * found < 0, found / (found - solved), 1)
            start = found + crossings.min() * (solved - found)
        raise NotConverged

    def _is_minimum(self, point: Floats, penalty: float) -> bool:
        pull, bound = self.linear - self.gram @ point - penalty * (1 - self.alpha) * point, penalty * self.alpha
        excess = np.where(point != 0, np.abs(pull - bound * np.sign(point)), np.abs(pull) - bound)
        return bool(excess.max(initial=0) <= 1e-11 * (sqrt(self.size) + np.abs(point).sum()))

    def _descend(self, lambdas: Floats, start: Floats, tolerance: float, sweeps: int) -> Floats:
        from sklearn.linear_model import enet_path  # It takes a second to load, and few fits need it.

        checkpoint()
        # Given the Gram matrix, the solver reads only the shape of its X and the norm of its y.
        _, found, _ = enet_path(
            np.zeros((1, len(start)), order="F"),
            np.array([sqrt(self.size)]),
            l1_ratio=self.alpha,
            alphas=lambdas * (1 + 1e-13),  # At the largest penalty, rounding must not let a column in.
            precompute=np.ascontiguousarray(self.gram),
            Xy=self.linear,
            coef_init=start.copy(),
            check_input=False,
            tol=tolerance,
            max_iter=sweeps,
        )
        return np.asarray(found.T)
