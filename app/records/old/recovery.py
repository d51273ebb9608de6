"""Working out, from its rows, what an earlier release did not store with a model."""

from contextlib import suppress
from dataclasses import replace
from types import MappingProxyType

import numpy as np

from app.errors import Problem
from app.formula.evaluate import Scope, learning_calls
from app.formula.terms import crossed_parts
from app.model.fitted import Fitted
from app.model.model import Model
from app.tables.column import Frame


def recovered(fitted: Fitted) -> Model:
    model = _with_absorbed_terms_learnt(fitted)
    if model.measures.smearing is None and (smearing := model.kind.smearing(model, lambda: fitted.rows)):
        return replace(model, measures=replace(model.measures, smearing=smearing))
    return model


def _with_absorbed_terms_learnt(fitted: Fitted) -> Model:
    """A term that cannot learn what it did at the fit stays unlearnt, and so refuses whatever needs it."""
    model, design = fitted.model, fitted.model.design
    parts = [part for text in design.groupings for part in crossed_parts(design.nodes[text])]
    if all(call.text in design.learnt for call in learning_calls(parts)):
        return model
    # The terms learnt before any singletons were dropped. Without those very rows, only fixed settings can be learnt.
    if model.origin.rows_kept and not model.has_warning("singletons_dropped", "separation"):
        frame = fitted.fetch().whole()
    else:
        frame = Frame(np.zeros(0, np.intp), {name: kind.holding(np.zeros(0)) for name, kind in model.columns.items()})
    scope = Scope(frame, dict(design.learnt), fitted.limits)
    for part in parts:
        with suppress(Problem):
            scope.variable(part)
    return replace(model, design=replace(design, learnt=MappingProxyType(scope.learnt)))
