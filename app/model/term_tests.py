"""Which coordinates belong to each term, in tests of type 1, 2 and 3; and whether one model lies within another."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from app.arrays import Floats
from app.engine.supervision import checkpoint
from app.formula.design import Design
from app.model.estimates import Estimates
from app.stats.linalg.basis import Basis
from app.stats.moments import norm
from app.stats.tests.sums_of_squares import marginal, sequential

if TYPE_CHECKING:
    from app.model.fitted import Fitted
    from app.model.model import Model


def coded_for(fitted: Fitted, kind: int) -> Estimates:
    """The estimates for a test. Type 3 needs a fit with each category coded to sum to zero."""
    if kind < 3 or all(len(term.factors) == 1 for term in fitted.model.design.terms):
        return fitted.model.estimates
    return fitted.model.kind.fit(replace(fitted.rows, sum_to_zero=True)).estimates


def directions_of(model: Model, basis: Basis, at: int, kind: int) -> Floats:
    """(k, df) The coordinates that a test of type `kind` gives to the `at`-th term."""
    checkpoint()
    span, width = model.design.spans[at], len(model.design.names)
    if kind == 1 and len(basis.center) == width:
        return sequential(basis, span)
    absent = range(span.stop, width) if kind == 1 else containing_columns(model.design, at, kind)
    return marginal(basis, model.parameters_of(span), model.parameters_of(absent))


def containing_columns(design: Design, at: int, kind: int) -> list[int]:
    """The columns that a type 2 test leaves out, whose terms contain the `at`-th as a:b contains a."""
    own, terms = design.terms[at].variables, zip(design.terms, design.spans, strict=True)
    return [column for term, span in terms if kind == 2 and own < term.variables for column in span]


def lies_in_span(small: Fitted, large: Fitted) -> bool:
    """A random combination of the smaller design lies in the larger's span only if all of it does."""
    inner, outer = small.model.kind.span(small), large.model.kind.span(large)
    probe = inner.combine(np.random.default_rng(0).normal(size=inner.basis.rank))
    offsets = (small.rows.whole.offset - large.rows.whole.offset) * np.sqrt(small.prior_weights)
    tolerance, vectors = 1e-8 + 1e-14 * (inner.basis.condition + outer.basis.condition), np.array([probe, offsets])
    return all(norm(rest) <= tolerance * norm(v) for v, rest in zip(vectors, outer.residuals(vectors), strict=True))
