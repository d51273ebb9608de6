"""A few rows that stand for a table too large to hold: between them they show every level and every extreme.

Whatever depends only on which values occur, such as a design's columns, is the same for these rows as for all.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from app.arrays import Ints
from app.errors import Problem
from app.tables.column import Column, Frame
from app.tables.joining import join_frames

_MOST = 100_000


@dataclass(frozen=True)
class RepresentativeRows:
    """A few rows that show every level and extreme of a table. Two such sets can be added."""

    frame: Frame
    # For any rows: the columns whose levels must all be shown, and those whose extremes must.
    asked: Callable[[Frame], tuple[list[Column], list[Column]]]

    @classmethod
    def of(cls, frame: Frame, asked: Callable[[Frame], tuple[list[Column], list[Column]]]) -> Self:
        if not len(frame):
            return cls(frame, asked)
        labelled, measured = asked(frame)
        found = [*map(_one_of_each, labelled), *map(_extremes, measured), np.array([0])]
        if len(rows := np.unique(np.concatenate(found))) > _MOST:
            raise Problem("limit_exceeded", f"The model's categories have over {_MOST:,} levels. Merge some.")
        return cls(frame.take(rows), asked)

    def __add__(self, later: "RepresentativeRows") -> "RepresentativeRows":
        return RepresentativeRows.of(join_frames(self.frame, later.frame), self.asked)


def _one_of_each(column: Column) -> Ints:
    codes = pa.array(column.values).dictionary_encode().indices.to_numpy()
    # Codes are given out in order of first appearance.
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))


def _extremes(column: Column) -> Ints:
    """The rows of the least value, the greatest, one between them, and a gap."""
    rows, found = column.outer_rows, [] if column.is_surely_finite else [np.isnan(column.values).argmax()]
    if len(values := column.values[rows]):
        low, high = values.argmin(), values.argmax()
        between = (values > values[low]) & (values < values[high])
        found += [rows[low], rows[high], rows[between.argmax()]]
    return np.array(found)
