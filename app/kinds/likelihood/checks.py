"""The checks that these models share."""

from collections.abc import Callable
from math import nan

import numpy as np

from app.arrays import Floats
from app.engine.supervision import checkpoint
from app.kinds.likelihood.design import WhiteDesign
from app.model.model import Model
from app.model.verdicts import SIGNIFICANT, Remedy, concern, ok
from app.schemas.diagnostics import Check, Finding, TermTest
from app.schemas.summary import ChiSquaredTest
from app.stats.likelihood.concave import Derivatives, score_test
from app.stats.tests.residual_tests import ResidualTest
from app.stats.tests.tails import chi_squared_p_value

_ENOUGH = 10  # Events for each coefficient (Peduzzi and others 1995).


def enough_information(model: Model, count: float, what: str) -> Finding:
    """`count` is that of the events, or of whatever else limits the model, and `what` names them."""
    coefficients = (len(model.term_parameters) - len(model.estimates.aliased)) // model.kind.blocks_of_estimates(model)
    amounts = f"There are {count:,.0f} {what} for {coefficients} coefficient{'s' * (coefficients != 1)}"
    if count >= _ENOUGH * coefficients:
        return Finding(check="information", status="ok", message=f"{amounts}, which is at least {_ENOUGH} for each.")
    message = f"{amounts}. With under {_ENOUGH} for each, estimates tend to be too large, and their tests are rough."
    return concern("information", message, Remedy("Use fewer terms, or merge rare categories."))


def why_no_score_test(model: Model) -> str | None:
    if model.spec.sample:
        return "The test needs rows that were sampled alike."
    if model.estimates.infinite:
        return "The test needs finite estimates."
    return None if len(model.term_parameters) > len(model.estimates.aliased) else "The model has no terms to test."


def tests_by_term(
    design: WhiteDesign, derivatives: Derivatives, fitted: Floats, freeing: Callable[[Floats], Floats]
) -> tuple[ChiSquaredTest, list[TermTest]]:
    """The score tests that free all the terms, and each alone. `freeing` maps columns' coordinates to directions."""

    def test(columns: Floats) -> ChiSquaredTest:
        checkpoint()
        statistic, df = score_test(derivatives, fitted, freeing(columns))
        return ChiSquaredTest(statistic=statistic, df=df, p_value=chi_squared_p_value(statistic, df) if df else nan)

    terms = zip(design.rows.design.terms, design.rows.design.spans, strict=True)
    each = [TermTest(term=term.label, **vars(test(design.coordinates[:, span]))) for term, span in terms]
    return test(np.eye(len(design.coordinates))), each


def worst_departure(overall: ChiSquaredTest, each: list[TermTest], least: float) -> TermTest | None:
    """The term that departs most, if the test of all terms rejects, or its own does after Bonferroni's adjustment.

    A chi-square that is under `least` more than its degrees of freedom is too slight to matter.
    """
    tested = [own for own in each if own.df]
    worst = min(tested, key=lambda own: (own.p_value, -own.statistic), default=None)
    if worst is None or min(overall.p_value, worst.p_value * len(tested)) >= SIGNIFICANT:
        return None
    return worst if overall.statistic - overall.df > least or worst.statistic - worst.df > least else None


def no_departure(check: Check, fault: str, overall: ChiSquaredTest) -> Finding:
    if not overall.df:
        return Finding(check=check, status="not_available", message="The rows are too few to tell.")
    return ok(check, fault, "score test", ResidualTest(overall.statistic, overall.p_value, 0))
