"""Finding the names and the first row of data among the first rows of a text file or a sheet."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import zip_longest
from statistics import mean, median_high

from app.errors import Problem, invalid_field, quote, suggest
from app.schemas.base import Notice
from app.tables.cells.dates import DATE
from app.tables.cells.missing import is_missing
from app.tables.cells.numbers import FULL_WIDTH, MARKED_NUMBER, NUMBER_LIKE
from app.tables.grid import no_rows

Row = list[str]

# How many rows are enough to tell a table's layout.
SAMPLE_ROWS = 120
_MOST_HEADER_ROWS = 6
_VALUE = re.compile(f"{NUMBER_LIKE}|{DATE}")
_MARKED = re.compile(MARKED_NUMBER)
_UNIT = re.compile(
    r"(?i:[kmcµ]?[gmls]|lbs?|in|ft|min|h|days?|years?|units?|usd|eur|gbp)|[kmµM][A-Z]\w?|.{1,4}/.{1,4}|[^\w#].*"
)
_YEAR = re.compile("(?:18|19|20|21)[0-9]{2}(?:-[0-9]{2}-[0-9]{2}.*)?")


@dataclass(frozen=True)
class Header:
    index: int | None  # The position of the row of names; None if there is none.
    cells: Row
    first_data: int  # The index of the first row below it that may be data.
    warnings: list[Notice]


def folded(name: str) -> str:
    """The form in which names are matched: without regard to letter case, outer blanks or Unicode form."""
    return unicodedata.normalize("NFC", name).strip().casefold()


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number or a date."""
    return len(cell) < 64 and _looks_like_a_value(cell)


@lru_cache(1024)
def _looks_like_a_value(cell: str) -> bool:
    return _VALUE.fullmatch((cell if cell.isascii() else cell.translate(FULL_WIDTH)).strip()) is not None


def is_blank(row: Row) -> bool:
    return not any(cell.strip() for cell in row)


def count_names(row: Row, wanted: Collection[str]) -> int:
    """How many of the `wanted` names, which are folded, stand in the row."""
    return len({folded(cell) for cell in row}.intersection(wanted)) if wanted else 0


def read_header(rows: list[Row], header_row: int | None, wanted: Collection[str]) -> Header:
    """`header_row` counts these rows from 1, with 0 for none. `wanted` are the request's names, folded."""
    if header_row == 0:
        return Header(None, [], 0, [])
    index = _find_names(rows, wanted) if header_row is None else header_row - 1
    if index >= len(rows) or is_blank(rows[index]):
        raise invalid_field("header_row", f"line {header_row} of the file is empty.")
    annotations = _annotations(rows, index)
    if not annotations:
        return Header(index, rows[index], index + 1, [])
    shown = "; ".join(quote(*filter(str.strip, rows[at]))[:120] for at in annotations)
    message = f"What stands between the names and the data was taken for units or descriptions, and skipped: {shown}."
    return Header(index, rows[index], annotations[-1] + 1, [Notice(code="header_rows", message=message)])


def with_upper_names(header: Header, rows: list[Row], spanning: Collection[int], wanted: Collection[str]) -> Header:
    """A header of two rows, with each name joined to the one above it. `spanning` are the rows with merged cells."""
    if header.index is None:
        return header
    for top in (header.index - 1, header.index):
        if top not in spanning or top + 1 >= header.first_data:
            continue
        pairs = [(upper.strip(), lower.strip()) for upper, lower in zip(rows[top], rows[top + 1], strict=True)]
        joined = [" ".join(dict.fromkeys(filter(None, pair))) for pair in pairs]
        names = [folded(cell) for cell in header.cells if cell.strip()]
        # Names that tell the columns apart alone stay as they are, unless the request has the longer ones.
        if len(set(names)) < len(names) or count_names(joined, wanted) > count_names(header.cells, wanted):
            return replace(read_header(rows, top + 2, wanted), cells=joined)
    return header


def column_names(header: Row, body: list[Row], width: int) -> list[str]:
    """A name for each column: V1, V2, … without a header, and none for row names or for an empty column."""
    used = {at for at, cells in enumerate(zip_longest(*body, fillvalue="")) if any(map(str.strip, cells))}
    if not header:
        return [f"V{at + 1}" if at in used else "" for at in range(width)]
    first = min(used, default=0)
    names = [name.strip() or (f"V{at + 1}" if at in used and at > first else "") for at, name in enumerate(header)]
    return names[:width] + [""] * (width - len(header))


