"""A table that lies in Parquet files, and is read anew on each pass.

Its first rows are opened as an ordinary table. The types and the refusals that they give then hold for every piece.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from app.datasets.batches import Batch, BatchGrid, read_batches, read_rows, stretches_of
from app.datasets.parts import Parts
from app.engine.stream import Runner, Stream, fits_in_memory
from app.errors import Problem, not_in_pieces
from app.schemas.table import Declaration, Source, TableRequest
from app.settings import Limits
from app.tables.cells.dates import DATE_ORDERS
from app.tables.cells.kinds import are_codes
from app.tables.cells.use import NEEDS_A_TYPE, NEEDS_LABELS, Use, Uses
from app.tables.column import Column, ColumnType, Frame
from app.tables.formats.columnar import is_text
from app.tables.grid import Contents, Grid
from app.tables.joining import in_natural_order
from app.tables.table import Table

_FIRST_ROWS, _FIRST_BYTES = 10_000, 2**25


class PartsTable(Table):
    is_in_pieces = True

    def __init__(self, parts: Parts, request: TableRequest, limits: Limits, run: Runner) -> None:
        self._schema, self._stretches, self._parts, self._run = parts.schema(), stretches_of(parts), parts, run
        super().__init__(_NamesOnly(self._schema.names, Source(format="parquet"), limits), request)

    def page(self, rows: range, names: Iterable[str] | None = None) -> Table:
        """Some rows of some columns, by default of all, as an ordinary table."""
        schema = self._schema if names is None else self._schema_of(names)
        self.limits.check("max_cells", len(rows) * len(schema), "cells in the rows asked for", "Lower `limit`.")
        batch = read_rows(schema, self._stretches, rows, 8 * len(rows) * len(schema) + self.limits.max_unzipped_bytes)
        if len(batch.table) < len(rows):
            detail = "The rows asked for hold too much text (FITLINE_MAX_UNZIPPED_BYTES). Lower `limit`."
            raise Problem("limit_exceeded", detail)
        return _as_table(batch, self._options_for(schema), self.limits)

    def first_rows(self, names: Collection[str]) -> Table:
        """The rows that settle the types."""
        schema = self._schema_of(names)
        return self._settling(self._first(schema, _FIRST_BYTES + 8 * _FIRST_ROWS * len(schema)))

    def first_rows_of_each(self, names: Sequence[str]) -> Iterator[tuple[str, Table]]:
        """Each column's own, in order. As many columns are read together as memory allows."""
        count = min(_FIRST_ROWS, self._parts.rows)
        is_few = len(names) == 1 or 8 * count * len(names) < _FIRST_BYTES
        rows = self._first(self._schema_of(names), _FIRST_BYTES) if is_few else None
        if rows is not None and (len(rows) == count or len(names) == 1):
            yield from ((name, self._settling(rows.select([name]))) for name in rows.column_names)
        else:
            del rows
            yield from self.first_rows_of_each(names[: len(names) // 2])
            yield from self.first_rows_of_each(names[len(names) // 2 :])

    def _first(self, schema: pa.Schema, most_bytes: int) -> pa.Table:
        return read_rows(schema, self._stretches, range(min(_FIRST_ROWS, self._parts.rows)), most_bytes).table

    def _settling(self, rows: pa.Table) -> Table:
        """A partition's column is given all its values, as the first files have few."""
        for at, field in enumerate(schema := rows.schema):
            if is_text(field.type) and (values := self._parts.partition_values(field.name)):
                rows = rows.set_column(at, field, pa.array(np.resize(np.array(values, object), len(rows)), field.type))
        return _as_table(Batch(0, rows), self._options_for(schema), self.limits)

    def pieces(self, *uses: Uses) -> Stream[list[Frame]]:
        names = list(dict.fromkeys(name for group in uses for name in group))
        first = self.first_rows(names)
        frames = first.pieces(*uses).whole()
        self.source = first.source
        if first.source and first.source.date_order and not self.request.date_order:
            detail = "Some dates are text with the day or the month first. Set `date_order` to dmy or mdy."
            ways = sorted(
                DATE_ORDERS, key=lambda way: way.fields != {"date_order": first.source and first.source.date_order}
            )
            raise Problem("ambiguous_value", detail, suggestions=ways)
        readings = [
            {name: self._reading(name, group[name], frame.columns[name]) for name in group}
            for group, frame in zip(uses, frames, strict=True)
        ]
        options = self._options_for(schema := self._schema_of(names))
        options = options.model_copy(update={"decimal": first.source and first.source.decimal})
        return self._batches(schema).mapped(partial(_frames, readings, options, self.limits))

    def numeric_pieces(self, names: Collection[str], *others: Uses) -> Stream[list[Frame]]:
        def is_numeric(name: str) -> bool:
            kind, declared = self._schema.field(at := self.position(name)).type, self._declared.get(at)
            is_number = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
            return declared == "number" if declared else is_number or name in self._parts.conflicts

        return self.pieces(dict.fromkeys(filter(is_numeric, names), Use.VALUE), *others)

    def pieces_like(self, types: Mapping[str, ColumnType]) -> Stream[Frame]:
        options, limits = self._options_for(schema := self._schema_of(types)), self.limits
        return self._batches(schema).mapped(lambda batch: _as_table(batch, options, limits).pieces_like(types).whole())

    def _batches(self, schema: pa.Schema) -> Stream[Batch]:
        return Stream(self._stretches, partial(read_batches, schema), self._run, fits_in_memory(self._parts.rows))

    def _schema_of(self, names: Iterable[str]) -> pa.Schema:
        """The schema of the named columns. If none is named, it has the first, which gives the number of rows."""
        fields = [self._schema.field(at) for at in sorted(set(map(self.position, names)))]
        for name in (field.name for field in fields if field.name in self._parts.conflicts):
            raise self._parts.conflict(name)
        return pa.schema(fields or [self._schema.field(0)])

    def _options_for(self, schema: pa.Schema) -> TableRequest:
        """A row that sums up others would be found in one piece and missed in the next, so none is looked for."""
        types = {self.header[at]: kind for at, kind in self._declared.items() if self.header[at] in schema.names}
        return self.request.model_copy(update={"types": types, "totals": "keep"})

    def _reading(self, name: str, use: Use, first: Column) -> "_Reading":
        at = self.position(name)
        declared = self._declared.get(at)
        if not is_text(self._schema.field(at).type) or declared not in (None, "category"):
            return _Reading(use, declared)
        as_labels = declared or first.kind == "category" or np.isnan(first.values).all()
        if as_labels or (first.kind == "number" and use not in NEEDS_A_TYPE):
            may_have_code_na = self.request.na_values is None and are_codes(pa.array(first.levels, pa.string()))
            return _Reading(use, "text", sorts_numerals=True, may_have_code_na=may_have_code_na and bool(first.levels))
        return _Reading(use, first.kind)


@dataclass(frozen=True)
class _Reading:
    use: Use
    declared: Declaration | None
    sorts_numerals: bool = False
    may_have_code_na: bool = False  # Whether the first rows hold codes such as DE, so that a later NA may be one.


class _NamesOnly(Grid):
    def read(self, positions: Sequence[int], spelled: Collection[int]) -> Contents:
        raise not_in_pieces("This")


def _as_table(batch: Batch, options: TableRequest, limits: Limits) -> Table:
    return Table(BatchGrid(batch, limits), options)


def _frames(readings: list[dict[str, _Reading]], options: TableRequest, limits: Limits, batch: Batch) -> list[Frame]:
    table, frames = _as_table(batch, options, limits), []
    for group in readings:
        cells = table.load(group, labels=[name for name, reading in group.items() if reading.use in NEEDS_LABELS])
        for name in (name for name, reading in group.items() if reading.may_have_code_na):
            cells.refuse_code_na(name)
        columns = {name: cells.read_as(name, reading.use, reading.declared) for name, reading in group.items()}
        for name in (name for name, reading in group.items() if reading.sorts_numerals and reading.use != Use.GROUPS):
            columns[name] = columns[name].with_levels(in_natural_order(columns[name].levels))
        frames.append(Frame(cells.numbers, columns))
    return frames
