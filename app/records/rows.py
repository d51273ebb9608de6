"""A model's own rows, in chunks: row numbers, then the model's columns, one after another, little-endian.

Most columns are counts, codes or numbers of a few decimals. Such a one is kept as int32 and a count of decimals, but
only if that gives back every bit. So a chunk begins with one byte for each column: that count, or -1 for float64.
A model with a `frequency` stores each row once, with the number of its copies as a last column.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from app.arrays import Floats, Ints
from app.engine.supervision import checkpoint
from app.model.model import Model
from app.records.old.rows import unpack_format_1
from app.tables.column import Frame

_CHUNK_CELLS = 2**18
_SCALES = 10.0 ** np.arange(10)


def count_cells(model: Model) -> int:
    return (1 + len(model.columns)) * model.measures.n


def encode_rows(frame: Frame, *, has_copies: bool = False) -> Iterator[tuple[int, bytes]]:
    """Each chunk's first row and its data."""
    columns = [frame.rows, *(column.values for column in frame.columns.values())]
    step = max(1, _CHUNK_CELLS // len(columns))
    firsts: Sequence[int] | Ints = range(len(frame))
    if has_copies:
        firsts = np.flatnonzero(np.diff(frame.rows, prepend=0))
        columns = [*(column[firsts] for column in columns), np.diff(firsts, append=len(frame))]
    for start in range(0, len(firsts), step):
        checkpoint(holds_lock=True)
        yield int(firsts[start]), _pack(np.array([column[start : start + step] for column in columns], dtype="<f8"))


def decode_rows(model: Model, chunks: Iterable[tuple[int, bytes, int]]) -> Frame | None:
    """Each chunk comes with its model's format. None if some are missing, as they are once it has been deleted."""
    values, filled = np.empty((1 + len(model.columns), model.measures.n)), 0
    for start, data, format in chunks:
        checkpoint(holds_lock=True)
        if format >= 4 and model.spec.frequency is not None:
            chunk = _unpack(data, len(values) + 1)
            chunk = np.repeat(chunk[:-1], chunk[-1].astype(np.intp), axis=1)
        else:
            chunk = _unpack(data, len(values)) if format >= 3 else unpack_format_1(data, len(values))
        values[:, start : start + chunk.shape[1]] = chunk
        filled += chunk.shape[1]
    if filled < model.measures.n:
        return None
    columns = {
        name: known.holding(column) for (name, known), column in zip(model.columns.items(), values[1:], strict=True)
    }
    return Frame(values[0].astype(np.intp), columns)


def _pack(columns: Floats) -> bytes:
    first = columns[:, None, :16]
    decimals = (np.rint(first * _SCALES[:, None]) / _SCALES[:, None] == first).all(axis=2).argmax(axis=1)
    scales = _SCALES[decimals, None]
    whole = np.rint(scaled := columns * scales, out=scaled).astype("<i4")
    is_exact = (np.divide(whole, scales, out=scaled).view("<i8") == columns.view("<i8")).all(axis=1)
    parts = [own if exact else full for own, full, exact in zip(whole, columns, is_exact.tolist(), strict=True)]
    return b"".join([np.where(is_exact, decimals, -1).astype("i1").data, *parts])


def _unpack(data: bytes, width: int) -> Floats:
    decimals = np.frombuffer(data, "i1", width).tolist()
    columns, at = np.empty((width, (len(data) - width) // sum(8 if count < 0 else 4 for count in decimals))), width
    for column, count in zip(columns, decimals, strict=True):
        stored = np.frombuffer(data, "<f8" if count < 0 else "<i4", len(column), at)
        column[:], at = stored if count < 0 else stored / _SCALES[count], at + stored.nbytes
    return columns
