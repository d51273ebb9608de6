"""Finding the header among the first rows of a text file or a sheet."""

import re
from itertools import zip_longest
from statistics import median_high

from app.errors import Problem, quote
from app.tables.cells import MISSING_MARKS
from app.tables.dates import DATE
from app.tables.numbers import NUMBER_LIKE
from app.tables.table import no_rows

Row = list[str]

_VALUE = re.compile(f"{NUMBER_LIKE}|{DATE}")
_MARKS = {"", *(mark.lower() for mark in MISSING_MARKS)}
_UNIT = re.compile("(?i:[kmcµ]?[gmls]|lbs?|in|ft|min|h|days?|years?|units?|usd|eur|gbp)|.{1,3}/.{1,3}")
_YEAR = re.compile("(?:18|19|20|21)[0-9]{2}(?:-[0-9]{2}-[0-9]{2}.*)?")


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number or a date."""
    return len(cell) < 64 and _VALUE.fullmatch(cell.strip()) is not None


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in _MARKS


def is_blank(row: Row) -> bool:
    return not any(cell.strip() for cell in row)


def find_header(rows: list[Row]) -> int:
    """The index of the header: the last row above the data that spans it and holds names."""
    filled = [index for index, row in enumerate(rows) if not is_blank(row)]
    if not filled:
        raise no_rows()
    margin = min(next(at for at, cell in enumerate(rows[index]) if cell.strip()) for index in filled)
    # The first column does not count: a title fills it, and a header over row names does not.
    fill = {index: sum(bool(cell.strip()) for cell in rows[index][margin + 1 :]) for index in filled}
    with_values = [index for index in filled if any(map(is_value, rows[index][:50]))]
    usual = median_high(fill[index] for index in with_values or filled)
    wide = [index for index in filled if 2 * fill[index] >= usual]
    numeric = _numeric_columns([rows[index] for index in wide[len(wide) // 2 :]])
    if not numeric:
        return wide[0]
    start = next((index for index in wide if _is_data(rows, index, numeric)), len(rows))
    above = [index for index in filled if index < start and (fill[index] or index in wide or _heads_row_names(rows))]
    if start < len(rows) and not set(above) & set(wide) and _names_years(rows[start], rows[start + 1 :]):
        return start
    if not above:
        raise Problem(
            "ambiguous_value",
            f"The table's first line holds values ({quote(*rows[start][:4])}), which may be column names or data. "
            "Set `header_row` to that line's number for names, or to 0 if there is no header.",
        )

    def merit(index: int) -> tuple[int, int]:
        return min(fill[index], usual - 1), index if _holds_names(rows[index], rows[start:], margin) else -index - 1

    return max(above, key=merit)


def column_names(header: Row, body: list[Row], width: int) -> list[str]:
    """A name for each column; none for row names or for an empty column."""
    names = [name.strip() for name in header[:width]] + [""] * (width - len(header))
    used = {at for row in body for at, cell in enumerate(row) if at < len(header) and cell.strip()}
    first = min(used, default=0)
    return [name or (f"V{at + 1}" if at in used and at > first else "") for at, name in enumerate(names)]


def numbered_names(width: int) -> Row:
    return [f"V{at + 1}" for at in range(width)]


def _numeric_columns(rows: list[Row]) -> list[int]:
    columns = ([cell for cell in cells if not is_missing(cell)] for cells in zip_longest(*rows[:10], fillvalue=""))
    return [at for at, cells in enumerate(columns) if cells and 2 * sum(map(is_value, cells)) >= len(cells)]


def _is_data(rows: list[Row], index: int, numeric: list[int]) -> bool:
    row = rows[index]
    cells = [row[at] for at in numeric if at < len(row) and not is_missing(row[at])]
    # A line of a preamble, such as `Exported:,2024-04-01`, can look like a row of a narrow table.
    return bool(cells) and all(map(is_value, cells)) and not row[0].rstrip().endswith(":")


def _heads_row_names(rows: list[Row]) -> bool:
    """R writes a single name above row names and one column."""
    return len(rows) > 1 and len(rows[0]) == 1 and " " not in rows[0][0] and rows[1][:1] == ["1"]


def _holds_names(row: Row, data: list[Row], margin: int) -> bool:
    """As against units, or a row of data with a stray word or gaps."""
    cells = [(at, cell.strip()) for at, cell in enumerate(row) if cell.strip()]
    last = max(at for at, _ in cells)
    return (
        len(cells) >= last - margin
        and not any(is_missing(cell) or is_value(cell) for _, cell in cells)
        and not all(_UNIT.fullmatch(cell) or not cell[0].isalpha() for _, cell in cells)
        and not any(other[at].strip() == cell for at, cell in cells[:50] for other in data if at < len(other))
    )


def _names_years(row: Row, below: list[Row]) -> bool:
    """As in `country,2019,2020`: a word that is no label of its column, then years over other numbers."""
    words = [at for at, cell in enumerate(row) if cell.strip() and not is_value(cell)]
    values = [at for at, cell in enumerate(row) if is_value(cell)]
    columns = list(zip_longest(row, *below, fillvalue=""))
    return (
        bool(words)
        and not any(columns[at][0] in columns[at][1:] for at in words)
        and all(_YEAR.fullmatch(row[at].strip()) for at in values)
        and not any(all(_YEAR.fullmatch(cell.strip()) for cell in columns[at][:5]) for at in values)
    )
