"""Which coordinates belong to each term, in tests of type 1, 2 and 3."""

from dataclasses import replace

from app.arrays import Floats
from app.engine.supervision import checkpoint
from app.formula.design import Design
from app.model.estimates import Estimates
from app.model.fitted import Fitted
from app.stats.linalg.basis import Basis
from app.stats.tests.sums_of_squares import marginal, sequential


def coded_for(fitted: Fitted, kind: int) -> Estimates:
    """The estimates for a test. Type 3 needs a fit with each category coded to sum to zero."""
    if kind < 3 or all(len(term.factors) == 1 for term in fitted.model.design.terms):
        return fitted.model.estimates
    return fitted.model.kind.fit(replace(fitted.rows, sum_to_zero=True)).estimates


def directions_of(basis: Basis, design: Design, at: int, kind: int) -> Floats:
    """(k, df) The coordinates that a test of type `kind` gives to the `at`-th term."""
    checkpoint()
    if kind == 1:
        return sequential(basis, design.spans[at])
    return marginal(basis, design.spans[at], containing_columns(design, at, kind))


def containing_columns(design: Design, at: int, kind: int) -> list[int]:
    """The columns that a type 2 test leaves out, whose terms contain the `at`-th as a:b contains a."""
    own, terms = design.terms[at].variables, zip(design.terms, design.spans, strict=True)
    return [column for term, span in terms if kind == 2 and own < term.variables for column in span]
