"""Arithmetic, comparison and logic on columns, with R's rules for missing values."""

import unicodedata
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from app.arrays import Floats
from app.errors import Problem, quote
from app.formula.syntax import Node
from app.spelling import snippet
from app.tables.cells.dates import in_zone, read_dates
from app.tables.cells.numbers import parse_numbers
from app.tables.cells.value_labels import as_codes, has_codes
from app.tables.column import LARGEST_EXACT, Column, ColumnType, as_float32

_Binary = Callable[[Floats, Floats], Any]
_ARITHMETIC: dict[str, _Binary] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "%%": np.mod,
    "%/%": np.floor_divide,
}
_COMPARISON: dict[str, _Binary] = {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}


def number(values: Floats | float) -> Column:
    return Column("number", np.asarray(values, dtype=float))


def logical(values: Any) -> Column:
    return Column("logical", np.asarray(values, dtype=float))


def text(value: str) -> Column:
    return Column("category", np.asarray(0.0), (unicodedata.normalize("NFC", value),))


def prefix(operator: str, operand: Column, node: Node) -> Column:
    values = operand.numbers(node.text)
    if operator == "!":
        return logical(np.where(np.isnan(values), np.nan, values == 0))
    return number(-values if operator == "-" else values)


def infix(operator: str, left: Column, right: Column, left_node: Node, right_node: Node) -> Column:
    if operator == ":":
        raise right_node.refuse("a list such as 1:3 can stand only after %in%, or as a setting. Write * for a product.")
    if operator in _COMPARISON:
        return _compare(operator, left, right, right_node)
    a, b = left.numbers(left_node.text), right.numbers(right_node.text)
    missing = np.isnan(a) | np.isnan(b)
    if operator in _ARITHMETIC:
        return number(np.where(missing, np.nan, _ARITHMETIC[operator](a, b)))
    # One side can settle the answer although the other is missing.
    if operator == "&":
        return logical(np.where((a == 0) | (b == 0), 0, np.where(missing, np.nan, 1)))
    return logical(np.where((np.abs(a) > 0) | (np.abs(b) > 0), 1, np.where(missing, np.nan, 0)))


def member(column: Column, options: list[Column], node: Node) -> Column:
    """`%in%`, which is false for a missing value."""
    if has_codes(column) and all(option.kind == "number" for option in options):
        column = as_codes(column)
    if column.kind == "category":
        wanted = {label for option in options for label in option.as_category(node.text).without_unused_levels().levels}
        return logical(column.look_up([level in wanted for level in column.levels]) == 1)
    listed = np.array([as_kind_of(column, option, node) for option in options])
    values, listed = in_same_precision(column.type, column.values, listed)
    return logical(np.isin(values, listed))


def in_same_precision(kind: ColumnType, *values: Floats) -> tuple[Floats, ...]:
    """Values to compare with a column of this type, so that `dose <= 0.3` keeps a float32 dose of 0.3."""
    return tuple(map(as_float32, values)) if kind.compares_as_float32 else values


def _compare(operator: str, left: Column, right: Column, node: Node) -> Column:
    left, right = (
        as_codes(one) if has_codes(one) and other.kind == "number" else one
        for one, other in ((left, right), (right, left))
    )
    if _is_literal_text(right) and left.kind != "category":
        a, b = left.values, as_kind_of(left, right, node)
    elif _is_literal_text(left) and right.kind != "category":
        a, b = as_kind_of(right, left, node), right.values
    elif "category" in (left.kind, right.kind):
        if operator not in ("==", "!="):
            raise node.refuse(f"text has no order, so it cannot be compared with {operator}. Use ==, != or %in%.")
        left, right = left.as_category(node.text), right.as_category(node.text)
        levels = list(dict.fromkeys(left.levels + right.levels))
        a, b = left.with_levels(levels).values, right.with_levels(levels).values
    else:
        if left.kind == "date" and node.marks == ("-", "-") and right.values.ndim == 0:
            raise node.refuse(f'{node.text} is a subtraction. A date goes in quotes, as in "2024-01-31".')
        a, b = left.values, right.values
    if left.float32 or right.float32:
        a, b = in_same_precision((left if left.float32 else right).type, a, b)
    return logical(np.where(np.isnan(a) | np.isnan(b), np.nan, _COMPARISON[operator](a, b)))


def _is_literal_text(column: Column) -> bool:
    return column.kind == "category" and column.values.ndim == 0


def as_kind_of(column: Column, literal: Column, node: Node) -> Floats:
    """A literal as the column would hold it, so that `day >= "2024-01-31"` compares dates."""
    if literal.kind != "category":
        return literal.values
    written = {label: code for code, label in column.sent.value_labels}.get(literal.levels[0], literal.levels[0])
    if column.kind == "date":
        value = _moment(column, written, node)
    elif column.kind == "logical":
        value = {"TRUE": 1, "FALSE": 0}.get(written.upper(), np.nan)
    else:
        value = parse_numbers(pa.array([written]), ".")[0]
        if abs(value) >= LARGEST_EXACT:
            advice = f"Put the column in {snippet('factor()')} to compare its text."
            raise Problem("ambiguous_value", f"{quote(written)} is too long to be compared as a number. {advice}")
    if np.isnan(value):
        raise node.refuse(f"{quote(written)} cannot be compared with a column of {column.kind}s.")
    return np.asarray(value, dtype=float)


def _moment(column: Column, written: str, node: Node) -> float:
    """A date that names no zone is in its column's."""
    date = read_dates(node.text, pa.array([written]), None)
    if date.zones or not column.zones or np.isnan(date.days[0]):
        return float(date.days[0])
    readings = [float(in_zone(date.days, zone)[0]) for zone in column.zones]
    first, last = min(readings), max(readings)
    if first < last and ((column.values >= first) & (column.values <= last)).any():
        detail = (
            f"The column's times have the offsets {quote(*column.zones)}, and for some rows it matters which of them "
            f"{quote(written)} is in. Write its time and offset, as in 2024-01-31T00:00{column.zones[0]}."
        )
        raise Problem("ambiguous_value", detail)
    return first
