"""Saving, loading, listing and deleting models. Each belongs to an owner, and no one else can see it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from sqlalchemy import ColumnElement, Connection, select, tuple_
from sqlalchemy.exc import IntegrityError

from app.analysis.fit import ID_PATTERN
from app.analysis.model import Fitted, Model, Sample
from app.errors import Problem, invalid_field, quote
from app.schemas.catalog import ModelList
from app.schemas.fit import ModelHeader
from app.settings import MIB
from app.store import lookup, records
from app.store.cache import ModelCache
from app.store.database import Database
from app.store.schema import aliases, answers, chunks, models

_SMALL_RECORD = 100_000
_EPOCH = datetime.fromtimestamp(0, UTC)


@dataclass(frozen=True)
class Attempt:
    """A request with an Idempotency-Key."""

    key: str
    fingerprint: str


class Models:
    def __init__(self, database: Database) -> None:
        self._database, self._cache = database, ModelCache(32 * MIB)

    def save(self, owner: str, fits: Sequence[Fitted], attempt: Attempt | None, answer: bytes) -> bytes:
        """All of the models or none. Returns the answer to give: an earlier one, if a retry has overtaken this."""
        try:
            with self._database.writing() as connection:
                if attempt:
                    row = {
                        "owner": owner,
                        "request_key": attempt.key,
                        "fingerprint": attempt.fingerprint,
                        "body": answer,
                    }
                    connection.execute(answers.insert(), row)
                for fitted in fits:
                    _insert(connection, owner, fitted, attempt)
                self._database.require_room(connection)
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
            if (model := self._cache.get(model_id)) is None:
                if (record := connection.scalar(select(models.c.record).where(models.c.id == model_id))) is None:
                    raise lookup.not_found(reference)
                self._cache.put(model_id, model := records.decode_model(record), len(record))
        if aliased and model.summary.expires_at:
            return replace(model, summary=model.summary.model_copy(update={"expires_at": None}))
        return model

    def at_hand(self, owner: str, reference: str) -> Model | None:
        """A small, decoded model, if it can be had with no wait. The database is asked all the same."""
        model_id = self._database.glance and lookup.resolve_at_a_glance(self._database.glance, owner, reference)
        return self._cache.get(model_id, largest=_SMALL_RECORD) if model_id else None

    def sample(self, model: Model) -> Sample:
        query = select(chunks.c.first_row, chunks.c.data).where(chunks.c.model_id == model.summary.id)
        with self._database.reading() as connection:
            sample = records.decode_sample(model, connection.execute(query.execution_options(yield_per=4)))
        if sample is None:
            raise lookup.not_found(str(model.summary.id))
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
        with self._database.writing() as connection:
            model_id, _ = lookup.resolve(connection, owner, reference, lock=True)
            if names := connection.scalars(select(aliases.c.alias).where(aliases.c.model_id == model_id)).all():
                detail = f"The model is in use as {quote(*names)}. Move or delete the alias first."
                raise Problem("model_in_use", detail)
            self._delete(connection, models.c.id == model_id)
        with suppress(Problem):  # The deletion stands; housekeeping will try again.
            self._database.checkpoint()

    def delete_expired(self) -> None:
        expired = (models.c.expires_at <= lookup.now()) & ~lookup.has_alias
        with self._database.reading() as connection:
            if connection.scalar(select(models.c.id).where(expired).limit(1)) is None:
                return
        # An alias set at this very moment wins, through its foreign key.
        with suppress(IntegrityError), self._database.writing() as connection:
            self._delete(connection, expired)

    def _delete(self, connection: Connection, which: ColumnElement[bool]) -> None:
        gone = connection.execute(
            models.delete().where(which).returning(models.c.id, models.c.owner, models.c.request_key)
        )
        for model_id, owner, key in gone.all():
            self._cache.discard(model_id)
            if key is not None:
                connection.execute(answers.delete().where(answers.c.owner == owner, answers.c.request_key == key))


def _insert(connection: Connection, owner: str, fitted: Fitted, attempt: Attempt | None) -> None:
    summary = fitted.model.summary
    row = {
        "id": summary.id,
        "owner": owner,
        "name": summary.name,
        "created_at": _microseconds(summary.created_at),
        "expires_at": summary.expires_at and _microseconds(summary.expires_at),
        "request_key": attempt and attempt.key,
        "header": summary.model_dump_json(include=set(ModelHeader.model_fields)).encode(),
        "record": records.encode_model(fitted.model),
    }
    connection.execute(models.insert(), row)
    for first_row, data in records.encode_sample(fitted.sample):
        connection.execute(chunks.insert(), {"model_id": summary.id, "first_row": first_row, "data": data})


def _microseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(microseconds=1)
