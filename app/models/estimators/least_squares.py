"""Least squares, as R's `lm`."""

from math import nan

import numpy as np

from app.models.estimates import Covariance
from app.models.estimators.estimator import Estimator, Fit, Linearised
from app.models.estimators.linear import LinearFit, fit_linear, normal_log_likelihood
from app.models.model import JointTest, Model
from app.models.observations import Observations
from app.models.standard_errors import with_sandwich
from app.stats import sandwich
from app.stats.influence import Influence, influence
from app.stats.moments import norm
from app.stats.projection import Projection
from app.stats.tails import f_p_value


class LeastSquares(Estimator):
    compares = "sums_of_squares"

    def fit(self, rows: Observations) -> Fit:
        linear = fit_linear(rows)
        covariance = Covariance(linear.sigma, None, linear.df)
        if linear.sigma > 0 and rows.spec.std_errors != "classical":
            scaled = rows.blocks.with_rows(linear.solution.residuals / linear.sigma, rows.weights)
            covariance = with_sandwich(covariance, rows, scaled, linear.qr.basis, linear.df)
        n, size, intercept = len(rows), linear.residual_norm, rows.design.intercept
        explained = norm(linear.qr.effects[intercept:])
        explained = explained if explained > linear.qr.effects_rounding else 0.0
        total = nan if linear.constant_response else np.hypot(explained, size) or nan
        return linear.finished(
            covariance,
            r_squared=(explained / total) ** 2,
            adj_r_squared=1 - (size / total) ** 2 * (n - intercept) / linear.df if linear.df else nan,
            log_likelihood=normal_log_likelihood(rows, size),
            f_test=_f_test(linear, explained, covariance),
        )

    def influence(self, model: Model, projection: Projection, linearised: Linearised) -> Influence:
        return influence(projection, linearised.residuals, model.measures.sigma, model.estimates.noise)


def _f_test(linear: LinearFit, explained: float, covariance: Covariance) -> JointTest | None:
    """That every coefficient but the intercept is zero."""
    intercept = linear.rows.design.intercept
    effects = linear.qr.effects[intercept:]
    if not linear.sigma > 0 or linear.constant_response or not len(effects):
        return None
    if covariance.root is None:
        f = (explained / covariance.scale) ** 2 / len(effects)
    else:
        f = sandwich.wald(effects / covariance.scale, covariance.root[intercept:]) / len(effects)
    return JointTest(f, len(effects), int(covariance.df), f_p_value(f, len(effects), covariance.df))
