"""Whether the instruments are strong, whether they agree, and whether they were needed."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite, isnan
from typing import Any

from app.errors import quote
from app.kinds.linear.f_test import FTestResult
from app.model.verdicts import SIGNIFICANT, Remedy, concern
from app.numerals import show, state_p
from app.observations.spec import Spec
from app.schemas.diagnostics import Finding
from app.schemas.summary import ChiSquaredTest, FTest

WEAK = 10  # Staiger and Stock's (1997) bound on the first stage's F.


@dataclass(frozen=True)
class FirstStageResult:
    term: str
    test: FTestResult
    # With several endogenous columns, the F for what the instruments move in this one alone.
    conditional: float

    @property
    def strength(self) -> float:
        return min(self.test.statistic, self.conditional)


def why_weak(stages: Sequence[FirstStageResult]) -> str | None:
    if not (weak := [own for own in stages if not own.strength >= WEAK]):
        return None
    own = weak[0]
    apart = " apart from the other endogenous terms" if own.test.statistic >= WEAK else ""
    return (
        f"The instruments hardly move {quote(own.term)}{apart} (F = {show(own.strength, 3)}, under {WEAK}). The "
        "estimates then lean toward those of least squares, and their intervals are too narrow."
    )


def instrument_findings(summary: dict[str, Any], stages: Sequence[FirstStageResult], spec: Spec) -> list[Finding]:
    """`summary` has the model's own fields."""
    return [_strength(stages), _agreement(summary["sargan"], spec), _endogeneity(summary["wu_hausman"])]


def _strength(stages: Sequence[FirstStageResult]) -> Finding:
    if not stages:
        return Finding(check="instrument_strength", status="not_available", message="The rows are too few to tell.")
    if message := why_weak(stages):
        words = "Keep only the strongest instruments, or fit the response on the instruments to test for any effect."
        return concern("instrument_strength", message, Remedy(words))
    least = min(own.strength for own in stages)
    found = f"the least first-stage F is {show(least, 3)}" if isfinite(least) else "they determine the terms exactly"
    return Finding(check="instrument_strength", status="ok", message=f"The instruments are not weak: {found}.")


def _agreement(test: ChiSquaredTest | None, spec: Spec) -> Finding:
    assumed = "That the instruments affect the response only through the endogenous terms is an assumption."
    if test is None:
        why = "The test needs more instruments than endogenous terms, and rows that were sampled alike."
        return Finding(check="instrument_agreement", status="not_available", message=f"{why} {assumed}")
    rough = "" if spec.std_errors == "classical" else " The test assumes independent errors of equal variance."
    if test.p_value >= SIGNIFICANT:
        message = f"No evidence that the instruments disagree (Sargan {state_p(test.p_value)}).{rough} {assumed}"
        return Finding(check="instrument_agreement", status="ok", message=message)
    message = (
        f"The instruments give different estimates (Sargan {state_p(test.p_value)}), so one of them is invalid, or the "
        f"effect differs among the rows that they move.{rough}"
    )
    return concern("instrument_agreement", message, Remedy("Fit each instrument alone, and compare the estimates."))


def _endogeneity(test: FTest | None) -> Finding:
    if test is None or isnan(test.p_value):
        return Finding(check="endogeneity", status="not_available", message="The first stage leaves nothing to test.")
    verdict = (
        "Least squares would give other estimates, so the instruments are needed"
        if test.p_value < SIGNIFICANT
        else "No evidence that least squares, which is more precise, would give other estimates"
    )
    return Finding(check="endogeneity", status="ok", message=f"{verdict} (Wu-Hausman {state_p(test.p_value)}).")
