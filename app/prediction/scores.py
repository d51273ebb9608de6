"""Scoring predictions against what was observed."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from math import isnan, nan
from typing import Self

import numpy as np

from app.arrays import Floats, Ints
from app.errors import Problem, name_rows, quote
from app.formula.evaluate import Scope
from app.formula.references import columns_of
from app.formula.syntax import Node
from app.model.model import Model
from app.model.scored import OwnScores, ScoredRows
from app.notices import about_rows
from app.observations.response import Response, read_response
from app.observations.weights import weights_of
from app.prediction.forecast import Forecast, forecast
from app.schemas.base import Notice
from app.schemas.scores import Scores
from app.settings import Limits
from app.stats.classification import area_under_curve
from app.stats.moments import Moments
from app.stats.sketch import Sketch
from app.tables.column import Frame

_NO_COUNT = "the count or the weight is missing, so the row is not scored."


@dataclass(frozen=True)
class Outcomes:
    """One entry for each row; NaN where it has none."""

    observed: Floats
    predicted: Floats
    covered: Floats  # 1 inside the prediction interval, and 0 outside.
    losses: Floats  # For a row of binomial trials, the mean of minus the log of the chance given to what happened.
    counts: Floats  # How many observations the row is.
    # The scores of a kind that predicts no mean. Then `predicted` only marks the rows that have a prediction.
    own: OwnScores | None = field(default=None, kw_only=True)

    @classmethod
    def joined(cls, parts: Sequence["Outcomes"]) -> Self:
        arrays = map(np.concatenate, zip(*(part._arrays for part in parts), strict=True))
        return cls(*arrays, own=reduce(_pooled, (part.own for part in parts)))

    def take(self, rows: Ints) -> "Outcomes":
        return Outcomes(*(values[rows] for values in self._arrays), own=self.own)

    def scored(self) -> "Outcomes":
        return self.take(np.flatnonzero(~np.isnan(self.observed + self.predicted + self.counts)))

    def sums(self, *, exact: bool = True, threshold: float = nan) -> "ScoreSums":
        known = self.scored()
        y, predicted, counts, has_interval = known.observed, known.predicted, known.counts, ~np.isnan(known.covered)
        losses = float(counts @ np.where(counts > 0, known.losses, 0))
        ranked = np.flatnonzero((counts > 0) & (not isnan(losses)))
        chances = Sketch.of(predicted[ranked], (y * counts)[ranked], counts[ranked], exact=exact)
        table = np.array([predicted >= threshold, predicted < threshold]) @ np.array([y * counts, (1 - y) * counts]).T
        if not isnan(losses):  # A row of trials is its events and its non-events.
            y, predicted = np.repeat([1.0, 0.0], len(y)), np.tile(predicted, 2)
            counts = np.concatenate([counts * known.observed, counts * (1 - known.observed)])
        return ScoreSums(
            len(self.observed),
            len(known.observed),
            Moments.of(y, counts),
            Moments.of(np.abs(y - predicted), counts),
            Moments.of(known.covered[has_interval], known.counts[has_interval]),
            losses,
            chances,
            table,
            self.own,
        )

    def scores(self) -> Scores:
        return self.sums().scores()

    @property
    def _arrays(self) -> tuple[Floats, ...]:
        return self.observed, self.predicted, self.covered, self.losses, self.counts


@dataclass(frozen=True)
class ScoreSums:
    """The sums behind the scores. The sums of two pieces can be added."""

    rows: int
    scored_rows: int
    observed: Moments  # This and the rest are over the observations that can be scored.
    errors: Moments  # Without their signs.
    covered: Moments
    losses: float
    chances: Sketch  # With their events and their observations.
    table: Floats  # Events and non-events, at or over a threshold and under it. Shape (2, 2).
    own: OwnScores | None

    def __add__(self, other: "ScoreSums") -> "ScoreSums":
        added = {name: own + getattr(other, name) for name, own in vars(self).items() if name != "own"}
        return ScoreSums(**added, own=_pooled(self.own, other.own))

    def scores(self) -> Scores:
        own = {name: total / (count or nan) for name, (total, count) in (self.own or {}).items()}
        scores = Scores(n=self.scored_rows, n_dropped=self.rows - self.scored_rows, **own)
        if self.own is not None or not (total := self.observed.weight):
            return scores
        scores.rmse, scores.mae, scores.coverage = self.errors.norm / total**0.5, self.errors.mean, self.covered.mean
        scores.r_squared = 1 - float(np.square(self.errors.norm / (self.observed.spread or nan)))
        if not isnan(self.losses):
            chances, events, counts = self.chances.points()
            scores.log_loss, scores.brier = self.losses / total, scores.rmse**2
            scores.auc = area_under_curve(events / counts, chances, counts)
        return scores


def _pooled(some: OwnScores | None, more: OwnScores | None) -> OwnScores | None:
    if not (some and more):
        return some or more
    return {name: (total + more[name][0], count + more[name][1]) for name, (total, count) in some.items()}


def predict_outcomes(
    model: Model, frame: Frame, level: float, limits: Limits, counts: Floats | None = None
) -> tuple[Outcomes, list[Notice]]:
    """`counts` say how many observations each row is, if the table itself should not."""
    found = forecast(model, frame, level, limits, refuse_unknown=False)
    response, are_trials, warnings = _observed(model, frame, limits)
    y, counts, unknown = response.y, response.counts if counts is None else counts, np.full(len(frame), nan)
    assert counts is not None
    lacks = "is missing, or is an outcome that was not fitted" if model.spec.outcomes else "is missing"
    warnings += about_rows(
        "rows_dropped", frame.rows[np.isnan(y)], f"the response {lacks}, so there is nothing to score."
    )
    warnings += about_rows("rows_dropped", frame.rows[np.isnan(counts) & ~np.isnan(y)], _NO_COUNT)
    if not model.kind.predicts_the_mean:
        own = _own_scores(model, found, replace(response, counts=counts))
        return Outcomes(y, np.where(found.usable, 0, nan), unknown, unknown, counts, own=own), found.warnings + warnings
    low, high, losses = found.numbers["pred_low"], found.numbers["pred_high"], unknown
    if are_trials:
        mean, distribution = model.family.link.at(found.eta), model.family.distribution
        if_event, if_not = (distribution.deviances(np.full(len(y), outcome), mean) / 2 for outcome in (1.0, 0.0))
        losses = np.where(y > 0, y * if_event, 0) + np.where(y < 1, (1 - y) * if_not, 0)
    covered = np.where(np.isnan(low), nan, (low <= y) & (y <= high))
    return Outcomes(y, found.numbers["fit"], covered, losses, counts), found.warnings + warnings


def _own_scores(model: Model, found: Forecast, response: Response) -> OwnScores:
    assert response.counts is not None
    if not (rows := found.usable & ~np.isnan(response.y + response.counts)).any():
        return {}
    groupings = [found.rows.variables[text].values[rows].astype(np.intp) for text in model.design.groupings]
    scored = ScoredRows(
        response.y[rows],
        response.counts[rows],
        found.eta[rows],
        np.array([chances[rows] for chances in found.probabilities.values()]),
        None if response.spans is None else response.spans[rows],
        groupings[0] if groupings else np.zeros(np.count_nonzero(rows), np.intp),
        found.rows.scope.limits,
    )
    return model.kind.own_scores(model, scored)


def _observed(model: Model, frame: Frame, limits: Limits) -> tuple[Response, bool, list[Notice]]:
    """The rows' responses and counts, read as the model read its own; whether they are trials; and any warning."""
    spec, node, scope = model.spec, model.design.nodes[model.design.response], Scope(frame, model.design.learnt, limits)
    column, (y, counts), spans = scope.variable(node), np.full((2, len(frame)), nan), None
    present = np.asarray(~np.isnan(column.values.reshape(len(frame), -1)).any(axis=1))
    if node.is_call("cbind"):
        present &= column.values.sum(axis=1) != 0
    if node.kind == "name" and not spec.outcomes and (known := model.columns[node.value].levels):
        _refuse_strangers(node.value, frame, known)

    def if_sent(weights: Node | None) -> Floats | None:
        is_sent = weights and set(columns_of([weights], model.columns)) <= frame.columns.keys()
        return weights_of(weights, scope)[present] if weights and is_sent else None

    trials = if_sent(model.weights) if spec.is_binomial else None
    sampling_weights = if_sent(spec.sampling_weights_node(model.columns))
    if present.any():
        # Scoring asks no more of a share than that it lies from 0 to 1.
        lenient = replace(spec, family="quasibinomial") if spec.is_binomial else spec
        response = read_response(lenient, node, column.take(present), frame.rows[present], trials, sampling_weights)
        y[present], counts[present] = response.y, 1 if response.counts is None else response.counts
        if response.spans is not None:
            spans = np.full((len(frame), 2), nan)
            spans[present] = response.spans
    if spec.frequency in frame.columns:
        counts[np.isnan(frame.columns[spec.frequency].values)] = nan
    are_trials = spec.is_binomial and (spec.event is not None or trials is not None)
    absent = spec.sampling_weights if sampling_weights is None else None
    absent = absent or (spec.weights if spec.is_binomial and not are_trials else None)
    message = f"The table lacks {quote(absent or '')}, so its rows count alike, unlike those that were fitted."
    warnings = [Notice(code="weights_needed", message=message, column=absent)] if absent else []
    return Response(y, None, counts=counts, spans=spans), are_trials, warnings


def _refuse_strangers(name: str, frame: Frame, known: tuple[str, ...]) -> None:
    """A category that the model has not seen must not count as a non-event."""
    column = frame.columns[name]
    if len(known) > 1 and (strange := np.isnan(column.with_levels(known).values) & ~np.isnan(column.values)).any():
        rows, found = frame.rows[strange], column.take(strange).without_unused_levels().levels
        detail = f"In {name_rows(rows)}, {quote(name)} is {quote(*found)}, but the model knows {quote(*known)}."
        raise Problem("unknown_level", detail, column=name, rows=rows)
