"""Choosing the rows that an analysis uses, and telling which were left out."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from app.arrays import Ints, Mask
from app.errors import Problem, first_rows, name_rows, quote
from app.formula.evaluate import Scope
from app.formula.functions.categories import crossed
from app.formula.parser import parse_expression
from app.formula.references import uses_of
from app.formula.syntax import Node, name_node
from app.formula.terms import crossed_parts
from app.schemas.base import Notice
from app.settings import Limits
from app.tables.cells.reader import Use
from app.tables.column import Column, Frame
from app.tables.table import Table, Uses


@dataclass(frozen=True)
class Selection:
    """The rows that meet the subset, or may: one whose condition is missing counts as a row with a gap."""

    frame: Frame
    undecided: Mask
    total_rows: int

    def take(self, rows: Mask | Ints) -> "Selection":
        return Selection(self.frame.take(rows), self.undecided[rows], self.total_rows)

    def complete(self, names: Sequence[str]) -> Mask:
        """Which rows surely meet the subset, and have a value in each of these columns."""
        return self.frame.complete(names) & ~self.undecided

    def with_gaps(self, names: Iterable[str], used: Mask) -> list[str]:
        """Which of these columns are missing in a row that is not used."""
        return [] if used.all() else [name for name in names if np.isnan(self.frame.columns[name].values[~used]).any()]

    def dropped(self, names: Iterable[str], used: Mask) -> list[Notice]:
        """A warning if any rows are not used."""
        if used.all():
            return []
        rows, columns = self.frame.rows[~used], self.with_gaps(names, used)
        message = (
            f"{len(rows):,} of {len(used):,} rows left out for a missing value in "
            f"{quote(*columns) if columns else 'the subset condition'}: {name_rows(rows)}. "
            "Check that they are not unlike the rest."
        )
        return [Notice(code="rows_dropped", message=message, column=next(iter(columns), None), rows=first_rows(rows))]


def select(table: Table, uses: Uses, subset: str | None, *, numeric_only: bool = False) -> Selection:
    """The columns in `uses`, on the rows that meet `subset`. With `numeric_only`, others are passed over."""
    condition, tested = None, {}
    if subset is not None:
        with _in_subset():
            condition = parse_expression(subset, table.limits)
        tested = uses_of([(condition, Use.VALUE)], table.header)
    rows = table.load_for(uses, tested)
    frame = rows.read(dict.fromkeys(rows.numeric_names(uses), Use.VALUE) if numeric_only else uses)
    if condition is None:
        return Selection(frame, np.zeros(len(frame), dtype=bool), int(frame.rows[-1]))
    with _in_subset():
        verdict = Scope(rows.read(tested), {}, table.limits).variable(condition)
        if verdict.kind != "logical":
            raise condition.refuse('this is not a condition. Write one such as x > 0 or sex == "M".')
    if not (verdict.values == 1).any():
        totals = "".join(f" {warning.message}" for warning in table.warnings if warning.code == "total_row")
        detail = f"No row meets the subset {quote(subset or '')}. Check its spelling and letter case.{totals}"
        raise Problem("too_few_rows", detail)
    return Selection(frame, np.isnan(verdict.values), int(frame.rows[-1])).take(verdict.values != 0)


def as_values(names: Iterable[str]) -> Uses:
    """The uses of columns that are only computed with."""
    return dict.fromkeys(names, Use.VALUE)


def column_or_expression(is_column: Callable[[str], bool], text: str, limits: Limits | None) -> Node:
    """What a field such as `weights` or `cluster` names: a column as it is spelled, or else an expression."""
    if not is_column(text) and re.search(r"[(`+*/^:]", text):
        try:
            return parse_expression(text, limits)
        except Problem as problem:  # What is no expression is a mistyped name, to be told with the nearest one.
            if problem.code != "formula_syntax":
                raise
    return name_node(text)


def group_labels(node: Node, scope: Scope) -> Column:
    """Each row's group, as a category with no unused level. a:b stands for their combinations."""
    parts = [scope.variable(part) for part in crossed_parts(node)]
    if any(part.values.ndim > 1 for part in parts):
        raise node.refuse(f"{node.text} has several columns, and so names no group.")
    labels = [part.as_category(node.text).without_unused_levels() for part in parts]
    return crossed(labels, ":", node.text, scope.limits)


@contextmanager
def _in_subset() -> Iterator[None]:
    try:
        yield
    except Problem as problem:
        if problem.position:
            problem.detail = problem.detail.replace("At position", "In `subset` at position", 1)
        raise
