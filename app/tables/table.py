"""A table whose columns are found by name and typed only when a request uses them."""

import unicodedata
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from difflib import get_close_matches
from functools import cached_property

import numpy as np

from app.errors import Problem, quote
from app.schemas.base import Notice
from app.schemas.table import Decimal, Source, TableRequest
from app.settings import Limits
from app.tables.cells import MISSING_MARKS, Cells, cell_text
from app.tables.column import ColumnType, Frame
from app.tables.judge import Judge
from app.tables.numbers import decide_decimal

_ROW_NAMES = {"", "rownames", "unnamed: 0", "__index_level_0__"}


class Table(ABC):
    """A format supplies the header and the raw cells; the rules for names and types are here."""

    def __init__(self, header: list[str], request: TableRequest, limits: Limits, source: Source | None) -> None:
        limits.check("max_table_columns", len(header), "columns in the table", "Send only the columns needed.")
        self.header, self.request, self.limits, self.source = header, request, limits, source
        self.decimal: Decimal | None = request.decimal
        self.na_values = None if request.na_values is None else [cell_text(mark).strip() for mark in request.na_values]
        self.warnings: list[Notice] = []

    @abstractmethod
    def fetch(self, positions: Collection[int], as_text: Collection[int]) -> Mapping[int, Cells]:
        """The data rows of these columns. Those in `as_text` keep their spelling, even if they look like numbers."""

    @property
    def variables(self) -> list[str]:
        """The names that `.` and default column lists stand for."""
        row_names = bool(self.header) and _folded(self.header[0]) in _ROW_NAMES
        return [name for name in self.header[row_names:] if name]

    def has(self, name: str) -> bool:
        return name in self.header or len(self._positions.get(_folded(name), ())) > 0

    def position(self, name: str) -> int:
        alike = self._positions.get(_folded(name), [])
        found = [position for position in alike if self.header[position] == name] or alike
        if len(found) > 1:
            raise Problem(
                "invalid_table",
                f"Columns {found[0] + 1} and {found[1] + 1} both match the name {quote(name)}. Rename one.",
                column=name,
            )
        if not found:
            raise self._unknown(name)
        return found[0]

    def read(self, names: Iterable[str], like: Mapping[str, ColumnType] | None = None) -> Frame:
        """The named columns, keyed by the request's spelling. `like` gives the types that a model expects."""
        positions = {name: self.position(name) for name in names}
        labels = {name for name in positions if like and like[name].kind == "category"}
        # With no column asked for, any one tells the number of rows.
        fetched = self.fetch(set(positions.values()) or {0}, {positions[name] for name in labels})
        rows = len(next(iter(fetched.values())))
        if rows == 0:
            raise no_rows()
        cells = {name: fetched[position] for name, position in positions.items()}
        judge = self._judge({name: column for name, column in cells.items() if name not in labels})
        columns = {
            name: judge.column_like(name, column, like[name]) if like else judge.column(name, column)
            for name, column in cells.items()
        }
        if self.source:
            self.source.date_order = judge.date_order_used
        elif not like:
            self.warnings += [
                _numbers_as_text(name)
                for name, column in columns.items()
                if column.kind == "number" and not cells[name].has_number().any() and not np.isnan(column.values).all()
            ]
        return Frame(np.arange(1, rows + 1), columns)

    def everything(self) -> Iterator[tuple[str, Cells]]:
        """Every column as it was written."""
        positions = range(len(self.header))
        fetched = self.fetch(positions, positions)
        yield from ((name, fetched[position]) for position, name in enumerate(self.header))

    def _judge(self, used: dict[str, Cells]) -> Judge:
        decimal = self.decimal or decide_decimal(
            used,
            (cells for _, cells in self.everything()),
            point_by_default=not (self.source and self.source.delimiter == ";"),
        )
        if self.source:
            self.source.decimal = decimal
            self.source.na_values = list(MISSING_MARKS) if self.na_values is None else self.na_values
        return Judge(decimal, self.request.date_order, self.na_values, from_file=self.source is not None)

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions = defaultdict(list)
        for position, name in enumerate(self.header):
            positions[_folded(name)].append(position)
        return positions

    def _unknown(self, name: str) -> Problem:
        names = {_folded(own)[:80]: own for own in self.header if own}
        near = get_close_matches(_folded(name)[:80], names, n=1)
        advice = f"Did you mean {quote(names[near[0]])}?" if near else f"The columns are {quote(*names.values())}."
        if not near and self.source and self.source.header_row:
            advice += f" They were read from line {self.source.header_row}; `header_row` names another."
        return Problem("unknown_column", f"The table has no column {quote(name)}. {advice}", column=name)


def no_rows() -> Problem:
    return Problem("invalid_table", "The table has no data rows. Send column names and at least one row.")


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()


def _numbers_as_text(name: str) -> Notice:
    message = f"Column {quote(name)} holds numbers as text, and was read as numbers. factor() makes them categories."
    return Notice(code="numbers_as_text", message=message, column=name)
