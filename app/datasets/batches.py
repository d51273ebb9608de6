"""Reading a table's Parquet files a batch of rows at a time."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from app.datasets.listing import Listed, changed, damaged, reaching
from app.datasets.parts import Parts, open_file, read_footer
from app.datasets.roots import Place
from app.engine.supervision import checkpoint
from app.engine.threads import map_waiting
from app.schemas.table import Source
from app.settings import Limits
from app.tables.formats.columnar import ColumnarGrid, is_text
from app.tables.grid import Contents

# A stretch is worth a task of its own. A batch, with the copies made of it, is all that a thread holds.
_STRETCH_ROWS = 2**20
_BATCH_BYTES, _MOST_BATCH_ROWS = 2**25, 2**18
_SAMPLE_ROWS = 16
# Each column has a buffer. A large one saves requests to a bucket, and a small one saves a copy of each page from disk.
_REMOTE_BUFFER, _LOCAL_BUFFER = 2**21, 2**14


@dataclass(frozen=True)
class Stretch:
    """Neighbouring row groups of one file."""

    scheme: str
    file: Listed
    digest: str
    keys: dict[str, str | None]
    row_groups: range
    rows: range  # The rows' positions in the whole table.

    def open(self) -> pa.NativeFile:
        return open_file(self.scheme, self.file)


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


def read_batches(schema: pa.Schema, stretch: Stretch) -> Iterator[Batch]:
    """Reads batches that have the columns and the types of `schema`. One that the file lacks is missing throughout."""
    return _batches(schema, stretch, stretch.open(), _MOST_BATCH_ROWS)


def _batches(schema: pa.Schema, stretch: Stretch, file: pa.NativeFile, most_rows: int) -> Iterator[Batch]:
    name, at = stretch.file.name, stretch.rows.start
    with reaching(name), file:
        metadata, digest = read_footer(file, name)
        if digest != stretch.digest:
            raise changed(name)
        reader = _reader(file, metadata, buffer=_LOCAL_BUFFER if stretch.scheme == "file" else _REMOTE_BUFFER)
        present = set(reader.schema_arrow.names).intersection(schema.names)
        row_bytes = 8 * len(schema) + _text_bytes(file, metadata, stretch.row_groups, present)
        size = min(most_rows, max(1, _BATCH_BYTES // row_bytes))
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


def read_rows(schema: pa.Schema, stretches: list[Stretch], rows: range, most_bytes: int) -> Batch:
    """Some neighbouring rows, from whichever files hold them. They end early once they take `most_bytes`."""
    needed = [own for own in stretches if own.rows.start < rows.stop and own.rows.stop > rows.start]
    tables, opened = [schema.empty_table()], zip(needed, map_waiting(Stretch.open, needed), strict=True)
    for batch in chain.from_iterable(_batches(schema, *own, max(len(rows), 10_000)) for own in opened):
        if batch.first_row + len(batch.table) <= rows.start:  # Even an empty slice would keep it in memory.
            continue
        tables.append(batch.table[max(0, rows.start - batch.first_row) : rows.stop - batch.first_row])
        if (most_bytes := most_bytes - tables[-1].nbytes) <= 0 or batch.first_row + len(batch.table) >= rows.stop:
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


def _reader(
    file: pa.NativeFile, metadata: pq.FileMetaData, encoded: list[str] | None = None, *, buffer: int = _REMOTE_BUFFER
) -> pq.ParquetFile:
    return pq.ParquetFile(
        file,
        metadata=metadata,
        read_dictionary=encoded,
        buffer_size=buffer,
        pre_buffer=False,  # Or a whole row group would be held.
        coerce_int96_timestamp_unit="us",
        page_checksum_verification=True,
    )


def _text_bytes(file: pa.NativeFile, metadata: pq.FileMetaData, row_groups: range, names: set[str]) -> int:
    """About the most that one row's text takes once it is decoded.

    A long text that is repeated is stored once, so only a look at the dictionary, or at some cells, shows it.
    """
    leaves = [metadata.schema.column(at) for at in range(metadata.num_columns)]
    wanted = {at: leaf for at, leaf in enumerate(leaves) if {leaf.path, leaf.path.split(".")[0]} & names}
    texts = [at for at, leaf in wanted.items() if leaf.physical_type == "BYTE_ARRAY"]
    widest = 0
    for group in (group for group in row_groups if texts and metadata.row_group(group).num_rows):
        stored, rows = [metadata.row_group(group).column(at) for at in texts], metadata.row_group(group).num_rows
        size = sum(own.total_uncompressed_size for own in stored)
        if rows * size > _BATCH_BYTES:  # Otherwise even the worst case is small.
            encoded = [own.path_in_schema for own in stored if "DELTA_" not in "".join(own.encodings)]
            paths = [own.path_in_schema for own in stored]
            reader = _reader(file, metadata, encoded)
            sample = next(reader.iter_batches(_SAMPLE_ROWS, [group], paths, use_threads=False))
            size = size // rows + sum(map(_longest, sample.columns))
        widest = max(widest, size)
    return widest + sum(leaf.length for leaf in wanted.values() if leaf.length > 8)


def _longest(cells: pa.Array) -> int:
    values = cells.dictionary if pa.types.is_dictionary(cells.type) else cells
    if not (is_text(values.type) or pa.types.is_binary(values.type)):
        return int(values.nbytes)
    return pc.max(pc.binary_length(values.cast(pa.large_binary()))).as_py() or 0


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
