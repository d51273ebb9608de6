"""Mapping a task over partitions, on this machine's cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import ContextVar, copy_context
from operator import length_hint
from typing import TypeVar

import joblib
import numpy as np
import pyarrow as pa

from app.engine.allocator import keep_freed_memory
from app.engine.progress import tracked
from app.engine.supervision import checkpoint, declare_heavy

Partition = TypeVar("Partition")
Result = TypeVar("Result")


class _Pool:
    def __init__(self, size: int, name: str) -> None:
        self.size, self.threads = size, ThreadPoolExecutor(size, name)


_computing = _Pool(1, "engine")
_WAITING = _Pool(16, "reading")
_IN_TASK: ContextVar[bool] = ContextVar("in_task", default=False)


def use_threads(count: int | None) -> None:
    """Sets how many compute at once: by default, the cores that this process's affinity and cgroup allow."""
    global _computing
    if (count := count or joblib.cpu_count()) != _computing.size:
        _computing = _Pool(count, "engine")
    pa.set_cpu_count(count)
    keep_freed_memory(count)


def map_waiting(task: Callable[[Partition], Result], items: Sequence[Partition]) -> Iterator[Result]:
    """Each item's result, in order, for a task that mostly waits for a disk or a network."""
    return map(task, items) if len(items) <= 1 else _on_threads(task, items, _WAITING)


def map_partitions(task: Callable[[Partition], Result], partitions: Iterable[Partition]) -> Iterator[Result]:
    """Each partition's result, in order, so that merging them gives one answer on any number of threads."""
    checkpoint()
    count = length_hint(partitions, _computing.size + 1)  # Partitions that are still being found count as many.
    # A task that waited for the threads from one of them could wait for ever.
    if count <= 1 or _IN_TASK.get():
        return map(task, partitions)
    declare_heavy()
    return tracked(_on_threads(task, partitions, _computing), count)


def run_task(task: Callable[[Partition], Result], partition: Partition) -> Result:
    """What a thread or a cluster's worker does with one partition."""
    token = _IN_TASK.set(True)
    try:
        with np.errstate(all="ignore"):
            return task(partition)
    finally:
        _IN_TASK.reset(token)


def _on_threads(task: Callable[[Partition], Result], partitions: Iterable[Partition], pool: _Pool) -> Iterator[Result]:
    pending: deque[Future[Result]] = deque()
    try:
        for partition in partitions:
            checkpoint()
            # The context carries the supervisor.
            pending.append(pool.threads.submit(copy_context().run, run_task, task, partition))
            # Few at a time, so that results do not pile up and other requests get their turn.
            if len(pending) > 2 * pool.size:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        wait([future for future in pending if not future.cancel()])
