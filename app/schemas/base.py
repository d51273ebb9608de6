"""What all requests and results have in common."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema

from app.errors import Suggestion, WarningCode

# NaN inside the service, null on the wire.
Number = Annotated[float, WithJsonSchema({"anyOf": [{"type": "number"}, {"type": "null"}]})]
Level = Annotated[float, Field(gt=0, lt=1)]
# Seeds must survive a trip through JavaScript's numbers.
Seed = Annotated[int, Field(ge=0, le=2**53 - 1)]
TimeToLive = Annotated[int, Field(ge=1, le=10**10)]
Label = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]*$")]


class Options(BaseModel):
    """Part of a request. A mistyped field is refused, never ignored."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


class Shape(BaseModel):
    """Part of an answer. No field is ever left out."""

    model_config = ConfigDict(use_attribute_docstrings=True, json_schema_serialization_defaults_required=True)


class Notice(Shape):
    """Something to know about a result."""

    model_config = ConfigDict(frozen=True)

    code: WarningCode
    """A stable name for the kind of warning."""
    message: str
    """The cause, and what to do."""
    column: str | None = None
    """The column concerned."""
    term: str | None = None
    """The term concerned."""
    rows: list[int] | None = None
    """The first few rows concerned, counted from 1."""
    suggestions: list[Suggestion] = Field(default_factory=list)
    """Changes to the request that get past the cause, the likeliest first. In a summary, the request is the fit's."""

    def without_suggestions(self) -> "Notice":
        """The warning as the answer to another request repeats it."""
        return self.model_copy(update={"suggestions": []})


class Result(Shape):
    warnings: list[Notice] = Field(default_factory=list)
    """Empty when all is well."""
