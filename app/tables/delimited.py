"""A delimited text file, parsed by Arrow once its dialect is known."""

import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import cached_property
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from app.errors import Problem
from app.schemas.table import Decimal, FileOptions, Source, TableRequest
from app.settings import Limits
from app.tables.cells import MISSING_MARKS, Cells, floats
from app.tables.dialect import detect_dialect
from app.tables.footer import TOTAL, data_rows
from app.tables.header import is_missing
from app.tables.misfits import Misfits, refuse_open_quote, refuse_surplus
from app.tables.numbers import shown_mark
from app.tables.table import Table, no_rows
from app.tables.text import BLOCK, blocks, detect_encoding, first_lines, squeeze_blanks, to_utf8

_PLAIN_NUMBER = re.compile(r"\s*-?[0-9]*[.,]?[0-9]+(?:[eE][-+]?[0-9]+)?\s*")


class DelimitedTable(Table):
    def __init__(self, file: IO[bytes], options: FileOptions, request: TableRequest, limits: Limits) -> None:
        encoding = options.encoding or detect_encoding(file)
        file = file if encoding == "utf-8" and not options.encoding else to_utf8(file, encoding)
        lines = first_lines(file, extra=options.header_row or 0)
        text = [line.decode(errors="replace").removeprefix("\ufeff") for line in lines]
        delimiter = "\t" if options.delimiter in ("tab", r"\t") else options.delimiter
        self._dialect = dialect = detect_dialect(text, delimiter, options.header_row)
        source = Source(
            format="delimited", encoding=encoding, delimiter=dialect.delimiter, header_row=dialect.header_row
        )
        super().__init__(dialect.names, request, limits, source)
        start = sum(map(len, lines[: dialect.data_start]))
        self._line_ends, self._quotes = _count(file, start)
        limits.check(
            "max_cells", self._line_ends * len(self.header), "cells in the table", "Send fewer rows or columns."
        )
        self._file, self._start = (squeeze_blanks(file, start), 0) if dialect.delimiter == " " else (file, start)

    def fetch(self, positions: Collection[int], as_text: Collection[int]) -> Mapping[int, Cells]:
        if len(as_text) < len(positions) and self._quotes % 2 == 0 and not self._mentions_total():
            with suppress(pa.ArrowInvalid):
                if clean := self._read_clean(positions, as_text):
                    return clean
        return self._all_as_text

    def _read_clean(self, positions: Collection[int], as_text: Collection[int]) -> dict[int, Cells] | None:
        """Only the columns used, straight to numbers. None where the whole of a row is needed to judge it."""
        sample = {at: [row[at] for row in self._dialect.sample] for at in positions if at not in as_text}
        numeric = [
            at for at, cells in sample.items() if all(_PLAIN_NUMBER.fullmatch(c) or is_missing(c) for c in cells)
        ]
        decimal = self.decimal or next(filter(None, (shown_mark(Cells.of(sample[at])) for at in numeric)), None)
        # Until a mark is known only whole numbers are safe: any other cell stops this reading.
        types = dict.fromkeys(positions, pa.string()) | dict.fromkeys(numeric, pa.float64() if decimal else pa.int64())
        table = self._parse(types | dict.fromkeys(self._dialect.surplus, pa.string()), decimal or ".")
        columns = {at: _cells(table[str(at)]) for at in types}
        first = next(at for at, name in enumerate(self.header) if name)
        filled = np.zeros(table.num_rows, dtype=bool)
        for at, cells in columns.items():
            if (at > first or cells.text is None) and not filled.all():
                filled |= cells.filled()
        if not filled.all() or any(_cells(table[str(at)]).filled().any() for at in self._dialect.surplus):
            return None
        self.decimal = decimal
        return columns

    @cached_property
    def _all_as_text(self) -> dict[int, Cells]:
        width, misfits = len(self.header), Misfits(self._dialect.delimiter, len(self.header))
        try:
            table = self._parse(dict.fromkeys(range(width), pa.string()), ".", misfits)
        except pa.ArrowInvalid as error:
            raise misfits.problem or _unreadable(error) from None
        columns = [_cells(column) for column in table.columns]
        keep, warnings = data_rows(columns, self.decimal)
        misfits.refuse_notes_among(keep)
        columns = columns if keep.all() else [column.take(keep) for column in columns]
        for at in self._dialect.surplus:
            refuse_surplus(columns[at])
        if self._quotes % 2:
            refuse_open_quote(columns)
        self.warnings += warnings
        return dict(enumerate(columns))

    def _parse(
        self,
        types: dict[int, pa.DataType],
        decimal: Decimal,
        on_misfit: Callable[[arrow_csv.InvalidRow], str] | None = None,
    ) -> pa.Table:
        if self._file.seek(0, 2) <= self._start:
            raise no_rows()
        self._file.seek(self._start)
        marks = MISSING_MARKS if self.request.na_values is None else self.request.na_values
        return arrow_csv.read_csv(
            self._file,
            # Arrow numbers its rows only on one thread.
            arrow_csv.ReadOptions(
                column_names=[str(at) for at in range(len(self.header))],
                block_size=BLOCK * (1 + len(self.header) // 100),
                use_threads=on_misfit is None and self._line_ends > 1000,
            ),
            arrow_csv.ParseOptions(
                delimiter=self._dialect.delimiter, newlines_in_values=self._quotes > 0, invalid_row_handler=on_misfit
            ),
            arrow_csv.ConvertOptions(
                column_types={str(at): kind for at, kind in types.items()},
                include_columns=[str(at) for at in types],
                null_values=["", *map(str, marks)],
                decimal_point=decimal,
            ),
        )

    def _mentions_total(self) -> bool:
        self._file.seek(max(self._start, self._file.seek(0, 2) - 4096 - 32 * len(self.header)))
        return re.search(rf"\b{TOTAL}\b".encode(), self._file.read()) is not None


def _count(file: IO[bytes], start: int) -> tuple[int, int]:
    """Line ends and quotes."""
    line_ends = quotes = 0
    for block in blocks(file, start):
        codes = np.frombuffer(block, np.uint8)
        line_ends += int(np.count_nonzero(codes == ord("\n")) or np.count_nonzero(codes == ord("\r")))
        quotes += int(np.count_nonzero(codes == ord('"')))
    return line_ends, quotes


def _cells(column: pa.ChunkedArray) -> Cells:
    if column.type != pa.string():
        return Cells(numbers=floats(column))
    text = column.combine_chunks()
    # A blank before a quoted cell hides the quotes from the parser.
    if pc.any(pc.starts_with(text, ' "')).as_py():
        text = pc.replace_substring_regex(text, r'^ "(.*)" *$', r"\1")
    return Cells(text=text)


def _unreadable(error: pa.ArrowInvalid) -> Problem:
    if "straddl" in str(error):
        return Problem("invalid_table", "A row of the file is over 1 MiB long. Look for a quote that never closes.")
    return Problem("invalid_table", "The file is no table. Send delimited text, xlsx or Parquet, or set `encoding`.")
