"""A response as its family needs it, or a refusal that says why it cannot be."""

from dataclasses import dataclass, replace
from math import inf

import numpy as np

from app.arrays import Floats, Ints, Mask
from app.errors import ErrorCode, Problem, Rewrite, Suggestion, invalid_field, name_rows, quote
from app.formula.syntax import Node
from app.observations.accepts import USUAL_METHODS
from app.observations.advice import refit, with_family
from app.observations.outcomes import choose_outcomes, choose_status, statuses
from app.observations.spec import Spec
from app.spelling import option, snippet, spell_string
from app.stats.moments import is_zero_or_one
from app.tables.column import Column

_WHOLE = 1e-7
# A share that was written with two decimals is within this of a whole number of events.
_SHARE_ROUNDING = 0.00501


@dataclass(frozen=True)
class Response:
    """Each row's response, with what the row stands for. Every average and score takes its `counts` from here."""

    y: Floats
    weights: Floats | None  # In the fit: the request's weights, times any trials of cbind() and any sampling weights.
    trials: Floats | None = None  # Each row's trials, for a binomial response in groups.
    counts: Floats | None = None  # How many observations each row is; None if rows count alike.
    spans: Floats | None = None  # (rows, 2) For survival times, the start and the end of each row's time at risk.


def settle_response(spec: Spec, node: Node, column: Column, *, is_whole_table: bool) -> Spec:
    """The spec with the response's event or its outcomes. `column` has every value."""
    if spec.family in ("ordinal", "multinomial"):
        return replace(spec, outcomes=choose_outcomes(spec, node, column))
    if spec.family == "cox":
        return replace(spec, event=choose_status(spec, node, column, is_whole_table=is_whole_table and not spec.subset))
    return spec if (event := choose_event(spec, node, column)) == spec.event else replace(spec, event=event)


def choose_event(spec: Spec, node: Node, column: Column) -> str | None:
    """What counts as 1 in a binomial response; None for shares, and for other families. `column` has every value."""
    if not spec.is_binomial:
        return None
    if column.values.ndim > 1:
        if not node.is_call("cbind"):
            raise node.refuse("the response must be one column, or cbind(yes, no).")
        if spec.event not in (None, node.children[0].text):
            raise invalid_field("event", "the events of cbind(yes, no) are its first column. Swap the two instead.")
        return node.children[0].text
    if column.kind == "number" and spec.event is None:
        return "1" if is_zero_or_one(column.values) else None
    return _event_among(spec, node, _labels(node, column).levels, column)


def read_response(
    spec: Spec, node: Node, column: Column, rows: Ints, weights: Floats | None, sampling_weights: Floats | None
) -> Response:
    """Binomial weights are trials, and so count observations. Other weights are precisions, and count nothing."""
    check = _Check(node, rows)
    if spec.is_binomial:
        response = _binomial(spec, check, column, weights)
        response = replace(response, counts=response.weights)
    elif spec.outcomes:
        response = Response(column.as_category(node.text).with_levels(spec.outcomes).values, None)
    elif spec.family == "cox":
        response = _survival(spec, check, column)
    else:
        response = Response(_amounts(spec, check, column), weights)
    if sampling_weights is None or spec.sample is None:
        return response
    shares = sampling_weights / spec.sample.mean_weight
    fitted, counted = (shares if own is None else own * shares for own in (response.weights, response.counts))
    return replace(response, weights=fitted, counts=counted)


def _survival(spec: Spec, check: "_Check", column: Column) -> Response:
    """A row with no start is at risk from before the time zero, so an event at zero counts."""
    start, stop, _ = column.values.T
    check.refuse((start < 0) | (stop < 0), "has a negative time. Correct it, or leave such rows out with `subset`")
    if has_start := len(check.node.children) == 3:
        check.refuse(stop <= start, "does not end after it starts. Correct it, or leave such rows out with `subset`")
    status = statuses(column)
    events = status.look_up([level == spec.event for level in status.levels])
    return Response(events, None, spans=np.column_stack([start if has_start else np.full(len(stop), -inf), stop]))


