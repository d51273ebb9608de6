"""Fitting the same model to each group of a table's rows."""

from dataclasses import replace

import numpy as np

from app.engine.progress import expect_passes, tracked
from app.engine.stream import Whole
from app.engine.supervision import checkpoint
from app.errors import Problem
from app.fitting.fit import fit_selection
from app.fitting.plan import make_plan
from app.fitting.sampling_units import count_units
from app.formula.evaluate import Scope
from app.formula.references import columns_of
from app.formula.rewriting import suggesting
from app.formula.selection import group_labels
from app.model.fitted import Fitted
from app.reporting.summary import summarise
from app.schemas.fit import GroupsRequest
from app.schemas.problem import ProblemDetails
from app.schemas.summary import GroupFit, GroupFits
from app.tables.column import rows_by_level
from app.tables.source import TableSource

_BYTES_A_COEFFICIENT = 160  # At least, beside its name.
_FEWER = "Use fewer groups or terms."


def fit_groups(source: TableSource, request: GroupsRequest) -> tuple[GroupFits, list[Fitted]]:
    """The answer, and the models in it. A group that cannot be fitted has its error there, and spoils no other."""
    plan, limits = make_plan(source, request, request.by), source.limits
    assert plan.by is not None
    selection = plan.select().whole()
    units = count_units(plan, Whole(selection))
    plan.table.warnings += plan.check_amounts(selection.frame)
    each = replace(plan, is_part=True)
    labels = group_labels(plan.by, Scope(selection.frame, {}, limits))
    if not labels.levels:
        raise Problem("too_few_rows", "No row has a value in the column `by`.", column=request.by)
    limits.check("max_groups", len(labels.levels), "groups", "Choose a column with fewer values for `by`.")
    limits.check("max_name_length", max(map(len, labels.levels)), "characters in a group's label", "Shorten it.")
    checkpoint(cells=5_000 * len(labels.levels))
    expect_passes(1)
    groups, fits, cells, size = [], [], 0, 0
    for level, rows in tracked(rows_by_level(labels).items(), len(labels.levels)):
        try:
            with suggesting(request):
                fitted = fit_selection(each, Whole(selection.take(rows)), units, level)
        except Problem as problem:
            groups.append(GroupFit(group=level, model=None, error=ProblemDetails.of(problem)))
            continue
        model = fitted.model
        groups.append(GroupFit(group=level, model=summarise(model), error=None))
        fits.append(fitted)
        cells += len(model.design.names) * (model.measures.n + 2 * model.estimates.rank)
        limits.check("max_cells", cells, "cells in the groups' designs and factors", _FEWER)
        size += len(model.equation) + sum(len(name) + _BYTES_A_COEFFICIENT for name in model.design.names)
        # The groups so far show what all will need, so the refusal need not wait for them.
        expected = size * len(labels.levels) // len(groups) if size > limits.max_answer_bytes // 16 else size
        limits.check("max_answer_bytes", expected, "bytes in the answer", _FEWER)
    unlabelled = selection.dropped(columns_of([plan.by], plan.table.header), ~np.isnan(labels.values))
    return GroupFits(groups=groups, source=plan.table.source, warnings=plan.table.warnings + unlabelled), fits
