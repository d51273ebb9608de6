"""The first answer to each Idempotency-Key. It is committed with what it tells of."""

from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import Connection, select
from sqlalchemy.exc import IntegrityError

from app.errors import Problem, quote
from app.store.database import Database
from app.store.schema import answers


@dataclass(frozen=True)
class Attempt:
    """A request with an Idempotency-Key."""

    key: str
    fingerprint: str


@dataclass(frozen=True)
class Receipt:
    """Who asked for something to be stored, and what they are told."""

    owner: str
    answer: bytes
    attempt: Attempt | None = None

    @property
    def key(self) -> str | None:
        return self.attempt.key if self.attempt else None


def earlier_answer(database: Database, owner: str, attempt: Attempt) -> bytes | None:
    query = select(answers).where(answers.c.owner == owner, answers.c.request_key == attempt.key)
    with database.reading() as connection:
        row = connection.execute(query).first()
    if row and row.fingerprint != attempt.fingerprint:
        detail = f"The Idempotency-Key {quote(attempt.key)} was used for a different request. Choose a new key."
        raise Problem("idempotency_conflict", detail)
    return bytes(row.body) if row else None


def write_once(database: Database, receipt: Receipt, size: int, write: Callable[[Connection], None]) -> bytes:
    """All of `write` or none. Returns the answer to give: an earlier one, if a retry has overtaken this."""
    attempt = receipt.attempt
    try:
        with database.writing(adds_bytes=size) as connection:
            if attempt:
                row = {"owner": receipt.owner, "request_key": attempt.key, "fingerprint": attempt.fingerprint}
                connection.execute(answers.insert(), row | {"body": receipt.answer})
            write(connection)
    except IntegrityError:
        if attempt and (earlier := earlier_answer(database, receipt.owner, attempt)):
            return earlier
        raise Problem("busy", "Another request changed the same things at that moment. Try again.") from None
    return receipt.answer
