"""Scoring predictions against what was observed."""

from dataclasses import dataclass, replace
from math import isnan, nan
from operator import add

import numpy as np

from app.arrays import Floats, Ints
from app.engine.progress import expect_passes
from app.errors import Problem, name_rows, quote
from app.formula.evaluate import Scope
from app.formula.references import columns_of
from app.models.model import Model
from app.models.response import read_response
from app.models.weights import repeats
from app.notices import about_rows, approximate, merge_warnings, overflow
from app.prediction.forecast import forecast, open_new_rows
from app.schemas.base import Notice
from app.schemas.scores import Evaluation, EvaluationRequest, Scores
from app.settings import Limits
from app.stats.classification import area_under_curve
from app.stats.moments import Moments, is_zero_or_one
from app.stats.sketch import Sketch
from app.tables.column import Frame
from app.tables.source import TableSource


@dataclass(frozen=True)
class Outcomes:
    """One entry for each row; NaN where it has none."""

    observed: Floats
    predicted: Floats
    covered: Floats  # 1 inside the prediction interval, and 0 outside.
    losses: Floats  # Minus the log of the chance given to a binary response.

    def take(self, rows: Ints) -> "Outcomes":
        return Outcomes(*(values[rows] for values in vars(self).values()))

    def sums(self, *, exact: bool = True) -> "ScoreSums":
        known = self.take(np.flatnonzero(~np.isnan(self.observed + self.predicted)))
        errors, covered = known.observed - known.predicted, known.covered[~np.isnan(known.covered)]
        ranked = known if not np.isnan(losses := known.losses.sum()) else known.take(np.zeros(0, np.intp))
        return ScoreSums(
            len(self.observed),
            Moments.of(known.observed),
            Moments.of(np.abs(errors)),
            Moments.of(covered),
            float(losses),
            Sketch.of(ranked.predicted, ranked.observed, np.ones(len(ranked.observed)), exact=exact),
        )

    def scores(self) -> Scores:
        return self.sums().scores()


@dataclass(frozen=True)
class ScoreSums:
    """Those of more rows can be added."""

    rows: int
    observed: Moments  # This and the rest are over the rows that can be scored.
    errors: Moments  # Without their signs.
    covered: Moments
    losses: float
    chances: Sketch  # With their events and their rows.

    def __add__(self, other: "ScoreSums") -> "ScoreSums":
        return ScoreSums(*map(add, vars(self).values(), vars(other).values()))

    def scores(self) -> Scores:
        scores = Scores(n=(n := int(self.observed.weight)), n_dropped=self.rows - n)
        if not n:
            return scores
        scores.rmse, scores.mae, scores.coverage = self.errors.norm / n**0.5, self.errors.mean, self.covered.mean
        scores.r_squared = 1 - float(np.square(self.errors.norm / (self.observed.spread or nan)))
        if not isnan(self.losses):
            chances, events, rows = self.chances.points()
            scores.log_loss, scores.brier = self.losses / n, scores.rmse**2
            scores.auc = area_under_curve(events / rows, chances, rows)
        return scores


def evaluate(model: Model, source: TableSource, request: EvaluationRequest) -> Evaluation:
    response, counts = columns_of([model.design.nodes[model.design.response]], model.columns), model.spec.frequency
    table, types = open_new_rows(model, source, required=response, optional=[counts] if counts else [])
    frames, limits = table.pieces_like(types), table.limits
    level, exact = request.conf_level or model.spec.conf_level, frames.fits_in_memory

    def score(frame: Frame) -> tuple[ScoreSums, list[Notice]]:
        if counts in frame.columns:
            frame = frame.take(repeats(counts or "", frame, limits))
        outcomes, warnings = predict_outcomes(model, frame, level, limits)
        return outcomes.sums(exact=exact), warnings

    expect_passes(1)
    sums, warnings = frames.reduce(score, lambda a, b: (a[0] + b[0], merge_warnings(a[1], b[1])))
    if not (scores := sums.scores()).n:
        why = " ".join(warning.message for warning in warnings if warning.rows)
        raise Problem("too_few_rows", f"No row has both a response and a prediction. {why}")
    warnings += overflow(scores.rmse, scores.r_squared)
    warnings += [] if exact or isnan(scores.auc) else [approximate("the ranks behind the AUC")]
    return Evaluation(**vars(scores), source=table.source, warnings=table.warnings + warnings)


def predict_outcomes(model: Model, frame: Frame, level: float, limits: Limits) -> tuple[Outcomes, list[Notice]]:
    found, (y, is_binary) = forecast(model, frame, level, limits, refuse_unknown=False), _observed(model, frame, limits)
    low, high, losses = found.numbers["pred_low"], found.numbers["pred_high"], np.full(len(y), nan)
    if is_binary:
        losses = model.family.distribution.deviances(y, model.family.link.at(found.eta)) / 2
    covered = np.where(np.isnan(low), nan, (low <= y) & (y <= high))
    gaps = about_rows("rows_dropped", frame.rows[np.isnan(y)], "the response is missing, so there is nothing to score.")
    return Outcomes(y, found.numbers["fit"], covered, losses), found.warnings + gaps


def _observed(model: Model, frame: Frame, limits: Limits) -> tuple[Floats, bool]:
    """The response as the model read its own, and whether each row is one binomial trial."""
    node = model.design.nodes[model.design.response]
    column = Scope(frame, model.design.learnt, limits).variable(node)
    if node.is_call("cbind"):
        trials = column.values.sum(axis=1)
        present = trials != 0
    else:
        present = np.ones(len(frame), dtype=bool)
    present &= ~np.isnan(column.values.reshape(len(frame), -1)).any(axis=1)
    if node.kind == "name" and (known := model.columns[node.value].levels):
        _refuse_strangers(node.value, frame, known)
    y = np.full(len(frame), nan)
    if not present.any():
        return y, model.spec.event is not None
    # A share needs no trials to be scored.
    spec = replace(model.spec, family="quasibinomial") if model.family.is_binomial else model.spec
    response = read_response(spec, node, column.take(present), None, frame.rows[present])
    y[present] = response.y
    are_single_trials = response.trials is None or bool((response.trials == 1).all())
    return y, model.spec.event is not None and are_single_trials and is_zero_or_one(response.y)


def _refuse_strangers(name: str, frame: Frame, known: tuple[str, ...]) -> None:
    """A category that the model has not seen must not count as a non-event."""
    column = frame.columns[name]
    if len(known) > 1 and (strange := np.isnan(column.with_levels(known).values) & ~np.isnan(column.values)).any():
        rows, found = frame.rows[strange], column.take(strange).without_unused_levels().levels
        detail = f"In {name_rows(rows)}, {quote(name)} is {quote(*found)}, but the model knows {quote(*known)}."
        raise Problem("unknown_level", detail, column=name, rows=rows)
