"""Telling where a second table begins below the first, whose rows would otherwise be pooled with it."""

from collections.abc import Collection, Sequence

import numpy as np
import pyarrow.compute as pc

from app.errors import Problem, suggest
from app.spelling import option
from app.tables.cells.missing import is_missing
from app.tables.cells.raw import Cells, mask
from app.tables.grid import Contents
from app.tables.layout.header import folded, is_value
from app.tables.layout.rows import is_skipped

_MOST_GAPS, _MOST_TITLES = 50, 3


def refuse_second_table(
    contents: Contents, names: list[str], skip_rows: Sequence[int | str], na_values: Collection[str]
) -> None:
    """Raises at a row that repeats the header, or that follows an empty row and has names where numbers were."""
    columns = {at: cells for at, cells in contents.columns.items() if names[at]}
    if contents.filled is None or not any(cells.text is not None for cells in columns.values()):
        return
    filled, misfits = contents.filled, [misfit.position for misfit in contents.misfits]
    width, last = int(filled.max(initial=0)), len(filled) - 1

    def number(position: int) -> int:
        return int(np.count_nonzero(filled[: position + 1]) + np.searchsorted(misfits, position, side="right"))

    repeated = _repeating_the_header(columns, names)
    below_gaps = np.flatnonzero((filled[1:] > 0) & (filled[:-1] == 0))[:_MOST_GAPS] + 1
    titled = [
        start + int(np.argmax(filled[start : start + _MOST_TITLES + 1] == width)) for start in below_gaps.tolist()
    ]
    for header in sorted({*repeated, *(at for at in titled if at < last and _names_numbers(columns, at, na_values))}):
        above = np.flatnonzero(filled[:header] == width)
        if not len(above) or is_skipped(skip_rows, number(header)):
            continue
        start = number(int(above[-1])) + 1

        ways = [suggest("Use the first table", skip_rows=[*skip_rows, f"{start}-"])]
        if header in repeated and header < last:
            ways.append(suggest("Use the second table", skip_rows=[*skip_rows, f"1-{number(header)}"]))
            ways.append(suggest("Use both as one", skip_rows=[*skip_rows, f"{start}-{number(header)}"]))
        detail = (
            f"A second table begins at data row {start}, with its names in row {number(header)}. "
            f"To use the first, send {option('skip_rows', ways[0].fields['skip_rows'])}. "
            "To use the second, skip the rows above it, or set `header_row`."
        )
        raise Problem("invalid_table", detail, rows=[number(header)], suggestions=ways)


def _repeating_the_header(columns: dict[int, Cells], names: list[str]) -> list[int]:
    """The rows in which every column holds its own name. One column of labels could do so by chance."""
    if any(cells.text is None for cells in columns.values()):
        return []
    (at, first), *_ = columns.items()
    if all(is_value(names[at]) for at in columns) or (len(columns) == 1 and not is_value(first.text_at(0))):
        return []
    found = np.flatnonzero(mask(pc.equal(first.as_written(), names[at])))[:_MOST_GAPS].tolist()

    return [
        row for row in found if all(folded(cells.text_at(row)) == folded(names[at]) for at, cells in columns.items())
    ]


def _names_numbers(columns: dict[int, Cells], row: int, na_values: Collection[str]) -> bool:
    """Whether the row has a word in each of at least two columns whose first cell is a number, and numbers follow."""

    def has_value(cells: Cells, position: int) -> bool:
        return (cells.numbers is not None and not np.isnan(cells.numbers[position])) or is_value(
            cells.text_at(position)
        )

    numeric = [cells for cells in columns.values() if has_value(cells, 0)]
    words = [cells.text_at(row) for cells in numeric]
    are_names = not any(is_missing(word) or is_value(word) or word in na_values for word in words)
    return len(set(words)) > 1 and are_names and any(has_value(cells, row + 1) for cells in numeric)
