"""The results that are not JSON."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from app.schemas.base import Notice
from app.tables.export import Named


@dataclass(frozen=True)
class Columns:
    """A table to be written as CSV. Its parts may be computed as they are asked for."""

    parts: Iterable[Named]
    warnings: Sequence[Notice]
    seed: int | None = None


@dataclass(frozen=True)
class Document:
    """A picture, a page or plain text."""

    content: bytes | str
    media_type: str
