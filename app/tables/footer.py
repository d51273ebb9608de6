"""Leaving out what is not data: empty rows, notes below the table, and a row of totals."""

import re

import numpy as np

from app.arrays import Floats, Mask
from app.schemas.base import Notice
from app.schemas.table import Decimal
from app.tables.cells import Cells
from app.tables.header import is_missing, is_value
from app.tables.numbers import read_numbers, shown_mark

TOTAL = r"(?i:(?:grand )?totals?|totale|totaal|sum|summe|gesamt)"
_PROSE = re.compile(r"^[*#†]|: |\S+ \S+ \S+")
_MOST_NOTES = 50


def data_rows(columns: list[Cells], decimal: Decimal | None) -> tuple[Mask, list[Notice]]:
    filled = [column.filled() for column in columns]
    counts = np.sum(filled, axis=0)
    keep: Mask = counts > 0
    if not keep.any():
        return keep, []
    first = next(at for at, cells in enumerate(filled) if cells.any())
    for row in np.flatnonzero(keep)[:0:-1][:_MOST_NOTES]:
        if not (counts[row] == 1 and filled[first][row] and _is_note(columns[first], row, alone=counts.max() == 1)):
            break
        keep[row] = False
    last = np.flatnonzero(keep)[-1]
    if keep.sum() < 3 or not _is_total(columns, keep, last, decimal):
        return keep, []
    keep[last] = False
    return keep, [Notice(code="total_row", message="The last row holds the column totals, and was left out.")]


def _text(column: Cells, row: int) -> str:
    return "" if column.text is None else (column.text[row].as_py() or "").strip()


def _is_note(column: Cells, row: int, *, alone: bool) -> bool:
    """A lone text is a note, not a row of missing values, if it does not look like the cells above it."""
    text = _text(column, row)
    if is_missing(text) or is_value(text):
        return False
    above = [_text(column, earlier) for earlier in range(min(row, 200))]
    words = [cell for cell in above if not is_missing(cell) and not is_value(cell)]
    numeric = 2 * len(words) < sum(map(is_value, above)) + len(words) + column.has_number().sum()
    prose = bool(_PROSE.search(text)) and text not in above
    return (numeric and prose) if alone else (numeric or prose)


def _is_total(columns: list[Cells], keep: Mask, last: int, decimal: Decimal | None) -> bool:
    if not any(re.fullmatch(rf"{TOTAL}\b.{{0,30}}", _text(column, last)) for column in columns):
        return False
    for column in columns:
        for mark in [given] if (given := decimal or shown_mark(column)) else (".", ","):
            values = read_numbers(column.trimmed(), mark)
            if column.numbers is not None:
                values = np.where(column.has_number(), column.numbers, values)
            if _ends_in_sum(values[keep]):
                return True
    return False


def _ends_in_sum(values: Floats) -> bool:
    parts, total = values[:-1][~np.isnan(values[:-1])], values[-1]
    # The parts may have been rounded after they were added up.
    whole = np.array_equal(parts, np.round(parts))
    slack = min(0.5 * np.sqrt(len(parts)), (0.002 if whole else 0.01) * np.abs(parts).sum())
    return bool(np.count_nonzero(parts) > 1 and abs(parts.sum() - total) <= max(slack, 1e-12 * abs(total)))
