"""Stable names for models."""

import re
from collections.abc import Collection

from sqlalchemy import ColumnElement, Connection, select
from sqlalchemy.dialects import postgresql, sqlite

from app.errors import Problem, invalid_field, quote
from app.schemas.catalog import Alias
from app.store import lifecycle, lookup
from app.store.db.database import Database
from app.store.db.schema import aliases


class Aliases:
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, owner: str, alias: str, reference: str, expected: Collection[str] | None) -> Alias:
        """If the alias must now stand for one of the `expected` ids, or with `*` for any, it moves only then."""
        if lifecycle.is_id("m", alias) or not re.fullmatch(lookup.ALIAS_PATTERN, alias):
            why = "use up to 64 letters, digits, dots, hyphens and underscores, a letter or digit first, unlike an id."
            raise invalid_field("alias", why)
        insert = (sqlite.insert if self._database.is_sqlite else postgresql.insert)(aliases)
        with self._database.writing() as connection:
            model_id, _ = lookup.resolve(connection, owner, reference, lock=True)
            _lock_as_expected(connection, owner, alias, expected)
            moved = {"model_id": model_id, "previous_model_id": aliases.c.model_id}
            upsert = insert.on_conflict_do_update(
                index_elements=["owner", "alias"], set_=moved, where=aliases.c.model_id != model_id
            )
            connection.execute(upsert, {"owner": owner, "alias": alias, "model_id": model_id})
            return _found(connection, _named(owner, alias))[0]

    def get(self, owner: str, alias: str) -> Alias:
        with self._database.reading() as connection:
            found = _found(connection, _named(owner, alias))
        if not found:
            raise lookup.not_found(alias)
        return found[0]

    def all(self, owner: str, model_id: str | None = None) -> list[Alias]:
        """The owner's aliases for one model, or by default for every model."""
        with self._database.reading() as connection:
            return _found(connection, aliases.c.owner == owner, *([aliases.c.model_id == model_id] if model_id else []))

    def delete(self, owner: str, alias: str, expected: Collection[str] | None = None) -> None:
        with self._database.writing() as connection:
            _lock_as_expected(connection, owner, alias, expected)
            if not connection.execute(aliases.delete().where(_named(owner, alias))).rowcount:
                raise lookup.not_found(alias)


def _lock_as_expected(connection: Connection, owner: str, alias: str, expected: Collection[str] | None) -> None:
    current = connection.scalar(select(aliases.c.model_id).where(_named(owner, alias)).with_for_update())
    if expected is not None and (current is None or not {current, "*"}.intersection(expected)):
        detail = f"The alias now stands for {quote(current) if current else 'no model'}, and was not changed."
        raise Problem("precondition_failed", f"{detail} Read it again, and send its ETag as If-Match.")


def _named(owner: str, alias: str) -> ColumnElement[bool]:
    if not re.fullmatch(lookup.ALIAS_PATTERN, alias):
        raise lookup.not_found(alias)
    return (aliases.c.owner == owner) & (aliases.c.alias == alias)


def _found(connection: Connection, *which: ColumnElement[bool]) -> list[Alias]:
    rows = connection.execute(select(aliases.c.alias, aliases.c.model_id, aliases.c.previous_model_id).where(*which))
    return sorted((Alias(**row._mapping) for row in rows), key=lambda found: found.alias)
