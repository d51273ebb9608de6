"""Whether a Cox model's hazard ratios stay the same over time (Grambsch and Therneau 1994), as `cox.zph`."""

from dataclasses import replace
from math import isnan, nan

import numpy as np

from app.arrays import Floats
from app.kinds.likelihood.checks import no_departure, tests_by_term, why_no_score_test, worst_departure
from app.kinds.likelihood.design import WhiteDesign
from app.model.charts import Chart, Panel
from app.model.fitted import Fitted
from app.model.model import Model
from app.model.verdicts import OwnChecks, Remedy, concern
from app.numerals import state_p
from app.observations.advice import formula_of, refit, terms_of
from app.observations.observations import Observations
from app.schemas.diagnostics import Finding, TermTest
from app.schemas.summary import ChiSquaredTest
from app.spelling import snippet
from app.stats.likelihood.concave import Derivatives
from app.stats.survival.partial_likelihood import PartialLikelihood
from app.stats.survival.risk_sets import RiskSets

_DEPARTURE_THAT_MATTERS = 0.005  # In chi-square for each event.


def check_proportional_hazards(fitted: Fitted, design: WhiteDesign, likelihood: PartialLikelihood) -> OwnChecks:
    model = fitted.model
    if why := why_no_score_test(model):
        return OwnChecks([Finding(check="proportional_hazards", status="not_available", message=why)])
    overall, each = _tests(design, likelihood)
    if not (worst := worst_departure(overall, each, _DEPARTURE_THAT_MATTERS * len(likelihood.risk_sets.events))):
        finding = no_departure("proportional_hazards", "hazard ratios that change with time", overall)
    else:
        message = (
            f"The hazard ratio of {worst.term} changes with time (score test {state_p(worst.p_value)}), so its "
            "estimate is an average over the time that the rows were followed."
        )
        finding = concern("proportional_hazards", message, _remedy(model, worst.term))
    return OwnChecks([finding], {"proportional_hazards": overall}, each)


def residuals_by_time(fitted: Fitted, design: WhiteDesign, likelihood: PartialLikelihood) -> Chart:
    """Scaled Schoenfeld residuals, each of which estimates a coefficient at the time of one event."""
    estimates, sets, names = fitted.model.estimates, likelihood.risk_sets, fitted.model.design.names
    whitened = estimates.basis.whiten(likelihood.schoenfeld_residuals() @ design.coordinates)
    scaled, times = len(sets.events) * whitened @ estimates.basis.whitening.T, sets.times[sets.time_of_event]
    panels = [
        Panel("Time", "Log hazard ratio", points=(times, own + value), has_smooth=True, title=names[at], y_mark=value)
        for own, at in zip(scaled.T, estimates.basis.kept, strict=True)
        if not isnan(value := estimates.coefficients[at])
    ]
    return Chart(panels, "Each point is a scaled Schoenfeld residual. The smooth should follow the dashed estimate.")


def _tests(design: WhiteDesign, likelihood: PartialLikelihood) -> tuple[ChiSquaredTest, list[TermTest]]:
    """Score tests of each column times a function of time."""
    clock = _share_failed_before(design.rows, likelihood.risk_sets.times)
    clock -= clock[likelihood.risk_sets.time_of_event].mean()
    plain, mixed, squared = (likelihood.derivatives(clock**power) for power in range(3))
    information = np.block([[plain.information, mixed.information], [mixed.information, squared.information]])
    constant, varying = np.hsplit(np.eye(len(information)), 2)
    derivatives = Derivatives(nan, np.append(plain.gradient, mixed.gradient), information)
    return tests_by_term(design, derivatives, constant, lambda columns: varying @ columns)


def _share_failed_before(rows: Observations, times: Floats) -> Floats:
    """One less Kaplan and Meier's estimate just before each time, over all strata. Outlying times cannot sway it."""
    response = rows.whole.response
    assert response.spans is not None
    pooled = RiskSets.of(response.spans, response.y, np.zeros(len(rows), np.intp))
    hazards = np.bincount(pooled.time_of_event) / pooled.over_rows(np.ones((len(rows), 1)))[:, 0]
    return np.asarray(1 - np.append(1, np.cumprod(1 - hazards))[np.searchsorted(pooled.times, times)])


def _remedy(model: Model, label: str) -> Remedy:
    design = model.design
    words = "Split each row's time into periods with Surv(start, stop, status), and let the term differ between them."
    others = [term for term in terms_of(design) if term != (label,)]
    if label not in design.factors or not design.factors[label].levels or any(label in term for term in others):
        return Remedy(words)
    formula = formula_of(model.spec, replace(design, groupings=(*design.groupings, label)), others)
    remedy = f"If its ratio is not needed, give each level its own baseline: {snippet(formula)}."
    return Remedy(f"{words} {remedy}", [refit(model.spec, f"Stratify by {label}", formula=formula)])
