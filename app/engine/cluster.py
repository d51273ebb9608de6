"""Mapping a task over partitions, on the workers of a Dask cluster."""

import secrets
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import Any

from app.engine.allocator import keep_freed_memory
from app.engine.progress import tracked
from app.engine.scheduler import Scheduler, out_of_reach, scheduler_at
from app.engine.supervision import declare_heavy
from app.engine.threads import run_task
from app.errors import Problem


@dataclass(frozen=True)
class Cluster:
    """Dask places the tasks, and does again what a worker that dies had done."""

    address: str

    def __call__(self, task: Callable[[Any], Any], partitions: Sequence[Any]) -> Iterator[Any]:
        """Each partition's result, in order, so that merging them gives one answer on any number of workers."""
        scheduler = scheduler_at(self.address)
        threads = scheduler.count_threads()  # Before taking a slot that work on this machine could use.
        declare_heavy()
        return tracked(_results(scheduler, threads, task, partitions), len(partitions))


def _results(
    scheduler: Scheduler, threads: int, task: Callable[[Any], Any], partitions: Sequence[Any]
) -> Iterator[Any]:
    from distributed import KilledWorker

    client, pending = scheduler.client, deque[Any]()
    try:
        # The task is sent once, as the result of a task of its own: unlike scattered data, that can be made again.
        shared = client.submit(_Parcel(task), pure=False, key=f"task-{secrets.token_hex(8)}")
        for partition in partitions:
            pending.append(client.submit(_on_a_worker, shared, partition, pure=False))
            # Enough to keep every worker busy, and few enough that results do not pile up.
            if len(pending) > 4 * threads + 4:
                yield scheduler.result(pending.popleft())
        while pending:
            yield scheduler.result(pending.popleft())
    except KilledWorker:
        scheduler.count_threads()  # A worker of another release dies in the same way.
        detail = "One part of the work ended each of the cluster's workers that took it. Give them more memory."
        raise Problem("worker_lost", detail) from None
    except (OSError, CancelledError) as error:
        raise out_of_reach(error) from None
    finally:
        for future in pending:
            future.release()


@dataclass(frozen=True)
class _Parcel:
    """Keeps Dask from looking inside the task for data of its own kinds."""

    task: Callable[[Any], Any]

    def __call__(self) -> Callable[[Any], Any]:
        return self.task


def _on_a_worker(task: Callable[[Any], Any], partition: Any) -> Any:
    keep_freed_memory()
    return run_task(task, partition)
