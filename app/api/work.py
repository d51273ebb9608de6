"""One request's work: where it runs, and when it must stop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from time import monotonic, thread_time
from typing import Any, Literal, Self, TypeVar

from starlette.requests import ClientDisconnect
from starlette.types import Receive

from app.api.capacity import Capacity
from app.engine.garbage import collect_after
from app.engine.supervision import supervised
from app.errors import Problem

T = TypeVar("T")

# Work that has not said that it is heavy counts as such after this much of the processor's time.
_LIGHT_SECONDS = 0.5
# How long work may go on once a shutdown has begun, and how long it may take to notice that it must stop.
_GRACE_SECONDS = 0.5
_POLL_SECONDS = 0.05


class _Stopped(Exception):
    """Carries the reason past handlers that deal with a `Problem` of their own."""


class Work:
    """The engine's supervisor for one request. A heavy slot, once it has one, is its own until its `with` ends."""

    def __init__(self, capacity: Capacity, receive: Receive, seconds: float, *, takes_jobs: bool = False) -> None:
        self._capacity, self._receive, self._seconds, self._takes_jobs = capacity, receive, seconds, takes_jobs
        self._slot: Literal["light", "heavy"] | None = None
        self._running: Future[Any] | None = None
        self._started, self._light_until = float("inf"), 0.0  # When it got its slot, and when that must be heavy.
        self._spent = 0.0  # The seconds of work in earlier slots.
        self._counts_from = -float("inf")
        self._hung_up = False
        self._watcher: asyncio.Task[None] | None = None

    async def run(self, work: Callable[[], T]) -> T:
        """The result of `work`, done on a thread."""
        with self._capacity.requests.one():
            loop = asyncio.get_running_loop()
            outcome: asyncio.Future[T] = loop.create_future()
            self._running = self._capacity.threads.submit(self._work, work)
            self._running.add_done_callback(lambda done: loop.call_soon_threadsafe(_settle, outcome, done))
            # Most work is done before there is any need to watch it.
            timer = loop.call_later(_POLL_SECONDS, self._start_watching, outcome)
            try:
                return await outcome
            except _Stopped as stopped:
                raise stopped.args[0] from None
            finally:
                timer.cancel()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._running:  # A thread that was given up on keeps its slot for as long as it runs.
            self._running.add_done_callback(lambda _: self._release())

    def restart_clock(self) -> None:
        """The time so far was spent on receiving the body, and does not count against the limit."""
        self._counts_from = monotonic()

    def check(self, *, heavy: bool, may_wait: bool) -> None:
        self._stop_if_due()
        if self._slot == "light" and may_wait and (heavy or thread_time() > self._light_until):
            self._release()
            self._take("heavy")

    def _work(self, work: Callable[[], T]) -> T:
        if self._slot is None:
            self._take("light")
            self._light_until = thread_time() + _LIGHT_SECONDS
        try:
            with supervised(self):
                return work()
        finally:
            if self._slot == "light":
                self._release()

    def _take(self, slot: Literal["light", "heavy"]) -> None:
        """Time in a queue does not count as work."""
        try:
            getattr(self._capacity, slot).acquire(self._stop_if_due)
        except Problem as problem:
            raise _Stopped(problem) from None
        self._slot, self._started = slot, monotonic()

    def _release(self) -> None:
        slot, self._slot = self._slot, None
        if slot:
            seconds = monotonic() - self._started
            self._spent, self._started = self._spent + seconds, float("inf")
            getattr(self._capacity, slot).release()
            if slot == "heavy":
                collect_after(seconds)

    def _stop_if_due(self) -> None:
        if reason := self._reason_to_stop():
            raise _Stopped(reason)

    def _reason_to_stop(self) -> Exception | None:
        now, stopping = monotonic(), self._capacity.stopping_since
        if self._hung_up:
            return ClientDisconnect()
        if min(self._spent + now - self._started, now - self._counts_from) > self._seconds:
            later = ", or send the header `Prefer: respond-async` to have it done as a job" if self._takes_jobs else ""
            detail = (
                f"The request's work took over {self._seconds:g} seconds (FITLINE_MAX_REQUEST_SECONDS), and was "
                f"stopped. Ask for less at once{later}."
            )
            return Problem("limit_exceeded", detail)
        if stopping and now - (stopping if self._slot is None else max(stopping, self._started)) > _GRACE_SECONDS:
            return Problem("busy", "The service is shutting down, and nothing was done. Try again.", cause="shutdown")
        return None

    def _start_watching(self, outcome: asyncio.Future[T]) -> None:
        self._watcher = asyncio.create_task(self._watch(outcome))
        outcome.add_done_callback(lambda _: self._watcher and self._watcher.cancel())

    async def _watch(self, outcome: asyncio.Future[T]) -> None:
        """Tells slow work if its client leaves, and gives up on work that cannot stop, being stuck in a library."""
        listening = asyncio.create_task(self._listen())
        try:
            while not (reason := self._reason_to_stop()):
                await asyncio.sleep(_POLL_SECONDS)
            await asyncio.sleep(4 * _GRACE_SECONDS)
            outcome.set_exception(reason)
        finally:
            listening.cancel()

    async def _listen(self) -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass
        self._hung_up = True


def _settle(outcome: asyncio.Future[T], done: Future[T]) -> None:
    """Unless the work was given up on."""
    if outcome.done():
        return
    if error := done.exception():
        outcome.set_exception(error)
    else:
        outcome.set_result(done.result())
