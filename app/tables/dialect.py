"""Deciding, from its first lines, how a text file is laid out."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from app.errors import Problem, invalid_field
from app.tables.header import Row, column_names, find_header, is_blank, is_value, numbered_names
from app.tables.table import no_rows

# In order of preference: a comma or a blank is the likeliest to stand inside a cell.
_DELIMITERS = "\t;|, "
_SEP_LINE = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE | re.ASCII)


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    header_row: int  # From 1; 0 for none.
    data_start: int  # The index of the first line after the header.
    names: list[str]
    surplus: range  # Columns made by a separator at the end of each row. They must stay empty.
    sample: list[Row]


def detect_dialect(lines: list[str], delimiter: str | None, header_row: int | None) -> Dialect:
    if lines and (declared := _SEP_LINE.fullmatch(lines[0])) and declared[1].isascii() and declared[1] not in '"\r\n\0':
        delimiter, lines = delimiter or declared[1], ["", *lines[1:]]
    skip = max(0, (header_row or 0) - 1)
    lines = [""] * min(skip, len(lines)) + lines[skip:]
    delimiter = delimiter or max(_DELIMITERS, key=lambda candidate: _merit(lines, candidate))
    rows, ends = _split(lines, delimiter)
    if header_row == 0:
        start = next((at for at, row in enumerate(rows) if len(row) == _usual_width(rows) and not is_blank(row)), None)
        if start is None:
            raise no_rows()
        header, data_start = numbered_names(len(rows[start])), ends[start - 1] if start else 0
    else:
        at = find_header(rows) if header_row is None else skip
        if at >= len(rows) or is_blank(rows[at]):
            raise invalid_field("header_row", f"line {header_row} of the file is empty.")
        header, start, data_start, header_row = rows[at], at + 1, ends[at], (ends[at - 1] if at else 0) + 1
    body = [row for row in rows[start:] if not is_blank(row)]
    named = len(header) - next(at for at, name in enumerate(reversed(header)) if name.strip())
    width = _usual_width(body) if body else len(header)
    sample = [row for row in body if len(row) == width]
    if width == len(header) + 1 and delimiter in " \t" and _has_row_names(sample):
        header = ["", *header]
    elif width < named or 2 * sum(not is_blank(row[len(header) :]) for row in sample) > len(sample):
        width, sample = len(header), []  # The parser will name the first row that does not fit.
    if header_row == 0:
        header = [name if any(row[at].strip() for row in sample) else "" for at, name in enumerate(header)]
    names = column_names(header, sample, width)
    return Dialect(delimiter, header_row, data_start, names, range(len(header), width), sample)


def _split(lines: list[str], delimiter: str) -> tuple[list[Row], list[int]]:
    """The rows, and for each the number of lines read up to its end."""
    if delimiter == " ":
        lines = [" ".join(filter(None, re.split("[ \t\r\n]", line))) for line in lines]
    reader = csv.reader(lines, delimiter=delimiter)
    rows, ends = [], []
    try:
        for row in reader:
            rows.append([_unquoted(cell) for cell in row])
            ends.append(reader.line_num)
    except csv.Error:
        if not rows:
            detail = "The file's first line is no row of a table. Send delimited text, xlsx or Parquet."
            raise Problem("invalid_table", detail) from None
    return rows, ends


def _unquoted(cell: str) -> str:
    """A blank before a quoted cell hides the quotes from a CSV reader."""
    return cell.strip()[1:-1] if cell.startswith(' "') and cell.rstrip().endswith('"') else cell


def _usual_width(rows: list[Row]) -> int:
    widths = Counter(len(row) for row in rows if not is_blank(row))
    # A tie goes to the wider: titles and notes are narrow.
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _has_row_names(rows: list[Row]) -> bool:
    return len({row[0] for row in rows}) == len(rows) and any(row[-1].strip() for row in rows)


class _Merit(NamedTuple):
    """The right delimiter gives even rows, a header to match, and cells that read as values."""

    plausible: bool = False
    headed: bool = False
    share_of_values: float = -1
    header_fit: float = 0


def _merit(lines: list[str], delimiter: str) -> _Merit:
    try:
        rows = [row for row in _split(lines, delimiter)[0] if not is_blank(row)]
    except Problem:
        rows = []
    width = _usual_width(rows[len(rows) // 2 :])
    even = [row for row in rows if len(row) == width]
    names = [row for row in rows[:20] if not any(map(is_value, row[:20]))]
    cells = [cell for row in rows[len(rows) // 2 :][:10] if len(row) == width for cell in row[:20]]
    values = sum(map(is_value, cells)) / max(len(cells), 1)
    if width < 2:
        # One column: a semicolon keeps any decimal commas whole.
        alone, keeper = values >= 0.5 and bool(names), ";" if any("," in cell for cell in cells) else ","
        return _Merit(alone, alone, values, 0.5) if delimiter == keeper else _Merit()
    full = any(len(row) >= width for row in names)
    may_be_short = (delimiter in " \t" and _has_row_names(even)) or not any(row[-1].strip() for row in even)
    headed = full or (may_be_short and any(len(row) == width - 1 for row in names))
    # One column of names, such as New York, also splits at its blanks.
    plausible = delimiter != " " or values > 0.5 or (headed and (values > 0 or len(even) == len(rows)))
    return _Merit(True, headed, values, full) if plausible else _Merit()
