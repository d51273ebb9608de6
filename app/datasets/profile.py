"""Describing a table's columns."""

import numpy as np

from app.engine.supervision import checkpoint
from app.errors import Problem
from app.formula.evaluate import Scope
from app.formula.references import uses_of
from app.formula.selection import column_or_expression, group_labels
from app.formula.terms import crossed_parts
from app.schemas.datasets import ColumnProfile, GroupProfile, LevelCount
from app.schemas.problem import ProblemDetails
from app.stats.moments import QUARTILES, mean_and_sd, quantiles_of_sorted
from app.tables.amounts import check_amounts
from app.tables.cells.use import Use
from app.tables.column import Column, rows_by_level
from app.tables.table import Table

_MOST_LEVELS = 1000


def read_leniently(table: Table, name: str) -> tuple[Column | None, Problem | None]:
    """The column in the strictest way that it can be read, and the refusal that it would get as a predictor."""
    problem = None
    for use in (Use.PREDICTOR, Use.VALUE, Use.LABELS):
        try:
            cells = table.load([name], labels=[name] if use == Use.LABELS else [], keep_totals=True)
            frame = cells.read({name: use})
            table.warnings += [] if problem else check_amounts(table, frame, {name: use}, [name], None)
            return frame.columns[name], problem
        except Problem as refusal:
            problem = problem or refusal.with_traceback(None)
    return None, problem


def profile_column(name: str, column: Column | None, problem: Problem | None) -> ColumnProfile:
    profile = ColumnProfile(name=name, problem=problem and ProblemDetails.of(problem))
    if column is None:
        return profile
    values = column.values[~np.isnan(column.values)]
    profile.type, profile.missing = column.kind, len(column.values) - len(values)
    if column.kind in ("category", "logical"):
        levels = column.as_category(name).levels
        counts = np.bincount(values.astype(np.intp), minlength=len(levels))
        shown = np.sort(np.argsort(-counts, kind="stable")[:_MOST_LEVELS])
        profile.levels = [LevelCount(level=levels[at], count=counts[at]) for at in shown if counts[at]]
        profile.distinct = int(np.count_nonzero(counts))
    if column.kind != "category":
        values.sort()
        profile.distinct = int(np.count_nonzero(values[1:] != values[:-1])) + bool(len(values))
        if len(values):
            profile.mean, profile.sd = mean_and_sd(values)
            profile.min, profile.q1, profile.median, profile.q3, profile.max = quantiles_of_sorted(values, QUARTILES)
    return profile


def profile_groups(table: Table, by: str) -> list[GroupProfile]:
    """Each column on the rows of each value of `by`."""
    limits, node = table.limits, column_or_expression(table.has, by, table.limits)
    uses = uses_of([(part, Use.GROUPS) for part in crossed_parts(node)], table.header)
    frame = table.load(uses, labels=uses, keep_totals=True).read(uses)
    labels = group_labels(node, Scope(frame, {}, limits))
    limits.check("max_groups", len(labels.levels), "groups", "Choose a column with fewer values for `by`.")
    limits.check("max_json_rows", len(labels.levels) * len(table.header), "groups times columns", "Use fewer groups.")
    members = rows_by_level(labels)
    groups = [GroupProfile(group=level, rows=len(rows), columns=[]) for level, rows in members.items()]
    for name, shown in zip(table.header, table.shown_names, strict=True):
        column, problem = read_leniently(table, name)
        for group, rows in zip(groups, members.values(), strict=True):
            checkpoint()
            group.columns.append(profile_column(shown, column and column.take(rows), problem))
    return groups
