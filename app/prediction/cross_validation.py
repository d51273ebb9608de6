"""Scoring a formula by predicting each fold of its rows from a fit to the others."""

from collections.abc import Iterable
from dataclasses import replace
from math import isnan, nan

import numpy as np

from app.engine.progress import expect_passes, tracked
from app.engine.stream import Whole
from app.engine.supervision import checkpoint
from app.errors import Problem, quote
from app.fitting.fit import fit_selection
from app.fitting.plan import Plan, make_plan
from app.fitting.sampling_units import count_units
from app.formula.evaluate import Scope
from app.formula.functions import function_of
from app.formula.references import columns_of
from app.formula.selection import Selection, group_labels
from app.model.fitted import Fitted
from app.notices import about_rows, overflow
from app.observations.folds import AT_RANDOM, Folds, folds_by, make_folds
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


_NO_CONCORDANCE = Notice(
    code="undefined_statistic",
    message="The concordance compares rows of one fold, and no fold has a pair to compare. Use fewer folds.",
)


def cross_validate(source: TableSource, request: CrossValidationRequest) -> CrossValidation:
    plan = make_plan(source, request, request.fold_by)
    selection, unlabelled = plan.select().whole(), []
    if plan.by:
        labelled = selection.frame.complete(names := columns_of([plan.by], plan.table.header))
        selection, unlabelled = selection.take(labelled), selection.dropped(names, labelled)
    plan = _for_inner_folds(plan, selection)
    whole = fit_selection(plan, Whole(selection), count_units(plan, Whole(selection)))
    folds = _folds(plan, request, selection, whole)
    members, count = folds.members, len(whole.frame)
    checkpoint(cells=len(members) * (count * len(whole.model.design.names) + 5000))
    if len(members) == count and _has_closed_form(whole):
        every, doubts = _leave_one_out(whole), list[Notice]()
        by_fold = {name: every.take(rows) for name, rows in members.items()}
    else:
        by_fold, doubts = _refit_each(plan, whole, folds)
    outcomes, numbers = (
        Outcomes.joined(list(by_fold.values())),
        whole.frame.rows[np.concatenate(list(members.values()))],
    )
    why = "no row that it is predicted from has its level, or can otherwise determine it, so it is not scored."
    lost = about_rows("unknown_level", np.unique(numbers[np.isnan(outcomes.predicted + outcomes.observed)]), why)
    scores = outcomes.scores()
    scores.n_dropped += count - len(numbers)
    if not scores.n:
        detail = "No row can be predicted from the other folds. Is the column that makes the folds among the terms?"
        ways = [] if folds.scheme in (None, "random") else [AT_RANDOM]
        raise Problem("too_few_rows", detail, suggestions=ways)
    scores.n_dropped += whole.model.origin.n_dropped + (int(np.count_nonzero(~labelled)) if plan.by else 0)
    if outcomes.own is not None:
        doubts += [_NO_CONCORDANCE] if "concordance" in outcomes.own and isnan(scores.concordance) else []
    elif not isnan(scores.log_loss):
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


def _for_inner_folds(plan: Plan, selection: Selection) -> Plan:
    """A penalty is chosen anew in each fit, by ten folds of the same scheme, or by the values left of `fold_by`."""
    has_enough = (
        plan.by
        and plan.fold_by
        and len(group_labels(plan.by, Scope(selection.frame, {}, plan.table.limits)).levels) > 2
    )
    changes = {"folds": None} | ({} if has_enough else {"fold_by": None})
    return replace(plan, request=plan.request.model_copy(update=changes))


def _folds(plan: Plan, request: CrossValidationRequest, selection: Selection, whole: Fitted) -> Folds:
    if plan.by is None:
        return make_folds(whole.rows, request.scheme, request.folds, request.seed, whole.model.origin.total_rows)
    return folds_by(plan.by, Scope(selection.frame.take(selection.frame.locate(whole.frame.rows)), {}, whole.limits))


def _auc_within(folds: Iterable[Outcomes]) -> float:
    """The AUC over the pairs that share a fold. Across folds, the fit that lacks more events predicts less for them."""
    concordant = total = 0.0
    for fold in map(Outcomes.scored, folds):
        if pairs := float((fold.counts @ fold.observed) * (fold.counts @ (1 - fold.observed))):
            concordant += pairs * area_under_curve(fold.observed, fold.predicted, fold.counts)
            total += pairs
    return concordant / total if total else nan


def _refit_each(plan: Plan, whole: Fitted, folds: Folds) -> tuple[dict[str, Outcomes], list[Notice]]:
    frame, spec, members = whole.frame, whole.model.spec, folds.members
    # The rows are already repeated, and every fold must agree on the event.
    plan = replace(
        plan,
        request=plan.request.model_copy(update={"frequency": None, "event": spec.event, "store": False}),
        is_part=True,
    )
    by_fold, separated, units = {}, [], spec.sample.units if spec.sample else {}
    # Each fold's fit scales any sampling weights in its own way, so the counts are those of the whole.
    counts = np.ones(len(frame)) if whole.rows.whole.response.counts is None else whole.rows.whole.response.counts
    expect_passes(1)
    for name, held_out in tracked(members.items(), len(members)):
        checkpoint()
        try:
            model = fit_selection(plan, Whole(Selection.of(frame.take(folds.rows_to_fit(held_out)))), units).model
            by_fold[name], _ = predict_outcomes(
                model, frame.take(held_out), spec.conf_level, whole.limits, counts[held_out]
            )
        except Problem as problem:
            problem.detail = (
                f"{'Before' if folds.scheme == 'forward' else 'Without'} fold {quote(name)}: {problem.detail}"
            )
            raise

        separated += [name] if model.estimates.infinite else []
    message = f"Without fold {quote(*separated)} the fit is separated, and rows that rest on that are not scored."
    message = (
        f"Without fold {quote(*separated)} the fit is separated, so its scores are rough." if spec.outcomes else message
    )
    return by_fold, [Notice(code="separation", message=message)] if separated else []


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
