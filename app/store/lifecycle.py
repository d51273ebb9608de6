"""What models, data sets and jobs have in common: they are listed in pages, they expire, and they are erased."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, Table, exists, null, select, tuple_
from sqlalchemy.exc import IntegrityError

from app.errors import Problem, invalid_field
from app.model.identity import Identity
from app.schemas.queries import ListQuery, PageQuery
from app.store import usage
from app.store.answers import Receipt
from app.store.db.database import Database
from app.store.db.schema import answers, jobs, models

_EPOCH = datetime.fromtimestamp(0, UTC)
_ERASING_LOCK = 0x4669746572617365


def now() -> int:
    return time.time_ns() // 1000


def microseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(microseconds=1)


def moment_of(microseconds: int) -> datetime:
    return _EPOCH + timedelta(microseconds=microseconds)


def is_id(prefix: str, reference: str) -> bool:
    return re.fullmatch(f"{prefix}_[0-9a-f]{{32}}", reference) is not None


def identity_columns(identity: Identity, receipt: Receipt) -> dict[str, Any]:
    return {
        "id": identity.id,
        "owner": receipt.owner,
        "name": identity.name,
        "created_at": microseconds(identity.created_at),
        "expires_at": identity.expires_at and microseconds(identity.expires_at),
        "request_key": receipt.key,
    }


def read_page(
    database: Database, table: Table, rows: Select[*tuple[Any, ...]], query: PageQuery
) -> tuple[Sequence[Any], str | None]:
    """The newest of the `rows` from the cursor on, and the next cursor."""
    rows = rows.add_columns(table.c.created_at, table.c.id)
    if isinstance(query, ListQuery) and query.name is not None:
        rows = rows.where(table.c.name == query.name)
    if query.cursor is not None:
        if not (after := re.fullmatch("([0-9]{1,18})-([a-z]_[0-9a-f]{32})", query.cursor)):
            raise invalid_field("cursor", "send the `next_cursor` of an earlier page, unchanged.")
        rows = rows.where(tuple_(table.c.created_at, table.c.id) < (int(after[1]), after[2]))
    rows = rows.order_by(table.c.created_at.desc(), table.c.id.desc()).limit(query.limit + 1)
    with database.reading() as connection:
        found = connection.execute(rows, {"now": now()}).all()
    last = found[query.limit - 1] if len(found) > query.limit else None
    return found[: query.limit], None if last is None else f"{last.created_at}-{last.id}"


@contextmanager
def deleting(database: Database) -> Iterator[Connection]:
    """A transaction for the small step that deletes something by expiring it. Erasing it on a full disk takes many."""
    try:
        with database.writing(frees_space=True) as connection:
            yield connection
    except Problem as problem:
        if problem.code == "store_full":
            problem.detail = "The disk has no room even to record a deletion. Free a few megabytes on it first."
        raise


def erase(database: Database, table: Table, expired: ColumnElement[bool], pieces: Table) -> list[str]:
    """The ids of the rows of `table` that went, with their `pieces` and whatever told of them."""
    with database.reading() as connection:
        if connection.scalar(select(table.c.id).where(expired).limit(1)) is None:
            return []
    key = list(pieces.primary_key)
    one_piece = select(*key).where(key[0].in_(select(table.c.id).where(expired))).limit(1)
    while database.file and database.file.is_short():
        with database.writing(frees_space=True) as connection:
            if not connection.execute(pieces.delete().where(tuple_(*key).in_(one_piece))).rowcount:
                break
    # Whatever takes one of them into use at this very moment wins, through its foreign key.
    with suppress(IntegrityError), database.writing(frees_space=True) as connection:
        database.lock(connection, _ERASING_LOCK)  # Or two replicas could each leave an answer to the other.
        gone = connection.execute(table.delete().where(expired).returning(*_links(table))).all()
        _forget(connection, gone)
        for owner in sorted({row.owner for row in gone}):
            usage.refund(connection, owner, [row.id for row in gone if row.owner == owner])
        return [row.id for row in gone]
    return []


def _links(table: Table) -> list[ColumnElement[Any]]:
    return [table.c.id, table.c.owner, table.c.request_key, table.c.get("job_id", null()).label("job_id")]


def _forget(connection: Connection, gone: Sequence[Any]) -> None:
    """An answer and a job go with the last thing that they stored. Until then a retry must store nothing."""
    for owner, key in {(row.owner, row.request_key) for row in gone if row.request_key is not None}:
        has_more = exists().where(models.c.owner == owner, models.c.request_key == key)
        connection.execute(answers.delete().where(answers.c.owner == owner, answers.c.request_key == key, ~has_more))
    for job_id in {row.job_id for row in gone if row.job_id is not None}:
        has_more = exists().where(models.c.job_id == job_id)
        connection.execute(jobs.update().where(jobs.c.id == job_id, ~has_more).values(expires_at=0))
