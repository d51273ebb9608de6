"""A table whose columns are found by name, and typed only when a request uses them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping

import pyarrow as pa

from app.arrays import Ints
from app.engine.stream import Stream, Whole
from app.engine.threads import map_partitions
from app.errors import Problem, Rewrite, Suggestion, quote, suggest
from app.lazy import lazy
from app.schemas.base import Notice
from app.schemas.table import Decimal, Declaration, SentCell, TableRequest
from app.spelling import nearest_name, option, spell_name
from app.tables.cells.echo import json_values
from app.tables.cells.missing import MISSING_MARKS
from app.tables.cells.numbers import decide_decimal
from app.tables.cells.raw import Cells, cell_text
from app.tables.cells.reader import ColumnReader
from app.tables.cells.use import NEEDS_LABELS, Use, Uses
from app.tables.column import ColumnType, Frame
from app.tables.data_cells import DataCells
from app.tables.grid import Contents, Grid
from app.tables.layout.header import folded
from app.tables.layout.rows import DataRows, find_data_rows
from app.tables.layout.second_table import refuse_second_table

_ROW_NAMES = {"", "rownames", "unnamed: 0"}


class Table:
    """The grid supplies the names and the raw cells. The rules for rows and types are the same for every format."""

    is_in_pieces = False  # Whether it is too large to be loaded, and is read anew on each pass.

    def __init__(self, grid: Grid, request: TableRequest, *, expects_comma: bool = False) -> None:
        """If a decimal comma is expected, a number such as 1,250 is not taken for thousands by default."""
        self._expects_comma = expects_comma or bool(grid.source and grid.source.delimiter == ";")
        self.header, self.source, self.limits = grid.names, grid.source, grid.limits
        self.warnings: list[Notice] = list(grid.warnings)
        self._grid, self.request = grid, request
        self._na_values = None if request.na_values is None else [cell_text(mark).strip() for mark in request.na_values]
        self._declared = {self.position(name): own for name, own in (request.types or {}).items() if own is not None}

    @property
    def variables(self) -> list[str]:
        """The names that `.` and default column lists stand for: all but row names."""
        names = self.header[1:] if self.header and folded(self.header[0]) in _ROW_NAMES else self.header
        return [name for name in names if name not in ("", "_row") and not name.startswith("__index_level_")]

    @property
    def shown_names(self) -> list[str]:
        """The header, with a number after each name that an earlier column has too."""
        counts, shown = Counter[str](), []
        for name in self.header:
            counts[name] += 1
            shown.append(name if counts[name] == 1 or not name else f"{name} ({counts[name]})")
        return shown

    def declaration(self, name: str) -> Declaration | None:
        return self._declared.get(self.position(name))

    def has_twin(self, name: str) -> bool:
        """Whether another column's name differs from this one only in letter case."""
        return len(self._positions[folded(name)]) > 1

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

    def load(self, names: Iterable[str], *, labels: Collection[str] = (), keep_totals: bool = False) -> DataCells:
        """The data rows of these columns, which must be all that the request uses. `labels` keep their spelling."""
        positions = {name: self.position(name) for name in names}
        declared = {name: self._declared[at] for name, at in positions.items() if at in self._declared}
        labels = {*labels, *(name for name, kind in declared.items() if kind not in ("number", "date"))}
        # With no column asked for, any one tells the number of rows.
        contents = self._grid.read(list(dict.fromkeys(positions.values())) or [0], {positions[name] for name in labels})
        in_use = {at for name, at in positions.items() if name not in labels}
        found = self._data_rows(contents, self._all_columns, keep_totals=keep_totals, in_use=in_use)
        cells = {name: contents.columns[position].take(found.positions) for name, position in positions.items()}
        decimal = self.request.decimal or contents.decimal or self._decide_decimal(cells, found.positions)
        if self.source:
            self.source.decimal = decimal
            self.source.na_values = list(MISSING_MARKS) if self._na_values is None else self._na_values
        reader = ColumnReader(
            found.numbers, decimal, self.request.date_order, self._na_values, self.source, self.request
        )
        return DataCells(self.source, self.warnings, found.positions, cells, declared, reader)

    def load_for(self, *uses: Uses) -> DataCells:
        """The data rows of the columns that have these uses."""
        labels = {name for group in uses for name, use in group.items() if use in NEEDS_LABELS}
        return self.load((name for group in uses for name in group), labels=labels)

    def pieces(self, *uses: Uses) -> Stream[list[Frame]]:
        """Each piece of the rows, as a frame for each set of uses."""
        rows = self.load_for(*uses)
        return Whole([rows.read(group) for group in uses])

    def numeric_pieces(self, names: Collection[str], *others: Uses) -> Stream[list[Frame]]:
        """Each piece of the rows, as a frame of the numeric columns among `names` and one for each set of uses."""
        rows = self.load_for(dict.fromkeys(names, Use.VALUE), *others)
        return Whole([rows.read(group) for group in (dict.fromkeys(rows.numeric_names(names), Use.VALUE), *others)])

    def pieces_like(self, types: Mapping[str, ColumnType]) -> Stream[Frame]:
        """Each piece of the rows, with these columns as a model knows them."""
        return Whole(self.load(types, labels=needing_text(types)).read_like(types))

    def as_sent(self, positions: Ints, names: Iterable[str] | None = None) -> list[tuple[str, pa.Array]]:
        """The name of each column, by default of all, and its text in these rows."""
        columns = range(len(self.header)) if names is None else list(map(self.position, names))
        return [(self.header[at], text.take(positions)) for at, text in self._grid.as_sent(columns).items()]

    def values_as_sent(self) -> tuple[Ints, list[list[SentCell]]]:
        """The rows' numbers, and every column for a JSON answer, even one that no request could name."""
        found, columns = self.raw_rows(keep_totals=True)
        decimal = self.request.decimal or (self.source and self.source.decimal) or "."
        order = self.request.date_order or (self.source and self.source.date_order) or None
        reader = ColumnReader(found.numbers, decimal, order, self._na_values, self.source)
        return found.numbers, [json_values(cells, reader, self._declared.get(at)) for at, cells in enumerate(columns)]

    def raw_rows(self, *, keep_totals: bool = False) -> tuple[DataRows, list[Cells]]:
        """The data rows, and every column's cells in them as they were sent."""
        everything = range(len(self.header))
        contents = self._grid.read(everything, everything)
        # Each column will be asked whether it is plain numbers, and here all the cores can find out.
        long = [cells for cells in contents.columns.values() if cells.text is not None and len(cells) > 10_000]
        list(map_partitions(lambda cells: cells.plain_numbers, long))
        found = self._data_rows(contents, contents.columns.values, keep_totals=keep_totals, in_use=None)
        return found, [contents.columns[at].take(found.positions) for at in everything]

    def _data_rows(
        self,
        contents: Contents,
        all_columns: Callable[[], Iterable[Cells]],
        *,
        keep_totals: bool,
        in_use: Collection[int] | None,
    ) -> DataRows:
        request = self.request
        totals = request.totals or ("keep" if keep_totals else "skip")
        if self._grid.source and self._grid.source.header_row:
            refuse_second_table(contents, self.header, request.skip_rows or [], self._na_values or [])
        found = find_data_rows(contents, all_columns, request.skip_rows or [], totals, request.decimal, in_use)
        self.warnings += found.warnings
        return found

    def _decide_decimal(self, used: dict[str, Cells], positions: Ints) -> Decimal:
        if all(cells.text is None for cells in used.values()):
            return "."
        others = (cells.take(positions) for cells in self._all_columns())
        return decide_decimal(used, others, point_by_default=not self._expects_comma)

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
        near = nearest_name(name, self.header)
        advice = f"Did you mean {quote(near)}?" if near else f"The columns are {quote(*filter(None, self.header))}."
        ways: list[Suggestion | Rewrite] = [Rewrite(f"Use {near}", spell_name(name), spell_name(near))] if near else []
        source = self.source
        if sheets := self._grid.sheets_with.get(folded(name)):
            advice = f"The sheet {quote(*sheets)} has it: send {option('sheet', sheets[0])}."
            ways = [*(suggest(f"Read the sheet {sheet}", sheet=sheet, header_row=None) for sheet in sheets), *ways]
        elif source and source.encoding == "cp1252" and not name.isascii() and not "".join(self.header).isascii():
            advice += " If these names look garbled, set `encoding` to the file's own, such as cp1251 or shift_jis."
        elif source and source.header_row and not near:
            advice += f" They were read from line {source.header_row}; `header_row` names another."
        return Problem(
            "unknown_column", f"The table has no column {quote(name)}. {advice}", column=name, suggestions=ways
        )


def needing_text(types: Mapping[str, ColumnType]) -> list[str]:
    """A category's spelling matters, and so does whether a date names its zone."""
    return [name for name, known in types.items() if known.kind == "category" or known.zones]
