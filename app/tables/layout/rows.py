"""Deciding, once, which rows are data: not empty rows, notes below the table, totals, or those to be skipped."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from app.arrays import Ints, Mask
from app.errors import Problem, first_rows, invalid_field, name_rows, quote, suggest
from app.schemas.base import Notice
from app.schemas.table import Decimal
from app.spelling import option
from app.tables.cells.missing import is_missing
from app.tables.cells.raw import FIRST_CELLS, Cells
from app.tables.grid import Contents, Misfit, no_rows
from app.tables.layout.header import is_value
from app.tables.layout.totals import KEEP_TOTALS, Totals

MEND_THE_ROW = "Mend the row, quote any cell that holds the delimiter, or set `delimiter` or `header_row`."
_PROSE = re.compile(r"^[*#†]|: |\S+ \S+ \S+")
_Rows = tuple[Ints, Ints]  # Their positions, and their numbers.
_MOST_NOTES = 50


@dataclass(frozen=True)
class DataRows:
    positions: Ints  # Among the grid's rows.
    numbers: Ints  # From 1. Totals and skipped rows keep theirs, so that a number in a message suits `skip_rows`.
    warnings: list[Notice]


def find_data_rows(
    contents: Contents,
    all_columns: Callable[[], Iterable[Cells]],
    skip_rows: Sequence[int | str],
    totals: Literal["skip", "keep"],
    decimal: Decimal | None,
    in_use: Collection[int] | None,
) -> DataRows:
    """`all_columns` is called only if a row is labelled as a total. `in_use` are the columns that are computed with."""
    positions = _filled_rows(contents)
    if not len(positions) and not contents.misfits:
        raise no_rows()
    end = positions[-1] if len(positions) else -1
    misfits = [misfit for misfit in contents.misfits if not (misfit.is_prose and misfit.position > end >= 0)]
    numbers = np.arange(1, len(positions) + 1) if contents.numbers is None else contents.numbers
    all_rows = None
    if misfits or skip_rows:
        numbers += np.searchsorted([misfit.position for misfit in misfits], positions, side="right")
        skipped = _skipped(skip_rows, len(positions) + len(misfits))
        places = np.searchsorted(positions, [misfit.position for misfit in misfits]) + np.arange(1, len(misfits) + 1)
        if kept := [(int(number), own) for number, own in zip(places, misfits, strict=True) if not skipped[number]]:
            raise _refuse_misfits(kept, skip_rows, len(positions))
        all_rows = positions, numbers
        positions, numbers = positions[~skipped[numbers]], numbers[~skipped[numbers]]
        if not len(positions):
            raise invalid_field("skip_rows", "it leaves no row.")
    if totals == "keep":
        return DataRows(positions, numbers, [])
    among = partial(Totals, contents, all_columns, decimal or contents.decimal, in_use=in_use, skip_rows=skip_rows)
    found = _find_totals(among, (positions, numbers), all_rows if skip_rows else None)
    if not len(found):
        return DataRows(positions, numbers, [])
    message = (
        f"Left out as totals or other summaries of the other rows: {name_rows(numbers[found])}. "
        '`totals: "keep"` takes them as data.'
    )
    warning = Notice(code="total_row", message=message, rows=first_rows(numbers[found]), suggestions=[KEEP_TOTALS])
    return DataRows(np.delete(positions, found), np.delete(numbers, found), [warning])


def _find_totals(among: Callable[[Ints, Ints], Totals], kept: _Rows, with_skipped: _Rows | None) -> Ints:
    """Finds the totals' places among the rows kept. A total may count the rows that are skipped, or leave them out."""
    counting_skipped = None
    if with_skipped:
        with suppress(Problem):
            counting_skipped = np.isin(kept[0], with_skipped[0][among(*with_skipped).find()])
    if counting_skipped is None or not counting_skipped.any():
        return among(*kept).find()
    if len(rest := np.flatnonzero(~counting_skipped)):
        counting_skipped[rest[among(kept[0][rest], kept[1][rest]).find()]] = True
    return np.flatnonzero(counting_skipped)


def _refuse_misfits(misfits: list[tuple[int, Misfit]], skip_rows: Sequence[int | str], fitting: int) -> Problem:
    """Each misfit comes with its row's number. A few whole lines, such as a statement's balances, can be skipped."""
    (number, first), numbers = misfits[0], [str(number) for number, _ in misfits]
    advice, ways = MEND_THE_ROW, []
    if '"' in first.text and "\n" in first.text:
        advice = "Close or remove the quote in it."
    elif len(misfits) > 2 and len({own.position for _, own in misfits}) == 1 and number > fitting > 0:
        advice += f" If another table begins here, send {option('skip_rows', [*skip_rows, f'{number}-'])}."
        ways = [suggest("Use the first table", skip_rows=[*skip_rows, f"{number}-"])]
    elif len(misfits) <= min(_MOST_NOTES, fitting - 1):
        advice += f" If such rows are no data, send {option('skip_rows', [*skip_rows, *numbers])}."
        ways = [suggest(f"Leave out {name_rows(map(int, numbers))}", skip_rows=[*skip_rows, *numbers])]
    detail = f"Data row {number} ({quote(first.text)}) has {first.cells} cells, unlike the header. {advice}"
    return Problem("invalid_table", detail, rows=[number], suggestions=ways)


def _filled_rows(contents: Contents) -> Ints:
    """The positions of the rows that are neither empty nor notes below the table."""
    if contents.filled is None:
        return np.arange(len(next(iter(contents.columns.values()))))
    positions = np.flatnonzero(contents.filled)
    for position in positions[:0:-1][:_MOST_NOTES].tolist():
        if contents.filled[position] > 1 or not _is_note(contents.labels[0], position, contents.filled.max() == 1):
            break
        positions = positions[:-1]
    return positions


def _is_note(column: Cells, position: int, only_column: bool) -> bool:
    """A lone text is a note, not a row of missing values, if it does not look like the cells above it."""
    text = column.text_at(position)
    if is_missing(text) or is_value(text):
        return False
    above = [column.text_at(earlier) for earlier in range(min(position, FIRST_CELLS))]
    words = [cell for cell in above if not is_missing(cell) and not is_value(cell)]
    numeric = len(words) < sum(map(is_value, above)) + column.has_number()[:FIRST_CELLS].sum()
    prose = bool(_PROSE.search(text)) and text not in above
    return bool((numeric and prose) if only_column else (numeric or prose))


def is_skipped(skip_rows: Sequence[int | str], number: int) -> bool:
    return any(start <= number <= stop for start, stop in (_range(entry, number) for entry in skip_rows))


def _range(entry: int | str, count: int) -> tuple[int, int]:
    """The first and the last row that an entry of `skip_rows` names, among `count`."""
    first, dash, last = str(entry).partition("-")
    return int(first), int(last or (count if dash else first))


def _skipped(skip_rows: Sequence[int | str], count: int) -> Mask:
    """Marks the rows that `skip_rows` names, which count from 1."""
    skipped = np.zeros(count + 1, dtype=bool)
    for entry in skip_rows:
        start, stop = _range(entry, count)
        if not 1 <= start <= stop <= count:
            raise invalid_field("skip_rows", f"{entry} is not within the table's data rows, 1 to {count}.")
        skipped[start : stop + 1] = True
    return skipped
