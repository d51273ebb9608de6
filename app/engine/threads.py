"""Mapping a task over partitions, on this machine's cores."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import ContextVar, copy_context
from typing import TypeVar

import numpy as np

from app.engine.progress import tracked
from app.engine.supervision import checkpoint, declare_heavy

Partition = TypeVar("Partition")
Result = TypeVar("Result")

CORES = os.cpu_count() or 1
_THREADS = ThreadPoolExecutor(CORES, "engine")
_IN_TASK: ContextVar[bool] = ContextVar("in_task", default=False)


def map_partitions(task: Callable[[Partition], Result], partitions: Sequence[Partition]) -> Iterator[Result]:
    """Each partition's result, in order, so that merging them gives one answer on any number of threads."""
    checkpoint()
    # A task that waited for the threads from one of them could wait for ever.
    if len(partitions) <= 1 or _IN_TASK.get():
        return map(task, partitions)
    declare_heavy()
    return tracked(_on_threads(task, partitions), len(partitions))


def run_task(task: Callable[[Partition], Result], partition: Partition) -> Result:
    """What a thread or a cluster's worker does with one partition."""
    token = _IN_TASK.set(True)
    try:
        with np.errstate(all="ignore"):
            return task(partition)
    finally:
        _IN_TASK.reset(token)


def _on_threads(task: Callable[[Partition], Result], partitions: Sequence[Partition]) -> Iterator[Result]:
    pending: deque[Future[Result]] = deque()
    try:
        for partition in partitions:
            checkpoint()
            # The context carries the supervisor.
            pending.append(_THREADS.submit(copy_context().run, run_task, task, partition))
            # Few at a time, so that results do not pile up and other requests get their turn.
            if len(pending) > 2 * CORES:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        wait([future for future in pending if not future.cancel()])
