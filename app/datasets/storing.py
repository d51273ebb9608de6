"""Turning an uploaded table into a data set."""

from collections.abc import Collection, Sequence
from copy import copy
from typing import Self

import numpy as np
import pyarrow as pa

from app.arrays import Ints
from app.datasets.arrays import Chunk, encode_chunks
from app.datasets.dataset import Dataset, reading_options
from app.datasets.profile import profile_column, read_leniently
from app.datasets.stored import ROWS_LEFT_OUT, StoredColumn
from app.engine.threads import map_partitions
from app.model.identity import Identity
from app.schemas.datasets import ColumnProfile
from app.schemas.table import Source
from app.tables.cells import kinds
from app.tables.cells.numbers import reads_two_ways, shown_mark
from app.tables.cells.raw import Cells
from app.tables.column import Column
from app.tables.grid import Contents, Grid
from app.tables.table import Table


def prepare_dataset(table: Table, identity: Identity) -> tuple[Dataset, list[Chunk]]:
    """The data set for a table, and the chunks of its cells."""
    found, columns = table.raw_rows()
    grid, options = (
        _RawGrid(table, columns, found.numbers),
        table.request.model_copy(update={"skip_rows": None, "data": None}),
    )
    # A typed date may have digits and a zone that its number of days has not.
    sent = {
        at: table.as_sent(found.positions, [name])[0][1]
        for at, name in enumerate(table.header)
        if columns[at].type.kind == "date" and table.header.count(name) == 1
    }

    shown = table.shown_names

    def prepare(at: int) -> tuple[ColumnProfile, StoredColumn, list[Chunk], Table]:
        own, cells, name = Table(grid.copy(), options), columns[at], table.header[at]
        column, problem = read_leniently(own, name)
        arrays = {"numbers": cells.numbers, "text": cells.text, "sent": sent.get(at)}
        kind, decimal = cells.type, None
        if column is not None and not problem and _may_stay_parsed(cells, column):
            arrays["parsed"], kind, decimal = (
                column.values,
                column.type,
                shown_mark(cells) if column.kind == "number" else None,
            )
        present = {
            key: pa.array(values) if isinstance(values, np.ndarray) else values
            for key, values in arrays.items()
            if values is not None
        }
        chunks = [chunk for key, values in present.items() for chunk in encode_chunks(f"{at}.{key}", values)]
        stored = StoredColumn(name, tuple(present), kind, cells.quoted, dict(cells.faults), decimal)
        return profile_column(shown[at], column, problem), stored, chunks, own

    is_large = len(found.numbers) > 10_000
    results = list((map_partitions if is_large else map)(prepare, range(len(columns))))
    left_out = pa.array(found.numbers - np.arange(1, len(found.numbers) + 1))
    chunks = [*encode_chunks(ROWS_LEFT_OUT, left_out), *(chunk for result in results for chunk in result[2])]
    profiles, stored, _, tables = map(list, zip(*results, strict=True))
    dataset = Dataset(
        identity,
        reading_options(table.request),
        len(found.numbers),
        profiles,
        _as_read(table.source, [own.source for own in tables]),
        table.warnings,
        [doubt for own in tables for doubt in own.warnings],
        stored,
    )
    return dataset, chunks


class _RawGrid(Grid):
    def __init__(self, table: Table, columns: list[Cells], numbers: Ints) -> None:
        super().__init__(table.header, table.source, table.limits)
        self._columns, self._numbers = columns, numbers

    def copy(self) -> Self:
        """A copy that keeps its own record of how it was read."""
        grid = copy(self)
        grid.source = self.source and self.source.model_copy()
        return grid

    def read(self, positions: Sequence[int], spelled: Collection[int]) -> Contents:
        # Copies, so that what more is worked out about one column is freed with it.
        return Contents({at: copy(self._columns[at]) for at in positions}, numbers=self._numbers)


def _may_stay_parsed(cells: Cells, column: Column) -> bool:
    """Whether no request could read the text in another way, or have a doubt about it that the values do not show."""
    if cells.text is None or column.kind not in ("number", "date"):
        return False
    may_be_codes = kinds.begins_whole(column.values) and kinds.has_leading_zeros(cells)
    return column.kind == "date" or not (cells.quoted or may_be_codes or reads_two_ways(cells))


def _as_read(source: Source | None, by_column: list[Source | None]) -> Source | None:
    if source is None:
        return None
    read = [own for own in by_column if own]
    decimal = "," if any(own.decimal == "," for own in read) else "."
    order, marks = (
        next(filter(None, (getattr(own, name) for own in read)), None) for name in ("date_order", "na_values")
    )
    return source.model_copy(update={"decimal": decimal, "date_order": order, "na_values": marks})
