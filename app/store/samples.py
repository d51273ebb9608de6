"""A model's rows as chunks of little-endian float64."""

from collections.abc import Iterable, Iterator

import numpy as np

from app.engine.supervision import checkpoint
from app.models.fitted import Sample
from app.models.model import Model
from app.tables.column import Frame

_CHUNK_CELLS = 2**18


def count_cells(model: Model) -> int:
    return (2 + len(model.columns)) * model.measures.n


def encode_sample(sample: Sample) -> Iterator[tuple[int, memoryview]]:
    """Each chunk's first row and its data: row numbers, residuals, then the model's columns, one after another."""
    columns = [sample.frame.rows, sample.residuals, *(column.values for column in sample.frame.columns.values())]
    step = max(1, _CHUNK_CELLS // len(columns))
    for start in range(0, len(sample.frame), step):
        checkpoint(holds_lock=True)
        yield start, np.array([column[start : start + step] for column in columns], dtype="<f8").data.cast("B")


def decode_sample(model: Model, chunks: Iterable[tuple[int, bytes]]) -> Sample | None:
    """None if chunks are missing, as they are once the model has been deleted."""
    values, filled = np.empty((2 + len(model.columns), model.measures.n)), 0
    for start, data in chunks:
        checkpoint(holds_lock=True)
        chunk = np.frombuffer(data, "<f8").reshape(len(values), -1)
        values[:, start : start + chunk.shape[1]] = chunk
        filled += chunk.shape[1]
    if filled < model.measures.n:
        return None
    columns = {
        name: known.holding(column) for (name, known), column in zip(model.columns.items(), values[2:], strict=True)
    }
    return Sample(Frame(values[0].astype(np.intp), columns), values[1])
