"""Warnings that several analyses give."""

from dataclasses import dataclass
from math import isinf
from typing import Self

import numpy as np

from app.arrays import Ints
from app.errors import FEW, WarningCode, first_rows, name_rows, quote
from app.schemas.base import Notice


@dataclass(frozen=True)
class FoundRows:
    """How many rows were found, and enough of their numbers for a message. Two such findings can be added."""

    count: int
    first: Ints

    @classmethod
    def of(cls, numbers: Ints) -> Self:
        return cls(len(numbers), numbers[: FEW + 1].copy())

    def __add__(self, later: "FoundRows") -> "FoundRows":
        return FoundRows(self.count + later.count, np.append(self.first, later.first)[: FEW + 1])


def about_rows(code: WarningCode, rows: Ints, message: str, column: str | None = None) -> list[Notice]:
    """A warning if there are any such rows. `message` follows their numbers."""
    if not len(rows):
        return []
    named = name_rows(rows).capitalize()
    return [Notice(code=code, message=f"{named}: {message}", column=column, rows=first_rows(rows))]


def merge_warnings(earlier: list[Notice], later: list[Notice]) -> list[Notice]:
    """Merges the warnings from two pieces of a table. Warnings of one kind about one column become one."""
    merged = list(earlier)
    for new in later:
        at = next((at for at, old in enumerate(merged) if (old.code, old.column) == (new.code, new.column)), None)
        if at is None:
            merged.append(new)
        elif (rows := merged[at].rows) and new.rows:
            # One row more than is ever named keeps the words "and more".
            more = rows[-1:] if "and more:" in merged[at].message or "and more:" in new.message else []
            why = merged[at].message.partition(": ")[2]
            merged[at] = about_rows(new.code, np.array([*rows, *new.rows, *more]), why, new.column)[0]
    return merged


def overflow(*values: float) -> list[Notice]:
    message = "A result is too large for a floating-point number, and is null. Rescale the columns."
    return [Notice(code="undefined_statistic", message=message)] if any(map(isinf, values)) else []


def constant_column(name: str) -> Notice:
    message = f"{quote(name)} does not vary over the rows used, so it has no correlation. Choose other rows or columns."
    return Notice(code="constant_column", message=message, column=name)


def approximate(what: str) -> Notice:
    message = f"The rows are too many to sort, so {what} come from a sketch of them, to within 0.1% in rank."
    return Notice(code="approximate_quantiles", message=message)
