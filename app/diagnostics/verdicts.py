"""The rule and the wording that all findings share.

A concern needs both a test that rejects and a departure large enough to matter: at a million rows every test rejects.
"""

from app.models.fitted import Fitted
from app.models.text import state_p
from app.schemas.diagnostics import Check, Finding
from app.stats.residual_tests import Outcome

SIGNIFICANT = 0.05


def matters(test: Outcome, smallest: float) -> bool:
    return test.p_value < SIGNIFICANT and abs(test.size) > smallest


def cite(name: str, test: Outcome) -> str:
    return f"{name} {state_p(test.p_value)}"


def ok(check: Check, fault: str, name: str, test: Outcome, caveat: str = "") -> Finding:
    if test.p_value >= SIGNIFICANT:
        message = f"No evidence of {fault} ({cite(name, test)})."
    else:
        message = f"There are signs of {fault} ({cite(name, test)}), but too slight to matter."
    return Finding(check=check, status="ok", message=f"{message} {caveat}".rstrip())


def not_available(check: Check, fitted: Fitted, why: str) -> Finding:
    if not fitted.has_testable_residuals:
        why = "The fit leaves too little residual variation to judge."
    return Finding(check=check, status="not_available", message=why)
