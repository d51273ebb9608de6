"""Map and reduce on this machine's cores."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from functools import reduce
from typing import TypeVar

from app.engine.supervision import checkpoint, declare_heavy

Partition = TypeVar("Partition")
Result = TypeVar("Result")

CORES = os.cpu_count() or 1
_THREADS = ThreadPoolExecutor(CORES, "engine")


def map_reduce(
    task: Callable[[Partition], Result], merge: Callable[[Result, Result], Result], partitions: Sequence[Partition]
) -> Result:
    """The partitions' results merged from first to last, so that the answer does not depend on the threads."""
    return reduce(merge, map_partitions(task, partitions))


def map_partitions(task: Callable[[Partition], Result], partitions: Sequence[Partition]) -> Iterator[Result]:
    """Each partition's result, in order. A task must not use the engine itself."""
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
