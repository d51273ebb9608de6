"""Ordinary and weighted least squares, as R's `lm`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import nan
from typing import Any

import numpy as np

from app.arrays import Floats
from app.kinds.linear.f_test import FTestResult, f_test
from app.kinds.linear.kind import Linear
from app.kinds.linear.solution import LinearDetails, fit_linear, normal_log_likelihood
from app.kinds.standard_errors import ALL_STD_ERRORS, with_sandwich
from app.model.fitted import Fitted
from app.model.kind import Fit, ProfileIntervals
from app.model.linearised import Linearised, linear_block
from app.model.model import Model
from app.observations.accepts import Accepts
from app.observations.observations import Observations
from app.schemas.summary import FTest
from app.stats.influence import Influence, influence
from app.stats.moments import norm


@dataclass(frozen=True)
class OlsDetails(LinearDetails):
    r_squared: float
    adj_r_squared: float
    f_test: FTestResult | None

    def summary_fields(self) -> dict[str, Any]:
        test = self.f_test and FTest(**vars(self.f_test))
        return {"r_squared": self.r_squared, "adj_r_squared": self.adj_r_squared, "f_test": test}


class Ols(Linear[OlsDetails]):
    name, title, details_type = "ols", "Linear regression", OlsDetails
    accepts = Accepts(
        methods=("least_squares",),
        links={"gaussian": ("identity",)},
        std_errors=ALL_STD_ERRORS,
        options=("subset", "weights", "frequency", "sampling_weights", "strata", "cluster", "time", "lags"),
        tables_in_parts=True,
        starts_from_products=True,
    )
    questions = (
        *("predict", "evaluate", "simulate", "export", "sql"),
        *("test", "covariance", "means", "effects", "anova", "compare", "diagnostics", "report", "inverse"),
    )
    has_closed_form_leave_one_out = True

    def fit(self, rows: Observations) -> Fit[OlsDetails]:
        linear = fit_linear(rows, rows.products)
        estimates, covariance = linear.estimates, linear.estimates.covariance
        if linear.sigma > 0 and rows.spec.std_errors != "classical":
            scaled = rows.blocks.changed(
                lambda block: linear_block(estimates, block).for_sandwich(estimates.covariance.scale)
            )
            covariance = with_sandwich(covariance, rows, scaled, linear.qr.basis, linear.df)
        n, size, intercept = len(rows), linear.solution.residual_norm, rows.design.intercept
        explained = norm(linear.qr.whitened[intercept:])
        explained = explained if explained > linear.qr.whitened_rounding else 0.0
        total = nan if linear.constant_response else np.hypot(explained, size) or nan
        found = linear.finished(covariance)
        test, doubts = f_test(found.estimates, explained, intercept)
        details = OlsDetails(
            **vars(found.details),
            r_squared=(explained / total) ** 2,
            adj_r_squared=1 - (size / total) ** 2 * (n - intercept) / linear.df if linear.df else nan,
            f_test=None if linear.constant_response else test,
        )
        measures = replace(found.measures, log_likelihood=normal_log_likelihood(n, size, linear.scan.log_weights))
        return Fit(found.estimates, measures, details, found.warnings + doubts, found.digits)

    def summary_fields(self, model: Model[OlsDetails]) -> dict[str, Any]:
        return super().summary_fields(model) | model.details.summary_fields()

    def profile_intervals(self, fitted: Fitted, level: float) -> ProfileIntervals | None:
        return None if fitted.model.spec.std_errors == "classical" else super().profile_intervals(fitted, level)

    def influence(
        self, model: Model[OlsDetails], rows: Linearised, leverage: Floats, norm_without: Callable[[int], float] | None
    ) -> Influence:
        return influence(rows.residuals, leverage, model.details.sigma, model.shape, norm_without)
