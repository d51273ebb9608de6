"""One process's share of the jobs: a thread for each that it runs, and one that takes them and keeps their leases."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread
from time import monotonic

import numpy as np

from app.engine.garbage import collect_after
from app.engine.progress import Progress, reported_to
from app.engine.supervision import supervised
from app.errors import Problem, as_problem
from app.logs import log_event
from app.operations.context import Resources
from app.operations.failures import for_the_log
from app.operations.jobs import perform
from app.schemas.problem import status_of
from app.settings import Settings
from app.store.leases import MOST_ATTEMPTS, Lease, LeaseLost, take_job

_TICK_SECONDS = 0.2


class _Stopped(Exception):
    """Passes handlers that deal with a `Problem` of their own."""


class _Running:
    """One job, and the engine's supervisor for it."""

    def __init__(self, resources: Resources, lease: Lease) -> None:
        self.lease, self.progress = lease, Progress()
        self.must_stop = self.has_ended = False
        self._resources, self._renewed, self._reported = resources, monotonic(), 0.0
        self._deadline = monotonic() + lease.settings.max_job_seconds
        self.thread = Thread(target=self._run, name="job", daemon=True)
        self.thread.start()

    def check(self, *, heavy: bool, may_wait: bool) -> None:
        if self.must_stop or monotonic() > self._deadline:
            raise _Stopped

    def keep_lease(self) -> None:
        since = monotonic() - self._renewed
        if not self.lease.is_held():
            self.must_stop = True
        elif since > self.lease.settings.job_lease_seconds / 5 or self.progress.share > self._reported + 0.005:
            self._renewed, self._reported = monotonic(), self.progress.share
            self.lease.renew(self._reported)

    def _run(self) -> None:
        start, lease, failure = monotonic(), self.lease, dict[str, object]()
        try:
            with supervised(self), reported_to(self.progress), np.errstate(all="ignore"):
                perform(self._resources, lease)
        except LeaseLost:
            failure = {"code": "lease_lost"}
        except Exception as error:
            problem = _out_of_time(lease) if isinstance(error, _Stopped) else as_problem(error)
            failure = {"code": "stopped"} if self.must_stop else for_the_log(problem, error)
            with suppress(Problem):  # If the database is away, the lease runs out, which comes to the same.
                self._end(problem)
        about = {"job_id": lease.job_id, "kind": lease.kind, "attempt": lease.attempt, "caller": lease.owner or None}
        level = logging.ERROR if failure.get("code") == "internal_error" else logging.INFO
        log_event(level, "job", **about, seconds=round(monotonic() - start, 3), **failure)
        collect_after(monotonic() - start)
        self.has_ended = True
        self._resources.store.jobs.accepted.set()  # The next need not wait for a tick.

    def _end(self, problem: Problem) -> None:
        if self.must_stop:
            return
        if status_of(problem.code) == 503 and self.lease.attempt < MOST_ATTEMPTS:
            self.lease.give_up(counts=True)
        else:
            self.lease.fail(problem)


class Runner:
    def __init__(self, resources: Resources, settings: Settings) -> None:
        self._resources, self._settings = resources, settings
        self._running: list[_Running] = []

    @contextmanager
    def running(self) -> Iterator[None]:
        """At the end, unfinished jobs are handed back for another worker to take up at once."""
        stop, wake = Event(), self._resources.store.jobs.accepted

        def keep_going() -> None:
            while not stop.is_set():
                wake.clear()
                with suppress(Problem):  # Housekeeping logs that the database is away.
                    self._tick()
                wake.wait(_TICK_SECONDS)

        (thread := Thread(target=keep_going, name="jobs", daemon=True)).start()
        try:
            yield
        finally:
            stop.set()
            wake.set()
            thread.join(1)
            for job in self._running:
                job.must_stop = True
                job.thread.join(1)
                with suppress(Problem):
                    job.lease.give_up(counts=False)

    def _tick(self) -> None:
        self._running = [job for job in self._running if not job.has_ended]
        for job in self._running:
            job.keep_lease()
        if len(self._running) < self._settings.max_running_jobs and (
            lease := take_job(self._resources.store.database, self._settings)
        ):
            self._running.append(_Running(self._resources, lease))


def _out_of_time(lease: Lease) -> Problem:
    seconds = lease.settings.max_job_seconds
    return Problem(
        "limit_exceeded", f"The job took over {seconds:g} seconds (FITLINE_MAX_JOB_SECONDS), and was stopped."
    )
