"""A delimited text file, parsed by Arrow once its dialect is known."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cached_property
from itertools import chain
from typing import IO

import numpy as np
import pyarrow as pa

from app.errors import Problem
from app.schemas.table import FileOptions, Source, TableRequest
from app.settings import Limits
from app.tables.cells import MISSING_MARKS, Cells
from app.tables.dialect import detect_dialect
from app.tables.footer import data_rows
from app.tables.header import is_missing
from app.tables.misfits import Misfits, refuse_open_quote, refuse_surplus
from app.tables.numbers import shown_mark
from app.tables.table import Table
from app.tables.text import detect_encoding, first_lines, squeeze_blanks, to_utf8
from app.tables.text_rows import TextRows
from app.tables.totals import LABEL, Totals

_PLAIN_NUMBER = re.compile(r"\s*-?[0-9]*[.,]?[0-9]+(?:[eE][-+]?[0-9]+)?\s*")


class DelimitedTable(Table):
    def __init__(self, file: IO[bytes], options: FileOptions, request: TableRequest, limits: Limits) -> None:
        encoding = options.encoding or detect_encoding(file)
        file = file if encoding == "utf-8" and not options.encoding else to_utf8(file, encoding)
        lines = first_lines(file, extra=options.header_row or 0)
        text = [line.decode(errors="replace").removeprefix("\ufeff") for line in lines]
        delimiter = "\t" if options.delimiter in ("tab", r"\t") else options.delimiter
        self._dialect = dialect = detect_dialect(text, delimiter, options.header_row)
        if any("\0" in name for name in dialect.names):
            detail = "The file's header holds zero bytes. Send a text file, or set `encoding`, such as to utf-16-le."
            raise Problem("invalid_table", detail)
        source = Source(
            format="delimited", encoding=encoding, delimiter=dialect.delimiter, header_row=dialect.header_row
        )
        super().__init__(dialect.names, request, limits, source)
        start = sum(map(len, lines[: dialect.data_start]))
        if dialect.delimiter == " ":
            file, start = squeeze_blanks(file, start), 0
        self._rows = TextRows(file, start, dialect.delimiter, len(self.header))
        limits.check("max_cells", self._rows.line_ends * len(self.header), "cells in the table", "Send fewer.")

    def fetch(self, positions: Collection[int], as_text: Collection[int]) -> Mapping[int, Cells]:
        ends = " ".join([*chain(*self._dialect.sample[:1]), self._rows.tail.decode(errors="replace")])
        if len(as_text) < len(positions) and self._rows.quotes % 2 == 0 and not LABEL.search(ends):
            with suppress(pa.ArrowInvalid):
                if clean := self._read_clean(positions, as_text):
                    return clean
        return self._all_as_text

    def _read_clean(self, positions: Collection[int], as_text: Collection[int]) -> dict[int, Cells] | None:
        """Only the columns used, straight to numbers. None where the whole of a row is needed to judge it."""
        sample = {at: [row[at] for row in self._dialect.sample] for at in positions if at not in as_text}
        numeric = [at for at, cells in sample.items() if all(map(_is_plain, cells[:20]))]
        decimal = self.decimal or next(filter(None, (shown_mark(Cells.of(sample[at])) for at in numeric)), None)
        types = dict.fromkeys([*positions, *self._dialect.surplus], pa.string())
        # Until a mark is known only whole numbers are safe: any other cell stops this reading.
        types |= dict.fromkeys(numeric, pa.float64() if decimal else pa.int64())
        columns = self._rows.parse(types, decimal or ".", MISSING_MARKS if self.na_values is None else self.na_values)
        # A row with nothing here but text in the first column may be empty, or a note.
        first = next((at for at, name in enumerate(self.header) if name), 0)
        filled = np.zeros(len(columns[min(positions)]), dtype=bool)
        for at, cells in columns.items():
            if (at > first or cells.text is None) and not filled.all():
                filled |= cells.filled()
        if not filled.all() or any(columns[at].filled().any() for at in self._dialect.surplus):
            return None
        if Totals(list(columns.values()), decimal).end_in_bare_sums(np.arange(len(filled)), fewest_columns=1):
            return None
        self.decimal = decimal
        return columns

    @cached_property
    def _all_as_text(self) -> dict[int, Cells]:
        width, misfits = len(self.header), Misfits(self._dialect.delimiter, len(self.header))
        try:
            columns = list(self._rows.parse(dict.fromkeys(range(width), pa.string()), on_misfit=misfits).values())
        except pa.ArrowInvalid as error:
            raise misfits.problem or _unreadable(error) from None
        keep, warnings = data_rows(columns, self.decimal)
        misfits.refuse_notes_among(keep)
        for at in range(width):  # One at a time, so that each old column is freed.
            columns[at] = columns[at].take(keep)
        for at in self._dialect.surplus:
            refuse_surplus(columns[at])
        if self._rows.quotes % 2:
            refuse_open_quote(columns)
        self.warnings += warnings
        return dict(enumerate(columns))


def _is_plain(cell: str) -> bool:
    return bool(_PLAIN_NUMBER.fullmatch(cell)) or is_missing(cell)


def _unreadable(error: pa.ArrowInvalid) -> Problem:
    if "straddl" in str(error):
        return Problem("invalid_table", "A row of the file is too long, at over 1 MiB. Look for a quote left open.")
    return Problem("invalid_table", "The file is no table. Send delimited text, xlsx or Parquet, or set `encoding`.")
