"""A sheet of an xlsx, xls or ods workbook."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import IO, Any

import numpy as np

from app.arrays import Floats
from app.errors import ErrorCode
from app.schemas.table import FileOptions, Source
from app.settings import Limits
from app.tables.cells.dates import WORKBOOK_EPOCH
from app.tables.cells.raw import Cells, cell_text
from app.tables.formats.isolated.parent import read_isolated
from app.tables.grid import Contents, Grid, no_rows
from app.tables.layout.header import SAMPLE_ROWS, column_names, read_header, with_upper_names


class WorkbookGrid(Grid):
    def __init__(
        self, file: IO[bytes], size: int, source: Source, options: FileOptions, wanted: Collection[str], limits: Limits
    ) -> None:
        """`size` is the workbook's once unzipped, and `wanted` are the request's names, folded."""
        answer = read_isolated(
            "sheets",
            file,
            size,
            limits,
            format=source.format,
            sheet=options.sheet,
            top_rows=SAMPLE_ROWS + (options.header_row or 0),
            wanted=[name[:100] for name in sorted(wanted)[:50]],
        )
        about, pieces = next(answer), list(answer)
        if not (columns := list(zip(pieces[::2], pieces[1::2], strict=True))):
            raise no_rows()
        limits.check("max_table_columns", len(columns), "columns in the sheet", "Send only the columns needed.")
        head = [list(map(cell_text, row)) for row in zip(*(top for top, _ in columns), strict=True)]
        header = read_header(head, options.header_row, wanted)
        header = with_upper_names(header, head, about["spanning_rows"], wanted)
        source.sheets, source.epoch = about["sheets"], about["epoch"] or WORKBOOK_EPOCH
        source.sheet, source.header_row = about["sheet"], 0 if header.index is None else header.index + 1
        super().__init__(column_names(header.cells, head[header.first_data :], len(columns)), source, limits)
        self.warnings, self.sheets_with = header.warnings, about["sheets_with"]
        faults = _faults(about["uncalculated"], range(header.first_data, sum(map(len, columns[0]))))
        self._columns = [
            replace(_cells(top[header.first_data :], rest), faults=faults[at]) for at, (top, rest) in enumerate(columns)
        ]

    def read(self, positions: Sequence[int], spelled: Collection[int]) -> Contents:
        filled = [cells.filled() for cells in self._columns]
        first = next((at for at, cells in enumerate(filled) if cells.any()), 0)
        labels = [self._columns[first], *(cells for cells in self._columns[first + 1 :] if cells.text is not None)]
        return Contents({at: self._columns[at] for at in positions}, labels, np.minimum(np.sum(filled, axis=0), 2))


def _cells(top: list[Any], rest: list[Any] | Floats) -> Cells:
    if isinstance(rest, list):
        return Cells.of(top + rest)
    if (first := Cells.of(top)).text is None and first.numbers is not None:
        return Cells(np.concatenate([first.numbers, rest]))
    return Cells.of(top + rest.tolist())


def _faults(uncalculated: list[tuple[int, int, str]], rows: range) -> dict[int, dict[int, tuple[ErrorCode, str]]]:
    """The uncalculated cells, by column and then by position among `rows`."""
    faults: dict[int, dict[int, tuple[ErrorCode, str]]] = defaultdict(dict)
    for row, column, address in uncalculated:
        if row >= rows.start:
            why = (
                f"({address}) is a formula that was never calculated. Open the workbook in a spreadsheet, and save it."
            )
            faults[column][min(row, rows.stop - 1) - rows.start] = "invalid_table", why
    return faults
