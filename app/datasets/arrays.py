"""A stored column's arrays, as chunks in Arrow's stream format."""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

import pyarrow as pa

from app.engine.supervision import checkpoint
from app.errors import Problem

_CHUNK_BYTES = 2**21
# Text shrinks to a third, in less time than writing it would take. Floats hardly shrink.
_TEXT = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)


class Chunk(NamedTuple):
    array: str  # The name of the array.
    first_row: int
    end_row: int
    data: bytes


# The chunks of the named arrays that hold any of these rows.
Fetch = Callable[[Collection[str], range], Iterable[Chunk]]


def encode_chunks(name: str, array: pa.Array) -> Iterator[Chunk]:
    step = max(1, _CHUNK_BYTES * len(array) // max(array.nbytes, 1))
    for start in range(0, len(array), step):
        checkpoint()
        batch, sink = pa.record_batch([array[start : start + step]], ["cells"]), pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, batch.schema, options=None if array.type == pa.float64() else _TEXT) as writer:
            writer.write_batch(batch)
        yield Chunk(name, start, start + len(batch), sink.getvalue().to_pybytes())


def read_arrays(fetch: Fetch, names: Collection[str], rows: range) -> dict[str, pa.Array]:
    """Raises if chunks are missing, as they are once the data set has been deleted."""
    found: dict[str, dict[int, pa.Array]] = {name: {} for name in names}
    for chunk in fetch(names, rows):
        checkpoint(holds_lock=True)
        cells = pa.ipc.open_stream(chunk.data).read_next_batch().column(0)
        found[chunk.array][chunk.first_row] = cells[max(0, rows.start - chunk.first_row) : rows.stop - chunk.first_row]
    if any(sum(map(len, chunks.values())) < len(rows) for chunks in found.values()):
        raise Problem("dataset_not_found", "The data set has just been deleted.")
    return {name: pa.concat_arrays([cells for _, cells in sorted(found.pop(name).items())]) for name in names}
