"""A data set. It is stored as it is, so a change to a class inside it needs a step in `records/old/`."""

from dataclasses import dataclass
from typing import Any

from app.datasets.parts import Parts
from app.datasets.stored import StoredColumn
from app.errors import invalid_field
from app.model.identity import Identity
from app.schemas.base import Notice
from app.schemas.datasets import ColumnProfile, DatasetHeader, DatasetSummary
from app.schemas.table import READING_OPTIONS, Source, TableRequest
from app.tables.layout.header import folded


@dataclass(frozen=True)
class Dataset:
    identity: Identity
    options: dict[str, Any]  # How to read it.
    rows: int
    columns: list[ColumnProfile]
    source: Source | None
    warnings: list[Notice]  # About the table as a whole.
    doubts: list[Notice]  # About its columns.
    stored: list[StoredColumn] | None = None  # If it was uploaded.
    parts: Parts | None = None  # If it has a `uri`.

    @property
    def header(self) -> DatasetHeader:
        return DatasetHeader(**vars(self.identity), rows=self.rows, uri=self.parts.uri if self.parts else None)

    def summary(self) -> DatasetSummary:
        return DatasetSummary(
            **vars(self.header),
            options=self.options,
            columns=self.columns,
            source=self.source,
            warnings=self.warnings + self.doubts,
        )

    def options_for(self, request: TableRequest) -> TableRequest:
        """The data set's reading options, overridden by the request's. A request cannot change which rows it has."""
        given = reading_options(request)
        if settled := given.keys() & {"skip_rows", "totals"}:
            why = "a data set's rows are settled when it is stored. Send this to POST /datasets, or use `subset`."
            raise invalid_field(min(settled), why)
        anew = {folded(name) for name in request.types or {}}
        types = {name: kind for name, kind in self.options.get("types", {}).items() if folded(name) not in anew}
        return TableRequest(
            **self.options | given | {"types": types | (request.types or {}) or None, "skip_rows": None}
        )


def reading_options(request: TableRequest) -> dict[str, Any]:
    return request.model_dump(include=set(READING_OPTIONS), exclude_none=True)
