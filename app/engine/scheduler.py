"""Talking to a Dask scheduler, which may be away, frozen, or without workers that suit. No wait here is endless."""

import asyncio
import sys
from collections.abc import Awaitable, Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from threading import Lock
from time import monotonic, sleep
from typing import Any

from app.engine.supervision import checkpoint
from app.errors import Problem
from app.version import __version__

_PATIENCE_SECONDS, _POLL_SECONDS = 5, 0.1
_RELEASE = "fitline"  # Dask reports a package's version with no need to run code of ours, which may not load.
_CONNECTOR, _LOCK = ThreadPoolExecutor(1, "cluster"), Lock()
_CONNECTIONS: dict[str, "Future[Scheduler]"] = {}


class Scheduler:
    def __init__(self, address: str) -> None:
        from distributed import Client

        self.client: Any = Client(address, timeout=_PATIENCE_SECONDS, set_as_default=False)
        self._suitable: set[str] = set()  # The addresses of the workers that have been checked.

    def count_threads(self) -> int:
        """Counts the threads of all the workers. Raises unless there are some, and all have this release and this
        Python.
        """
        deadline = monotonic() + _PATIENCE_SECONDS  # Time for a worker to be started again.
        while not (threads := self._ask(self.client.scheduler.ncores)):
            if monotonic() > deadline:
                raise _unavailable("The cluster has no worker. Start one, and try again.")
            sleep(_POLL_SECONDS)
            checkpoint()
        if unknown := list(threads.keys() - self._suitable):
            message = {"op": "versions", "packages": [_RELEASE]}
            found = self._ask(lambda: self.client.scheduler.broadcast(msg=message, workers=unknown, on_error="ignore"))
            for versions in found.values():
                _require_ours(versions["packages"].get(_RELEASE), versions["packages"]["python"])
            self._suitable = threads.keys() - (set(unknown) - found.keys())
        return int(sum(threads.values()))

    def result(self, future: Any) -> Any:
        """The task's result, for as long as the cluster stays fit to give it."""
        waiting = self._start(lambda: future)
        try:
            while not _is_done_within(waiting, 1):
                self.count_threads()
            return waiting.result()
        finally:
            waiting.cancel()

    def _ask(self, question: Callable[[], Awaitable[Any]]) -> Any:
        asking = self._start(question)
        try:
            return _promptly(asking)
        finally:
            asking.cancel()

    def _start(self, begin: Callable[[], Awaitable[Any]]) -> Future[Any]:
        """On the client's own event loop, since its blocking calls cannot be given up on."""

        async def run() -> Any:
            return await begin()

        if self.client.status != "running":
            raise out_of_reach(ConnectionError())
        return asyncio.run_coroutine_threadsafe(run(), self.client.loop.asyncio_loop)


def scheduler_at(address: str) -> Scheduler:
    """All callers share one connection, and one attempt to make it."""
    with _LOCK:
        known = _CONNECTIONS.get(address)
        if known is None or (known.done() and (known.exception() or known.result().client.status != "running")):
            known = _CONNECTIONS[address] = _CONNECTOR.submit(Scheduler, address)
    scheduler: Scheduler = _promptly(known, 2 * _PATIENCE_SECONDS)
    return scheduler


def out_of_reach(error: Exception) -> Problem:
    detail = "The cluster's scheduler is out of reach or gives no answer. Try again shortly."
    return Problem("source_unavailable", detail, cause=f"FITLINE_DASK_SCHEDULER: {type(error).__name__}")


def _promptly(future: Future[Any], seconds: float = _PATIENCE_SECONDS) -> Any:
    try:
        _is_done_within(future, seconds)
        return future.result(timeout=0)
    except (OSError, CancelledError) as error:  # A timeout is an OSError.
        raise out_of_reach(error) from None


def _is_done_within(future: Future[Any], seconds: float) -> bool:
    deadline = monotonic() + seconds
    while not wait([future], _POLL_SECONDS).done and monotonic() < deadline:
        checkpoint()
    checkpoint()
    return future.done()


def _require_ours(release: str | None, python: str) -> None:
    """Tasks travel as compiled code, which only the same release on the same Python can run."""
    ours = "{}.{}".format(*sys.version_info)
    if (release, theirs := ".".join(python.split(".")[:2])) != (__version__, ours):
        has = f"Fitline {release}" if release else "no Fitline"
        raise _unavailable(
            f"A worker of the cluster has {has} on Python {theirs}, and this service has Fitline {__version__} on "
            f"Python {ours}. Install the same everywhere."
        )


def _unavailable(detail: str) -> Problem:
    return Problem("source_unavailable", detail, cause=f"FITLINE_DASK_SCHEDULER: {detail}")
