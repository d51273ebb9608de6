"""The first answer to each Idempotency-Key. It is committed with what it tells of."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from sqlalchemy import Connection, select
from sqlalchemy.exc import IntegrityError

from app.errors import Problem, quote
from app.store import usage
from app.store.db.database import Database
from app.store.db.schema import answers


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


class EndingJob(Protocol):
    @property
    def job_id(self) -> str: ...

    def succeed(self, connection: Connection, result: bytes) -> None: ...


def knows_key(database: Database, owner: str, key: str) -> bool:
    query = select(answers.c.fingerprint).where(answers.c.owner == owner, answers.c.request_key == key)
    with database.reading() as connection:
        return connection.execute(query).first() is not None


def earlier_answer(database: Database, owner: str, attempt: Attempt) -> bytes | None:
    query = select(answers).where(answers.c.owner == owner, answers.c.request_key == attempt.key)
    with database.reading() as connection:
        row = connection.execute(query).first()
    if row and row.fingerprint != attempt.fingerprint:
        detail = f"The Idempotency-Key {quote(attempt.key)} was used for a different request. Choose a new key."
        raise Problem("idempotency_conflict", detail)
    return bytes(row.body) if row else None


def write_once(
    database: Database,
    receipt: Receipt,
    size: int,
    write: Callable[[Connection], dict[str, int]],
    job: EndingJob | None = None,
) -> bytes:
    """All of `write` or none, and with it the end of the `job`. Returns the answer: an earlier one, if a retry won.

    `size` is about what will be written. `write` gives the bytes of each thing that it has stored, by id.
    """
    attempt = receipt.attempt
    try:
        with database.writing(adds_bytes=size) as connection:
            if attempt:
                row = {"owner": receipt.owner, "request_key": attempt.key, "fingerprint": attempt.fingerprint}
                connection.execute(answers.insert(), row | {"body": receipt.answer})
            if job:
                job.succeed(connection, receipt.answer)
            stored = write(connection)
            if attempt:
                stored = {key: own + len(receipt.answer) // len(stored) for key, own in stored.items()}
            if job:  # The job's result takes the place of its inputs.
                usage.refund(connection, receipt.owner, [job.job_id])
                stored[job.job_id] = len(receipt.answer)
            usage.charge(connection, receipt.owner, stored, database.quota)
    except IntegrityError:
        if attempt and (earlier := earlier_answer(database, receipt.owner, attempt)):
            return earlier
        raise Problem("busy", "Another request changed the same things at that moment. Try again.") from None
    return receipt.answer
