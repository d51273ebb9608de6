"""Choosing a text file's separator: the one under which its header and its rows agree."""

import csv
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from app.tables.layout.header import Row, count_names, is_blank, is_value

# A comma or a blank is the likeliest to stand inside a cell, so they come last.
_DELIMITERS = "\t;|, "
_FIRST_CELL_QUOTED = re.compile(r'"[^"]*"(?: +(?=[\t;|,]))?([\t;|, ])(?=.*\S)')


@dataclass(frozen=True)
class Separator:
    delimiter: str
    runs: bool = False  # Whether a run of blanks and tabs counts as one.
    after_quotes: bool = False  # Whether it follows a quoted cell at the start of every row.

    def split(self, lines: list[str]) -> tuple[list[Row], list[int]]:
        """The rows, and for each the number of lines read up to its end."""
        if self.runs:
            lines = [" ".join(filter(None, re.split("[ \t\r\n]", line))) for line in lines]
        reader = csv.reader(lines, delimiter=self.delimiter)
        rows, ends, hidden_quotes = [], [], any(' "' in line for line in lines)
        try:
            for row in reader:
                rows.append(list(map(_unquoted, row)) if hidden_quotes else row)
                ends.append(reader.line_num)
        except csv.Error:  # A cell too long for this reader ends the sample.
            pass
        return rows, ends


class _Fit(NamedTuple):
    """How well a separator suits a file. The fields are in order of weight."""

    plausible: bool = False
    agrees: bool = False  # The rows are even, and a row of names fits them.
    names_found: int = 0
    exact: bool = False  # So, with a name over each cell, values below, and no blank for a separator.
    share_of_values: float = 0
    share_of_even_rows: float = 0


def choose_separator(lines: list[str], delimiter: str | None, wanted: Collection[str]) -> Separator:
    """The best separator for these lines, or the best reading of the `delimiter` given."""
    shown = _mark_after_quotes(lines)
    present = [mark for mark in delimiter or shown or _DELIMITERS if any(mark in line for line in lines)]
    separators = [Separator(mark, runs=mark == " ", after_quotes=mark == shown) for mark in present]
    # pandas writes one blank between cells, and so two around a missing value.
    separators += [Separator(" ")] if " " in present else []
    if not (delimiter or shown):
        separators.append(Separator(next((mark for mark in ",;|\t" if mark not in present), "\t")))  # One column.
    if len(separators) < 2:
        return separators[0] if separators else Separator(delimiter or ",")
    return max(separators, key=lambda separator: _fit(lines, separator, wanted))


def usual_width(rows: list[Row]) -> int:
    """How many cells most rows have. A tie goes to the wider, as titles and notes are narrow."""
    widths = Counter(len(row) for row in rows if not is_blank(row))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def has_row_names(rows: list[Row], separator: Separator) -> bool:
    """Whether rows with one cell more than their header begin with a name, as R's `write.table` has it."""
    names = [row[0] for row in rows]
    if len(set(names)) < len(rows) or not any(row[-1].strip() for row in rows):
        return False
    numbered = len(rows) > 2 and names == [str(number + 1) for number in range(len(rows))]
    if numbered or separator.after_quotes or separator.delimiter != ",":
        return True
    # The extra cell may also come of a comma in a number: 1,5 in a lone column, or 1,200 anywhere.
    lone = len(rows[0]) == 2 and all(is_value(",".join(row)) for row in rows)
    thousands = re.compile("-?[0-9]{1,3},[0-9]{3}(?:[.][0-9]+)?")
    pairs = pairwise(zip(*rows, strict=True))
    return not lone and not any(all(map(thousands.fullmatch, map("{},{}".format, *pair))) for pair in pairs)


def _mark_after_quotes(lines: list[str]) -> str | None:
    """Only a separator can follow a quoted cell, so rows that all begin with one leave no doubt."""
    later = [_FIRST_CELL_QUOTED.match(line) for line in lines[len(lines) // 2 :] if line.strip()]
    marks = {found[1] if found else None for found in later}
    return marks.pop() if len(marks) == 1 else None


def _fit(lines: list[str], separator: Separator, wanted: Collection[str]) -> _Fit:
    rows = [row for row in separator.split(lines)[0] if not is_blank(row)]
    if not rows:
        return _Fit()
    width = usual_width(rows[len(rows) // 2 :])
    even = [row for row in rows if len(row) == width]
    cells = [cell for row in even[len(even) // 2 :][:10] for cell in row[:20]]
    values = sum(map(is_value, cells)) / len(cells)
    # The header is at the top of the run of even rows that the data make, or just above it.
    top = next(index for index in range(len(rows) // 2, len(rows)) if len(rows[index]) == width)
    while top and len(rows[top - 1]) == width:
        top -= 1
    named = [row for row in rows[top : top + 10] if count_names(row, wanted) or not any(map(is_value, row[:20]))]
    exact = any(len(row) == width for row in named)
    if top and not exact and _heads(rows[top - 1], even, separator):
        named = [rows[top - 1]]
    found = max((count_names(row, wanted) for row in named), default=0)
    blanks, share = separator.delimiter == " ", len(even) / len(rows)
    if width == 1:
        plausible = values >= 0.5 or found == len(wanted) > 0
    else:  # One column of names, such as New York, also splits at its blanks.
        plausible = not blanks or values > 0.5 or (bool(named) and (values > 0 or share == 1))
    return _Fit(plausible, bool(named), found, exact and values > 0 and width > 1 and not blanks, values, share)


def _heads(header: Row, rows: list[Row], separator: Separator) -> bool:
    """Whether a row of another width can head these: over row names, or with a separator ending either's lines."""
    width = len(rows[0])
    if len(header) > width:
        return is_blank(header[width:])
    return all(is_blank(row[len(header) :]) for row in rows) or (
        len(header) == width - 1 and has_row_names(rows, separator)
    )


def _unquoted(cell: str) -> str:
    """A blank before a quoted cell hides the quotes from a CSV reader."""
    return cell.strip()[1:-1] if cell.startswith(' "') and cell.rstrip().endswith('"') else cell
