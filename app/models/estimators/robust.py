"""Huber's and the bisquare M-estimators, as `MASS::rlm`."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from app.arrays import Floats
from app.models.estimates import Covariance
from app.models.estimators.estimator import Estimator, Fit
from app.models.estimators.linear import LinearFit, fit_linear
from app.models.linearised import Linearised, linear_block
from app.models.model import Model
from app.models.observations import Observations
from app.schemas.base import Notice
from app.stats.influence import Influence, robust_influence
from app.stats.least_squares import Solution, uncentre, without_noise
from app.stats.moments import norm
from app.stats.projection import Projection
from app.stats.robust import Loss, fit_robust, robust_weights


@dataclass
class Robust(Estimator):
    loss: Loss

    is_robust = True

    def fit(self, rows: Observations) -> Fit:
        start = fit_linear(rows)
        if not start.sigma > 0:
            return start.finished(start.estimates.covariance, exact_where=" in most rows")
        qr, noise = start.qr, start.solution.noise
        residuals = rows.blocks.stack(lambda block: linear_block(start.estimates, block).residuals)
        projection = Projection(rows.blocks, qr.basis, has_constant=False)
        found = fit_robust(projection, residuals, self.loss, noise, rows.limits.max_robust_iterations)
        centred = start.solution.centred + qr.basis.whitening @ found.move
        estimates = without_noise(qr, uncentre(qr, centred), 0 if found.scale else 100 * noise)
        solution = Solution(estimates, centred, norm(found.residuals), noise)
        final = LinearFit(rows, qr, solution, qr.effects + found.move, found.scale)
        fit = final.finished(Covariance(found.spread, None, start.df), exact_where=" in most rows")
        if found.converged:
            return fit
        message = "The robust fit had not settled at the limit of its iterations."
        return replace(fit, warnings=[*fit.warnings, Notice(code="not_converged", message=message)])

    def influence(
        self, model: Model, rows: Linearised, leverage: Floats, norm_without: Callable[[int], float] | None
    ) -> Influence:
        return robust_influence(rows.residuals, leverage, model.measures.sigma, model.estimates.basis.rank)

    def robust_weights(self, model: Model, residuals: Floats) -> Floats:
        return robust_weights(self.loss, residuals, float(np.nan_to_num(model.measures.sigma)))
