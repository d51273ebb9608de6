"""The rule and the wording that all findings share.

A concern needs both a test that rejects and a departure large enough to matter: at a million rows every test rejects.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from app.errors import Suggestion
from app.numerals import show, state_p
from app.schemas.diagnostics import Check, Finding, TermTest
from app.schemas.summary import ChiSquaredTest, FTest
from app.stats.tests.residual_tests import ResidualTest

if TYPE_CHECKING:
    from app.model.fitted import Fitted

SIGNIFICANT = 0.05
CURVATURE_THAT_MATTERS = 0.01  # As a share of the residuals' variation.
MISCALIBRATION_THAT_MATTERS = 0.1  # On the scale of the size that Hosmer and Lemeshow's test gives.
SHAPE_THAT_MATTERS = 0.5  # The least departure from normal skewness and kurtosis, on Jarque and Bera's scale.


@dataclass(frozen=True)
class Remedy:
    """What to do about a concern, in words and as changes to the fit's request. Adding joins two remedies."""

    words: str = ""
    suggestions: Sequence[Suggestion] = ()

    def __add__(self, more: "Remedy") -> "Remedy":
        return Remedy(f"{self.words} {more.words}".strip(), [*self.suggestions, *more.suggestions])


@dataclass(frozen=True)
class OwnChecks:
    """The checks that are one kind's own."""

    findings: Sequence[Finding] = ()
    tests: Mapping[str, ChiSquaredTest | FTest] = field(default_factory=dict)  # By their names in the diagnostics.
    term_tests: Sequence[TermTest] = ()


def concern(check: Check, message: str, remedy: Remedy) -> Finding:
    ways = list(remedy.suggestions)
    return Finding(check=check, status="concern", message=message, remedy=remedy.words, suggestions=ways)


def matters(test: ResidualTest, smallest: float) -> bool:
    return test.p_value < SIGNIFICANT and abs(test.size) > smallest


def cite(name: str, test: ResidualTest) -> str:
    return f"{name} {state_p(test.p_value)}"


def missed_curve(name: str, test: ResidualTest) -> str:
    share = f"It explains {show(100 * test.size, 2)}% of their variation ({cite(name, test)})."
    return f"The residuals follow a curve that the model misses. {share}"


def ok(check: Check, fault: str, name: str, test: ResidualTest, caveat: str = "") -> Finding:
    if test.p_value >= SIGNIFICANT:
        message = f"No evidence of {fault} ({cite(name, test)})."
    else:
        message = f"There are signs of {fault} ({cite(name, test)}), but too slight to matter."
    return Finding(check=check, status="ok", message=f"{message} {caveat}".rstrip())


def not_available(check: Check, fitted: "Fitted", why: str) -> Finding:
    if not fitted.has_testable_residuals:
        why = "The fit leaves too little residual variation to judge."
    elif fitted.model.spec.sample:
        why = "The test needs rows that were sampled alike. The design's standard errors do not rest on this."
    return Finding(check=check, status="not_available", message=why)
