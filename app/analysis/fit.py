"""Fitting one model, or one for each group."""

import secrets
from datetime import UTC, datetime, timedelta

import numpy as np

from app.analysis.estimate import estimate
from app.analysis.model import Fitted, Model, Sample
from app.analysis.plan import Plan, make_plan
from app.analysis.rows import Selection, group_labels, grouping, select
from app.analysis.summary import Outcome
from app.analysis.variables import describe_variables
from app.errors import Problem
from app.formula.design import learn_design
from app.formula.evaluate import Scope
from app.formula.references import columns_of
from app.schemas.fit import FitRequest, GroupFit, GroupFits, GroupsRequest, Summary
from app.schemas.problem import ProblemDetails
from app.tables.column import Column, ColumnType, Frame
from app.tables.table import Table

ID_PATTERN = "m_[0-9a-f]{32}"


def fit(table: Table, request: FitRequest) -> Fitted:
    plan = make_plan(table, request)
    return _fit_rows(plan, select(table, plan.columns, request.subset))


def fit_groups(table: Table, request: GroupsRequest) -> tuple[GroupFits, list[Fitted]]:
    by = grouping(table, request.by)
    plan = make_plan(table, request, by)
    by_columns = columns_of([by], table.header)
    selection = select(table, [*plan.columns, *by_columns], request.subset)
    labels = group_labels(by, Scope(selection.frame, {}, table.limits))
    if not labels.levels:
        raise Problem("too_few_rows", "No row has a value in the column `by`.", column=request.by)
    table.limits.check("max_groups", len(labels.levels), "groups", "Choose a column with fewer values for `by`.")
    order = np.argsort(labels.values, kind="stable")
    edges = np.searchsorted(labels.values[order], np.arange(len(labels.levels) + 1))
    groups, fits, cells = [], [], 0
    for level, start, stop in zip(labels.levels, edges, edges[1:], strict=False):
        try:
            fitted = _fit_rows(plan, selection.take(order[start:stop]))
        except Problem as problem:
            groups.append(GroupFit(group=level, model=None, error=ProblemDetails.of(problem)))
            continue
        cells += len(fitted.model.design.names) * (fitted.model.summary.n + 2 * fitted.model.qr.rank)
        table.limits.check("max_cells", cells, "cells in the groups' designs and factors", "Use fewer groups or terms.")
        groups.append(GroupFit(group=level, model=fitted.model.summary, error=None))
        fits.append(fitted)
    warnings = table.warnings + selection.dropped(by_columns, ~np.isnan(labels.values))
    return GroupFits(groups=groups, source=table.source, warnings=warnings), fits


def _fit_rows(plan: Plan, selection: Selection) -> Fitted:
    request, table, names = plan.request, plan.table, plan.columns
    selection = plan.weighted_rows(selection)
    used = plan.usable_rows(selection)
    scope = Scope(selection.frame.take(used), {}, table.limits)
    design, variables = learn_design(plan.terms, scope)
    y = variables[design.response].numbers(design.response)
    if y.ndim > 1:
        raise plan.terms.response.refuse("the response must be one column.")
    x, offset = design.matrix(design.encode(variables), len(y)), design.offset(variables)
    weights = None if request.weights is None else scope.frame.columns[request.weights].values
    found = estimate(plan, scope, x, y, offset, None if weights is None else np.sqrt(weights))
    frame = Frame(scope.frame.rows, {name: _settled(scope.frame.columns[name]) for name in names})
    outcome = Outcome(design, found, x, y, offset, weights, robust=request.method != "least_squares")
    now = datetime.now(UTC)
    summary = Summary(
        id=f"m_{secrets.token_hex(16)}" if request.store else None,
        name=request.name,
        created_at=now,
        expires_at=now + timedelta(seconds=request.ttl_seconds) if request.ttl_seconds else None,
        formula=plan.formula,
        method=request.method,
        std_errors=request.std_errors,
        subset=request.subset,
        weights=request.weights,
        cluster=request.cluster,
        lags=found.lags,
        conf_level=request.conf_level,
        n=len(y),
        n_dropped=len(used) - len(y),
        coefficients=outcome.coefficients(request.conf_level),
        variables=describe_variables(design, frame),
        source=table.source,
        warnings=table.warnings + selection.dropped(names, used) + outcome.warnings(plan.terms.repeats_response),
        **outcome.measures(),
    )
    model = Model(
        summary,
        design,
        {name: ColumnType(column.kind, column.levels) for name, column in frame.columns.items()},
        found.qr,
        found.solution.centred,
        found.uncertainty,
        max(float(np.square(found.qr.whiten(block)).sum(axis=1).max()) for _, block in x),
        found.solution.noise,
        selection.total_rows,
        tuple(selection.with_gaps(names, used)),
    )
    return Fitted(model, Sample(frame, found.solution.residuals), table.limits)


def _settled(column: Column) -> Column:
    """Without doubts, which the formula has answered, and without the labels of rows that are not kept."""
    return column.without_unused_levels() if column.kind == "category" else column
