"""Two-stage least squares, with or without absorbed effects."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from math import hypot, inf, isnan, nan, sqrt
from typing import Any, ClassVar, TypeVar

import numpy as np

from app.errors import FEW, invalid_field, quote
from app.formula.design import Design
from app.kinds.generalised.measures import wald_test
from app.kinds.generalised.text import tests_of_all_terms
from app.kinds.instruments.findings import FirstStageResult, instrument_findings, why_weak
from app.kinds.instruments.stages import Stages
from app.kinds.linear.f_test import FTestResult
from app.kinds.linear.kind import Linear
from app.kinds.linear.solution import LinearDetails, exact_fit_warnings
from app.kinds.linear.text import state_f
from app.kinds.standard_errors import sandwich_warnings
from app.model.charts import MOST_PANELS, Chart, Line, Panel
from app.model.estimates import Covariance, Estimates, estimates_in
from app.model.fitted import Fitted
from app.model.kind import Fit, ResidualCheck, digits_needed
from app.model.measures import Measures
from app.model.model import Model
from app.model.verdicts import OwnChecks
from app.numerals import show, state_p
from app.schemas.base import Notice
from app.schemas.fit import Picture, Question
from app.schemas.summary import ChiSquaredTest, FirstStage, FTest, Summary
from app.stats.moments import QUARTILES, Moments, norm, quantiles
from app.stats.tests.tails import chi_squared_p_value
from app.stats.two_stage import TwoStages


@dataclass(frozen=True)
class InstrumentedDetails(LinearDetails):
    r_squared: float
    first_stages: tuple[FirstStageResult, ...]
    wu_hausman: FTestResult | None
    sargan: float
    overidentified_by: int


D = TypeVar("D", bound=InstrumentedDetails)


class Instrumented(Linear[D]):
    residual_checks: ClassVar[tuple[ResidualCheck, ...]] = ()

    def reason(self, model: Model[D], question: Question) -> str:
        return (
            "After instruments the errors are tied to the terms, so sums of squares and draws about the fit mislead. "
            "Test its coefficients with POST /fit/{id}/test."
        )

    def fit_stages(self, stages: Stages) -> Fit[InstrumentedDetails]:
        rows, both, qr, n = stages.rows, stages.both, stages.qr, len(stages.rows)
        _require_identified(both, rows.design)
        basis, directions = both.second_stage
        basis = replace(basis, center=qr.basis.center[stages.positions], sizes=qr.basis.sizes[stages.positions])
        errors, df = both.y - both.explained, stages.df_after(basis.rank)
        size = size if (size := hypot(norm(errors), qr.remainder)) > 1e-12 * qr.y_spread else 0.0
        residuals = partial(stages.on_rows, vector=-both.explained, plus_response=True)
        covariance = stages.covariance(Covariance(size / sqrt(df) if df else nan, None, df), directions, residuals)
        estimates = estimates_in(basis, both.coefficients, qr.y_center, covariance)
        y, weights = rows.whole.response.y - rows.whole.offset, rows.whole.response.weights
        total, more = float(Moments.of(y, weights).size), both.excluded - len(both.endogenous)
        details = InstrumentedDetails(
            sigma=covariance.scale,
            rss=size * size,
            rmse=size / sqrt(n),
            std_estimates=np.full(len(basis.center), nan),
            max_leverage=inf,
            r_squared=1 - (size / (total or nan)) ** 2 if rows.design.intercept or stages.within else nan,
            first_stages=tuple(_first_stages(stages)),
            wu_hausman=stages.f_test(both.control_function()),
            sargan=n * (norm(errors[: both.instruments]) / size) ** 2
            if more and size and not rows.spec.sample
            else nan,
            overidentified_by=more,
        )
        quartiles = quantiles(stages.blocks.stack(lambda block: block.weighted(residuals(block))), QUARTILES)
        warnings = stages.absorbed[1] + sandwich_warnings(estimates, has_test=True) + _warnings(details)
        cancellation = np.nansum(np.abs(estimates.coefficients) * basis.sizes) / (qr.y_spread or inf)
        return Fit(
            estimates, Measures(n, df, quartiles, nan, n - df + 1), details, warnings, digits_needed(cancellation)
        )

    def summary_fields(self, model: Model[D]) -> dict[str, Any]:
        details, df = model.details, model.details.overidentified_by
        sargan = ChiSquaredTest(statistic=details.sargan, df=df, p_value=chi_squared_p_value(details.sargan, df))
        return super().summary_fields(model) | {
            "r_squared": details.r_squared,
            "wald_test": wald_test(_with_root(model.estimates), model.term_parameters),
            "first_stage": [FirstStage(term=own.term, **vars(own.test)) for own in details.first_stages],
            "wu_hausman": details.wu_hausman and FTest(**vars(details.wu_hausman)),
            "sargan": None if isnan(details.sargan) else sargan,
        }

    def text_lines(self, summary: Summary) -> Iterator[str]:
        yield from super().text_lines(summary)
        yield from tests_of_all_terms(summary)
        yield from (f"First stage of {own.term}: {state_f(own)}" for own in summary.first_stage)
        yield from [f"Wu-Hausman: {state_f(summary.wu_hausman)}"] if summary.wu_hausman else []
        if test := summary.sargan:
            yield f"Sargan: {show(test.statistic)} on {test.df} degrees of freedom, {state_p(test.p_value)}"

    def reading(self, model: Model[D]) -> str:
        endogenous = ", ".join(own.term for own in model.details.first_stages[:FEW])
        return f"{super().reading(model)} That of {endogenous} rests only on the part of it that the instruments move."

    def own_checks(self, fitted: Fitted) -> OwnChecks:
        model = fitted.model
        return OwnChecks(instrument_findings(self.summary_fields(model), model.details.first_stages, model.spec))

    def chart(self, fitted: Fitted, picture: Picture) -> Chart:
        stages = Stages.of(fitted.rows)
        both, panels = stages.both, []
        exogenous = np.linalg.qr(both.exogenous)[0]
        for column in both.endogenous[:MOST_PANELS]:
            own = both.x[:, column] - exogenous @ (both.x[:, column] @ exogenous)
            x, y = (
                stages.blocks.stack(partial(stages.on_rows, vector=v)) for v in (own - both.leftovers[:, column], own)
            )
            name, ends = fitted.model.design.names[column], np.array([x.min(), x.max()])
            panels.append(Panel("What the instruments predict", name, [Line(ends, ends)], (x, y)))
        return Chart(
            panels, "The other terms are taken out of both axes. Strong instruments keep the points near the line."
        )


def _require_identified(both: TwoStages, design: Design) -> None:
    names = [design.names[at] for at in both.endogenous]
    if not names:
        raise invalid_field("formula", "the other terms determine the endogenous ones, so nothing is instrumented.")
    if both.excluded < len(names):
        why = (
            f"there are fewer instruments than endogenous columns: {both.excluded} for {quote(*names)}. Each needs one "
            "that the other terms and instruments do not determine."
        )
        raise invalid_field("formula", why)
    if not both.is_identified:
        raise invalid_field("formula", f"the instruments do not move {quote(*names)} apart from the other terms.")


def _first_stages(stages: Stages) -> Iterator[FirstStageResult]:
    both, others = stages.both, len(stages.both.endogenous) - 1
    for column in both.endogenous.tolist():
        if test := stages.f_test(both.first_stage(column)):
            alone = stages.f_test(both.first_stage(column, given_the_others=True)) if others else None
            conditional = alone.statistic * alone.df1 / (alone.df1 - others) if alone else inf
            yield FirstStageResult(stages.rows.design.names[column], test, conditional)


def _warnings(details: InstrumentedDetails) -> list[Notice]:
    why = why_weak(details.first_stages)
    return exact_fit_warnings(details.sigma) + ([Notice(code="weak_instruments", message=why)] if why else [])


def _with_root(estimates: Estimates) -> Estimates:
    """Wald's test serves for classical errors too, as there is no other."""
    covariance = estimates.covariance
    root = np.eye(estimates.rank) if covariance.root is None else covariance.root
    return replace(estimates, covariance=replace(covariance, root=root))
