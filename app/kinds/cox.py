"""Cox's proportional hazards model with Efron's ties, as `survival::coxph`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from math import nan
from typing import Any

import numpy as np
from scipy import special

from app.arrays import Floats, Mask
from app.engine.supervision import checkpoint
from app.formula.design import Design
from app.formula.evaluate import Scope
from app.formula.functions import arguments
from app.formula.selection import group_labels
from app.formula.syntax import Node
from app.kinds.likelihood.baseline import Baseline
from app.kinds.likelihood.checks import enough_information
from app.kinds.likelihood.design import WhiteDesign
from app.kinds.likelihood.estimates import Objective
from app.kinds.likelihood.hazards import check_proportional_hazards, residuals_by_time
from app.kinds.likelihood.kind import ROW_OPTIONS, ByLikelihood, LikelihoodDetails
from app.kinds.likelihood.ratios import (
    KnownStrata,
    ReferenceRows,
    RelativeTerms,
    ratio_intervals,
    reference_row,
)
from app.model.charts import Chart
from app.model.estimates import Estimates
from app.model.fitted import Fitted
from app.model.kind import PER_UNIT, Fit
from app.model.model import Model
from app.model.predictor import NewRows, Predictor
from app.model.scored import OwnScores, ScoredRows
from app.model.verdicts import OwnChecks
from app.notices import about_rows
from app.numerals import show
from app.observations.accepts import Accepts
from app.observations.families import links_of
from app.observations.observations import Observations
from app.observations.spec import Spec
from app.schemas.base import Notice
from app.schemas.fit import Picture, Question
from app.schemas.summary import Summary
from app.stats.linalg.blocks import Blocks
from app.stats.survival.concordance import concordant_pairs
from app.stats.survival.partial_likelihood import PartialLikelihood
from app.stats.survival.risk_sets import RiskSets
from app.stats.tests.tails import normal_critical
from app.tables.column import Column, Frame


@dataclass(frozen=True)
class CoxDetails(LikelihoodDetails):
    concordance: float
    references: ReferenceRows
    baseline: Baseline


class Cox(ByLikelihood[CoxDetails]):
    name, title, details_type = "cox", "Cox regression", CoxDetails
    accepts = Accepts(
        methods=("maximum_likelihood",),
        links=links_of("cox"),
        std_errors=("classical", "hc0", "cluster", "design"),
        options=(*ROW_OPTIONS, "event"),
        has_own_constant=True,
    )
    questions = (
        *("predict", "evaluate", "export", "sql"),
        *("test", "covariance", "anova", "compare", "diagnostics", "report"),
    )
    pictures = ("fit", "coefficients", "proportional-hazards")
    adjusts_for_few_clusters = False

    def reason(self, model: Model[CoxDetails], question: Question) -> str:
        return "It has no mean response. Read each `ratio`, or send `times` to POST /predict for survival."

    def informative_rows(
        self, scope: Scope, response: Node, groupings: list[Node]
    ) -> tuple[Frame, list[Column], list[Notice]]:
        return scope.frame, [group_labels(node, scope) for node in groupings], []

    def objective(self, rows: Observations, columns: list[int] | None = None) -> Objective:
        return _objective(WhiteDesign.within_groups(rows, columns), _risk_sets(rows))

    def fit(self, rows: Observations) -> Fit[CoxDetails]:
        checkpoint(cells=10 * len(rows) * (len(rows.design.names) + 10))
        design, risk_sets, groups = WhiteDesign.within_groups(rows), _risk_sets(rows), rows.whole.groups
        limit = self.maximum(rows, objective := _objective(design, risk_sets))
        found, likelihood = self.fit_at(rows, objective, limit), _likelihood(design, risk_sets, limit.point)
        concordant, pairs = concordant_pairs(risk_sets, likelihood.eta, likelihood.weights)
        references = ReferenceRows(groups[0].levels, design.means) if groups else reference_row(rows, found.estimates)
        details = CoxDetails(
            **vars(found.details),
            concordance=concordant / (pairs or nan),
            references=references,
            baseline=Baseline.of(likelihood.hazards(), risk_sets, design),
        )
        return Fit(found.estimates, replace(found.measures, events=len(risk_sets.events)), details, found.warnings)

    def is_consistent(self, model: Model[CoxDetails]) -> bool:
        references, design = model.details.references, model.design
        is_whole = references.suits(design) and model.details.baseline.suits(*references.values.shape)
        return super().is_consistent(model) and is_whole and bool(references.levels) == bool(design.groupings)

    def summary_fields(self, model: Model[CoxDetails]) -> dict[str, Any]:
        return super().summary_fields(model) | {"concordance": model.details.concordance}

    def text_lines(self, summary: Summary) -> Iterator[str]:
        yield f"Events: {summary.events:,}, concordance {show(summary.concordance, 3)}"
        yield from super().text_lines(summary)

    def left_side(self, spec: Spec, design: Design) -> str:
        return "log(hazard ratio)"

    def ratio_name(self, model: Model[CoxDetails]) -> str:
        return "hazard ratio"

    def reading(self, model: Model[CoxDetails]) -> str:
        status = arguments(model.design.nodes[model.design.response]).get("event")
        rows = f"A row whose {status.text} is {model.spec.event}" if status else "Every row"
        return (
            f"{rows} ends in an event. Each hazard ratio multiplies the rate of events {PER_UNIT}: above 1 is sooner."
        )

    def predictor(self, design: Design, estimates: Estimates, details: CoxDetails) -> Predictor:
        strata = (KnownStrata(design, details.references),) if design.groupings else ()
        return Predictor(RelativeTerms(design, estimates, references=details.references), strata)

    def intervals(
        self, model: Model[CoxDetails], rows: NewRows, eta: Floats, std_errors: Floats, critical: Floats | float
    ) -> tuple[dict[str, Floats], list[Notice]]:
        return ratio_intervals(eta, std_errors, critical), []

    def survival(
        self, model: Model[CoxDetails], rows: NewRows, usable: Mask, times: Floats, level: float
    ) -> tuple[dict[str, Floats], list[Notice]]:
        baseline, strata = model.details.baseline, model.details.references.codes(model.design, rows)
        offset = np.where(usable, model.design.offset(rows.variables), nan)
        logs, errors = rows.matrix.stack(
            lambda block: baseline.log_survival(model.estimates, block.x, offset[block.rows], strata[block.rows], times)
        )
        message = "a time lies past the longest that was followed, so the survival there is not known."
        warnings = about_rows(
            "extrapolation", rows.frame.rows[usable & (times.max() > baseline.longest[strata])], message
        )
        is_lost = usable & (times.min() <= baseline.longest[strata]) & np.isnan(logs).all(axis=0)
        warnings += about_rows("not_estimable", rows.frame.rows[is_lost], model.predictor.why_not_estimable)
        if model.spec.sample:
            message = "The baseline hazard has no design-based error, so a survey's survival has no interval."
            errors, warnings = errors * nan, [*warnings, Notice(code="undefined_statistic", message=message)]
        margins = normal_critical(level) * errors
        found = {"estimate": logs, "conf_low": logs - margins, "conf_high": np.minimum(logs + margins, 0)}
        return {name: np.exp(own.T) for name, own in found.items()}, warnings

    def own_scores(self, model: Model[CoxDetails], scored: ScoredRows) -> OwnScores:
        assert scored.spans is not None
        risk_sets = RiskSets.of(scored.spans, scored.y, scored.groups)
        return {"concordance": concordant_pairs(risk_sets, scored.eta, scored.counts)}

    def own_checks(self, fitted: Fitted) -> OwnChecks:
        found = check_proportional_hazards(fitted, *_at_estimates(fitted))
        enough = enough_information(fitted.model, fitted.observed.sum(), "events")
        return replace(found, findings=[*found.findings, enough])

    def chart(self, fitted: Fitted, picture: Picture) -> Chart:
        return residuals_by_time(fitted, *_at_estimates(fitted))

    def row_measures(self, fitted: Fitted) -> dict[str, Floats]:
        """The fitted value is the row's expected events, which gives its martingale and its deviance residual."""
        likelihood, events = _at_estimates(fitted)[1], fitted.observed
        expected = likelihood.expected_events() / likelihood.weights
        deviances = np.maximum(2 * (expected - events - special.xlogy(events, expected)), 0)
        residuals = {"residual": events - expected, "standardized": np.copysign(np.sqrt(deviances), events - expected)}
        return {"observed": events, "fitted": expected} | residuals


def _risk_sets(rows: Observations) -> RiskSets:
    response = rows.whole.response
    assert response.spans is not None
    return RiskSets.of(response.spans, response.y, rows.whole.group_codes)


def _likelihood(design: WhiteDesign, risk_sets: RiskSets, point: Floats) -> PartialLikelihood:
    piece = design.rows.whole
    weights = np.ones(len(piece)) if piece.response.weights is None else piece.response.weights
    return PartialLikelihood(risk_sets, design.z, design.z @ point + piece.offset, weights)


def _objective(design: WhiteDesign, risk_sets: RiskSets) -> Objective:
    at, rank = partial(_likelihood, design, risk_sets), design.z.shape[1]

    def scores(point: Floats) -> Blocks:
        return replace(design, z=at(point).scores()).blocks(rank)

    start, kept = np.zeros(rank), design.basis.kept
    return Objective(lambda point: at(point).derivatives(), start, design.coordinates, kept, design, scores)


def _at_estimates(fitted: Fitted) -> tuple[WhiteDesign, PartialLikelihood]:
    design = WhiteDesign.within_groups(fitted.rows)
    return design, _likelihood(design, _risk_sets(fitted.rows), design.coordinates @ fitted.model.details.reached)
