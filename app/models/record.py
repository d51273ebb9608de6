"""A model's stored form: versioned JSON, which any later release can read.

A change to a class inside `Model` that an older record would not satisfy needs a new `FORMAT`, and a step in
`upgrades.py`. A new field with a default does not.
"""

from typing import Any

from pydantic import TypeAdapter
from pydantic_core import from_json, to_json

from app.models.model import FORMAT, Model
from app.models.upgrades import UPGRADES

_MODEL = TypeAdapter(Model)


def as_document(model: Model) -> dict[str, Any]:
    document: dict[str, Any] = _MODEL.dump_python(model)
    return document


def from_document(document: dict[str, Any], format: int) -> Model:
    """The model in a record of this format or an earlier one."""
    for earlier in range(format, FORMAT):
        document = UPGRADES[earlier](document)
    return _MODEL.validate_python(document)


def encode_model(model: Model) -> bytes:
    return to_json(as_document(model), inf_nan_mode="constants")


def decode_model(record: bytes, format: int) -> Model:
    return from_document(from_json(record), format)
