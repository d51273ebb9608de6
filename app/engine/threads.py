"""Mapping a task over partitions, on this machine's cores."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from typing import TypeVar

from app.engine.supervision import checkpoint, declare_heavy

Partition = TypeVar("Partition")
Result = TypeVar("Result")

CORES = os.cpu_count() or 1
_THREADS = ThreadPoolExecutor(CORES, "engine")


def map_partitions(task: Callable[[Partition], Result], partitions: Sequence[Partition]) -> Iterator[Result]:
    """Each partition's result, in order, so that merging them gives one answer on any number of threads.

    A task must not use the engine itself.
    """
    checkpoint()
    if len(partitions) == 1:
        yield task(partitions[0])
        return
    declare_heavy()
    pending: deque[Future[Result]] = deque()
    try:
        for partition in partitions:
            checkpoint()
            # The context carries the supervisor and numpy's error settings.
            pending.append(_THREADS.submit(copy_context().run, task, partition))
            # Few at a time, so that results do not pile up and other requests get their turn.
            if len(pending) > CORES:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        wait([future for future in pending if not future.cancel()])
