"""Typing the cells of a table's data rows."""

from collections.abc import Iterable, Mapping

import numpy as np

from app.arrays import Ints
from app.engine.supervision import checkpoint
from app.engine.threads import map_partitions
from app.errors import quote, suggest
from app.schemas.base import Notice
from app.schemas.table import Declaration, SentCell, Source
from app.tables.cells import checks, kinds
from app.tables.cells.echo import json_values
from app.tables.cells.raw import Cells
from app.tables.cells.reader import ColumnReader
from app.tables.cells.use import NEEDS_A_TYPE, Use, Uses
from app.tables.cells.value_labels import has_codes
from app.tables.column import Column, ColumnType, Frame

_WORTH_THREADS = 100_000  # Rows.


class DataCells:
    """The cells of a table's data rows, ready to be typed."""

    def __init__(
        self,
        source: Source | None,
        warnings: list[Notice],
        positions: Ints,
        cells: dict[str, Cells],
        declared: dict[str, Declaration],
        reader: ColumnReader,
    ) -> None:
        """Doubts are added to `warnings`, and what was detected to `source`."""
        self.positions = positions  # In the grid.
        self.numbers = reader.rows
        self._source, self._warnings = source, warnings
        self._cells, self._declared, self._reader = cells, declared, reader

    def read(self, uses: Uses) -> Frame:
        """The columns, each typed for its use, and keyed by the request's spelling."""

        def read_one(name: str) -> Column:
            checkpoint()
            return self.read_as(name, uses[name], self._declared.get(name))

        is_long = len(self.numbers) > _WORTH_THREADS and sum(self._cells[name].text is not None for name in uses) > 1
        columns = dict(zip(uses, map_partitions(read_one, list(uses)) if is_long else map(read_one, uses), strict=True))
        for name, use in uses.items():
            if use != Use.LABELS and name not in self._declared:
                self._warn(checks.check_spellings(name, columns[name]))
        numeric = {name: self._cells[name] for name, column in columns.items() if column.kind == "number"}
        for name, cells in numeric.items():
            if uses[name] in NEEDS_A_TYPE and cells.text is not None and name not in self._declared:
                if Use.PREDICTOR in uses[name]:
                    checks.refuse_codes(name, columns[name], cells, numeric, self._reader.declaring(name, "number"))
                self._warn([] if self._source else checks.numbers_as_text(name, columns[name], cells))
        return self._frame(columns)

    def read_as(self, name: str, use: Use, declared: Declaration | None) -> Column:
        """One column, without the checks that need all of a table's rows."""
        column = self._reader.read(name, self._cells[name], use, declared)
        checks.refuse_infinite(name, column, self.numbers)
        return column

    def refuse_code_na(self, name: str) -> None:
        checks.refuse_code_na(name, self._cells[name])

    def read_like(self, types: Mapping[str, ColumnType], *, allow_infinite: bool = False) -> Frame:
        """Reads the named columns with the types that a model knows them by."""
        columns = {name: self._reader.read_like(name, self._cells[name], known) for name, known in types.items()}
        for name, column in columns.items():
            if column.kind != "category" and not allow_infinite:
                checks.refuse_infinite(name, column, self._reader.rows)
        return self._frame(columns)

    def as_sent(self, name: str) -> list[SentCell]:
        """A column for a JSON answer."""
        return json_values(self._cells[name], self._reader, self._declared.get(name))

    def numeric_names(self, names: Iterable[str]) -> list[str]:
        """The names of the columns that hold numbers. One with a stray word counts, so that it is refused and not
        passed over.
        """
        found, coded = [], []
        for name in names:
            cells, declared = self._cells[name], self._declared.get(name)
            kind = declared or (
                cells.type.kind if cells.text is None else kinds.guess_kind(cells, self._reader.na_values)
            )
            if kind == "nearly_number":
                message = f"Column {quote(name)} was left out, as some of its cells are not plain numbers."
                self._warnings.append(Notice(code="column_skipped", message=message, column=name))
            elif kind == "number" and not np.isnan(self._reader.read(name, cells, Use.VALUE, declared).values).all():
                found.append(name)
            elif not declared and has_codes(cells.type):
                coded.append(name)
        if coded:
            message = f"The labelled columns {quote(*coded)} were left out. `types` can declare them numbers."
            ways = [
                suggest(
                    "Use their codes", types={**(self._reader.request.types or {}), **dict.fromkeys(coded, "number")}
                )
            ]
            self._warnings.append(Notice(code="column_skipped", message=message, column=coded[0], suggestions=ways))
        return found

    def _warn(self, doubts: list[Notice]) -> None:
        self._warnings += [doubt for doubt in doubts if doubt not in self._warnings]

    def _frame(self, columns: dict[str, Column]) -> Frame:
        if self._source:
            self._source.date_order = self._reader.date_order_used or self._source.date_order
        return Frame(self._reader.rows, columns)
