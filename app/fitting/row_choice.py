"""Which of the rows selected a model can use."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from app.arrays import Floats
from app.engine.stream import Stream, Whole
from app.fitting.ambiguity import refuse_absorbed_fractions
from app.fitting.plan import Plan
from app.formula.evaluate import Scope, learn_ahead
from app.formula.functions import Learnt
from app.formula.references import columns_of, needed_columns
from app.formula.selection import Selection, Usage
from app.formula.syntax import Node
from app.observations.weights import repeats, weights_of
from app.schemas.base import Notice
from app.tables.column import Column, Frame


@dataclass(frozen=True)
class Chosen:
    """One piece of the table."""

    frame: Frame  # The rows used, in the model's own columns.
    usage: Usage
    groups: list[Column] | None = None  # Each row's level of each absorbed effect.
    warnings: tuple[Notice, ...] = ()
    learnt: Learnt = field(default_factory=dict)  # By the absorbed effects, before any singletons were dropped.


def choose_rows(plan: Plan, selections: Stream[Selection]) -> Stream[Chosen]:
    selections, names, header, limits = _weighted(plan, selections), plan.columns, plan.table.header, plan.table.limits
    needed = needed_columns((node for node, _ in plan.roles), header)
    # Terms such as is.na(x) or a | b may have a value although a column has none.
    tolerant = [
        node for node, _ in plan.roles if len(needed) < len(names) and set(columns_of([node], header)) - set(needed)
    ]
    learnt: Learnt = {}
    if tolerant:
        learnt = learn_ahead(tolerant, selections.mapped(lambda own: own.frame.take(own.complete(needed))), limits)

    def choose(selection: Selection) -> Chosen:
        used = selection.complete(needed)
        if tolerant and used.any():
            scope = Scope(selection.frame.take(used), learnt, limits)
            values = [scope.variable(node).values.reshape(len(scope.frame), -1) for node in tolerant]
            used[used] = ~np.isnan(np.hstack(values)).any(axis=1)
        return Chosen(selection.frame.only(names).take(used), selection.usage(names, used))

    chosen = selections.mapped(choose)
    if not plan.terms.absorbed:
        return chosen
    (whole := chosen.whole()).usage.require_rows()
    scope, terms = Scope(whole.frame, {}, limits), plan.terms
    if not (plan.is_stored_model or terms.response.is_call("Surv")):
        refuse_absorbed_fractions(terms.absorbed, scope)
    frame, groups, warnings = plan.kind.informative_rows(scope, terms.response, terms.absorbed)
    return Whole(Chosen(frame, whole.usage, groups, tuple(warnings), scope.learnt))


def _weighted(plan: Plan, selections: Stream[Selection]) -> Stream[Selection]:
    """Drops the rows of weight zero or with no trials, which are as good as absent.

    A row with a `frequency` is there that many times.
    """
    limits, counts, response = plan.table.limits, plan.request.frequency, plan.terms.response

    def where_not_zero(
        selections: Stream[Selection], node: Node, values: Callable[[Node, Scope], Floats]
    ) -> Stream[Selection]:
        learnt = learn_ahead([node], selections.mapped(lambda own: own.frame), limits)
        return selections.mapped(
            lambda own: own.take(values(node, Scope(own.frame, learnt, limits)) != 0) if len(own.frame) else own
        )

    if counts is not None:
        selections = selections.mapped(lambda own: own.take(repeats(counts, own.frame, limits)))
    if response.is_call("cbind"):
        selections = where_not_zero(selections, response, _trials)
    for weights in filter(None, [plan.weights, plan.sampling_weights]):
        selections = where_not_zero(selections, weights, weights_of)
    return selections


def _trials(node: Node, scope: Scope) -> Floats:
    """A negative count must stay, to be refused."""
    return np.asarray(np.abs(scope.variable(node).values).sum(axis=1))
