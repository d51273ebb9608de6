"""Saving, loading, listing and deleting models. Each belongs to an owner, and no one else can see it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from threading import Lock
from typing import Any

from cachetools import LRUCache
from sqlalchemy import Connection, select

from app.engine.supervision import checkpoint
from app.errors import Problem, quote
from app.model.fitted import Fitted
from app.model.model import Model
from app.records.codec import decode_model, encode_model
from app.records.rows import count_cells, decode_rows, encode_rows
from app.reporting.summary import header_of
from app.schemas.catalog import ModelList
from app.schemas.queries import ListQuery
from app.schemas.summary import ModelHeader
from app.settings import MIB
from app.store import datasets, lifecycle, lookup
from app.store.answers import Receipt, write_once
from app.store.db.database import Database
from app.store.db.failures import too_new
from app.store.db.schema import aliases, chunks, models, uses
from app.store.leases import Lease
from app.tables.column import Frame
from app.version import FORMAT

_SMALL_RECORD = 100_000
_CACHED_BYTES = 64 * MIB
_INSERT_MODEL, _INSERT_CHUNK = models.insert(), chunks.insert()


class Models:
    def __init__(self, database: Database) -> None:
        self._database, self._cache_lock = database, Lock()
        # Models never change, so only their existence needs asking about. Each is kept with the size of its record.
        self._cache: LRUCache[str, tuple[Model, int]] = LRUCache(_CACHED_BYTES, getsizeof=lambda entry: entry[1])

    def save(self, receipt: Receipt, fits: Sequence[Fitted], lease: Lease | None = None) -> bytes:
        """All of the models or none, and with them the end of the job that has the `lease`. Returns the answer."""
        copied = [fitted for fitted in fits if fitted.model.origin.rows_kept and not fitted.model.origin.recipe]
        checkpoint(cells := sum(count_cells(fitted.model) for fitted in copied))
        # Before the lock, which others wait for.
        rows = [_row(fitted.model, receipt, lease) for fitted in fits]
        recipes = {fitted.model.identity.id: recipe for fitted in fits if (recipe := fitted.model.origin.recipe)}

        def write(connection: Connection) -> dict[str, int]:
            stored = {row["id"]: len(row["header"]) + len(row["record"]) for row in rows}
            connection.execute(_INSERT_MODEL, rows)
            if recipes:
                dataset_id = next(iter(recipes.values())).dataset_id
                datasets.require(connection, receipt.owner, dataset_id)
                connection.execute(uses.insert(), [{"model_id": key, "dataset_id": dataset_id} for key in recipes])
            for batch in _in_batches(copied):
                connection.execute(_INSERT_CHUNK, batch)
                for chunk in batch:
                    stored[chunk["model_id"]] += len(chunk["data"])
            return stored

        return write_once(self._database, receipt, 8 * cells + sum(len(row["record"]) for row in rows), write, lease)

    def get(self, owner: str, reference: str, recover: Callable[[Model], Model]) -> Model:
        """`recover` completes a model that an earlier release stored, before it is cached."""
        with self._database.reading() as connection:
            model_id, aliased = lookup.resolve(connection, owner, reference)
            query = select(models.c.record, models.c.record_format).where(models.c.id == model_id)
            cached = self._cached(model_id)
            stored = None if cached else connection.execute(query).first()
        if cached:
            model = cached[0]
        elif stored:
            model = self._decode(model_id, stored.record, stored.record_format, recover)
        else:
            raise lookup.not_found(reference)
        if aliased and model.identity.expires_at:
            return replace(model, identity=replace(model.identity, expires_at=None))
        return model

    def at_hand(self, owner: str, reference: str) -> Model | None:
        """A small, decoded model, if it can be had with no wait. The database is asked all the same."""
        reader = self._database.no_wait
        model_id = reader and lookup.resolve_without_waiting(reader, owner, reference)
        cached = self._cached(model_id) if model_id else None
        return cached[0] if cached and cached[1] <= _SMALL_RECORD else None

    def own_rows(self, model: Model) -> Frame:
        checkpoint(cells=count_cells(model) + model.measures.n * len(model.design.names))
        query = select(chunks.c.first_row, chunks.c.data, models.c.record_format).join(models)
        with self._database.reading() as connection:
            found = connection.execute(query.where(models.c.id == model.identity.id).execution_options(yield_per=4))
            frame = decode_rows(model, found)
        if frame is None:
            raise lookup.not_found(str(model.identity.id))
        return frame

    def page(self, owner: str, query: ListQuery) -> ModelList:
        own = select(models.c.header, lookup.has_alias.label("aliased")).where(models.c.owner == owner, lookup.is_live)
        rows, cursor = lifecycle.read_page(self._database, models, own, query)
        headers = [ModelHeader.model_validate_json(row.header) for row in rows]
        for header, row in zip(headers, rows, strict=True):
            header.expires_at = None if row.aliased else header.expires_at
        return ModelList(models=headers, next_cursor=cursor)

    def expire(self, owner: str, reference: str) -> None:
        with lifecycle.deleting(self._database) as connection:
            model_id, _ = lookup.resolve(connection, owner, reference, lock=True)
            if names := connection.scalars(select(aliases.c.alias).where(aliases.c.model_id == model_id)).all():
                raise Problem(
                    "model_in_use", f"The model is in use as {quote(*names)}. Move or delete the alias first."
                )
            connection.execute(models.update().where(models.c.id == model_id).values(expires_at=0))

    def erase_expired(self) -> None:
        expired = (models.c.expires_at <= lifecycle.now()) & ~lookup.has_alias
        for model_id in lifecycle.erase(self._database, models, expired, chunks):
            with self._cache_lock:
                self._cache.pop(model_id, None)

    def _cached(self, model_id: str) -> tuple[Model, int] | None:
        with self._cache_lock:
            return self._cache.get(model_id)

    def _decode(self, model_id: str, stored: bytes, format: int, recover: Callable[[Model], Model]) -> Model:
        if format > FORMAT:
            raise too_new()
        checkpoint(cells=len(stored) / 8)
        model = decode_model(stored, format)
        model = recover(model) if format < FORMAT else model
        if len(stored) <= _CACHED_BYTES:
            with self._cache_lock:
                self._cache[model_id] = model, len(stored)
        return model


def _in_batches(fits: Sequence[Fitted]) -> Iterator[list[dict[str, Any]]]:
    """The chunks of the models' rows, in batches. The small chunks of many groups go into one statement."""
    batch, size = [], 0
    for fitted in fits:
        for first_row, data in encode_rows(fitted.frame, has_copies=fitted.model.spec.frequency is not None):
            batch.append({"model_id": fitted.model.identity.id, "first_row": first_row, "data": data})
            if (size := size + len(data)) >= MIB:
                yield batch
                batch, size = [], 0
    if batch:
        yield batch


def _row(model: Model, receipt: Receipt, lease: Lease | None) -> dict[str, Any]:
    return lifecycle.identity_columns(model.identity, receipt) | {
        "header": header_of(model).model_dump_json().encode(),
        "record": encode_model(model),
        "record_format": FORMAT,
        "job_id": lease and lease.job_id,
    }