def numeric_columns(rows: list[Row]) -> list[int]:
    """The positions of the columns that hold mostly numbers or dates in the later of these rows."""
    later = zip_longest(*rows[len(rows) // 2 :][: 10 if len(rows) < 20 or len(rows[-1]) < 100 else 4], fillvalue="")
    columns = ([cell for cell in cells if not is_missing(cell)] for cells in later)
    return [at for at, cells in enumerate(columns) if cells and 2 * sum(map(_is_nearly_value, cells)) >= len(cells)]


def _is_nearly_value(cell: str) -> bool:
    return is_value(cell) or (len(cell) < 64 and _MARKED.fullmatch(cell.strip()) is not None)


def _find_names(rows: list[Row], wanted: Collection[str]) -> int:
    """The row above the data that has the request's names; failing that, the last that spans it and holds names."""
    filled = [index for index, row in enumerate(rows) if not is_blank(row)]
    if not filled:
        raise no_rows()
    margin = min(next(at for at, cell in enumerate(rows[index]) if cell.strip()) for index in filled)
    # The first column does not count: a title fills it, and a header over row names does not.
    fill = {index: sum(map(bool, map(str.strip, rows[index][margin + 1 :]))) for index in filled}
    with_values = [index for index in filled if any(map(is_value, rows[index][:50]))]
    usual = median_high(fill[index] for index in with_values or filled)
    wide = [index for index in filled if 2 * fill[index] >= usual]
    numeric = numeric_columns([rows[index] for index in wide])
    if not numeric:
        return max(wide[:_MOST_HEADER_ROWS], key=lambda index: (count_names(rows[index], wanted), -index))
    start = next((index for index in wide if _is_data(rows[index], numeric)), len(rows))
    if _is_named_at(rows, start, wanted):
        return start
    # A preamble can look like data. The names are then further down, and an empty row parts them from it.
    below = (index for index in filled if index > start and is_blank(rows[index - 1]))
    above = [index for index in filled if index < start]
    if not any(_is_named_at(rows, index, wanted) for index in above) and (
        found := next((index for index in below if _is_named_at(rows, index, wanted)), None)
    ):
        return found
    above = [index for index in above if fill[index] or index in wide or _heads_row_names(rows, index)]
    if start < len(rows) and not set(above) & set(wide) and _names_years(rows[start], rows[start + 1 :]):
        return start
    if not above:
        raise Problem(
            "ambiguous_value",
            f"The table's first line holds values ({quote(*rows[start][:4])}), which may be column names or data. "
            "Set `header_row` to that line's number for names, or to 0 if there is no header.",
            suggestions=[suggest("They are data", header_row=0), suggest("They are names", header_row=start + 1)],
        )

    def merit(index: int) -> tuple[int, int, float, int]:
        likeness = _likeness_to_names(rows[index], rows[start:], margin)
        return count_names(rows[index], wanted), min(fill[index], usual - 1), likeness, index if likeness else -index

    return max(above, key=merit)


def _is_named_at(rows: list[Row], index: int, wanted: Collection[str]) -> bool:
    return index < len(rows) and count_names(rows[index], wanted) == len(wanted) > 0


def _is_data(row: Row, numeric: list[int]) -> bool:
    cells = [row[at] for at in numeric if at < len(row) and not is_missing(row[at])]
    # A line of a preamble, such as `Exported:,2024-04-01`, can look like a row of a narrow table.
    return bool(cells) and all(map(is_value, cells)) and not row[0].rstrip().endswith(":")


def _heads_row_names(rows: list[Row], index: int) -> bool:
    """R writes a single name above row names and one column."""
    return len(rows[index]) == 1 and index + 1 < len(rows) and len(rows[index + 1]) == 2


def _likeness_to_names(row: Row, data: list[Row], margin: int) -> float:
    """Scores a row as a header: 0 for units or data with a stray word, 1 for questions, and 2 for short names."""
    cells = {at: cell.strip() for at, cell in enumerate(row) if cell.strip()}
    has_gaps = len(cells) < max(cells) - margin
    if has_gaps or any(is_missing(cell) or _is_nearly_value(cell) for cell in cells.values()) or _recurs(row, data):
        return 0
    is_prose = mean(len(cell.split()) for cell in cells.values()) >= 3 or any("?" in cell for cell in cells.values())
    mostly_units = 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in cells.values()) > len(cells)
    return 0 if mostly_units else 1 if is_prose or len(set(cells.values())) < len(cells) else 2


def _recurs(row: Row, data: list[Row]) -> bool:
    """Whether one of the row's words stands again in its column, as a label does and a name or a unit does not."""
    words = [(at, cell.strip()) for at, cell in enumerate(row[:50]) if not is_missing(cell)]
    return any(other[at].strip() == word for at, word in words for other in data if at < len(other))


def _annotations(rows: list[Row], header: int) -> list[int]:
    """The rows of units or questions below the header: words where the data have numbers, and no numbers."""
    below = [index for index in range(header + 1, len(rows)) if not is_blank(rows[index])]
    numeric, found = numeric_columns([rows[index] for index in below]), []
    for index in below[:_MOST_HEADER_ROWS]:
        cells = [rows[index][at] for at in numeric if at < len(rows[index]) and not is_missing(rows[index][at])]
        if any(map(is_value, cells)) or all(map(_is_nearly_value, cells)):
            break
        found.append(index)
    else:
        return []
    data = [rows[index] for index in below[len(found) :]]
    # In a table of one column, nothing but its look tells a unit from a stray word.
    unclear = len(rows[header]) == 1 and not all(_UNIT.fullmatch(rows[index][-1].strip()) for index in found)
    return [] if unclear or any(_recurs(rows[index], data) for index in found) else found


def _names_years(row: Row, below: list[Row]) -> bool:
    """Whether a row is like `country,2019,2020`: a word that is no label of its column, then years over numbers."""
    words = [at for at, cell in enumerate(row) if cell.strip() and not is_value(cell)]
    values = [at for at, cell in enumerate(row) if is_value(cell)]
    columns = list(zip_longest(row, *below, fillvalue=""))
    return (
        bool(words)
        and not any(columns[at][0] in columns[at][1:] for at in words)
        and all(_YEAR.fullmatch(row[at].strip()) for at in values)
        and not any(all(_YEAR.fullmatch(cell.strip()) for cell in columns[at][:5]) for at in values)
    )
