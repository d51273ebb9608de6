"""Finding an owner's live model by id or alias."""

import re

from sqlalchemy import Connection, Select, bindparam, exists, or_, select
from sqlalchemy.dialects import sqlite

from app.errors import Problem, quote
from app.store.db.no_wait import NoWaitReader
from app.store.db.schema import aliases, models
from app.store.lifecycle import is_id, now

ALIAS_PATTERN = "[A-Za-z0-9][A-Za-z0-9._-]{0,63}"

has_alias = exists().where(aliases.c.model_id == models.c.id)
is_live = or_(models.c.expires_at.is_(None), models.c.expires_at > bindparam("now"), has_alias)

_FOUND = select(models.c.id, has_alias.label("aliased")).where(models.c.owner == bindparam("owner"), is_live)
_target = aliases.alias()
_BY_ID = _FOUND.where(models.c.id == bindparam("reference"))
_BY_ALIAS = _FOUND.where(
    models.c.id
    == select(_target.c.model_id)
    .where(_target.c.owner == bindparam("owner"), _target.c.alias == bindparam("reference"))
    .scalar_subquery()
)
_BY_ID_SQL, _BY_ALIAS_SQL = (
    str(query.compile(dialect=sqlite.dialect(paramstyle="named"))) for query in (_BY_ID, _BY_ALIAS)
)


def resolve(connection: Connection, owner: str, reference: str, *, lock: bool = False) -> tuple[str, bool]:
    """The model's id, and whether it has an alias. `lock` holds off others' changes until the commit."""
    if not re.fullmatch(ALIAS_PATTERN, reference):
        raise not_found(reference)
    query: Select[str, bool] = _BY_ID if is_id("m", reference) else _BY_ALIAS
    query = query.with_for_update(of=models) if lock else query
    if (row := connection.execute(query, {"owner": owner, "reference": reference, "now": now()}).first()) is None:
        raise not_found(reference)
    return row[0], bool(row[1])


def resolve_without_waiting(reader: NoWaitReader, owner: str, reference: str) -> str | None:
    """The model's id; None if there is none, or if finding out would mean a wait."""
    parameters = {"owner": owner, "reference": reference, "now": now()}
    return reader.first(_BY_ID_SQL if is_id("m", reference) else _BY_ALIAS_SQL, parameters)


def not_found(reference: str) -> Problem:
    return Problem(
        "model_not_found",
        f"There is no model or alias {quote(reference)}. It may have expired or been deleted; see GET /fit.",
    )
