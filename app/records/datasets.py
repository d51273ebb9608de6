"""A data set's record. It carries its format, and an unknown field is refused."""

from pydantic import TypeAdapter
from pydantic_core import from_json, to_json

from app.datasets.dataset import Dataset
from app.version import FORMAT

_DATASET = TypeAdapter(Dataset)


def encode_dataset(dataset: Dataset) -> bytes:
    return to_json({"format": FORMAT, **_DATASET.dump_python(dataset)}, inf_nan_mode="constants")


def decode_dataset(record: bytes) -> Dataset | None:
    """The data set; None if a newer release wrote it. Format 3 had no number, and lacks only fields with defaults."""
    document = from_json(record)
    return _DATASET.validate_python(document, extra="forbid") if document.pop("format", 3) <= FORMAT else None
