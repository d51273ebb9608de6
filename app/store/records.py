"""A model as JSON, and its rows as chunks of little-endian float64."""

from collections.abc import Iterable, Iterator

import numpy as np
from pydantic import TypeAdapter
from pydantic_core import from_json, to_json

from app.analysis.model import Model, Sample
from app.tables.column import Column, Frame

_MODEL = TypeAdapter(Model)
_CHUNK_CELLS = 2**18


def encode_model(model: Model) -> bytes:
    return to_json(_MODEL.dump_python(model), inf_nan_mode="constants")


def decode_model(record: bytes) -> Model:
    return _MODEL.validate_python(from_json(record))


def encode_sample(sample: Sample) -> Iterator[tuple[int, bytes]]:
    """Each chunk's first row and its data: row numbers, residuals, then the model's columns, one after another."""
    columns = [sample.frame.rows, sample.residuals, *(column.values for column in sample.frame.columns.values())]
    step = max(1, _CHUNK_CELLS // len(columns))
    for start in range(0, len(sample.frame), step):
        yield start, np.array([column[start : start + step] for column in columns], dtype="<f8").tobytes()


def decode_sample(model: Model, chunks: Iterable[tuple[int, bytes]]) -> Sample | None:
    """None if there are no chunks."""
    values, filled = np.empty((2 + len(model.columns), model.summary.n)), 0
    for start, data in chunks:
        chunk = np.frombuffer(data, "<f8").reshape(len(values), -1)
        values[:, start : start + chunk.shape[1]] = chunk
        filled += chunk.shape[1]
    if filled < model.summary.n:
        return None
    columns = {
        name: Column(known.kind, column, known.levels)
        for (name, known), column in zip(model.columns.items(), values[2:], strict=True)
    }
    return Sample(Frame(values[0].astype(np.intp), columns), values[1])
