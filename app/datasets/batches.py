"""Reading a table's Parquet files a batch of rows at a time."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from app.datasets.listing import Listed, changed, damaged, reaching
from app.datasets.parts import Parts, read_footer
from app.datasets.roots import Place, filesystem
from app.engine.supervision import checkpoint
from app.schemas.table import Source
from app.settings import Limits
from app.tables.formats.columnar import ColumnarGrid
from app.tables.grid import Contents

# A stretch is worth a task of its own. A batch, with the copies made of it, is all that a thread holds.
_STRETCH_ROWS = 2**20
_BATCH_CELLS, _MOST_BATCH_ROWS = 2**22, 2**18


@dataclass(frozen=True)
class Stretch:
    """Neighbouring row groups of one file."""

    scheme: str
    file: Listed
    digest: str
    keys: dict[str, str | None]
    row_groups: range
    rows: range  # Their positions in the whole table.


@dataclass(frozen=True)
class Batch:
    first_row: int
    table: pa.Table


def stretches_of(parts: Parts) -> list[Stretch]:
    found, scheme, end = [], Place.of(parts.uri).scheme, 0
    for part in parts.files:
        first, start = 0, end
        for after, rows in enumerate(part.row_groups, 1):
            end += rows
            if end - start >= _STRETCH_ROWS or (after == len(part.row_groups) and end > start):
                found.append(Stretch(scheme, part.file, part.digest, part.keys, range(first, after), range(start, end)))
                first, start = after, end
    return found


def read_batches(schema: pa.Schema, stretch: Stretch, most_rows: int = _MOST_BATCH_ROWS) -> Iterator[Batch]:
    """With the columns and the types of `schema`. One that the file lacks is missing throughout."""
    name, at = stretch.file.name, stretch.rows.start
    with reaching(name), filesystem(stretch.scheme).open_input_file(stretch.file.path) as file:
        metadata, digest = read_footer(file, name)
        if digest != stretch.digest:
            raise changed(name)
        reader = pq.ParquetFile(
            file,
            metadata=metadata,
            buffer_size=2**21,
            pre_buffer=False,  # Or a whole row group would be held.
            coerce_int96_timestamp_unit="us",
            page_checksum_verification=True,
        )
        present = set(reader.schema_arrow.names).intersection(schema.names)
        size = min(most_rows, max(1024, _BATCH_CELLS // len(schema)))
        for batch in reader.iter_batches(size, stretch.row_groups, sorted(present), use_threads=False):
            checkpoint()
            columns = [
                _as_type(batch[field.name], field.type)
                if field.name in present
                else _as_type(pa.repeat(pa.scalar(stretch.keys.get(field.name), pa.string()), len(batch)), field.type)
                for field in schema
            ]
            if len(batch):
                yield Batch(at, pa.Table.from_arrays(columns, schema=schema))
            at += len(batch)
    if at != stretch.rows.stop:
        raise damaged(name)


def read_rows(schema: pa.Schema, stretches: list[Stretch], rows: range) -> Batch:
    """Some neighbouring rows, from whichever files hold them."""
    tables = [schema.empty_table()]
    for stretch in (own for own in stretches if own.rows.start < rows.stop and own.rows.stop > rows.start):
        for batch in read_batches(schema, stretch, max(len(rows), 10_000)):
            tables.append(batch.table[max(0, rows.start - batch.first_row) : rows.stop - batch.first_row])
            if batch.first_row + len(batch.table) >= rows.stop:
                break
    return Batch(rows.start, pa.concat_tables(tables))


class BatchGrid(ColumnarGrid):
    def __init__(self, batch: Batch, limits: Limits) -> None:
        super().__init__(batch.table.schema, len(batch.table), Source(format="parquet"), limits)
        self._batch = batch

    def chunks(self, position: int) -> Iterator[pa.Array]:
        yield from self._batch.table.column(position).chunks

    def read(self, positions: Sequence[int], spelled: Collection[int]) -> Contents:
        first, columns = self._batch.first_row + 1, {at: self._cells(at, spelled=at in spelled) for at in positions}
        return Contents(columns, numbers=np.arange(first, first + len(self._batch.table)))


def _as_type(column: pa.Array, kind: pa.DataType) -> pa.Array:
    if column.type == kind:
        return column
    if column.null_count == len(column) or kind == pa.null():
        return pa.nulls(len(column), kind)
    if pa.types.is_dictionary(kind) and not pa.types.is_dictionary(column.type):
        # Parquet keeps the order of text levels only, so others sort by value.
        levels = pc.unique(column).drop_null().sort()
        return pa.DictionaryArray.from_arrays(pc.index_in(column, levels), levels).cast(kind)
    return column.cast(kind, safe=False)
