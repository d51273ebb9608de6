"""Scoring predictions against what was observed."""

from dataclasses import dataclass, replace
from math import isnan, nan
from operator import add

import numpy as np

from app.arrays import Floats, Ints
from app.engine.progress import expect_passes
from app.engine.stream import Whole
from app.errors import Problem, name_rows, quote
from app.formula.evaluate import Scope
from app.formula.references import amounts_in, columns_of, uses_of
from app.formula.syntax import Node
from app.model.model import Model
from app.notices import about_rows, approximate, merge_warnings, overflow
from app.observations.response import read_response
from app.observations.weights import repeats, weights_of
from app.prediction.forecast import forecast, open_new_rows
from app.schemas.base import Notice
from app.schemas.scores import Evaluation, EvaluationRequest, Scores
from app.settings import Limits
from app.stats.classification import area_under_curve
from app.stats.moments import Moments
from app.stats.sketch import Sketch
from app.tables.amounts import check_amounts
from app.tables.cells.use import Use
from app.tables.column import Column, Frame
from app.tables.source import TableSource

_NO_COUNT = "the count or the weight is missing, so the row is not scored."


@dataclass(frozen=True)
class Outcomes:
    """One entry for each row; NaN where it has none."""

    observed: Floats
    predicted: Floats
    covered: Floats  # 1 inside the prediction interval, and 0 outside.
    losses: Floats  # For a row of binomial trials, the mean of minus the log of the chance given to what happened.
    counts: Floats  # How many observations the row is.

    def take(self, rows: Ints) -> "Outcomes":
        return Outcomes(*(values[rows] for values in vars(self).values()))

    def scored(self) -> "Outcomes":
        return self.take(np.flatnonzero(~np.isnan(self.observed + self.predicted + self.counts)))

    def sums(self, *, exact: bool = True) -> "ScoreSums":
        known = self.scored()
        y, predicted, counts, has_interval = known.observed, known.predicted, known.counts, ~np.isnan(known.covered)
        losses = float(counts @ np.where(counts > 0, known.losses, 0))
        ranked = np.flatnonzero((counts > 0) & (not isnan(losses)))
        chances = Sketch.of(predicted[ranked], (y * counts)[ranked], counts[ranked], exact=exact)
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
        )

    def scores(self) -> Scores:
        return self.sums().scores()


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

    def __add__(self, other: "ScoreSums") -> "ScoreSums":
        return ScoreSums(*map(add, vars(self).values(), vars(other).values()))

    def scores(self) -> Scores:
        scores = Scores(n=self.scored_rows, n_dropped=self.rows - self.scored_rows)
        if not (total := self.observed.weight):
            return scores
        scores.rmse, scores.mae, scores.coverage = self.errors.norm / total**0.5, self.errors.mean, self.covered.mean
        scores.r_squared = 1 - float(np.square(self.errors.norm / (self.observed.spread or nan)))
        if not isnan(self.losses):
            chances, events, counts = self.chances.points()
            scores.log_loss, scores.brier = self.losses / total, scores.rmse**2
            scores.auc = area_under_curve(events / counts, chances, counts)
        return scores


