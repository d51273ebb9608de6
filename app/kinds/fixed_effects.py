"""Least squares with fixed effects, as `fixest::feols`."""

from dataclasses import dataclass
from math import inf, nan, sqrt
from typing import Any

import numpy as np

from app.kinds.absorbed.checks import check_within
from app.kinds.absorbed.effects import AbsorbedEffects
from app.kinds.absorbed.kind import OPTIONS, STD_ERRORS, WithFixedEffects
from app.kinds.absorbed.within import count_coefficients, covariance_asked_for, effects_of, fit_within, slopes_of
from app.kinds.linear.f_test import f_test
from app.kinds.linear.kind import Linear
from app.kinds.linear.solution import no_residual_df, normal_log_likelihood
from app.kinds.ols import OlsDetails
from app.model.charts import Chart
from app.model.estimates import Covariance
from app.model.fitted import Fitted
from app.model.kind import RESIDUAL_PICTURES, Fit
from app.model.measures import Measures
from app.model.model import Model
from app.model.verdicts import OwnChecks
from app.observations.accepts import Accepts
from app.observations.observations import Observations
from app.schemas.base import Notice
from app.schemas.fit import Picture
from app.stats.moments import QUARTILES, Moments, norm, quantiles


@dataclass(frozen=True)
class FixedEffectsDetails(OlsDetails):
    within_r_squared: float
    absorbed: AbsorbedEffects


class FixedEffects(WithFixedEffects[FixedEffectsDetails], Linear[FixedEffectsDetails]):
    name, title, details_type = "fixed_effects", "Linear regression with fixed effects", FixedEffectsDetails
    accepts = Accepts(("least_squares",), {"gaussian": ("identity",)}, STD_ERRORS, OPTIONS, fixed_effects=True)
    questions = (
        *("predict", "evaluate", "simulate", "export", "sql"),
        *("test", "covariance", "effects", "anova", "compare", "diagnostics", "report"),
    )
    residual_checks = ("normal_residuals", "collinearity")
    pictures = ("coefficients", *RESIDUAL_PICTURES, "added_variables")

    def own_checks(self, fitted: Fitted) -> OwnChecks:
        return check_within(fitted)

    def chart(self, fitted: Fitted, picture: Picture) -> Chart:
        return self.chart_within(fitted)

    def summary_fields(self, model: Model[FixedEffectsDetails]) -> dict[str, Any]:
        own = model.details.summary_fields() | {"within_r_squared": model.details.within_r_squared}
        return super().summary_fields(model) | own | self.absorbed_field(model)

    def fit(self, rows: Observations) -> Fit[FixedEffectsDetails]:
        y, weights, n = rows.whole.response.y - rows.whole.offset, rows.whole.response.weights, len(rows)
        within, roots = fit_within(rows, y, weights), 1.0 if weights is None else np.sqrt(weights)
        rank, warnings = count_coefficients(within)
        df, weighted = n - rank, within.residuals * roots
        size, total = norm(weighted), float(Moments.of(y, weights).size) or nan
        sigma = size / sqrt(df) if df > 0 else nan
        covariance = Covariance(sigma, None, df)
        if sigma > 0:
            covariance = covariance_asked_for(covariance, rows, within, within.residuals, df)
        else:
            message = (
                "The terms and the absorbed effects give the response exactly, so there is no error to test against."
            )
            warnings.append(Notice(code="perfect_fit", message=message) if df > 0 else no_residual_df())
        estimates = slopes_of(within, covariance)
        test, doubts = f_test(estimates, norm(estimates.whitened), intercept=False)
        details = FixedEffectsDetails(
            sigma=sigma,
            rss=size * size,
            rmse=size / sqrt(n),
            std_estimates=np.full(len(within.slopes), nan),
            max_leverage=inf,
            r_squared=1 - (size / total) ** 2,
            adj_r_squared=1 - (size / total) ** 2 * (n - 1) / (df or nan),
            f_test=test,
            within_r_squared=1 - (size / (within.qr.y_spread or nan)) ** 2,
            absorbed=effects_of(rows, within),
        )
        log_likelihood = normal_log_likelihood(n, size, 2 * float(np.sum(np.log(roots))))
        measures = Measures(n, df, quantiles(weighted, QUARTILES), log_likelihood, parameters=rank + 1)
        return Fit(estimates, measures, details, warnings + doubts)