def _amounts(spec: Spec, check: "_Check", column: Column) -> Floats:
    node = check.node
    if spec.family == "gaussian" and column.kind != "category" and column.values.ndim == 1:
        return column.values
    logistic, quasi = [with_family(spec, "binomial")], [with_family(spec, "quasipoisson")]
    if column.values.ndim > 1:
        problem = node.refuse(f"the response must be one column, unless it is cbind(yes, no) with {_BINOMIAL}.")
        problem.suggestions = logistic if node.is_call("cbind") else []
        raise problem
    if column.kind == "category" and len(column.levels) > 2 and not column.sent.value_labels:
        detail = f"{quote(node.text)} holds text ({quote(*column.levels[:3])}). Send `family` ordinal or multinomial."
        is_plain = spec.method in USUAL_METHODS and not (spec.accepts.fixed_effects or spec.accepts.random_effects)
        ways = [with_family(spec, "multinomial")] if is_plain and len(column.levels) <= 10 else []
        code: ErrorCode = "non_numeric_column" if spec.family == "gaussian" else "invalid_response"
        raise Problem(code, detail, column=node.text, suggestions=ways)
    if column.kind == "category" and (spec.family != "gaussian" or len(column.levels) == 2):
        detail = f"{quote(node.text)} holds text ({quote(*column.levels[:3])}). For two categories, send {_BINOMIAL}."
        code = "non_numeric_column" if spec.family == "gaussian" else "invalid_response"
        raise Problem(code, detail, column=node.text, suggestions=logistic if len(column.levels) == 2 else [])
    y = column.numbers(node.text)
    if spec.family == "gamma":
        check.refuse(
            y <= 0,
            f"is not above zero, as a gamma response must be. With zeros, send {_QUASIPOISSON}",
            *(quasi if (y >= 0).all() else []),
        )
    elif spec.family != "gaussian":
        check.refuse(y < 0, "is negative, and a count cannot be. Correct it, or leave such rows out with `subset`")
        if spec.family != "quasipoisson":
            advice = f"For a rate, fit the count with an offset(log(exposure)); for an amount, send {_QUASIPOISSON}"
            check.refuse(is_fractional(y), f"is not a whole number, as a count must be. {advice}", *quasi)
    return y


@dataclass(frozen=True)
class _Check:
    node: Node
    rows: Ints

    def refuse(self, bad: Mask, why: str, *suggestions: Suggestion) -> None:
        if bad.any():
            rows, text = self.rows[bad], self.node.text
            detail = f"In {name_rows(rows)}, {quote(text)} {why}."
            raise Problem("invalid_response", detail, column=text, rows=rows, suggestions=suggestions)


def _binomial(spec: Spec, check: _Check, column: Column, weights: Floats | None) -> Response:
    node, y, exact = check.node, column.values, spec.family == "binomial"
    quasi = with_family(spec, "quasibinomial")
    if y.ndim > 1:
        check.refuse(np.any(y < 0, axis=1), "has a negative count. Its second column counts non-events, not trials")
        if exact:
            check.refuse(
                np.any(is_fractional(y), axis=1), f"has a count that is not whole. Send {_QUASIBINOMIAL}", quasi
            )
        trials = y.sum(axis=1)
        return Response(y[:, 0] / trials, trials if weights is None else trials * weights, trials)
    if spec.event == "1" and column.kind == "number" and is_zero_or_one(y):
        return Response(y, weights)
    if spec.event is not None:
        labels = _labels(node, column)
        _event_among(spec, node, labels.levels, column)
        return Response(labels.look_up([level == spec.event for level in labels.levels]), weights)
    ways = f"Send 0 and 1, two categories as in {snippet(f'factor({node.text})')}, cbind(yes, no), or a share"
    check.refuse((y < 0) | (y > 1), f"is outside 0 to 1. {ways}")
    trials = np.ones(len(y)) if weights is None else weights
    if exact:
        uneven = is_fractional(trials) | (np.abs(y - np.round(y * trials) / trials) > _SHARE_ROUNDING)
        check.refuse(
            uneven,
            f"is not a whole number of events over the trials. Send the trials as `weights`, or {_QUASIBINOMIAL}",
            quasi,
        )
    return Response(y, weights, trials)


def _labels(node: Node, column: Column) -> Column:
    labels = column.as_category(node.text)
    return labels if column.kind == "logical" else labels.without_unused_levels()


def _event_among(spec: Spec, node: Node, levels: tuple[str, ...], column: Column) -> str:
    event = spec.event
    if len(levels) > 2 or (len(levels) < 2 and event is None):
        example = f"I({node.text} == {spell_string(levels[-1])})"
        ways = [Rewrite(f"Set {levels[-1]} against the rest", node.text, example)] if len(levels) > 2 else []
        advice = (
            f"Use the multinomial family, two with `subset`, or one against the rest: {snippet(example)}."
            if ways
            else ""
        )
        detail = f"A binomial response has two categories, but {quote(node.text)} has {quote(*levels)}. {advice}"
        raise Problem("invalid_response", detail.rstrip(), column=node.text, suggestions=[] if event else ways)
    event = levels[1] if event is None else event.upper() if column.kind == "logical" else event
    if event not in levels and len(levels) == 2:
        detail = f"The `event` {quote(event)} is not a category of {quote(node.text)}, which has {quote(*levels)}."
        events = [refit(spec, f"Take {level} for the event", event=level) for level in reversed(levels)]
        raise Problem("invalid_response", detail, column=node.text, suggestions=events)
    return event


def is_fractional(values: Floats) -> Mask:
    return np.asarray(np.abs(values - np.round(values)) > _WHOLE * np.maximum(1, values * _WHOLE))


_BINOMIAL, _QUASIBINOMIAL, _QUASIPOISSON = (
    option("family", name) for name in ("binomial", "quasibinomial", "quasipoisson")
)
