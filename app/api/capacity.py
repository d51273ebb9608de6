"""Bounds on how much work runs, and how much waits."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

import numpy as np

from app.errors import Problem

T = TypeVar("T")


class Places:
    """A count of requests in hand. Only the event loop touches it."""

    def __init__(self, count: int) -> None:
        self._free = count

    @contextmanager
    def one(self) -> Iterator[None]:
        if self._free == 0:
            raise Problem("busy", "The service is at capacity, and nothing was done. Try again after Retry-After.")
        self._free -= 1
        try:
            yield
        finally:
            self._free += 1


class Lane:
    """Threads with a bounded queue."""

    def __init__(self, name: str, running: int, waiting: int) -> None:
        self.places = Places(running + waiting)
        # An undefined result is NaN by design, and is reported as null with a warning.
        self._threads = ThreadPoolExecutor(running, name, initializer=partial(np.seterr, all="ignore"))

    async def run(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)
