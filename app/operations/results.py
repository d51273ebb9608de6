"""The results that are not pydantic models."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import jiter
import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from app.schemas.base import Notice
from app.schemas.matrix import CorrelationMatrix
from app.settings import Limits
from app.tables.column import Column
from app.tables.export import Named


@dataclass(frozen=True)
class Answer:
    """A result that is already JSON."""

    json: bytes

    @classmethod
    def of(cls, result: BaseModel, limits: Limits) -> Self:

        json = (
            result.as_json()
            if isinstance(result, CorrelationMatrix)
            else result.__pydantic_serializer__.to_json(result)
        )
        limits.check("max_answer_bytes", len(json), "bytes in the answer", "Ask for less.")
        return cls(json)

    @property
    def id(self) -> str:
        """The id of what was stored."""
        return str(jiter.from_json(self.json[:200], partial_mode=True)["id"])


@dataclass(frozen=True)
class Columns:
    """A table to be written as CSV. Its parts may be computed as they are asked for."""

    parts: Iterable[Named]
    warnings: Sequence[Notice]
    seed: int | None = None

    @classmethod
    def of_records(cls, records: Sequence[BaseModel], warnings: Sequence[Notice]) -> "Columns":
        """A column for each field of any record, and for each entry of a field that is an object."""
        rows = [_flattened(record.model_dump()) for record in records]
        names = dict.fromkeys(name for row in rows for name in row)
        columns = [(name, _column([row.get(name) for row in rows])) for name in names]
        return cls([columns] if columns else [], warnings)


@dataclass(frozen=True)
class Document:
    """A picture, a page or plain text."""

    content: bytes | str
    media_type: str
    file_name: str | None = None


def _flattened(record: dict[str, Any]) -> dict[str, Any]:
    at = {f"{name}_input" if name in record else name: value for name, value in record.pop("at", {}).items()}
    back = {f"back_transformed_{name}": value for name, value in (record.pop("back_transformed", None) or {}).items()}
    return at | record | back


def _column(cells: list[Any]) -> Column | pa.Array:
    if all(cell is None or type(cell) in (int, float) for cell in cells):
        return Column("number", np.array(cells, dtype=float))
    texts = [str(cell).upper() if isinstance(cell, bool) else None if cell is None else str(cell) for cell in cells]
    return pa.array(texts, pa.string())
