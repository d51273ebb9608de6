"""Choosing the rows that an analysis uses, and telling which were left out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from app.arrays import Floats, Ints, Mask
from app.errors import Problem, first_rows, name_rows, quote
from app.formula.evaluate import Scope
from app.formula.functions import LABELLING
from app.formula.parser import parse_expression
from app.formula.references import columns_of
from app.formula.syntax import Node, name_node
from app.schemas.base import Notice
from app.settings import Limits
from app.tables.column import Column, Frame
from app.tables.table import Table


@dataclass(frozen=True)
class Selection:
    """The rows that meet the subset, or may: one whose condition is missing counts as a row with a gap."""

    frame: Frame
    undecided: Mask
    total_rows: int

    def take(self, rows: Mask | Ints) -> "Selection":
        return Selection(self.frame.take(rows), self.undecided[rows], self.total_rows)

    def complete(self, names: Sequence[str]) -> Mask:
        return self.frame.complete(names) & ~self.undecided

    def with_gaps(self, names: Iterable[str], used: Mask) -> list[str]:
        """Which of these columns are missing in a row that is not used."""
        return [] if used.all() else [name for name in names if np.isnan(self.frame.columns[name].values[~used]).any()]

    def dropped(self, names: Iterable[str], used: Mask) -> list[Notice]:
        if used.all():
            return []
        rows, columns = self.frame.rows[~used], self.with_gaps(names, used)
        message = (
            f"{len(rows):,} of {len(used):,} rows left out for a missing value in "
            f"{quote(*columns) if columns else 'the subset condition'}: {name_rows(rows)}. "
            "Check that they are not unlike the rest."
        )
        return [Notice(code="rows_dropped", message=message, column=next(iter(columns), None), rows=first_rows(rows))]


def select(table: Table, names: Iterable[str], subset: str | None) -> Selection:
    names = list(dict.fromkeys(names))
    if subset is None:
        frame = table.read(names)
        return Selection(frame, np.zeros(len(frame), dtype=bool), len(frame))
    try:
        condition = parse_expression(subset, table.limits)
        frame = table.read([*names, *columns_of([condition], table.header)])
        verdict = Scope(frame, {}, table.limits).variable(condition)
        if verdict.kind != "logical":
            raise condition.refuse('this is not a condition. Write one such as x > 0 or sex == "M".')
    except Problem as problem:
        if problem.position:
            problem.detail = problem.detail.replace("At position", "In `subset` at position", 1)
        raise
    if not (verdict.values == 1).any():
        raise Problem("too_few_rows", f"No row meets the subset {quote(subset)}. Check its spelling and letter case.")
    wanted = Frame(frame.rows, {name: frame.columns[name] for name in names})
    return Selection(wanted, np.isnan(verdict.values), len(frame)).take(verdict.values != 0)


def grouping(table: Table, text: str) -> Node:
    """A column of group labels. As in a formula, `factor(g)` or `tolower(g)` settles labels that differ in case."""
    if not table.has(text) and text.startswith(tuple(f"{function}(" for function in LABELLING)):
        return parse_expression(text, table.limits)
    return name_node(text)


def group_labels(node: Node, scope: Scope) -> Column:
    column = scope.frame.columns[node.value] if node.kind == "name" else scope.variable(node)
    # Codes such as 1, 2 and 2a are plainly labels here.
    if column.doubt and column.doubt.code != "mixed_column":
        raise column.doubt
    return column.as_category(node.text).without_unused_levels()


def check_weights(name: str, weights: Floats, rows: Ints) -> None:
    if len(negative := rows[weights < 0]):
        detail = f"The weights in {quote(name)} are negative in {name_rows(negative)}. Use zero to leave a row out."
        raise Problem("invalid_weights", detail, column=name, rows=negative)


def check_json_rows(count: int, limits: Limits) -> None:
    limits.check("max_json_rows", count, "rows for a JSON answer", "Ask for fewer, or for `format=csv`.")
