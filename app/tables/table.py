"""A table whose columns are found by name, and typed only when a request uses them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from difflib import get_close_matches

import numpy as np
import pyarrow as pa

from app.arrays import Ints
from app.engine.stream import Stream, Whole
from app.engine.supervision import checkpoint
from app.errors import Problem, quote
from app.lazy import lazy
from app.schemas.base import Notice
from app.schemas.table import Decimal, Declaration, TableRequest
from app.tables.cells import checks, kinds
from app.tables.cells.missing import MISSING_MARKS
from app.tables.cells.numbers import decide_decimal
from app.tables.cells.raw import Cells, cell_text
from app.tables.cells.reader import ColumnReader
from app.tables.cells.use import NEEDS_A_TYPE, NEEDS_LABELS, Use
from app.tables.column import Column, ColumnType, Frame
from app.tables.grid import Grid
from app.tables.layout.header import folded
from app.tables.layout.rows import find_data_rows

Uses = Mapping[str, Use]

_ROW_NAMES = {"", "rownames", "unnamed: 0"}


class Table:
    """The grid supplies the names and the raw cells. The rules for rows and types are the same for every format."""

    def __init__(self, grid: Grid, request: TableRequest) -> None:
        self.header, self.source, self.limits = grid.names, grid.source, grid.limits
        self.warnings: list[Notice] = list(grid.warnings)
        self._grid, self._request = grid, request
        self._na_values = None if request.na_values is None else [cell_text(mark).strip() for mark in request.na_values]
        self._declared = {self.position(name): declared for name, declared in (request.types or {}).items()}

    @property
    def variables(self) -> list[str]:
        """The names that `.` and default column lists stand for: all but row names."""
        names = self.header[1:] if self.header and folded(self.header[0]) in _ROW_NAMES else self.header
        return [name for name in names if name not in ("", "_row") and not name.startswith("__index_level_")]

    def has(self, name: str) -> bool:
        return folded(name) in self._positions

    def position(self, name: str) -> int:
        """Where the column stands. Raises unless just one has this name."""
        alike = self._positions.get(folded(name), [])
        if len(alike) == 1:
            return alike[0]
        found = [position for position in alike if self.header[position] == name] or alike
        if len(found) > 1:
            detail = f"Columns {found[0] + 1} and {found[1] + 1} both match the name {quote(name)}. Rename one."
            raise Problem("invalid_table", detail, column=name)
        if not found:
            raise self._unknown(name)
        return found[0]

    def load(self, names: Iterable[str], *, labels: Collection[str] = (), keep_totals: bool = False) -> "Rows":
        """The data rows of these columns, which must be all that the request uses. `labels` keep their spelling."""
        positions = {name: self.position(name) for name in names}
        declared = {name: self._declared[at] for name, at in positions.items() if at in self._declared}
        labels = {*labels, *(name for name, kind in declared.items() if kind not in ("number", "date"))}
        # With no column asked for, any one tells the number of rows.
        contents = self._grid.read(list(dict.fromkeys(positions.values())) or [0], {positions[name] for name in labels})
        totals = self._request.totals or ("keep" if keep_totals else "skip")
        found = find_data_rows(
            contents, self._all_columns, self._request.skip_rows or [], totals, self._request.decimal
        )
        self.warnings += found.warnings
        cells = {name: contents.columns[position].take(found.positions) for name, position in positions.items()}
        decimal = self._request.decimal or contents.decimal or self._decide_decimal(cells, found.positions)
        if self.source:
            self.source.decimal = decimal
            self.source.na_values = list(MISSING_MARKS) if self._na_values is None else self._na_values
        reader = ColumnReader(found.numbers, decimal, self._request.date_order, self._na_values, bool(self.source))
        return Rows(self, found.positions, cells, declared, reader)

    def load_for(self, *uses: Uses) -> "Rows":
        """The data rows of the columns that have these uses."""
        labels = {name for group in uses for name, use in group.items() if use in NEEDS_LABELS}
        return self.load((name for group in uses for name in group), labels=labels)

    def pieces(self, *uses: Uses) -> Stream[list[Frame]]:
        """Each piece of the rows, as a frame for each set of uses."""
        rows = self.load_for(*uses)
        return Whole([rows.read(group) for group in uses])

    def numeric_pieces(self, names: Collection[str], *others: Uses) -> Stream[list[Frame]]:
        """The same, with a first frame of those among `names` that hold numbers."""
        rows = self.load_for(dict.fromkeys(names, Use.VALUE), *others)
        return Whole([rows.read(group) for group in (dict.fromkeys(rows.numeric_names(names), Use.VALUE), *others)])

    def as_sent(self, positions: Ints) -> list[tuple[str, pa.Array]]:
        """Every column's name, and its text in these rows."""
        return [(self.header[at], text.take(positions)) for at, text in self._grid.as_sent().items()]

    def _decide_decimal(self, used: dict[str, Cells], positions: Ints) -> Decimal:
        if all(cells.text is None for cells in used.values()):
            return "."
        others = (cells.take(positions) for cells in self._all_columns())
        return decide_decimal(used, others, point_by_default=not (self.source and self.source.delimiter == ";"))

    def _all_columns(self) -> Iterator[Cells]:
        everything = range(len(self.header))
        yield from self._grid.read(everything, everything).columns.values()

    @lazy
    def _positions(self) -> dict[str, list[int]]:
        positions = defaultdict(list)
        for position, name in enumerate(self.header):
            positions[folded(name)].append(position)
        return positions

    def _unknown(self, name: str) -> Problem:
        names = {folded(own)[:80]: own for own in self.header if own}
        near = get_close_matches(folded(name)[:80], names, n=1)
        advice = f"Did you mean {quote(names[near[0]])}?" if near else f"The columns are {quote(*names.values())}."
        source = self.source
        if source and source.encoding == "cp1252" and not name.isascii() and not "".join(self.header).isascii():
            advice += " If these names look garbled, set `encoding` to the file's own, such as cp1251 or shift_jis."
        elif source and source.header_row and not near:
            advice += f" They were read from line {source.header_row}; `header_row` names another."
        return Problem("unknown_column", f"The table has no column {quote(name)}. {advice}", column=name)


