"""Joining pieces of a table, whose categories need not have the same levels."""

import numpy as np
import pyarrow as pa

from app.tables.cells.labels import categories
from app.tables.cells.raw import plain_numbers
from app.tables.column import Column, Frame


def join_frames(one: Frame, other: Frame) -> Frame:
    """The rows of both, which have the same columns."""
    columns = {name: _join(column, other.columns[name]) for name, column in one.columns.items()}
    return Frame(np.append(one.rows, other.rows), columns)


def _join(one: Column, other: Column) -> Column:
    if one.levels != other.levels:
        levels = _all_levels(one.levels, other.levels)
        one, other = one.with_levels(levels), other.with_levels(levels)
    return one.type.holding(np.append(one.values, other.values))


def _all_levels(one: tuple[str, ...], other: tuple[str, ...]) -> tuple[str, ...]:
    """Sorted if each list is. Otherwise the order was declared, and new levels come last."""
    both = tuple(dict.fromkeys(one + other))
    for order in (in_natural_order, _as_text):
        if order(one) == one and order(other) == other:
            return order(both)
    return both


def in_natural_order(levels: tuple[str, ...]) -> tuple[str, ...]:
    """Sorts the levels by value if they are all numerals, and otherwise as text."""
    text = pa.array(levels, pa.string())
    return categories(text, plain_numbers(text)).levels


def _as_text(levels: tuple[str, ...]) -> tuple[str, ...]:
    return categories(pa.array(levels, pa.string())).levels
