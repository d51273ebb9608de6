"""Choosing the rows that an analysis uses, and telling which were left out."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from app.arrays import Ints, Mask
from app.engine.stream import Stream, Whole
from app.errors import Problem, Rewrite, first_rows, name_rows, quote
from app.formula.evaluate import Scope, learn_ahead
from app.formula.functions.categories import crossed
from app.formula.parser import parse_expression
from app.formula.references import mentioned_names, uses_of
from app.formula.syntax import Node, name_node
from app.formula.terms import crossed_parts
from app.notices import FoundRows
from app.schemas.base import Notice
from app.settings import Limits
from app.spelling import snippet, spell_name, spell_string
from app.tables.amounts import check_amounts
from app.tables.cells.use import Use, Uses
from app.tables.column import Column, Frame
from app.tables.table import Table


@dataclass(frozen=True)
class Selection:
    """The rows that meet the subset, or may: one whose condition is missing counts as a row with a gap."""

    frame: Frame
    undecided: Mask
    total_rows: int
    sample: Frame  # In the columns of a sampling design, every row of this piece, whether it meets the subset or not.

    @classmethod
    def of(cls, frame: Frame, undecided: Mask | None = None, design_columns: Iterable[str] = ()) -> "Selection":
        undecided = np.zeros(len(frame), dtype=bool) if undecided is None else undecided
        for name in (name for name in design_columns if name not in frame.columns):
            raise Problem(
                "non_numeric_column", f"{quote(name)} holds no numbers, as counts and weights must.", column=name
            )
        return cls(frame, undecided, int(frame.rows[-1]), frame.only(design_columns))

    def take(self, rows: Mask | Ints) -> "Selection":
        return Selection(self.frame.take(rows), self.undecided[rows], self.total_rows, self.sample)

    def complete(self, names: Sequence[str]) -> Mask:
        """Which rows surely meet the subset, and have a value in each of these columns."""
        return self.frame.complete(names) & ~self.undecided

    def usage(self, names: Sequence[str], used: Mask) -> "Usage":
        """`names` are the columns whose gaps may have left rows out."""
        dropped = self.frame.rows[~used]
        gaps = (
            [name for name in names if np.isnan(self.frame.columns[name].values[~used]).any()] if len(dropped) else []
        )
        empty = [name for name in names if not used.any() and np.isnan(self.frame.columns[name].values).all()]
        return Usage(names, len(used) - len(dropped), FoundRows.of(dropped), set(gaps), set(empty), self.total_rows)

    def dropped(self, names: Sequence[str], used: Mask) -> list[Notice]:
        """A warning if any rows are not used."""
        return [] if used.all() else self.usage(names, used).warnings()


@dataclass(frozen=True)
class Usage:
    """How many rows were used, and which were left out for a missing value. Two usages can be added."""

    names: Sequence[str]
    used: int
    dropped: FoundRows
    with_gaps: set[str]  # The columns that are missing in a row left out.
    empty: set[str]  # The columns that have no value at all.
    total_rows: int

    def __add__(self, later: "Usage") -> "Usage":
        used, dropped = self.used + later.used, self.dropped + later.dropped
        return Usage(
            self.names, used, dropped, self.with_gaps | later.with_gaps, self.empty & later.empty, later.total_rows
        )

    @property
    def incomplete(self) -> tuple[str, ...]:
        return tuple(name for name in self.names if name in self.with_gaps)

    def warnings(self) -> list[Notice]:
        if not self.dropped.count:
            return []
        rows, columns = self.dropped.first, self.incomplete
        message = (
            f"{self.dropped.count:,} of {self.used + self.dropped.count:,} rows left out for a missing value in "
            f"{quote(*columns) if columns else 'the subset condition'}: {name_rows(rows)}. "
            "Check that they are not unlike the rest."
        )
        return [Notice(code="rows_dropped", message=message, column=next(iter(columns), None), rows=first_rows(rows))]

    def require_rows(self) -> None:
        if not self.used:
            empty = [name for name in self.incomplete if name in self.empty] or self.incomplete
            why = f"values are missing in {quote(*empty)}" if empty else "no row with any weight meets the subset"
            raise Problem("too_few_rows", f"No row can be used: {why}.", column=next(iter(empty), None))


def select(
    table: Table, uses: Uses, subset: str | None, *, numeric_only: bool = False, design_columns: Sequence[str] = ()
) -> Stream[Selection]:
    """The columns in `uses`, on the rows that meet `subset`. With `numeric_only`, others are passed over.

    The `design_columns`, which are among `uses`, are also kept on the rows that do not meet it.
    """
    read, limits = table.numeric_pieces if numeric_only else table.pieces, table.limits
    if subset is None:
        return read(uses).mapped(lambda frames: Selection.of(frames[0], None, design_columns))
    with _in_subset():
        condition = parse_expression(subset, limits)
        require_columns(condition, table)
    pieces = read(uses, tested := uses_of([(condition, Use.VALUE)], table.header))
    if isinstance(pieces, Whole):  # A column that is also used is judged on the rows that are left.
        singled_out = mentioned_names(part for part in condition.walk() if {"!=", "==", "%in%"} & set(part.marks))
        others = {name: use for name, use in tested.items() if name not in (*uses, *singled_out)}
        table.warnings += check_amounts(table, pieces.whole()[1], others, (), subset)
    with _in_subset():
        learnt = learn_ahead([condition], pieces.mapped(lambda frames: frames[1]), limits)

    def meeting(frames: list[Frame]) -> Selection:
        with _in_subset():
            verdict = Scope(frames[1], learnt, limits).variable(condition)
            if verdict.kind != "logical":
                raise condition.refuse('this is not a condition. Write one such as x > 0 or sex == "M".')
        return Selection.of(frames[0], np.isnan(verdict.values), design_columns).take(verdict.values != 0)

    selections = pieces.mapped(meeting)
    if isinstance(selections, Whole) and selections.whole().undecided.all():
        totals = "".join(f" {warning.message}" for warning in table.warnings if warning.code == "total_row")
        detail = f"No row meets the subset {quote(subset)}. Check its spelling and letter case.{totals}"
        raise Problem("too_few_rows", detail)
    return selections


def require_columns(node: Node, table: Table) -> None:
    """Raises at a name that the table lacks. One that something is compared with may be a label without its quotes."""
    try:
        for name in mentioned_names([node]):
            table.position(name)
    except Problem as problem:
        comparisons = (part for part in node.walk() if part.kind == "chain" and {"==", "!=", "%in%"} & set(part.marks))
        if problem.code == "unknown_column" and name in mentioned_names(part.children[-1] for part in comparisons):
            problem.detail = f"A label needs quotes, as in {snippet(spell_string(name))}. {problem.detail}"
            as_label = Rewrite(f"Take {name} as a label", spell_name(name), spell_string(name))
            problem.suggestions = [as_label, *problem.suggestions]
        raise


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
        problem.fields = [("subset", problem.detail)]
        raise
