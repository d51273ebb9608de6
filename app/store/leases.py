"""Jobs as workers see them. One has a job only while it keeps renewing its lease, and only then can it end it."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, func, select

from app.errors import Problem
from app.schemas.jobs import JobKind
from app.schemas.problem import ProblemDetails
from app.settings import Settings
from app.store import usage
from app.store.db.database import Database
from app.store.db.schema import job_inputs, jobs, owners
from app.store.jobs import UNFINISHED, end_job

MOST_ATTEMPTS = 3
_LOST = Problem(
    "worker_lost",
    f"The job's worker ended {MOST_ATTEMPTS} times while running it, perhaps for want of memory. Ask for less at once.",
)


class LeaseLost(Exception):
    """The job was cancelled, or another worker has it."""


@dataclass(frozen=True)
class Lease:
    database: Database
    settings: Settings
    job_id: str
    owner: str
    kind: JobKind
    attempt: int  # From 1.
    token: str

    def inputs(self) -> Iterator[bytes]:
        query = select(job_inputs.c.data).where(job_inputs.c.job_id == self.job_id).order_by(job_inputs.c.position)
        with self.database.reading() as connection:
            yield from connection.scalars(query.execution_options(yield_per=4))

    def is_held(self) -> bool:
        with self.database.reading() as connection:
            return connection.scalar(select(jobs.c.id).where(self._held)) is not None

    def renew(self, progress: float) -> None:
        self._update(progress=progress, free_from=_end_of_lease(self.database, self.settings))

    def give_up(self, *, counts: bool) -> None:
        """Puts the job back. An attempt that `counts` is followed by a pause."""
        pause = _end_of_lease(self.database, self.settings) if counts else 0
        self._update(status="queued", lease=None, progress=0, attempts=self.attempt - (not counts), free_from=pause)

    def succeed(self, connection: Connection, result: bytes) -> None:
        """Ends the job in the open transaction, so that whatever it stores is stored once."""
        if not end_job(
            connection, self.settings, self.job_id, self._held, status="succeeded", progress=1, result=result
        ):
            raise LeaseLost

    def fail(self, problem: Problem) -> None:
        error = ProblemDetails.of(problem, self.job_id).model_dump_json().encode()
        with self.database.writing(frees_space=True) as connection:
            if end_job(connection, self.settings, self.job_id, self._held, status="failed", error=error):
                usage.refund(connection, self.owner, [self.job_id])

    @property
    def _held(self) -> Any:
        return (jobs.c.id == self.job_id) & (jobs.c.lease == self.token) & UNFINISHED

    def _update(self, **values: object) -> None:
        with self.database.writing() as connection:
            connection.execute(jobs.update().where(self._held).values(**values))


def take_job(database: Database, settings: Settings) -> Lease | None:
    """Owners take turns: the oldest free job of the one with the fewest running, whose last turn is longest ago."""
    is_free, others = UNFINISHED & (jobs.c.free_from <= database.now), jobs.alias()
    running = select(others.c.owner, func.count().label("jobs")).where(others.c.status == "running")
    counts = running.where(others.c.free_from > database.now).group_by(others.c.owner).subquery()
    in_turn = (
        select(jobs.c.id, jobs.c.owner, jobs.c.kind, jobs.c.attempts)
        .outerjoin(counts, counts.c.owner == jobs.c.owner)
        .outerjoin(owners, owners.c.owner == jobs.c.owner)
        .where(is_free)
        .order_by(func.coalesce(counts.c.jobs, 0), owners.c.last_turn, jobs.c.created_at)
    )
    while True:
        with database.reading() as connection:
            if (row := connection.execute(in_turn.limit(1)).first()) is None:
                return None
        lease = Lease(database, settings, row.id, row.owner, row.kind, row.attempts + 1, secrets.token_hex(8))
        taking = jobs.update().where(jobs.c.id == row.id, jobs.c.attempts == row.attempts, is_free)
        taking = taking.values(status="running", lease=lease.token, attempts=lease.attempt, progress=0)
        with database.writing() as connection:
            if is_taken := connection.execute(taking.values(free_from=_end_of_lease(database, settings))).rowcount:
                # The count goes on from everyone's last turn, as a clock may not tell two quick ones apart.
                turn = select(func.max(owners.alias().c.last_turn) + 1).scalar_subquery()
                connection.execute(owners.update().where(owners.c.owner == row.owner).values(last_turn=turn))
        if is_taken and lease.attempt <= MOST_ATTEMPTS:
            return lease
        if is_taken:
            lease.fail(_LOST)


def _end_of_lease(database: Database, settings: Settings) -> ColumnElement[int]:
    return database.now + round(1e6 * settings.job_lease_seconds)
