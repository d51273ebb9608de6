"""Warnings that several analyses give."""

from math import isinf

from app.arrays import Ints
from app.errors import WarningCode, first_rows, name_rows, quote
from app.schemas.base import Notice


def about_rows(code: WarningCode, rows: Ints, message: str, column: str | None = None) -> list[Notice]:
    """A warning if there are any such rows. `message` follows their numbers."""
    if not len(rows):
        return []
    named = name_rows(rows).capitalize()
    return [Notice(code=code, message=f"{named}: {message}", column=column, rows=first_rows(rows))]


def overflow(*values: float) -> list[Notice]:
    message = "A result is too large for a floating-point number, and is null. Rescale the columns."
    return [Notice(code="undefined_statistic", message=message)] if any(map(isinf, values)) else []


def constant_column(name: str) -> Notice:
    message = f"{quote(name)} does not vary over the rows used, so it has no correlation. Choose other rows or columns."
    return Notice(code="constant_column", message=message, column=name)