def evaluate(model: Model, source: TableSource, request: EvaluationRequest) -> Evaluation:
    response, counts = columns_of([model.design.nodes[model.design.response]], model.columns), model.spec.frequency
    table, types = open_new_rows(
        model, source, required=response, optional=[*model.weighting_columns, *filter(None, [counts])]
    )
    frames, limits = table.pieces_like(types), table.limits
    if isinstance(frames, Whole):
        nodes = model.design.nodes.values()
        uses = uses_of(((node, Use.PREDICTOR) for node in nodes), model.columns)
        # A value within the range fitted was taken as an amount there.
        frame, ranges = frames.whole(), {own.name: (own.min, own.max) for own in model.variables}
        beyond = {name: use for name, use in uses.items() if not _is_within(frame.columns[name], ranges.get(name))}
        table.warnings += check_amounts(table, frame, beyond, amounts_in(nodes), None)
    if counts in types:
        frames = frames.mapped(lambda frame: frame.take(repeats(counts or "", frame, limits))).where(len)
    level, exact = request.conf_level or model.spec.conf_level, frames.fits_in_memory

    def score(frame: Frame) -> tuple[ScoreSums, list[Notice]]:
        outcomes, warnings = predict_outcomes(model, frame, level, limits)
        if counts in frame.columns:
            outcomes.counts[gaps := np.isnan(frame.columns[counts].values)] = nan
            warnings += about_rows("rows_dropped", frame.rows[gaps], _NO_COUNT, counts)
        return outcomes.sums(exact=exact), warnings

    expect_passes(1)
    sums, warnings = frames.reduce(score, lambda a, b: (a[0] + b[0], merge_warnings(a[1], b[1])))
    scores = sums.scores()
    if not sums.observed.weight:
        why = " ".join(warning.message for warning in warnings if warning.rows)
        raise Problem("too_few_rows", f"No row that counts has both a response and a prediction. {why}")
    warnings += overflow(scores.rmse, scores.r_squared)
    warnings += [] if exact or isnan(scores.auc) else [approximate("the ranks behind the AUC")]
    return Evaluation(**vars(scores), source=table.source, warnings=table.warnings + warnings)


def _is_within(column: Column, ends: tuple[float, float] | None) -> bool:
    return ends is not None and ends[0] <= column.extremes[0] and column.extremes[1] <= ends[1]


def predict_outcomes(model: Model, frame: Frame, level: float, limits: Limits) -> tuple[Outcomes, list[Notice]]:
    found = forecast(model, frame, level, limits, refuse_unknown=False)
    (y, counts), are_trials, warnings = _observed(model, frame, limits)
    low, high, losses = found.numbers["pred_low"], found.numbers["pred_high"], np.full(len(y), nan)
    if are_trials:
        mean, distribution = model.family.link.at(found.eta), model.family.distribution
        if_event, if_not = (distribution.deviances(np.full(len(y), outcome), mean) / 2 for outcome in (1.0, 0.0))
        losses = np.where(y > 0, y * if_event, 0) + np.where(y < 1, (1 - y) * if_not, 0)
    covered = np.where(np.isnan(low), nan, (low <= y) & (y <= high))
    warnings += about_rows(
        "rows_dropped", frame.rows[np.isnan(y)], "the response is missing, so there is nothing to score."
    )
    warnings += about_rows("rows_dropped", frame.rows[np.isnan(counts) & ~np.isnan(y)], _NO_COUNT)
    return Outcomes(y, found.numbers["fit"], covered, losses, counts), found.warnings + warnings


def _observed(model: Model, frame: Frame, limits: Limits) -> tuple[Floats, bool, list[Notice]]:
    """The rows' responses and counts, read as the model read its own; whether they are trials; and any warning."""
    spec, node, scope = model.spec, model.design.nodes[model.design.response], Scope(frame, model.design.learnt, limits)
    column, found = scope.variable(node), np.full((2, len(frame)), nan)
    present = np.asarray(~np.isnan(column.values.reshape(len(frame), -1)).any(axis=1))
    if node.is_call("cbind"):
        present &= column.values.sum(axis=1) != 0
    if node.kind == "name" and (known := model.columns[node.value].levels):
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
        found[0, present], found[1, present] = response.y, 1 if response.counts is None else response.counts
    are_trials = spec.event is not None or trials is not None
    absent = spec.sampling_weights if sampling_weights is None else None
    absent = absent or (spec.weights if spec.is_binomial and not are_trials else None)
    message = f"The table lacks {quote(absent or '')}, so its rows count alike, unlike those that were fitted."
    return found, are_trials, [Notice(code="weights_needed", message=message, column=absent)] if absent else []


def _refuse_strangers(name: str, frame: Frame, known: tuple[str, ...]) -> None:
    """A category that the model has not seen must not count as a non-event."""
    column = frame.columns[name]
    if len(known) > 1 and (strange := np.isnan(column.with_levels(known).values) & ~np.isnan(column.values)).any():
        rows, found = frame.rows[strange], column.take(strange).without_unused_levels().levels
        detail = f"In {name_rows(rows)}, {quote(name)} is {quote(*found)}, but the model knows {quote(*known)}."
        raise Problem("unknown_level", detail, column=name, rows=rows)
