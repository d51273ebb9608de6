"""Saving, loading, listing and deleting data sets. One that a model or an unfinished job uses does not expire."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

from pydantic_core import from_json
from sqlalchemy import Connection, bindparam, exists, or_, select

from app.datasets.arrays import Chunk
from app.datasets.dataset import Dataset
from app.engine.supervision import checkpoint
from app.errors import FEW, Problem, quote
from app.records.datasets import decode_dataset, encode_dataset
from app.schemas.datasets import DatasetHeader, DatasetList
from app.schemas.queries import ListQuery
from app.store import lifecycle, lookup
from app.store.answers import EndingJob, Receipt, write_once
from app.store.db.database import Database
from app.store.db.failures import too_new
from app.store.db.schema import cells, datasets, holds, models, uses

_USERS = select(models.c.id).where(uses.c.model_id == models.c.id, lookup.is_live)
_is_held = exists().where(holds.c.dataset_id == datasets.c.id)
_in_use = or_(_USERS.where(uses.c.dataset_id == datasets.c.id).exists(), _is_held)
_is_live = or_(datasets.c.expires_at.is_(None), datasets.c.expires_at > bindparam("now"), _in_use)
_NAMES_AT_ONCE = 500


class Datasets:
    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, receipt: Receipt, dataset: Dataset, chunks: Sequence[Chunk], job: EndingJob | None = None) -> bytes:
        """All of it or none, and with it the end of the `job`. Returns the answer."""
        record, header = encode_dataset(dataset), dataset.header.model_dump_json().encode()
        row = lifecycle.identity_columns(dataset.identity, receipt) | {"header": header, "job_id": job and job.job_id}
        size = len(header) + len(record) + sum(len(chunk.data) for chunk in chunks)

        def write(connection: Connection) -> dict[str, int]:
            connection.execute(datasets.insert(), row | {"record": record})
            for name, first_row, end_row, data in chunks:
                checkpoint(holds_lock=True)
                place = {"dataset_id": row["id"], "array_name": name, "first_row": first_row, "end_row": end_row}
                connection.execute(cells.insert(), place | {"data": data})
            return {str(dataset.identity.id): size}

        return write_once(self._database, receipt, size, write, job)

    def get(self, owner: str, dataset_id: str) -> Dataset:
        with self._database.reading() as connection:
            row = _find(connection, select(datasets.c.record, _in_use), owner, dataset_id)
        if (dataset := decode_dataset(row[0])) is None:
            raise too_new()
        return replace(dataset, identity=replace(dataset.identity, expires_at=None)) if row[1] else dataset

    def chunks(self, dataset_id: str, names: Collection[str], rows: range) -> Iterator[Chunk]:
        query = select(cells.c.array_name, cells.c.first_row, cells.c.end_row, cells.c.data)
        query = query.where(
            cells.c.dataset_id == dataset_id, cells.c.first_row < rows.stop, cells.c.end_row > rows.start
        )
        with self._database.reading() as connection:
            for start in range(0, len(names), _NAMES_AT_ONCE):
                some = query.where(cells.c.array_name.in_(list(names)[start : start + _NAMES_AT_ONCE]))
                yield from map(Chunk._make, connection.execute(some.execution_options(yield_per=4)))

    def page(self, owner: str, query: ListQuery) -> DatasetList:
        own = select(datasets.c.header, _in_use.label("in_use")).where(datasets.c.owner == owner, _is_live)
        rows, cursor = lifecycle.read_page(self._database, datasets, own, query)
        headers = [DatasetHeader.model_validate_json(row.header) for row in rows]
        for header, row in zip(headers, rows, strict=True):
            header.expires_at = None if row.in_use else header.expires_at
        return DatasetList(datasets=headers, next_cursor=cursor)

    def expire(self, owner: str, dataset_id: str) -> None:
        with lifecycle.deleting(self._database) as connection:
            require(connection, owner, dataset_id)
            query = _USERS.add_columns(models.c.header).where(uses.c.dataset_id == dataset_id).limit(FEW + 1)
            if users := connection.execute(query, {"now": lifecycle.now()}).all():
                headers = [from_json(user.header) for user in users]
                named = [f"{(own.get('name') or own['formula'])[:40]} ({own['id']})" for own in headers]
                detail = f"The data set holds the rows of {quote(*named)}. Delete those models first."
                raise Problem("dataset_in_use", detail)
            if jobs := connection.scalars(select(holds.c.job_id).where(holds.c.dataset_id == dataset_id)).all():
                detail = f"The data set is needed by {quote(*jobs)}. Wait for those jobs, or cancel them."
                raise Problem("dataset_in_use", detail)
            connection.execute(datasets.update().where(datasets.c.id == dataset_id).values(expires_at=0))

    def erase_expired(self) -> None:
        expired = (datasets.c.expires_at <= lifecycle.now()) & ~exists().where(uses.c.dataset_id == datasets.c.id)
        lifecycle.erase(self._database, datasets, expired & ~_is_held, cells)


def require(connection: Connection, owner: str, dataset_id: str) -> None:
    """Raises unless the data set is there, and holds off others' changes to it until the commit."""
    _find(connection, select(datasets.c.id).with_for_update(of=datasets), owner, dataset_id)


def _find(connection: Connection, query: Any, owner: str, dataset_id: str) -> Any:
    query = query.where(datasets.c.owner == owner, datasets.c.id == dataset_id, _is_live)
    if (
        not lifecycle.is_id("d", dataset_id)
        or (row := connection.execute(query, {"now": lifecycle.now()}).first()) is None
    ):
        detail = f"There is no data set {quote(dataset_id)}. It may have expired or been deleted; see GET /datasets."
        raise Problem("dataset_not_found", detail)
    return row
