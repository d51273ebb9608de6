"""Leaving out what is not data: empty rows, notes below the table, and rows of totals."""

import re

import numpy as np

from app.arrays import Mask
from app.schemas.base import Notice
from app.schemas.table import Decimal
from app.tables.cells import Cells
from app.tables.header import is_missing, is_value
from app.tables.totals import Totals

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
    if not len(summaries := Totals(columns, decimal).among(np.flatnonzero(keep))):
        return keep, []
    keep[summaries] = False
    which = "The first row holds" if keep[summaries[0] :].any() else "The table ends in"
    return keep, [Notice(code="total_row", message=f"{which} the columns' totals or means. These were left out.")]


def _is_note(column: Cells, row: int, *, alone: bool) -> bool:
    """A lone text is a note, not a row of missing values, if it does not look like the cells above it."""
    text = column.text_at(row)
    if is_missing(text) or is_value(text):
        return False
    above = [column.text_at(earlier) for earlier in range(min(row, 200))]
    words = [cell for cell in above if not is_missing(cell) and not is_value(cell)]
    numeric = 2 * len(words) < sum(map(is_value, above)) + len(words) + column.has_number().sum()
    prose = bool(_PROSE.search(text)) and text not in above
    return (numeric and prose) if alone else (numeric or prose)
