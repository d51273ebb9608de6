"""A model as it travels between services."""

from collections.abc import Callable
from typing import Any, Self

from pydantic import ValidationError, model_validator

from app.errors import Problem
from app.schemas.base import Shape


class Export(Shape):
    """A model's stored record, without its rows. Send it back as it came."""

    format: int
    """The version of the record. A release reads every format up to its own."""
    checksum: str
    """A checksum of `model`, which shows any damage on the way."""
    model: dict[str, Any]
    """The model's stored record."""

    @model_validator(mode="wrap")
    @classmethod
    def _refuse_as_a_model(cls, document: Any, validate: Callable[[Any], Self]) -> Self:
        try:
            return validate(document)
        except ValidationError:
            raise invalid_model("it must be an object with `format`, `checksum` and `model`") from None


def invalid_model(why: str) -> Problem:
    return Problem("invalid_model", f"The model cannot be imported: {why}. Send what GET /fit/{{id}}/export gave.")
