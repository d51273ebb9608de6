"""A delimited text file."""

import csv
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from app.engine.supervision import checkpoint
from app.errors import Problem
from app.schemas.table import Decimal, FileOptions, Source, TableRequest
from app.settings import Limits
from app.tables.cells.missing import is_missing
from app.tables.cells.raw import cell_text
from app.tables.formats.shared_file import SharedFile
from app.tables.formats.text import BLOCK, first_lines, squeeze_blanks
from app.tables.formats.text_columns import Gathered, Request, gather
from app.tables.formats.text_rows import TextRows
from app.tables.grid import Contents, Grid, Misfit
from app.tables.layout.dialect import detect_dialect
from app.tables.layout.header import is_value
from app.tables.layout.quotes import find_stray_quote
from app.tables.layout.rows import MEND_THE_ROW

_PLAIN_NUMBER = re.compile(r"-?[0-9]+(?:[.,][0-9]+)?(?:[eE][-+]?[0-9]+)?")
# Unlike 1.200, whose mark may be for thousands.
_READS_ONE_WAY = re.compile(r"^-?(?:0|[0-9]{4,})[.,]|[.,](?:[0-9]{1,2}|[0-9]{4,})(?:[eE]|$)")


class DelimitedGrid(Grid):
    def __init__(
        self,
        file: SharedFile,
        source: Source,
        options: FileOptions,
        request: TableRequest,
        wanted: Collection[str],
        limits: Limits,
    ) -> None:
        """`file` is in UTF-8, and `wanted` are the request's names, folded."""
        checkpoint(cells=file.expected_size / 8)
        lines = first_lines(file.read_at(0, BLOCK))
        text = [line.decode(errors="replace").removeprefix("\ufeff") for line in lines]
        delimiter = "\t" if options.delimiter in ("tab", r"\t") else options.delimiter
        self._dialect = dialect = detect_dialect(text, delimiter, options.header_row, wanted)
        source.delimiter, source.header_row = dialect.separator.delimiter, dialect.header_row
        super().__init__(dialect.names, source, limits)
        self.warnings = dialect.warnings
        start = sum(map(len, lines[: dialect.data_start]))
        if dialect.separator.runs:
            file, start = SharedFile(squeeze_blanks(file.whole(), start)), 0
        self._rows = TextRows(file, start, dialect.separator.delimiter, len(self.names), limits)
        self._decimal = request.decimal
        self._na_values = None if request.na_values is None else list(map(cell_text, request.na_values))

    def read(self, positions: Sequence[int], spelled: Collection[int]) -> Contents:
        dialect = self._dialect
        first = next((at for at in range(len(self.names)) if any(row[at].strip() for row in dialect.sample)), 0)
        # Only a column that shows fractions may lose its spelling: whole numerals could turn out to be codes.
        unspelled = {at: [row[at] for row in dialect.sample[:30]] for at in positions if at not in spelled}
        marks = {at: mark for at, cells in unspelled.items() if (mark := _mark_of_plain_numbers(cells))}
        shown = (mark for at, mark in marks.items() if any(map(_READS_ONE_WAY.search, unspelled[at])))
        decimal = self._decimal or next(shown, None)
        as_numbers = dict.fromkeys(at for at, mark in marks.items() if mark == decimal).keys()
        as_text = {*positions, first, *dialect.surplus} - as_numbers
        candidates = dict.fromkeys([*positions, *range(len(self.names))])
        filled = list(islice((at for at in candidates if not any(is_missing(row[at]) for row in dialect.sample)), 2))
        found = gather(self._rows, Request(as_text, as_numbers, decimal or ".", self._na_values, filled))
        if not_plain := as_numbers - found.numbers.keys():
            again = gather(self._rows, Request(not_plain, (), ".", None, filled))
            found.texts.update({at: again.texts[at] for at in not_plain})
        self._refuse_lost_cells(found)
        columns = found.texts | found.numbers
        return Contents(
            {at: replace(columns[at], quoted=True) if at in dialect.quoted else columns[at] for at in positions},
            [columns[first], *(cells for at, cells in found.texts.items() if at != first)],
            found.filled,
            [
                Misfit(position, text, cells, self._is_prose(text))
                for position, cells, text in found.misfits
                if not (dialect.has_comments and text.startswith("#"))
            ],
            decimal=decimal,
        )

    def _refuse_lost_cells(self, found: Gathered) -> None:
        """The parser has no complaint about a stray quote, or about a cell beyond the header."""
        dialect, quotes = self._dialect, self._rows.survey.quotes
        if quotes and (stray := find_stray_quote(found.texts, dialect, unbalanced=quotes % 2 == 1)):
            row = np.count_nonzero(found.filled[: stray.position]) + 1
            misfits = sum(position <= stray.position for position, _, _ in found.misfits)
            line = dialect.data_start + stray.position + stray.lines_within + misfits + 1
            detail = (
                f"A quote that opens on line {line}, in data row {row}, takes in the lines below it, which look like "
                'rows. Remove it, or write a cell that holds a quote in quotes, with that one doubled: """".'
            )
            raise Problem("invalid_table", detail, rows=[row])
        for at in dialect.surplus:
            if (filled := found.texts[at].filled()).any():
                row = np.count_nonzero(found.filled[: filled.argmax()]) + 1
                detail = f"Data row {row} has more cells than the header. {MEND_THE_ROW}"
                raise Problem("invalid_table", detail, rows=[row])

    def _is_prose(self, line: str) -> bool:
        """A typed sentence splits at its own commas or blanks, but does not begin with a value."""
        cells = next(csv.reader([" ".join(line[:1000].splitlines())], delimiter=self._dialect.separator.delimiter), [])
        words = [cell for cell in cells if cell.strip()]
        sentence = ": " in line or all(cell.startswith(" ") and not is_value(cell) for cell in words[1:])
        swallows_lines = '"' in line and len(line.splitlines()) > 1 and not line.rstrip().endswith('"')
        return bool(words) and not is_value(words[0]) and sentence and not swallows_lines


def _mark_of_plain_numbers(cells: list[str]) -> Decimal | None:
    """The one mark in these cells, if they are all plain numbers or missing."""
    numbers = list(filter(_PLAIN_NUMBER.fullmatch, cells))
    if len(numbers) < len(cells) and not all(map(is_missing, set(cells).difference(numbers))):
        return None
    has_point, has_comma = ("." in (text := "".join(numbers))), "," in text
    return None if has_point == has_comma else "." if has_point else ","
