"""Stable names for models."""

import re

from sqlalchemy import ColumnElement, select
from sqlalchemy.dialects import postgresql, sqlite

from app.errors import invalid_field
from app.schemas.catalog import Alias, AliasList, AliasResult
from app.store import lookup
from app.store.database import Database
from app.store.schema import aliases


class Aliases:
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, owner: str, alias: str, reference: str) -> AliasResult:
        if lookup.is_id(alias) or not re.fullmatch(lookup.ALIAS_PATTERN, alias):
            why = "use up to 64 letters, digits, dots, hyphens and underscores, a letter or digit first, unlike an id."
            raise invalid_field("alias", why)
        insert = (sqlite.insert if self._database.is_sqlite else postgresql.insert)(aliases)
        with self._database.writing() as connection:
            model_id, _ = lookup.resolve(connection, owner, reference, lock=True)
            upsert = insert.on_conflict_do_update(index_elements=["owner", "alias"], set_={"model_id": model_id})
            connection.execute(upsert, {"owner": owner, "alias": alias, "model_id": model_id})
        return AliasResult(alias=alias, model_id=model_id)

    def get(self, owner: str, alias: str) -> AliasResult:
        with self._database.reading() as connection:
            model_id = connection.scalar(select(aliases.c.model_id).where(_named(owner, alias)))
        if model_id is None:
            raise lookup.not_found(alias)
        return AliasResult(alias=alias, model_id=model_id)

    def all(self, owner: str) -> AliasList:
        with self._database.reading() as connection:
            rows = connection.execute(select(aliases.c.alias, aliases.c.model_id).where(aliases.c.owner == owner)).all()
        return AliasList(
            aliases=[Alias(alias=alias, model_id=model_id) for alias, model_id in sorted(map(tuple, rows))]
        )

    def delete(self, owner: str, alias: str) -> None:
        with self._database.writing() as connection:
            if not connection.execute(aliases.delete().where(_named(owner, alias))).rowcount:
                raise lookup.not_found(alias)


def _named(owner: str, alias: str) -> ColumnElement[bool]:
    if not re.fullmatch(lookup.ALIAS_PATTERN, alias):
        raise lookup.not_found(alias)
    return (aliases.c.owner == owner) & (aliases.c.alias == alias)
