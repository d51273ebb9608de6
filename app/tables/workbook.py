"""A sheet of an xlsx workbook."""

import warnings
from collections.abc import Collection
from itertools import zip_longest
from typing import IO, Any
from zipfile import ZipFile

import openpyxl

from app.errors import Problem, invalid_field, quote
from app.schemas.table import FileOptions, Source, TableRequest
from app.settings import Limits
from app.tables.cells import Cells, cell_text
from app.tables.footer import data_rows
from app.tables.header import Row, column_names, find_header, is_blank, is_value, numbered_names
from app.tables.table import Table, no_rows

Grid = list[tuple[Any, ...]]

_HEAD_ROWS = 120
_CELL_TAGS = (b"<c ", b"<c>", b":c r=")
_SMALLER = "Save the sheet as CSV, which may be larger."

# openpyxl's remarks on styles and extensions concern writing, and would quote the user's file in the log.
warnings.filterwarnings("ignore", module="openpyxl")


class WorkbookTable(Table):
    def __init__(self, file: IO[bytes], options: FileOptions, request: TableRequest, limits: Limits) -> None:
        try:
            _check_size(file, limits)
            title, grid = _read_sheet(file, options.sheet, limits)
        except (Problem, MemoryError):
            raise
        except Exception:  # A damaged archive can fail anywhere in zipfile, the XML parser or openpyxl.
            detail = "The file is a damaged workbook, or an archive that is not xlsx. Save it again as xlsx or CSV."
            raise Problem("invalid_table", detail) from None
        head = _head(grid, extra=options.header_row or 0)
        header_row = find_header(head) + 1 if options.header_row is None else options.header_row
        if header_row > len(head) or (header_row and is_blank(head[header_row - 1])):
            raise invalid_field("header_row", f"row {header_row} of the sheet is empty.")
        columns = [Cells.of(cells) for cells in zip_longest(*grid[header_row:])]
        if not columns:
            raise no_rows()
        header = head[header_row - 1] if header_row else numbered_names(len(columns))
        names = column_names(header, head[header_row:], max(len(header), len(columns)))
        columns += [Cells.of([None] * len(columns[0]))] * (len(names) - len(columns))
        super().__init__(names, request, limits, Source(format="xlsx", sheet=title, header_row=header_row))
        keep, self.warnings = data_rows(columns, self.decimal)
        self._columns = [column.take(keep) for column in columns]

    def fetch(self, positions: Collection[int], as_text: Collection[int]) -> dict[int, Cells]:
        return {position: self._columns[position] for position in positions}


def _check_size(file: IO[bytes], limits: Limits) -> None:
    """Counting tags is a hundred times quicker than parsing them, so a refusal comes early."""
    with ZipFile(file) as archive:
        size = sum(member.file_size for member in archive.infolist())
        limits.check("max_unzipped_bytes", size, "bytes in the unzipped workbook", _SMALLER)
        for member in archive.infolist():
            if "worksheets/" in member.filename and member.file_size > 4 * limits.max_workbook_cells:
                with archive.open(member) as sheet:
                    cells = 0
                    while block := sheet.read(2**20):
                        cells += sum(map(block.count, _CELL_TAGS))
                        limits.check("max_workbook_cells", cells, "cells in a sheet", _SMALLER)


def _read_sheet(file: IO[bytes], wanted: str | None, limits: Limits) -> tuple[str, Grid]:
    sheets = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False).worksheets
    if wanted is None:
        visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"] or sheets
        sheet = max(visible, key=lambda sheet: _likeness_to_table(_head(_rows(sheet, limits, _HEAD_ROWS))))
    else:
        by_number = {str(number): sheet for number, sheet in enumerate(sheets, 1)}
        by_name = {sheet.title.strip().casefold(): sheet for sheet in sheets}
        if (found := (by_number | by_name).get(wanted.strip().casefold())) is None:
            titles = quote(*(sheet.title for sheet in sheets))
            raise invalid_field("sheet", f"the workbook has no sheet {quote(wanted)}. Its sheets are {titles}.")
        sheet = found
    return sheet.title, _rows(sheet, limits)


def _rows(sheet: Any, limits: Limits, most: int | None = None) -> Grid:
    sheet.reset_dimensions()  # The size that a file declares is often wrong.
    grid: Grid = []
    width = height = 0
    for row in sheet.iter_rows(max_row=most, values_only=True):
        cells = list(row)
        while cells and cells[-1] is None:
            cells.pop()
        grid.append(tuple(cells))
        width, height = max(width, len(cells)), len(grid) if cells else height
        limits.check("max_workbook_cells", max(width * height, len(grid)), "cells in the sheet", _SMALLER)
    return grid[:height]


def _head(grid: Grid, extra: int = 0) -> list[Row]:
    return [[cell_text(cell) for cell in row] for row in grid[: _HEAD_ROWS + extra]]


def _likeness_to_table(rows: list[Row]) -> int:
    """The first of the best wins. A notes sheet has one column, or words only, or a lone date."""
    filled = [[cell for cell in row if cell.strip()] for row in rows]
    wide = [row for row in filled if len(row) > 1]
    with_values = sum(any(map(is_value, row)) for row in wide or filled)
    if with_values and 2 * with_values >= len(wide or filled):
        return 3 if len(wide) > 1 else 2
    return int(any(filled))
