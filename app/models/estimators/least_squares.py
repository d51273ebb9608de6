"""Least squares, as R's `lm`."""

from collections.abc import Callable
from math import nan

import numpy as np

from app.arrays import Floats
from app.models.estimates import Covariance
from app.models.estimators.estimator import Estimator, Fit
from app.models.estimators.linear import fit_linear, normal_log_likelihood
from app.models.linearised import Linearised, linear_block
from app.models.model import JointTest, Model
from app.models.observations import Observations
from app.models.standard_errors import with_sandwich
from app.stats import sandwich
from app.stats.influence import Influence, influence
from app.stats.moments import norm
from app.stats.tails import f_p_value


class LeastSquares(Estimator):
    has_tests = True

    def fit(self, rows: Observations) -> Fit:
        linear = fit_linear(rows)
        estimates, covariance = linear.estimates, linear.estimates.covariance
        if linear.sigma > 0 and rows.spec.std_errors != "classical":
            scaled = rows.blocks.changed(
                lambda block: linear_block(estimates, block).for_sandwich(estimates.covariance.scale)
            )
            covariance = with_sandwich(covariance, rows, scaled, linear.qr.basis, linear.df)
        n, size, intercept = len(rows), linear.solution.residual_norm, rows.design.intercept
        explained = norm(linear.qr.effects[intercept:])
        explained = explained if explained > linear.qr.effects_rounding else 0.0
        total = nan if linear.constant_response else np.hypot(explained, size) or nan
        return linear.finished(
            covariance,
            r_squared=(explained / total) ** 2,
            adj_r_squared=1 - (size / total) ** 2 * (n - intercept) / linear.df if linear.df else nan,
            log_likelihood=normal_log_likelihood(n, size, linear.scan.log_weights),
            f_test=None if linear.constant_response else f_test(linear.qr.effects, explained, covariance, intercept),
        )

    def influence(
        self, model: Model, rows: Linearised, leverage: Floats, norm_without: Callable[[int], float] | None
    ) -> Influence:
        return influence(rows.residuals, leverage, model.measures.sigma, model.shape, norm_without)


def f_test(effects: Floats, explained: float, covariance: Covariance, intercept: bool) -> JointTest | None:
    """That every coefficient but the intercept is zero. `explained` is the norm of their effects."""
    if not covariance.scale > 0 or not len(effects := effects[intercept:]):
        return None
    if covariance.root is None:
        f = (explained / covariance.scale) ** 2 / len(effects)
    else:
        f = sandwich.wald(effects / covariance.scale, covariance.root[intercept:]) / len(effects)
    return JointTest(f, len(effects), int(covariance.df), f_p_value(f, len(effects), covariance.df))
