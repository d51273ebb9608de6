"""A model's own rows as chunks of little-endian float64."""

from collections.abc import Iterable, Iterator

import numpy as np

from app.engine.supervision import checkpoint
from app.models.model import Model
from app.tables.column import Frame

_CHUNK_CELLS = 2**18


def count_cells(model: Model) -> int:
    return (1 + len(model.columns)) * model.measures.n


def encode_sample(frame: Frame) -> Iterator[tuple[int, memoryview]]:
    """Each chunk's first row and its data: row numbers, then the model's columns, one after another."""
    columns = [frame.rows, *(column.values for column in frame.columns.values())]
    step = max(1, _CHUNK_CELLS // len(columns))
    for start in range(0, len(frame), step):
        checkpoint(holds_lock=True)
        yield start, np.array([column[start : start + step] for column in columns], dtype="<f8").data.cast("B")


def decode_sample(model: Model, chunks: Iterable[tuple[int, bytes, int]]) -> Frame | None:
    """Each chunk comes with its model's format. None if some are missing, as they are once it has been deleted."""
    values, filled = np.empty((1 + len(model.columns), model.measures.n)), 0
    for start, data, format in chunks:
        checkpoint(holds_lock=True)
        first = 2 if format < 3 else 1  # The residuals used to follow the row numbers.
        chunk = np.frombuffer(data, "<f8").reshape(first + len(model.columns), -1)
        rows = slice(start, start + chunk.shape[1])
        values[0, rows], values[1:, rows] = chunk[0], chunk[first:]
        filled += chunk.shape[1]
    if filled < model.measures.n:
        return None
    columns = {
        name: known.holding(column) for (name, known), column in zip(model.columns.items(), values[1:], strict=True)
    }
    return Frame(values[0].astype(np.intp), columns)
