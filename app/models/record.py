"""A model's stored form: versioned JSON, which any later release can read.

A change to a class inside `Model` that an older record would not satisfy needs a new `FORMAT`, and a step in
`upgrades.py`. A new field with a default does not.
"""

from typing import Any

from pydantic import TypeAdapter
from pydantic_core import from_json, to_json

from app.models.model import Model
from app.models.upgrades import UPGRADES

FORMAT = 3
_MODEL = TypeAdapter(Model)


def encode_model(model: Model) -> bytes:
    return to_json(_MODEL.dump_python(model), inf_nan_mode="constants")


def decode_model(record: bytes, format: int) -> Model:
    """The model in a record of this format or an earlier one."""
    document: dict[str, Any] = from_json(record)
    for earlier in range(format, FORMAT):
        document = UPGRADES[earlier](document)
    return _MODEL.validate_python(document)
