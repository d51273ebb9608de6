"""Scoring a formula by predicting each fold of its rows from a fit to the others."""

from collections.abc import Iterable
from dataclasses import replace
from math import isnan, nan

import numpy as np

from app.engine.progress import expect_passes, tracked
from app.engine.stream import Whole
from app.engine.supervision import checkpoint
from app.errors import Problem, invalid_field, quote, suggest
from app.fitting.fit import fit_selection
from app.fitting.plan import Plan, make_plan
from app.fitting.sampling_units import count_units
from app.formula.evaluate import Scope
from app.formula.functions import function_of
from app.formula.references import columns_of
from app.formula.selection import Selection, group_labels
from app.formula.syntax import Node
from app.model.fitted import Fitted
from app.notices import about_rows, overflow
from app.prediction.folds import AT_RANDOM, Folds, make_folds
from app.prediction.scores import Outcomes, predict_outcomes
from app.schemas.base import Notice
from app.schemas.scores import CrossValidation, CrossValidationRequest, FoldScores
from app.stats.classification import area_under_curve
from app.stats.tests.tails import t_critical
from app.tables.source import TableSource

_NO_PAIRS = Notice(
    code="undefined_statistic",
    message="The AUC compares rows of one fold, and no fold has both an event and a non-event in different rows. "
    "Use fewer folds.",
)


def cross_validate(source: TableSource, request: CrossValidationRequest) -> CrossValidation:
    if request.fold_by is not None and {request.folds, request.seed, request.scheme} != {None}:
        alone = suggest("Use only fold_by", folds=None, seed=None, scheme=None)
        raise invalid_field("fold_by", "send either this, or `scheme`, `folds` and `seed`, not both.", alone)
    source.limits.check("max_folds", request.folds or 0, "folds", "Ask for fewer.")
    plan = make_plan(source, request, request.fold_by)
    selection, unlabelled = plan.select().whole(), []
    if plan.by:
        labelled = selection.frame.complete(names := columns_of([plan.by], plan.table.header))
        selection, unlabelled = selection.take(labelled), selection.dropped(names, labelled)
    whole = fit_selection(plan, Whole(selection), count_units(plan, Whole(selection)))
    folds = _by_column(plan.by, selection, whole) if plan.by else make_folds(request, whole)
    members, count = folds.members, len(whole.frame)
    checkpoint(cells=len(members) * (count * len(whole.model.design.names) + 5000))
    if len(members) == count and _has_closed_form(whole):
        outcomes, doubts = _leave_one_out(whole), list[Notice]()
    else:
        outcomes, doubts = _refit_each(plan, whole, folds)
    why = "no row that it is predicted from has its level, or can otherwise determine it, so it is not scored."
    is_lost = np.isnan(outcomes.predicted) & ~np.isnan(folds.labels.values)
    lost = about_rows("unknown_level", np.unique(whole.frame.rows[is_lost]), why)
    scores, by_fold = outcomes.scores(), {name: outcomes.take(rows) for name, rows in members.items()}
    if not scores.n:
        detail = "No row can be predicted from the other folds. Is the column that makes the folds among the terms?"
        ways = [] if folds.scheme in (None, "random") else [AT_RANDOM]
        raise Problem("too_few_rows", detail, suggestions=ways)
    scores.n_dropped += whole.model.origin.n_dropped + (int(np.count_nonzero(~labelled)) if plan.by else 0)
    if not isnan(scores.log_loss):
        scores.auc = nan if len(members) == count else _auc_within(by_fold.values())
        doubts += [_NO_PAIRS] if isnan(scores.auc) else []
    return CrossValidation(
        **vars(scores),
        scheme=folds.scheme,
        seed=folds.seed,
        folds=[FoldScores(fold=name, **vars(own.scores())) for name, own in by_fold.items()],
        source=plan.table.source,
        warnings=[*whole.model.warnings, *unlabelled, *doubts, *lost, *overflow(scores.rmse, scores.r_squared)],
    )


def _by_column(by: Node, selection: Selection, whole: Fitted) -> Folds:
    frame = selection.frame.take(selection.frame.locate(whole.frame.rows))
    labels = group_labels(by, Scope(frame, {}, whole.limits))
    whole.limits.check("max_folds", len(labels.levels), "folds", "Choose a column with fewer values for `fold_by`.")
    if len(labels.levels) < 2:
        raise Problem("too_few_rows", "The column `fold_by` has only one value in the rows used.")
    return Folds(labels)


def _auc_within(folds: Iterable[Outcomes]) -> float:
    """The AUC over the pairs that share a fold. Across folds, the fit that lacks more events predicts less for them."""
    concordant = total = 0.0
    for fold in map(Outcomes.scored, folds):
        if pairs := float((fold.counts @ fold.observed) * (fold.counts @ (1 - fold.observed))):
            concordant += pairs * area_under_curve(fold.observed, fold.predicted, fold.counts)
            total += pairs
    return concordant / total if total else nan


def _refit_each(plan: Plan, whole: Fitted, folds: Folds) -> tuple[Outcomes, list[Notice]]:
    frame, spec, members = whole.frame, whole.model.spec, folds.members
    # The rows are already repeated, and every fold must agree on the event.
    plan = replace(
        plan,
        request=plan.request.model_copy(update={"frequency": None, "event": spec.event, "store": False}),
        is_part=True,
    )
    results, separated, units = np.full((5, len(frame)), nan), [], spec.sample.units if spec.sample else {}
    expect_passes(1)
    for name, held_out in tracked(members.items(), len(members)):
        checkpoint()
        try:
            model = fit_selection(plan, Whole(Selection.of(frame.take(folds.rows_to_fit(held_out)))), units).model
            found = predict_outcomes(model, frame.take(held_out), spec.conf_level, plan.table.limits)[0]
        except Problem as problem:
            problem.detail = (
                f"{'Before' if folds.scheme == 'forward' else 'Without'} fold {quote(name)}: {problem.detail}"
            )
            raise
        results[:4, held_out] = found.observed, found.predicted, found.covered, found.losses
        separated += [name] if model.estimates.infinite else []
    message = f"Without fold {quote(*separated)} the fit is separated, and rows that rest on that are not scored."
    counts = whole.rows.whole.response.counts  # Each fold's fit has scaled any sampling weights in its own way.
    results[4] = 1 if counts is None else counts
    return Outcomes(*results), [Notice(code="separation", message=message)] if separated else []


def _has_closed_form(whole: Fitted) -> bool:
    """A closed form holds only if no term takes more from the rows than the order of its levels."""
    spec, design = whole.model.spec, whole.model.design
    learns = any(not (function and function.makes_labels) for function in map(function_of, design.learnt))
    return whole.model.kind.has_closed_form_leave_one_out and spec.std_errors == "classical" and not learns


def _leave_one_out(whole: Fitted) -> Outcomes:
    """Leave-one-out errors are e / (1 - h). Over their own standard errors, they are the studentized residuals."""
    y, studentized = whole.observed, whole.influence.studentized
    errors = whole.each_row.errors / np.where(whole.leverage < 1, 1 - whole.leverage, nan)
    critical = t_critical(whole.model.spec.conf_level, whole.model.measures.df_residual - 1)
    covered = np.where(np.isnan(studentized), nan, np.abs(studentized) <= critical)
    return Outcomes(y, y - errors, covered, np.full(len(y), nan), np.ones(len(y)))
