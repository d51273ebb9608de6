"""Saving, loading, listing and deleting models. Each belongs to an owner, and no one else can see it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from threading import Lock
from typing import Any

from cachetools import LRUCache
from sqlalchemy import ColumnElement, Connection, select, tuple_
from sqlalchemy.exc import IntegrityError

from app.engine.stream import Whole
from app.engine.supervision import checkpoint
from app.errors import Problem, invalid_field, quote
from app.models import record
from app.models.fit import lacks_smearing, with_smearing
from app.models.fitted import Fitted
from app.models.model import ID_PATTERN, Model
from app.models.summary import header_of
from app.schemas.catalog import ModelList
from app.schemas.fit import ModelHeader
from app.settings import MIB, Limits
from app.store import lookup, samples
from app.store.database import Database
from app.store.schema import aliases, answers, chunks, models
from app.tables.column import Frame

_SMALL_RECORD = 100_000
_CACHED_BYTES = 64 * MIB
_INSERT_MODEL, _INSERT_CHUNK = models.insert(), chunks.insert()
_EPOCH = datetime.fromtimestamp(0, UTC)


@dataclass(frozen=True)
class Attempt:
    """A request with an Idempotency-Key."""

    key: str
    fingerprint: str


class Models:
    def __init__(self, database: Database, limits: Limits) -> None:
        self._database, self._limits, self._cache_lock = database, limits, Lock()
        # Models never change, so only their existence needs asking about. Each is kept with the size of its record.
        self._cache: LRUCache[str, tuple[Model, int]] = LRUCache(_CACHED_BYTES, getsizeof=lambda entry: entry[1])

    def save(self, owner: str, fits: Sequence[Fitted], attempt: Attempt | None, answer: bytes) -> bytes:
        """All of the models or none. Returns the answer to give: an earlier one, if a retry has overtaken this."""
        checkpoint(cells := sum(samples.count_cells(fitted.model) for fitted in fits))
        rows = [_row(owner, fitted.model, attempt) for fitted in fits]  # Before the lock, which others wait for.
        try:
            with self._database.writing(adds_bytes=8 * cells + sum(len(row["record"]) for row in rows)) as connection:
                if attempt:
                    row = {
                        "owner": owner,
                        "request_key": attempt.key,
                        "fingerprint": attempt.fingerprint,
                        "body": answer,
                    }
                    connection.execute(answers.insert(), row)
                connection.execute(_INSERT_MODEL, rows)
                for fitted in fits:
                    for first_row, data in samples.encode_sample(fitted.frame):
                        chunk = {"model_id": fitted.model.identity.id, "first_row": first_row, "data": data}
                        connection.execute(_INSERT_CHUNK, chunk)
        except IntegrityError:
            if attempt and (earlier := self.earlier_answer(owner, attempt)):
                return earlier
            raise Problem("busy", "Another request with this Idempotency-Key was under way. Try again.") from None
        return answer

    def earlier_answer(self, owner: str, attempt: Attempt) -> bytes | None:
        query = select(answers).where(answers.c.owner == owner, answers.c.request_key == attempt.key)
        self.delete_expired()  # Or a retry could be told of a model that is gone.
        with self._database.reading() as connection:
            row = connection.execute(query).first()
        if row and row.fingerprint != attempt.fingerprint:
            detail = f"The Idempotency-Key {quote(attempt.key)} was used for a different request. Choose a new key."
            raise Problem("idempotency_conflict", detail)
        return bytes(row.body) if row else None

    def get(self, owner: str, reference: str) -> Model:
        with self._database.reading() as connection:
            model_id, aliased = lookup.resolve(connection, owner, reference)
            query = select(models.c.record, models.c.record_format).where(models.c.id == model_id)
            cached = self._cached(model_id)
            stored = None if cached else connection.execute(query).first()
        if cached:
            model = cached[0]
        elif stored:
            model = self._decode(model_id, *stored)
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

    def sample(self, model: Model) -> Frame:
        checkpoint(cells=samples.count_cells(model) + model.measures.n * len(model.design.names))
        query = (
            select(chunks.c.first_row, chunks.c.data, models.c.record_format)
            .join(models)
            .where(models.c.id == model.identity.id)
        )
        with self._database.reading() as connection:
            sample = samples.decode_sample(model, connection.execute(query.execution_options(yield_per=4)))
        if sample is None:
            raise lookup.not_found(str(model.identity.id))
        return sample

    def page(self, owner: str, name: str | None, limit: int, cursor: str | None) -> ModelList:
        query = select(models.c.created_at, models.c.id, models.c.header, lookup.has_alias.label("aliased"))
        query = query.where(models.c.owner == owner, lookup.is_live)
        if name is not None:
            query = query.where(models.c.name == name)
        if cursor is not None:
            if not (after := re.fullmatch(f"([0-9]{{1,18}})-({ID_PATTERN})", cursor)):
                raise invalid_field("cursor", "send the `next_cursor` of an earlier page, unchanged.")
            query = query.where(tuple_(models.c.created_at, models.c.id) < (int(after[1]), after[2]))
        query = query.order_by(models.c.created_at.desc(), models.c.id.desc()).limit(limit + 1)
        with self._database.reading() as connection:
            rows = connection.execute(query, {"now": lookup.now()}).all()
        headers = [ModelHeader.model_validate_json(row.header) for row in rows[:limit]]
        for header, row in zip(headers, rows, strict=False):
            header.expires_at = None if row.aliased else header.expires_at
        last = rows[limit - 1] if len(rows) > limit else None
        return ModelList(models=headers, next_cursor=last and f"{last.created_at}-{last.id}")

    def delete(self, owner: str, reference: str) -> None:
        """The model is gone in one step, by expiring. Its erasure can then take as many as a full disk needs."""
        try:
            with self._database.writing(frees_space=True) as connection:
                model_id, _ = lookup.resolve(connection, owner, reference, lock=True)
                if names := connection.scalars(select(aliases.c.alias).where(aliases.c.model_id == model_id)).all():
                    detail = f"The model is in use as {quote(*names)}. Move or delete the alias first."
                    raise Problem("model_in_use", detail)
                connection.execute(models.update().where(models.c.id == model_id).values(expires_at=0))
        except Problem as problem:
            if problem.code == "store_full":
                problem.detail = "The disk has no room even to record a deletion. Free a few megabytes on it first."
            raise
        with suppress(Problem):  # The deletion stands; housekeeping will try again.
            self.delete_expired()
            self._database.checkpoint()

    def delete_expired(self) -> None:
        expired = (models.c.expires_at <= lookup.now()) & ~lookup.has_alias
        with self._database.reading() as connection:
            if connection.scalar(select(models.c.id).where(expired).limit(1)) is None:
                return
        while self._database.file and self._database.file.is_short() and self._delete_a_chunk(expired):
            pass
        # An alias set at this very moment wins, through its foreign key.
        with suppress(IntegrityError), self._database.writing(frees_space=True) as connection:
            self._delete(connection, expired)

    def _delete_a_chunk(self, which: ColumnElement[bool]) -> bool:
        """Whether there was one."""
        key = chunks.c.model_id, chunks.c.first_row
        one = select(*key).where(chunks.c.model_id.in_(select(models.c.id).where(which))).limit(1)
        with self._database.writing(frees_space=True) as connection:
            return connection.execute(chunks.delete().where(tuple_(*key).in_(one))).rowcount > 0

    def _cached(self, model_id: str) -> tuple[Model, int] | None:
        with self._cache_lock:
            return self._cache.get(model_id)

    def _decode(self, model_id: str, stored: bytes, format: int) -> Model:
        checkpoint(cells=len(stored) / 8)
        model = record.decode_model(stored, format)
        if lacks_smearing(model):
            model = with_smearing(model, Fitted(model, lambda: Whole(self.sample(model)), self._limits).rows)
        if len(stored) <= _CACHED_BYTES:
            with self._cache_lock:
                self._cache[model_id] = model, len(stored)
        return model

    def _delete(self, connection: Connection, which: ColumnElement[bool]) -> None:
        gone = connection.execute(
            models.delete().where(which).returning(models.c.id, models.c.owner, models.c.request_key)
        )
        for model_id, owner, key in gone.all():
            with self._cache_lock:
                self._cache.pop(model_id, None)
            if key is not None:
                connection.execute(answers.delete().where(answers.c.owner == owner, answers.c.request_key == key))


def _row(owner: str, model: Model, attempt: Attempt | None) -> dict[str, Any]:
    identity = model.identity
    return {
        "id": identity.id,
        "owner": owner,
        "name": identity.name,
        "created_at": _microseconds(identity.created_at),
        "expires_at": identity.expires_at and _microseconds(identity.expires_at),
        "request_key": attempt and attempt.key,
        "header": header_of(model).model_dump_json().encode(),
        "record": record.encode_model(model),
        "record_format": record.FORMAT,
    }


def _microseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(microseconds=1)
