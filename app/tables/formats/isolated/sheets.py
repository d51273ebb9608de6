"""Reads one sheet of an xlsx, xls or ods workbook."""

import re
from array import array
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from itertools import chain
from math import nan
from typing import IO, Any

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from app.tables.formats.isolated.child import Answer, Refusal, Settings, check, check_text, serve
from app.tables.formats.isolated.sheet_xml import Area, epoch_of, merged_in_ods, search_xlsx

_HEAD_ROWS = 120
_NUMERAL = re.compile(r"[^\w\s]?\s*\d[\d\W]*")


def read(file: IO[bytes], settings: Settings) -> Answer:
    """The columns start at cell A1. Each is given in two pieces: the rows where a header may stand, and the rest."""
    format = settings["format"]
    book = CalamineWorkbook.from_filelike(file)
    name = _named(book, settings["sheet"]) if settings["sheet"] else _first_with_a_table(book)
    # The search for formulas and merged cells unzips the sheet a second time, which another core can do meanwhile.
    search = ThreadPoolExecutor(1).submit(search_xlsx, file, name) if format == "xlsx" else None
    sheet = book.get_sheet_by_name(name, load_merged_cells=format == "xls")
    last_row, last_column = sheet.end or (-1, -1)
    check(settings, "max_workbook_cells", (last_row + 1) * (last_column + 1), "cells in the sheet")
    check_text(settings, sheet.iter_rows() if sheet.end else ())
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
    if search:
        uncalculated, merged = search.result()
    else:
        uncalculated, merged = [], merged_in_ods(file, name) if format == "ods" else sheet.merged_cell_ranges or []
    for row, column, _ in uncalculated:
        if row <= last_row and column <= last_column:
            rows[row][column] = None
    if merged:
        _fill(rows, merged)
        check_text(settings, rows)
    about = {
        "sheet": name,
        "sheets": book.sheet_names,
        "epoch": epoch_of(file, format),
        "uncalculated": uncalculated,
        "spanning_rows": sorted({top for (top, left), (_, right) in merged if right > left}),
        "sheets_with": _sheets_with(book, name, set(settings["wanted"]) - _texts(rows[:_HEAD_ROWS])),
    }
    top, width, cells = settings["top_rows"], len(rows[0]) if rows else 0, list(chain.from_iterable(rows))
    columns = (cells[at::width] for at in range(width))
    return about, (piece for own in columns for piece in (_in_json_terms(own[:top]), _compactly(own[top:])))


def _sheets_with(book: CalamineWorkbook, chosen: str, absent: set[str]) -> dict[str, list[str]]:
    """The other sheets that have, near their top, each name that the chosen sheet lacks."""
    others = [own.name for own in book.sheets_metadata if own.typ == SheetTypeEnum.WorkSheet and own.name != chosen]
    heads = {
        name: _texts(book.get_sheet_by_name(name, load_merged_cells=False).to_python(nrows=_HEAD_ROWS))
        for name in (others if absent else ())
    }
    # The sheet that has the most of those names is the likeliest.
    by_merit = sorted(heads, key=lambda name: -len(heads[name] & absent))
    return {wanted: [name for name in by_merit if wanted in heads[name]] for wanted in absent}


def _texts(rows: list[list[Any]]) -> set[str]:
    return {cell.strip().casefold() for row in rows for cell in row if isinstance(cell, str)}


def _named(book: CalamineWorkbook, wanted: str) -> str:
    by_number = {str(number): name for number, name in enumerate(book.sheet_names, 1)}
    by_name = {name.strip().casefold(): name for name in book.sheet_names}
    if (name := (by_number | by_name).get(wanted.strip().casefold())) is None:
        fault = f"the workbook has no sheet {wanted[:80]!r}. Its sheets are {repr(book.sheet_names)[1:-1][:400]}."
        raise Refusal({"field": "sheet", "fault": fault})
    return name


def _first_with_a_table(book: CalamineWorkbook) -> str:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible] or [sheets[0].name]
    best, likeness = names[0], 0
    for name in names if len(names) > 1 else ():
        if (own := _likeness_to_table(book.get_sheet_by_name(name, load_merged_cells=False))) > likeness:
            best, likeness = name, own
        if likeness == 3:
            break
    return best


def _likeness_to_table(sheet: CalamineSheet) -> int:
    """Scores how much a sheet looks like a table, from 0 to 3. A sheet of notes has one column, or words only, or a
    lone date.
    """
    filled = [[cell for cell in row if str(cell).strip()] for row in sheet.to_python(nrows=_HEAD_ROWS)]
    wide = [row for row in filled if len(row) > 1]
    with_values = sum(any(map(_is_value, row)) for row in wide or filled)
    if with_values and 2 * with_values >= len(wide or filled):
        return 3 if len(wide) > 1 else 2
    return int(any(filled))


def _is_value(cell: object) -> bool:
    return isinstance(cell, int | float | date) or _NUMERAL.fullmatch(str(cell)[:64]) is not None


def _fill(rows: list[list[Any]], merged: list[Area]) -> None:
    """A merged cell's value fills its range, unless it is text alone in its row, as a title or a note is."""
    for (top, left), (bottom, right) in merged:
        if top >= len(rows) or left >= len(rows[top]):
            continue
        value, alone = rows[top][left], rows[top].count(None) == len(rows[top]) - 1
        if not (alone and isinstance(value, str) and right > left):
            for row in rows[top : bottom + 1]:
                row[left : right + 1] = [value] * len(row[left : right + 1])


def _compactly(cells: list[Any]) -> list[Any] | memoryview:
    types = set(map(type, cells))
    if float not in types or not types <= {float, type(None)}:
        return _in_json_terms(cells)
    return memoryview(array("d", cells if len(types) == 1 else [nan if cell is None else cell for cell in cells]))


def _in_json_terms(cells: list[Any]) -> list[Any]:
    """Dates become ISO text by themselves. A duration would too, in a form that no one writes."""
    if set(map(type, cells)) <= {float, int, str, type(None)}:
        return cells
    return [
        "#N/A" if type(cell).__name__ == "CellError" else _as_clock(cell) if isinstance(cell, timedelta) else cell
        for cell in cells
    ]


def _as_clock(duration: timedelta) -> str:
    minutes, seconds = divmod(round(duration.total_seconds()), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


if __name__ == "__main__":
    serve(read)
