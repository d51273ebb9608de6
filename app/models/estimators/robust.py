"""Huber's and the bisquare M-estimators, as `MASS::rlm`."""

from dataclasses import dataclass, replace

import numpy as np

from app.arrays import Floats
from app.models.estimates import Covariance
from app.models.estimators.estimator import Estimator, Fit, Linearised
from app.models.estimators.linear import LinearFit, fit_linear
from app.models.model import Model
from app.models.observations import Observations
from app.schemas.base import Notice
from app.stats.influence import Influence, robust_influence
from app.stats.least_squares import Solution, uncentre, without_noise
from app.stats.projection import Projection
from app.stats.robust import Loss, fit_robust, robust_weights


@dataclass
class Robust(Estimator):
    loss: Loss

    is_robust = True

    def fit(self, rows: Observations) -> Fit:
        start = fit_linear(rows)
        if not start.sigma > 0:
            return start.finished(Covariance(start.sigma, None, start.df), exact_where=" in most rows")
        qr, noise = start.qr, start.solution.noise
        projection = Projection(rows.blocks, qr.basis, has_constant=False)
        found = fit_robust(projection, start.weighted_residuals, self.loss, noise, rows.limits.max_robust_iterations)
        centred = start.solution.centred + qr.basis.whitening @ found.move
        estimates = without_noise(qr, uncentre(qr, centred), 0 if found.scale else 100 * noise)
        residuals = found.residuals if rows.root_weights is None else found.residuals / rows.root_weights
        final = LinearFit(
            rows, qr, Solution(estimates, centred, residuals, noise), qr.effects + found.move, found.scale
        )
        fit = final.finished(Covariance(found.spread, None, start.df), exact_where=" in most rows")
        if found.converged:
            return fit
        message = "The robust fit had not settled at the limit of its iterations."
        return replace(fit, warnings=[*fit.warnings, Notice(code="not_converged", message=message)])

    def influence(self, model: Model, projection: Projection, linearised: Linearised) -> Influence:
        return robust_influence(linearised.residuals, projection.leverages, model.measures.sigma, projection.basis.rank)

    def robust_weights(self, model: Model, linearised: Linearised) -> Floats:
        return robust_weights(self.loss, linearised.residuals, float(np.nan_to_num(model.measures.sigma)))
