"""Scoring a formula by predicting each fold of its rows from a fit to the others."""

from dataclasses import replace
from math import nan

import numpy as np

from app.arrays import Ints
from app.engine.progress import expect_passes, tracked
from app.engine.stream import Whole
from app.engine.supervision import checkpoint
from app.errors import Problem, invalid_field, quote
from app.formula.evaluate import Scope
from app.formula.functions import function_of
from app.formula.references import columns_of
from app.formula.selection import Selection, group_labels, select
from app.models.fit import fit_selection
from app.models.fitted import Fitted
from app.models.plan import Plan, make_plan
from app.notices import about_rows, overflow
from app.prediction.scores import Outcomes, predict_outcomes
from app.schemas.base import Notice
from app.schemas.scores import CrossValidation, CrossValidationRequest, FoldScores
from app.stats.sampling import generator
from app.stats.tails import t_critical
from app.tables.column import Column, rows_by_level
from app.tables.source import TableSource

_FOLDS_BY_DEFAULT = 10


def cross_validate(source: TableSource, request: CrossValidationRequest) -> CrossValidation:
    if request.fold_by is not None and (request.folds is not None or request.seed is not None):
        raise invalid_field("fold_by", "send either this, or `folds` with `seed`, not both.")
    source.limits.check("max_folds", request.folds or 0, "folds", "Ask for fewer.")
    plan = make_plan(source, request, request.fold_by)
    selection, unlabelled = select(plan.table, plan.uses, request.subset).whole(), []
    if plan.by:
        labelled = selection.frame.complete(names := columns_of([plan.by], plan.table.header))
        selection, unlabelled = selection.take(labelled), selection.dropped(names, labelled)
    whole = fit_selection(plan, Whole(selection))
    folds, seed = _folds(plan, request, selection, whole)
    members, count = rows_by_level(folds), len(folds.values)
    checkpoint(cells=len(members) * (count * len(whole.model.design.names) + 5000))
    if len(members) == count and _has_closed_form(whole):
        outcomes, doubts = _leave_one_out(whole), list[Notice]()
    else:
        outcomes, doubts = _refit_each(plan, whole, members)
    why = "no other fold has its level, or can otherwise determine its prediction, so it is not scored."
    lost = about_rows("unknown_level", np.unique(whole.frame.rows[np.isnan(outcomes.predicted)]), why)
    scores = outcomes.scores()
    if not scores.n:
        raise Problem("too_few_rows", "No row can be predicted from the other folds. Is `fold_by` among the terms?")
    scores.n_dropped += whole.model.origin.n_dropped + (int(np.count_nonzero(~labelled)) if plan.by else 0)
    return CrossValidation(
        **vars(scores),
        seed=seed,
        folds=[FoldScores(fold=name, **vars(outcomes.take(rows).scores())) for name, rows in members.items()],
        source=plan.table.source,
        warnings=whole.model.warnings + unlabelled + doubts + lost + overflow(scores.rmse, scores.r_squared),
    )


def _folds(
    plan: Plan, request: CrossValidationRequest, selection: Selection, whole: Fitted
) -> tuple[Column, int | None]:
    """The fold of each row used, and the seed that drew them."""
    frame, limits = whole.frame, plan.table.limits
    if plan.by:
        folds = group_labels(plan.by, Scope(selection.frame.take(selection.frame.locate(frame.rows)), {}, limits))
        limits.check("max_folds", len(folds.levels), "folds", "Choose a column with fewer values for `fold_by`.")
        if len(folds.levels) < 2:
            raise Problem("too_few_rows", "The column `fold_by` has only one value in the rows used.")
        return folds, None
    count = request.folds or min(_FOLDS_BY_DEFAULT, len(frame))
    if count > max(len(frame), selection.total_rows):
        raise invalid_field("folds", f"there are only {len(frame):,} rows to use. That many leaves one out at a time.")
    count = min(count, len(frame))  # The caller may have counted the table's rows, and not just those used.
    names = tuple(str(at + 1) for at in range(count))
    if count == len(frame):
        return Column("category", np.arange(count, dtype=float), names), None
    random, seed = generator(request.seed)
    return Column("category", (random.permutation(len(frame)) % count).astype(float), names), seed


def _refit_each(plan: Plan, whole: Fitted, folds: dict[str, Ints]) -> tuple[Outcomes, list[Notice]]:
    frame, spec = whole.frame, whole.model.spec
    # The rows are already repeated, and every fold must agree on the event.
    plan = replace(
        plan, request=plan.request.model_copy(update={"frequency": None, "event": spec.event, "store": False})
    )
    results, separated = np.full((4, len(frame)), nan), []
    expect_passes(1)
    for name, held_out in tracked(folds.items(), len(folds)):
        checkpoint()
        kept = frame.take(np.delete(np.arange(len(frame)), held_out))
        try:
            model = fit_selection(plan, Whole(Selection(kept, np.zeros(len(kept), dtype=bool), len(frame)))).model
            outcomes = predict_outcomes(model, frame.take(held_out), spec.conf_level, plan.table.limits)[0]
        except Problem as problem:
            problem.detail = f"Without fold {quote(name)}: {problem.detail}"
            raise
        results[:, held_out] = list(vars(outcomes).values())
        separated += [name] if model.estimates.infinite else []
    message = f"Without fold {quote(*separated)} the fit is separated, and rows that rest on that are not scored."
    return Outcomes(*results), [Notice(code="separation", message=message)] if separated else []


def _has_closed_form(whole: Fitted) -> bool:
    """Least squares has, if no term takes more from the rows than the order of its levels."""
    spec, design = whole.model.spec, whole.model.design
    learns = any(not (function and function.makes_labels) for function in map(function_of, design.learnt))
    return (spec.method, spec.std_errors) == ("least_squares", "classical") and not (learns or design.absorbed)


def _leave_one_out(whole: Fitted) -> Outcomes:
    """A row's error without it is its residual over 1 less its leverage; over its own sd, that is the studentized."""
    y, studentized = whole.observed, whole.influence.studentized
    errors = whole.each_row.errors / np.where(whole.leverage < 1, 1 - whole.leverage, nan)
    critical = t_critical(whole.model.spec.conf_level, whole.model.measures.df_residual - 1)
    covered = np.where(np.isnan(studentized), nan, np.abs(studentized) <= critical)
    return Outcomes(y, y - errors, covered, np.full(len(y), nan))
