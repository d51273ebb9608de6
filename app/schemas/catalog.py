"""Lists of stored models, and their aliases."""

from app.schemas.base import Options, Result, Shape
from app.schemas.summary import ModelHeader


class ModelList(Result):
    models: list[ModelHeader]
    """Newest first."""
    next_cursor: str | None
    """Send this as `cursor` for the next page; null on the last."""


class AliasRequest(Options):
    model_id: str
    """The model's id, or another of its aliases."""


class Alias(Shape):
    alias: str
    """The stable name."""
    model_id: str
    """The model that it stands for."""
    previous_model_id: str | None
    """The one that it stood for until it was last moved, to go back to. That one may since have been deleted."""


class AliasResult(Result, Alias):
    """An alias and its model."""


class AliasList(Result):
    aliases: list[Alias]
    """The aliases, in order of name."""
