"""Scoring a stored model on a table that holds the response."""

from math import isnan, nan
from typing import Any

import numpy as np

from app.engine.progress import expect_passes
from app.engine.stream import Stream, Whole
from app.errors import Problem, idle_field, not_in_pieces, quote
from app.formula.references import amounts_in, columns_of, uses_of
from app.model.model import Model
from app.notices import about_rows, approximate, merge_warnings, overflow
from app.observations.weights import repeats
from app.prediction.forecast import open_new_rows
from app.prediction.scores import ScoreSums, predict_outcomes
from app.schemas.base import Notice
from app.schemas.scores import Classification, Evaluation, EvaluationRequest, SegmentScores
from app.tables.amounts import check_amounts
from app.tables.cells.use import Use
from app.tables.column import Column, ColumnType, Frame, rows_by_level
from app.tables.source import TableSource
from app.tables.table import Table

# The sums of all rows under None, and those of each segment under its label.
_BySegment = dict[str | None, ScoreSums]


def evaluate(model: Model, source: TableSource, request: EvaluationRequest) -> Evaluation:
    if request.threshold is not None and not (model.spec.is_binomial and model.kind.predicts_the_mean):
        raise idle_field("threshold", "it needs a model of the chance of a yes or no.")
    table, frames = _read(model, source, request.by)
    level, exact, limits = request.conf_level or model.spec.conf_level, frames.fits_in_memory, table.limits
    threshold = nan if request.threshold is None else request.threshold
    if model.kind.accepts.has_own_constant and not model.spec.outcomes and not isinstance(frames, Whole):
        raise not_in_pieces("A concordance")

    def sums_of(frame: Frame) -> tuple[ScoreSums, list[Notice]]:
        outcomes, warnings = predict_outcomes(model, frame, level, limits)
        return outcomes.sums(exact=exact, threshold=threshold), warnings

    def score(frame: Frame) -> tuple[_BySegment, list[Notice]]:
        sums, warnings = sums_of(frame)
        found: _BySegment = {None: sums}
        if request.by is not None:
            labels = frame.columns[request.by].as_category(request.by).without_unused_levels()
            limits.check("max_groups", len(labels.levels), "groups", "Choose a column with fewer values for `by`.")
            found |= {level: sums_of(frame.take(rows))[0] for level, rows in rows_by_level(labels).items()}
            message = f"{quote(request.by)} is missing, so the row is in no group."
            warnings += about_rows("rows_dropped", frame.rows[np.isnan(labels.values)], message, request.by)
        return found, warnings

    expect_passes(1)
    by_segment, warnings = frames.reduce(score, lambda a, b: (_added(a[0], b[0]), merge_warnings(a[1], b[1])))
    limits.check("max_groups", len(by_segment) - 1, "groups", "Choose a column with fewer values for `by`.")
    if not (sums := by_segment.pop(None)).observed.weight:
        why = " ".join(warning.message for warning in warnings if warning.rows)
        raise Problem("too_few_rows", f"No row that counts has both a response and a prediction. {why}")
    fields = _fields(sums, request.threshold)
    warnings += overflow(fields["rmse"], fields["r_squared"])
    warnings += [] if exact or isnan(fields["auc"]) else [approximate("the ranks behind the AUC")]
    groups = [SegmentScores(group=label, **_fields(own, request.threshold)) for label, own in by_segment.items()]
    return Evaluation(**fields, groups=groups, source=table.source, warnings=table.warnings + warnings)


def _read(model: Model, source: TableSource, by: str | None) -> tuple[Table, Stream[Frame]]:
    """The rows, each as often as its `frequency` says."""
    response, counts = columns_of([model.design.nodes[model.design.response]], model.columns), model.spec.frequency
    table, types = open_new_rows(model, source, response, optional=[*model.weighting_columns, *filter(None, [counts])])
    if by is not None and by not in types:
        types[by] = ColumnType("category")
    frames = table.pieces_like(types)
    if isinstance(frames, Whole):
        nodes = [
            node
            for text, node in model.design.nodes.items()
            if not (model.design.curve and text == model.design.curve.text)
        ]
        uses = uses_of(((node, Use.PREDICTOR) for node in nodes), model.columns)
        # A value within the range fitted was taken as an amount there.
        frame, ranges = frames.whole(), {own.name: (own.min, own.max) for own in model.variables}
        beyond = {name: use for name, use in uses.items() if not _is_within(frame.columns[name], ranges.get(name))}
        table.warnings += check_amounts(table, frame, beyond, amounts_in(nodes), None)
    if counts in types:
        frames = frames.mapped(lambda frame: frame.take(repeats(counts or "", frame, table.limits))).where(len)
    return table, frames


def _is_within(column: Column, ends: tuple[float, float] | None) -> bool:
    return ends is not None and ends[0] <= column.extremes[0] and column.extremes[1] <= ends[1]


def _added(some: _BySegment, more: _BySegment) -> _BySegment:
    return some | {label: some[label] + own if label in some else own for label, own in more.items()}


def _fields(sums: ScoreSums, threshold: float | None) -> dict[str, Any]:
    if threshold is None:
        return vars(sums.scores())
    (hits, false_alarms), (misses, rejections) = sums.table.tolist()
    classification = Classification(
        threshold=threshold,
        true_positives=hits,
        false_positives=false_alarms,
        false_negatives=misses,
        true_negatives=rejections,
        precision=hits / (hits + false_alarms or nan),
        recall=hits / (hits + misses or nan),
    )
    return vars(sums.scores()) | {"classification": classification}
