"""Poisson regression with fixed effects, as `fixest::fepois`."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import inf, sqrt
from typing import Any

import numpy as np

from app.arrays import Floats
from app.engine.stream import Whole
from app.errors import Problem, name_rows
from app.kinds.absorbed.checks import check_within
from app.kinds.absorbed.effects import AbsorbedEffects
from app.kinds.absorbed.kind import OPTIONS, STD_ERRORS, WithFixedEffects
from app.kinds.absorbed.within import (
    Within,
    count_coefficients,
    covariance_asked_for,
    effects_of,
    fit_within,
    slopes_of,
)
from app.kinds.generalised.anova import deviance_rows
from app.kinds.generalised.kind import Generalised
from app.kinds.generalised.measures import GeneralisedDetails, measure_likelihood
from app.kinds.generalised.solution import not_converged
from app.kinds.standard_errors import sandwich_warnings
from app.model.charts import Chart
from app.model.estimates import Covariance
from app.model.fitted import Fitted
from app.model.kind import RESIDUAL_PICTURES, Fit
from app.model.linearised import generalised_block
from app.model.model import Model
from app.model.verdicts import OwnChecks
from app.observations.accepts import Accepts
from app.observations.families import family_of
from app.observations.observations import Observations
from app.observations.piece import PieceBlock
from app.schemas.anova import AnovaRow
from app.schemas.fit import Picture, Question
from app.stats.likelihood.family import Family
from app.stats.likelihood.newton import NotConverged, Step, minimise


@dataclass(frozen=True)
class FixedEffectsPoissonDetails(GeneralisedDetails):
    absorbed: AbsorbedEffects


class FixedEffectsPoisson(WithFixedEffects[FixedEffectsPoissonDetails], Generalised[FixedEffectsPoissonDetails]):
    name, title = "fixed_effects_poisson", "Poisson regression with fixed effects"
    details_type = FixedEffectsPoissonDetails
    accepts = Accepts(
        ("maximum_likelihood",),
        {"poisson": ("log",), "quasipoisson": ("log",)},
        STD_ERRORS,
        OPTIONS,
        fixed_effects=True,
    )
    questions = (
        *("predict", "evaluate", "simulate", "export", "sql"),
        *("test", "covariance", "anova", "compare", "diagnostics", "report"),
    )
    residual_checks = ("quantile_residuals", "collinearity")
    pictures = ("coefficients", *RESIDUAL_PICTURES, "added_variables")
    drops_levels_of_zeros = True
    tests_only_by_wald = True  # Fitting the effects again without each term would cost far more than it adds.
    questions_from_rows = ("compare", "diagnostics", "report")

    def own_checks(self, fitted: Fitted) -> OwnChecks:
        return check_within(fitted)

    def chart(self, fitted: Fitted, picture: Picture) -> Chart:
        return self.chart_within(fitted)

    def reason(self, model: Model[FixedEffectsPoissonDetails], question: Question) -> str:
        return super().reason(model, question) + (" Or read each `ratio`." if question == "effects" else "")

    def summary_fields(self, model: Model[FixedEffectsPoissonDetails]) -> dict[str, Any]:
        return super().summary_fields(model) | self.absorbed_field(model)

    def anova_rows(self, fitted: Fitted, type: int) -> Iterator[AnovaRow]:
        return deviance_rows(fitted.model, type, refit=None)

    def fit(self, rows: Observations) -> Fit[FixedEffectsPoissonDetails]:
        family, y, prior = (
            family_of(rows.spec.family, rows.spec.link),
            rows.whole.response.y,
            rows.whole.response.weights,
        )
        deviance = _Deviance(rows, family)
        try:
            # The starting values are not a fit of the model, so the first step is taken whatever its deviance.
            deviance.move_to(start := family.starting_eta(y, rows.totals.total / rows.totals.weight, len(y)))
            maximum = minimise(deviance, start + deviance.step().change, may_creep=True)
        except NotConverged:
            raise not_converged(rows) from None
        _refuse_separation(rows, maximum.last_step)
        eta, within = maximum.point, deviance.within
        mean, (rank, warnings) = family.link.at(eta), count_coefficients(within)
        exposure = np.exp(np.zeros(len(y)) + rows.whole.offset)
        null = family.link.at(np.log(exposure * np.average(y, weights=prior) / np.average(exposure, weights=prior)))
        whole = PieceBlock(slice(None), np.empty((len(y), 0)), y, prior, piece=rows.whole)
        linearised, null_deviance = Whole(generalised_block(family, whole, eta)), family.deviance(y, null, prior)
        measures, common, doubts = measure_likelihood(
            rows, family, linearised, rank, null_deviance, maximum.iterations + 1
        )
        df = measures.df_residual
        covariance = Covariance(sqrt(common.dispersion), None, df if family.estimates_dispersion else inf)
        if covariance.scale > 0:
            covariance = covariance_asked_for(covariance, rows, within, family.working_residuals(y, mean), df)
        estimates = slopes_of(within, covariance)
        details = FixedEffectsPoissonDetails(**vars(common), absorbed=effects_of(rows, within))
        return Fit(estimates, measures, details, warnings + doubts + sandwich_warnings(estimates, has_test=True))


class _Deviance:
    """The deviance as a function of each row's linear predictor."""

    within: Within  # The weighted least-squares fit that gave the last step.
    settled = 1e-16

    def __init__(self, rows: Observations, family: Family) -> None:
        self._rows, self._family, self._response = rows, family, rows.whole.response

    def move_to(self, point: Floats) -> float:
        self._eta, self._mean = point, self._family.link.at(point)
        return self._family.deviance(self._response.y, self._mean, self._response.weights)

    def step(self) -> Step:
        weights = self._family.working_weights(self._mean, self._response.weights)
        working = self._family.working_residuals(self._response.y, self._mean)
        self.within = fit_within(self._rows, self._eta - self._rows.whole.offset + working, weights)
        change = working - self.within.residuals
        unit, rounding = min(1, float(weights.mean())), 1e-21 * float(weights @ self._eta**2)
        return Step(change, float(weights @ change**2), unit, rounding)


def _refuse_separation(rows: Observations, last_step: Floats) -> None:
    """The linear predictor of a separated zero is still falling when all else has settled."""
    if (separated := (rows.whole.response.y == 0) & (last_step < -0.1)).any():
        numbers = rows.whole.frame.rows[separated]
        detail = (
            f"The terms and the absorbed effects predict the zeros in {name_rows(numbers)} exactly, so an estimate "
            "is infinite. Leave those rows out with `subset`, or drop the term that singles them out."
        )
        raise Problem("separation", detail, rows=numbers)
