"""Huber's and the bisquare M-estimators, as `MASS::rlm`."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from app.arrays import Floats
from app.kinds.linear.kind import Linear
from app.kinds.linear.solution import LinearDetails, LinearFit, fit_linear
from app.model.estimates import Covariance
from app.model.kind import Fit
from app.model.linearised import Linearised, linear_block
from app.model.model import Model
from app.observations.accepts import Accepts
from app.observations.observations import Observations
from app.observations.spec import Spec
from app.schemas.base import Notice
from app.schemas.fit import Question
from app.stats.influence import Influence, robust_influence
from app.stats.linalg.least_squares import Solution, uncentre, without_noise
from app.stats.linalg.projection import Projection
from app.stats.moments import norm
from app.stats.robust import Loss, fit_robust, robust_weights


class Robust(Linear[LinearDetails]):
    name, title, details_type = "robust", "Robust linear regression", LinearDetails
    accepts = Accepts(
        methods=("huber", "bisquare"),
        links={"gaussian": ("identity",)},
        options=("subset", "weights", "frequency", "time"),
    )
    questions = (
        *("predict", "evaluate", "simulate", "export", "sql"),
        *("test", "covariance", "means", "effects", "diagnostics", "report", "inverse"),
    )
    is_robust = True

    def reason(self, model: Model[LinearDetails], question: Question) -> str:
        return (
            f"A {model.spec.method} fit has no sums of squares or likelihood to test by. Test its coefficients with "
            "POST /fit/{id}/test, or fit without `method`."
        )

    def fit(self, rows: Observations) -> Fit[LinearDetails]:
        start = fit_linear(rows)
        if not start.sigma > 0:
            return start.finished(start.estimates.covariance, exact_where=" in most rows")
        qr, noise = start.qr, start.solution.noise
        residuals = rows.blocks.stack(lambda block: linear_block(start.estimates, block).residuals)
        projection = Projection(rows.blocks, qr.basis, has_constant=False)
        found = fit_robust(projection, residuals, _loss(rows.spec), noise, rows.limits.max_robust_iterations)
        centred = start.solution.centred + qr.basis.whitening @ found.move
        estimates = without_noise(qr, uncentre(qr, centred), 0 if found.scale else 100 * noise)
        solution = Solution(estimates, centred, norm(found.residuals), noise)
        final = LinearFit(rows, qr, solution, qr.whitened + found.move, found.scale)
        fit = final.finished(Covariance(found.spread, None, start.df), exact_where=" in most rows")
        if found.converged:
            return fit
        message = "The robust fit had not settled at the limit of its iterations."
        return replace(fit, warnings=[*fit.warnings, Notice(code="not_converged", message=message)])

    def influence(
        self, model: Model, rows: Linearised, leverage: Floats, norm_without: Callable[[int], float] | None
    ) -> Influence:
        return robust_influence(rows.residuals, leverage, model.details.sigma, model.estimates.rank)

    def robust_weights(self, model: Model, residuals: Floats) -> Floats:
        return robust_weights(_loss(model.spec), residuals, float(np.nan_to_num(model.details.sigma)))


def _loss(spec: Spec) -> Loss:
    return "huber" if spec.method == "huber" else "bisquare"
