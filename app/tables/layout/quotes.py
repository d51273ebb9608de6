"""Telling a note on several lines from a stray quote that has swallowed rows."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from app.engine.supervision import checkpoint
from app.tables.cells.missing import is_missing
from app.tables.cells.raw import Cells, text_bytes
from app.tables.layout.dialect import Dialect
from app.tables.layout.header import is_value, numeric_columns

_LINE_END = "\r\n|\r|\n"


@dataclass(frozen=True)
class StrayQuote:
    position: int  # The position of its row among those parsed.
    lines_within: int  # How many line ends stand inside the cells above it.


def find_stray_quote(columns: dict[int, Cells], dialect: Dialect, *, unbalanced: bool) -> StrayQuote | None:
    """The first quoted cell whose lines look like rows, or, if the file's quotes are `unbalanced`, one left open."""
    numeric, strays = numeric_columns(dialect.sample), []
    breaks = {
        at: np.asarray(pc.count_substring_regex(cells.text, _LINE_END).fill_null(0))
        for at, cells in columns.items()
        if cells.text is not None and text_bytes(cells.text).min(initial=255) <= ord("\r")
    }
    for at, counts in breaks.items():
        text = columns[at].as_written()
        delimiters = np.asarray(pc.count_substring(text, dialect.separator.delimiter).fill_null(0))
        # The end of one row and the start of the next have a row's delimiters between them.
        suspects = np.flatnonzero((counts > 0) & (delimiters >= max(1, len(dialect.names) - 1)))
        for position in suspects.tolist():
            checkpoint()
            if _holds_a_row(text[position].as_py(), at, dialect, numeric):
                strays.append(position)
                break
        # A quote that is never closed runs to the end of the file.
        if unbalanced and len(text) and re.search(r"[\r\n]\s*\S", text[-1].as_py() or ""):
            strays.append(len(text) - 1)
    if not strays:
        return None
    return StrayQuote(min(strays), sum(int(counts[: min(strays)].sum()) for counts in breaks.values()))


def _holds_a_row(cell: str, column: int, dialect: Dialect, numeric: list[int]) -> bool:
    """Without its quotes, would the cell's lines be rows? The first would end one row, and the last begin another."""
    width, delimiter = len(dialect.names), dialect.separator.delimiter
    lines = re.split(_LINE_END, cell.replace('"', ""), maxsplit=20)
    lines[0], lines[-1] = delimiter * column + lines[0], lines[-1] + delimiter * (width - 1 - column)
    rows = [line.split(delimiter) for line in lines if line.strip()]
    fitting = [[row[at] for at in numeric if not is_missing(row[at])] for row in rows if len(row) == width]
    fitting = [cells for cells in fitting if all(map(is_value, cells))]
    return 2 * len(fitting) > len(rows) and (any(fitting) or (not numeric and width > 2))
