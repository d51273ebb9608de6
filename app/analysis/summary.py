"""The numbers of a model's summary, with a warning for each that the data leave undefined."""

from dataclasses import dataclass
from functools import cached_property
from math import isnan, log, nan, pi
from typing import Any

import numpy as np

from app.analysis.estimate import Estimate
from app.analysis.model import Model
from app.analysis.notices import overflow
from app.arrays import Floats
from app.errors import WarningCode, quote
from app.formula.design import Design
from app.formula.equation import write_equation
from app.schemas.base import Notice
from app.schemas.fit import Coefficient, FTest, Quartiles, Summary
from app.stats import sandwich
from app.stats.blocks import Blocks
from app.stats.moments import EPSILON, centred, column_spreads, length, lengths, quantiles
from app.stats.tails import f_p_value, t_critical, t_p_value


@dataclass(frozen=True)
class Outcome:
    design: Design
    found: Estimate
    x: Blocks
    y: Floats
    offset: Floats | float
    weights: Floats | None
    robust: bool

    def coefficients(self, level: float) -> list[Coefficient]:
        estimates, errors, df = self._estimates, self._std_errors, self.found.uncertainty.df
        t = estimates / errors if self._testable else np.full(len(estimates), nan)
        reach = t_critical(level, df) * errors
        standardised = estimates * self._spreads() / (self._response_spread or nan)
        standardised[: int(self.design.intercept)] = nan
        columns = np.array([estimates, errors, t, t_p_value(t, df), estimates - reach, estimates + reach, standardised])
        return [
            Coefficient(**dict(zip(Coefficient.model_fields, (name, *numbers), strict=True)))
            for name, numbers in zip(self.design.names, columns.T.tolist(), strict=True)
        ]

    def measures(self) -> dict[str, Any]:
        """The fields of `Summary` that describe the fit as a whole."""
        n, rank, size = len(self.y), self.found.qr.rank, self._residual_length
        df, total = n - rank, np.hypot(self._explained, size) or nan
        undefined = self.robust or self._constant
        log_likelihood = nan
        if size > 0 and not self.robust:
            log_weights = 0 if self.weights is None else np.log(self.weights).sum()
            log_likelihood = (log_weights - n * (log(2 * pi / n) + 1 + 2 * log(size))) / 2
        quartiles = quantiles(self.found.weighted_residuals, [0, 0.25, 0.5, 0.75, 1])
        return {
            "equation": write_equation(self.design, self._estimates, self._digits),
            "df_residual": df,
            "r_squared": nan if undefined else (self._explained / total) ** 2,
            "adj_r_squared": nan if undefined or not df else 1 - (size / total) ** 2 * (n - self.design.intercept) / df,
            "sigma": self.found.sigma,
            "rss": size * size,
            "rmse": size / n**0.5,
            "log_likelihood": log_likelihood,
            "aic": 2 * (rank + 1) - 2 * log_likelihood,
            "bic": log(n) * (rank + 1) - 2 * log_likelihood,
            "f_test": None if self._f is None or isnan(self._f.statistic) else self._f,
            "residuals": Quartiles(**dict(zip(Quartiles.model_fields, quartiles, strict=True))),
        }

    def warnings(self, repeats_response: bool) -> list[Notice]:
        found, response = self.found, quote(self.design.response)
        aliased = [self.design.names[at] for at in found.qr.aliased]
        no_errors = np.isnan(self._std_errors[found.qr.kept]).any() or (self._f and isnan(self._f.statistic))
        cases: list[tuple[object, WarningCode, str]] = [
            (repeats_response, "response_as_predictor", f"The response {response} was left out of the terms."),
            (
                aliased,
                "aliased_terms",
                f"Earlier terms determine {quote(*aliased)} on the rows used, so these have no estimate. "
                "Look for a constant or derived column, or an empty combination of categories.",
            ),
            (
                not self.design.intercept,
                "no_intercept",
                "Without an intercept, R² and F measure variation from zero. Do not compare them with other models'.",
            ),
            (self._constant, "constant_column", f"The response {response} does not vary, so it has no R² or tests."),
            (
                isnan(found.sigma),
                "no_residual_df",
                "There are as many coefficients as rows, so there are no standard errors. Add rows or drop terms.",
            ),
            (
                found.sigma == 0 and not self._constant,
                "perfect_fit",
                f"The terms give {response} exactly{' in most rows' * self.robust}, so there is no error to test "
                "against. Check that the response is not made from them.",
            ),
            (not found.converged, "not_converged", "The robust fit had not settled at the limit of its iterations."),
            (
                no_errors and found.uncertainty.root is not None,
                "undefined_statistic",
                "The sandwich leaves some standard errors or the F test undefined: a row has leverage 1, or the "
                "clusters are too few for the terms. Merge rare categories, or use other `std_errors`.",
            ),
        ]
        about: dict[str, dict[str, Any]] = {
            "aliased_terms": {"term": next(iter(aliased), None)},
            "constant_column": {"column": self.design.response},
        }
        notices = [Notice(code=code, message=text, **about.get(code, {})) for applies, code, text in cases if applies]
        return notices + overflow(self._residual_length * self._residual_length)

    @cached_property
    def _estimates(self) -> Floats:
        return self._by_column(self.found.solution.estimates)

    @cached_property
    def _std_errors(self) -> Floats:
        return self._by_column(self.found.uncertainty.std_errors(self.found.qr.to_estimates))

    def _by_column(self, of_kept: Floats) -> Floats:
        values = np.full(self.x.width, nan)
        values[self.found.qr.kept] = of_kept
        return values

    @cached_property
    def _residual_length(self) -> float:
        return length(self.found.weighted_residuals)

    @cached_property
    def _explained(self) -> float:
        explained = length(self.found.qr.effects[self.design.intercept :])
        return explained if explained > self.found.qr.effects_rounding else 0.0

    @cached_property
    def _response_spread(self) -> float:
        return centred(self.y)[2]

    @cached_property
    def _constant(self) -> bool:
        """With an offset, it is the response less the offset that must vary."""
        if not self.design.offsets:
            return self._response_spread == 0 and len(self.y) > 1
        return centred(self.y - self.offset)[2] <= 10 * EPSILON * length(self.y)

    @property
    def _testable(self) -> bool:
        return self.found.sigma > 0 and not self._constant

    @cached_property
    def _f(self) -> FTest | None:
        effects, uncertainty = self.found.qr.effects[self.design.intercept :], self.found.uncertainty
        if self.robust or not self._testable or not len(effects):
            return None
        if uncertainty.root is None:
            f = (self._explained / uncertainty.spread) ** 2 / len(effects)
        else:
            f = sandwich.wald(effects / uncertainty.spread, uncertainty.root[self.design.intercept :])
        return FTest(
            statistic=f, df1=len(effects), df2=uncertainty.df, p_value=f_p_value(f, len(effects), uncertainty.df)
        )

    def _spreads(self) -> Floats:
        """The columns' plain centred lengths, which the factorisation holds only with an intercept and no weights."""
        if self.design.intercept and self.weights is None:
            return lengths(self.found.qr.coordinates[1:, :-1], axis=0)
        return column_spreads(self.x)

    @property
    def _digits(self) -> int:
        """Seven, and one more for each that cancels between the terms."""
        qr = self.found.qr
        cancellation = np.abs(self.found.solution.estimates) @ qr.sizes[qr.kept] / (qr.spreads[-1] or qr.sizes[-1] or 1)
        return 7 + int(np.log10(np.clip(np.nan_to_num(cancellation), 1, 1e10)))


def summary_at(model: Model, level: float | None) -> Summary:
    """The summary with its intervals at another level."""
    if level is None:
        return model.summary
    critical = t_critical(level, model.uncertainty.df)
    coefficients = [
        row.model_copy(
            update={
                "conf_low": row.estimate - critical * row.std_error,
                "conf_high": row.estimate + critical * row.std_error,
            }
        )
        for row in model.summary.coefficients
    ]
    return model.summary.model_copy(update={"conf_level": level, "coefficients": coefficients})
