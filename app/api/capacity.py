"""Bounds on how much work runs at once, and how much may wait.

All work starts as light. What turns out to be heavy gives up its light slot, and queues for one of the few heavy ones.
So a small request never waits behind a large one, and no endpoint has to guess its own cost.
"""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from threading import Condition
from time import monotonic

import numpy as np

from app.errors import Problem
from app.settings import Settings

_LIGHT_RUNNING, _LIGHT_WAITING = 12, 1000
_POLL_SECONDS = 0.1


class FairSemaphore:
    """Slots for threads, handed out in order of arrival, with a bounded queue that a waiter can leave."""

    def __init__(self, slots: int, most_waiting: int, setting: str) -> None:
        self._free, self._most_waiting, self._setting = slots, most_waiting, setting
        self._waiting: deque[object] = deque()
        self._changed = Condition()

    def acquire(self, check: Callable[[], None]) -> None:
        """Waits for a slot, calling `check` now and then, which may raise. Raises `busy` if the queue is full."""
        with self._changed:
            if len(self._waiting) >= self._most_waiting + self._free:
                raise busy(self._setting)
            self._waiting.append(ticket := object())
            try:
                while self._waiting[0] is not ticket or not self._free:
                    self._changed.wait(_POLL_SECONDS)
                    check()
                self._free -= 1
            finally:
                self._waiting.remove(ticket)
                self._changed.notify_all()

    def is_free(self) -> bool:
        return self._free > len(self._waiting)

    def is_awaited(self) -> bool:
        return self._free < len(self._waiting)

    def release(self) -> None:
        with self._changed:
            self._free += 1
            self._changed.notify_all()


class Quota:
    """A count of things in hand, which refuses one too many. Only the event loop touches it."""

    def __init__(self, most: int, setting: str) -> None:
        self._free, self._setting = most, setting

    def require_room(self) -> None:
        if not self._free:
            raise busy(self._setting)

    @contextmanager
    def one(self) -> Iterator[None]:
        self.require_room()
        self._free -= 1
        try:
            yield
        finally:
            self._free += 1


class Capacity:
    """What one worker's requests share."""

    def __init__(self, settings: Settings) -> None:
        most_heavy = settings.max_running + settings.max_waiting
        self.light = FairSemaphore(_LIGHT_RUNNING, most_heavy + _LIGHT_RUNNING, "light requests")
        self.heavy = FairSemaphore(settings.max_running, settings.max_waiting, "FITLINE_MAX_WAITING")
        self.requests = Quota(most_heavy + _LIGHT_RUNNING + _LIGHT_WAITING, "requests in hand")
        self.uploads = Quota(settings.max_uploads, "FITLINE_MAX_UPLOADS")
        # An undefined result is NaN by design, and is reported as null with a warning.
        self.threads = ThreadPoolExecutor(most_heavy + _LIGHT_RUNNING, "work", partial(np.seterr, all="ignore"))
        self.stopping_since: float | None = None

    def begin_shutdown(self) -> None:
        self.stopping_since = self.stopping_since or monotonic()


def busy(limit: str) -> Problem:
    detail = "The service is at capacity, and nothing was done. Try again after Retry-After."
    return Problem("busy", detail, cause=f"no room under {limit}")
