"""Jobs as their callers see them: accepting, listing, cancelling and deleting."""

from collections.abc import Iterable
from dataclasses import dataclass
from threading import Event
from typing import Any

from sqlalchemy import Connection, bindparam, func, or_, select

from app.errors import Problem, quote
from app.schemas.jobs import JobHeader, JobKind, JobList
from app.schemas.problem import ProblemDetails
from app.schemas.queries import PageQuery
from app.settings import Settings
from app.store import datasets, lifecycle, usage
from app.store.answers import Receipt, write_once
from app.store.db.database import Database
from app.store.db.schema import holds, job_inputs, jobs

UNFINISHED = jobs.c.status.in_(["queued", "running"])
_HEADER = select(jobs.c.kind, jobs.c.description, jobs.c.status, jobs.c.progress, jobs.c.expires_at, jobs.c.error)
_is_live = or_(jobs.c.expires_at.is_(None), jobs.c.expires_at > bindparam("now"))
_QUEUE_LOCK = 0x4669746A6F6273


@dataclass(frozen=True)
class Work:
    kind: JobKind
    description: str
    dataset_id: str | None


class Jobs:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings
        self.accepted = Event()  # Wakes this process's runner.

    def accept(self, receipt: Receipt, job_id: str, work: Work, inputs: Iterable[bytes], size: int) -> bytes:
        """`size` is that of all the inputs. The job holds its data set until it ends. Returns the answer."""
        row = {"id": job_id, "owner": receipt.owner, "request_key": receipt.key, "status": "queued"}
        row |= {"kind": work.kind, "description": work.description}

        def write(connection: Connection) -> dict[str, int]:
            self._database.lock(connection, _QUEUE_LOCK)
            waiting = connection.scalar(select(func.count()).where(jobs.c.owner == receipt.owner, UNFINISHED)) or 0
            if waiting >= self._settings.max_queued_jobs:
                detail = f"You have {waiting:,} unfinished jobs (FITLINE_MAX_QUEUED_JOBS). Wait, or cancel some."
                raise Problem("busy", detail)
            connection.execute(
                jobs.insert(), row | {"created_at": lifecycle.now(), "progress": 0, "attempts": 0, "free_from": 0}
            )
            if (dataset_id := work.dataset_id) is not None:
                datasets.require(connection, receipt.owner, dataset_id)
                connection.execute(holds.insert(), {"job_id": job_id, "dataset_id": dataset_id})
            for position, data in enumerate(inputs):
                connection.execute(job_inputs.insert(), {"job_id": job_id, "position": position, "data": data})
            return {job_id: size}

        answer = write_once(self._database, receipt, size, write)
        self.accepted.set()
        return answer

    def get(self, owner: str, job_id: str) -> tuple[JobHeader, bytes | None]:
        """The job and its result."""
        query = _HEADER.add_columns(jobs.c.id, jobs.c.created_at, jobs.c.result).where(_own(owner, job_id), _is_live)
        with self._database.reading() as connection:
            row = connection.execute(query, {"now": lifecycle.now()}).first()
        if row is None:
            raise _not_found(job_id)
        return _header(row), row.result

    def page(self, owner: str, query: PageQuery) -> JobList:
        rows, cursor = lifecycle.read_page(self._database, jobs, _HEADER.where(jobs.c.owner == owner, _is_live), query)
        return JobList(jobs=list(map(_header, rows)), next_cursor=cursor)

    def cancel(self, owner: str, job_id: str) -> None:
        """Cancels an unfinished job. A job that has ended stays as it is."""
        with self._database.writing(frees_space=True) as connection:
            if end_job(connection, self._settings, job_id, _own(owner, job_id), status="cancelled"):
                usage.refund(connection, owner, [job_id])

    def expire(self, owner: str, job_id: str) -> None:
        """Marks a job that has ended for erasure. An unfinished job stays as it is."""
        with lifecycle.deleting(self._database) as connection:
            connection.execute(jobs.update().where(_own(owner, job_id), ~UNFINISHED).values(expires_at=0))

    def erase_expired(self) -> None:
        lifecycle.erase(self._database, jobs, jobs.c.expires_at <= lifecycle.now(), job_inputs)


def end_job(connection: Connection, settings: Settings, job_id: str, only_if: Any, **outcome: object) -> bool:
    """Whether it was unfinished, and so has now ended."""
    expiry = lifecycle.now() + 10**6 * settings.job_ttl_seconds
    ending = jobs.update().where(jobs.c.id == job_id, UNFINISHED, only_if).values(expires_at=expiry, **outcome)
    if has_ended := connection.execute(ending).rowcount > 0:
        connection.execute(job_inputs.delete().where(job_inputs.c.job_id == job_id))
        connection.execute(holds.delete().where(holds.c.job_id == job_id))
    return has_ended


def _own(owner: str, job_id: str) -> Any:
    if not lifecycle.is_id("j", job_id):
        raise _not_found(job_id)
    return (jobs.c.owner == owner) & (jobs.c.id == job_id)


def _header(row: Any) -> JobHeader:
    return JobHeader(
        id=row.id,
        kind=row.kind,
        description=row.description or row.kind,
        status=row.status,
        progress=row.progress,
        created_at=lifecycle.moment_of(row.created_at),
        expires_at=row.expires_at and lifecycle.moment_of(row.expires_at),
        error=row.error and ProblemDetails.model_validate_json(row.error),
    )


def _not_found(job_id: str) -> Problem:
    detail = f"There is no job {quote(job_id)}. It may have expired, or gone with its model; see GET /jobs."
    return Problem("job_not_found", detail)
