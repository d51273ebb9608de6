"""Refusals and warnings for a request whose options mistake what its rows stand for."""

import re

import numpy as np

from app.errors import Problem, Suggestion, name_rows, quote
from app.notices import FoundRows
from app.observations.accepts import USUAL_METHODS
from app.observations.advice import refit, with_family
from app.observations.observations import Observations
from app.observations.piece import Piece
from app.observations.response import is_fractional
from app.observations.spec import Spec
from app.observations.weights import weights_of
from app.schemas.base import Notice
from app.spelling import option
from app.tables.column import Frame


def check_time(name: str, frame: Frame) -> None:
    """Periods such as 2024-01 and 2024Q1 sort in time order, if they are all written alike."""
    levels = frame.columns[name].levels
    patterns = {re.sub("[0-9]", "0", level) for level in levels}
    if len(patterns) > 1 or not all(re.match("[12][0-9]{3}", level) for level in levels):
        detail = f"{quote(name)} holds text ({quote(*levels[:3])}), which has no time order. Send dates or numbers."
        raise Problem("non_numeric_column", detail, column=name)


def refuse_lags_over_ties(rows: Observations) -> None:
    """Newey and West's errors over repeated times would depend on the order of the tied rows."""
    spec = rows.spec
    if spec.lags is None or spec.time is None or not rows.whole.repeats_a_time:
        return
    detail = (
        f"Several rows share a value of {quote(spec.time)}, so they do not form one series, which Newey-West errors "
        "need. For a panel, send `cluster`: its units, its times, or both."
    )
    units = [text for text in rows.design.groupings if text != spec.time]
    ways = [refit(spec, f"Cluster the errors by {text}", cluster=text) for text in [*units, spec.time]]
    raise Problem("ambiguous_value", detail, column=spec.time, suggestions=ways)


def check_trials(rows: Observations) -> list[Notice]:
    """A binomial model's weights are trials. Raises if they cannot be, and warns if they may be a survey's."""
    spec, node = rows.spec, rows.spec.weights_node(rows.columns)
    if not spec.is_binomial or node is None:
        return []

    def fractions(piece: Piece) -> FoundRows:
        return FoundRows.of(np.unique(piece.frame.rows[is_fractional(weights_of(node, piece.scope))]))

    as_survey = f"For a survey's weights, send {option('sampling_weights', spec.weights)} in their place."
    if spec.family == "binomial" and spec.std_errors == "classical" and (found := rows.pieces.total(fractions)).count:
        detail = (
            f"A binomial model takes its `weights` for counts of trials, but {quote(spec.weights or '')} is not whole "
            f"in {name_rows(found.first)}. {as_survey}"
        )
        ways = _as_sampling_weights(spec) + ([] if spec.event else [with_family(spec, "quasibinomial")])
        raise Problem("invalid_weights", detail, column=spec.weights, rows=found.first, suggestions=ways)
    if spec.event is None or spec.sample or rows.design.nodes[rows.design.response].is_call("cbind"):
        return []
    if spec.std_errors != "classical" and rows.pieces.total(fractions).count:  # A sandwich takes them as a survey's.
        return []
    message = (
        f"The weights in {quote(spec.weights or '')} were taken for counts of trials, "
        f"{rows.totals.weight:,.0f} in all. {as_survey}"
    )
    return [
        Notice(code="weights_as_counts", message=message, column=spec.weights, suggestions=_as_sampling_weights(spec))
    ]


def _as_sampling_weights(spec: Spec) -> list[Suggestion]:
    if spec.accepts.random_effects:
        return []
    fields = {"sampling_weights": spec.weights, "weights": None, "std_errors": None, "lags": None}
    fields |= {} if spec.method in USUAL_METHODS or "sampling_weights" in spec.accepts.options else {"method": None}
    return [Suggestion("Take them as sampling weights", fields)]
