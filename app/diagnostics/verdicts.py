"""The rule and the wording that all findings share.

A concern needs both a test that rejects and a departure large enough to matter: at a million rows every test rejects.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from app.errors import Suggestion
from app.model.fitted import Fitted
from app.numerals import state_p
from app.schemas.diagnostics import Check, Finding
from app.stats.tests.residual_tests import ResidualTest

SIGNIFICANT = 0.05


@dataclass(frozen=True)
class Remedy:
    """What to do about a concern, in words and as changes to the fit's request. Adding joins two remedies."""

    words: str = ""
    suggestions: Sequence[Suggestion] = ()

    def __add__(self, more: "Remedy") -> "Remedy":
        return Remedy(f"{self.words} {more.words}".strip(), [*self.suggestions, *more.suggestions])


def concern(check: Check, message: str, remedy: Remedy) -> Finding:
    ways = list(remedy.suggestions)
    return Finding(check=check, status="concern", message=message, remedy=remedy.words, suggestions=ways)


def matters(test: ResidualTest, smallest: float) -> bool:
    return test.p_value < SIGNIFICANT and abs(test.size) > smallest


def cite(name: str, test: ResidualTest) -> str:
    return f"{name} {state_p(test.p_value)}"


def ok(check: Check, fault: str, name: str, test: ResidualTest, caveat: str = "") -> Finding:
    if test.p_value >= SIGNIFICANT:
        message = f"No evidence of {fault} ({cite(name, test)})."
    else:
        message = f"There are signs of {fault} ({cite(name, test)}), but too slight to matter."
    return Finding(check=check, status="ok", message=f"{message} {caveat}".rstrip())


def not_available(check: Check, fitted: Fitted, why: str) -> Finding:
    if not fitted.has_testable_residuals:
        why = "The fit leaves too little residual variation to judge."
    elif fitted.model.spec.sample:
        why = "The test needs rows that were sampled alike. The design's standard errors do not rest on this."
    return Finding(check=check, status="not_available", message=why)