class Rows:
    """The cells of a table's data rows, ready to be typed."""

    def __init__(
        self,
        table: Table,
        positions: Ints,
        cells: dict[str, Cells],
        declared: dict[str, Declaration],
        reader: ColumnReader,
    ) -> None:
        self.positions = positions  # In the grid.
        self._table, self._cells, self._declared, self._reader = table, cells, declared, reader

    def read(self, uses: Uses) -> Frame:
        """The columns, each typed for its use, and keyed by the request's spelling."""
        columns = {}
        for name, use in uses.items():
            checkpoint()
            columns[name] = self._reader.read(name, self._cells[name], use, self._declared.get(name))
            if uses[name] != Use.LABELS and name not in self._declared:
                self._warn(checks.check_spellings(name, columns[name]))
        numeric = {name: self._cells[name] for name, column in columns.items() if column.kind == "number"}
        for name, cells in numeric.items():
            doubts = checks.check_extremes(name, columns[name], self._reader.rows)
            if uses[name] not in NEEDS_A_TYPE:
                continue
            if cells.text is not None and name not in self._declared:
                if Use.PREDICTOR in uses[name]:
                    checks.refuse_codes(name, columns[name], cells, numeric)
                doubts += [] if self._table.source else checks.numbers_as_text(name, columns[name], cells)
            self._warn(doubts)
        return self._frame(columns)

    def read_like(self, types: Mapping[str, ColumnType]) -> Frame:
        """The columns as a model knows them."""
        columns = {name: self._reader.read_like(name, cells, types[name]) for name, cells in self._cells.items()}
        for name, column in columns.items():
            if column.kind == "number":
                checks.refuse_infinite(name, column, self._reader.rows)
        return self._frame(columns)

    def numeric_names(self, names: Iterable[str]) -> list[str]:
        """Those that hold numbers. One with a stray word counts, so that it is refused and not passed over."""
        found = []
        for name in names:
            cells, declared = self._cells[name], self._declared.get(name)
            kind = declared or (
                cells.type.kind if cells.text is None else kinds.guess_kind(cells, self._reader.na_values)
            )
            if kind == "nearly_number":
                message = f"Column {quote(name)} was left out, as some of its cells are not plain numbers."
                self._table.warnings.append(Notice(code="column_skipped", message=message, column=name))
            elif kind == "number" and not np.isnan(self._reader.read(name, cells, Use.VALUE, declared).values).all():
                found.append(name)
        return found

    def _warn(self, doubts: list[Notice]) -> None:
        self._table.warnings += [doubt for doubt in doubts if doubt not in self._table.warnings]

    def _frame(self, columns: dict[str, Column]) -> Frame:
        if self._table.source:
            self._table.source.date_order = self._reader.date_order_used
        return Frame(self._reader.rows, columns)
