"""A model's record as a document that travels. One that comes in is trusted in nothing."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NoReturn

from pydantic_core import from_json, to_json

from app.errors import Problem
from app.fitting.fit import without_rows_kept
from app.model.fitted import Fitted
from app.model.model import Model
from app.model.support import require
from app.records.codec import as_document, from_document
from app.records.old.recovery import recovered
from app.records.validation import validate_model
from app.schemas.export import Export, invalid_model
from app.settings import Limits
from app.version import FORMAT

_FIRST_FORMAT = 3


def export_record(fitted: Fitted) -> Export:
    """The record with no rows, no labels that a prediction does not need, and no id."""
    model = without_rows_kept(fitted)
    document = as_document(replace(model, identity=replace(model.identity, id=None, expires_at=None)))
    # JSON has no NaN. Reading turns the word back into the number.
    document = from_json(to_json(document, inf_nan_mode="strings"))
    return Export(format=FORMAT, checksum=checksum(document), model=document)


def import_record(export: Export, limits: Limits) -> Model:
    """Raises unless the record is whole, and agrees with itself."""
    if not _FIRST_FORMAT <= export.format <= FORMAT:
        raise invalid_model(f"this release reads formats {_FIRST_FORMAT} to {FORMAT}, and a later one may be needed")
    with refusing_damage():
        if checksum(export.model) != export.checksum:
            raise invalid_model("it has been changed or damaged since it was exported")
        model = from_document(export.model, export.format)
        model = replace(model, origin=replace(model.origin, rows_kept=False))
        validate_model(model, limits)
        require(model := recovered(Fitted(model, _no_rows, limits)), "predict")
        return without_rows_kept(Fitted(model, _no_rows, limits))


def _no_rows() -> NoReturn:
    raise invalid_model("a part of it is missing, which only its rows could give")


def checksum(document: dict[str, Any]) -> str:
    """It stays the same when a program sorts the keys, or writes 1.0 as 1."""
    plain = json.loads(json.dumps(document), parse_int=float, parse_float=lambda text: float(text) + 0.0)
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()


@contextmanager
def refusing_damage() -> Iterator[None]:
    """Around any first use of an imported record. Whatever fails there is the record's fault."""
    try:
        yield
    except Problem as problem:
        raise problem if problem.code == "invalid_model" else invalid_model(problem.detail.rstrip(".")) from None
    except (ArithmeticError, AssertionError, AttributeError, LookupError, RecursionError, TypeError, ValueError):
        raise invalid_model("a part of it is missing, or does not fit the rest") from None
