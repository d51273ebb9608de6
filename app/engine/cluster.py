"""Mapping a task over partitions, on the workers of a Dask cluster."""

import secrets
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from threading import Event, Lock
from typing import Any

from app.engine.allocator import keep_freed_memory
from app.engine.progress import tracked
from app.engine.supervision import checkpoint, declare_heavy
from app.engine.threads import run_task
from app.errors import Problem

_PATIENCE_SECONDS, _POLL_SECONDS = 5, 0.1
_CLIENTS: dict[str, Any] = {}
_CONNECTING = Lock()


@dataclass(frozen=True)
class Cluster:
    """Dask places the tasks, and does again what a worker that dies had done."""

    address: str

    def __call__(self, task: Callable[[Any], Any], partitions: Sequence[Any]) -> Iterator[Any]:
        """Each partition's result, in order, so that merging them gives one answer on any number of workers."""
        declare_heavy()
        return tracked(self._results(task, partitions), len(partitions))

    def _results(self, task: Callable[[Any], Any], partitions: Sequence[Any]) -> Iterator[Any]:
        from distributed import KilledWorker

        pending: deque[Any] = deque()
        try:
            client = self._client()
            # The task is sent once, as the result of a task of its own: unlike scattered data, that can be made again.
            shared = client.submit(_Parcel(task), pure=False, key=f"task-{secrets.token_hex(8)}")
            # Enough to keep every worker busy, and few enough that results do not pile up.
            ahead = 4 * sum(client.nthreads().values()) + 4
            for partition in partitions:
                pending.append(client.submit(_on_a_worker, shared, partition, pure=False))
                if len(pending) > ahead:
                    yield _result(pending.popleft())
            while pending:
                yield _result(pending.popleft())
        except KilledWorker:
            detail = "One part of the work ended each of the cluster's workers that took it. Give them more memory."
            raise Problem("worker_lost", detail) from None
        except (OSError, CancelledError) as error:
            detail = "The cluster is out of reach. Try again shortly."
            raise Problem(
                "source_unavailable", detail, cause=f"FITLINE_DASK_SCHEDULER: {type(error).__name__}"
            ) from None
        finally:
            for future in pending:
                future.release()

    def _client(self) -> Any:
        from distributed import Client

        with _CONNECTING:
            if (client := _CLIENTS.get(self.address)) is None or client.status != "running":
                client = _CLIENTS[self.address] = Client(self.address, timeout=_PATIENCE_SECONDS, set_as_default=False)
            return client


@dataclass(frozen=True)
class _Parcel:
    """Keeps Dask from looking inside the task for data of its own kinds."""

    task: Callable[[Any], Any]

    def __call__(self) -> Callable[[Any], Any]:
        return self.task


def _on_a_worker(task: Callable[[Any], Any], partition: Any) -> Any:
    keep_freed_memory()
    return run_task(task, partition)


def _result(future: Any) -> Any:
    done = Event()
    future.add_done_callback(lambda _: done.set())
    while not done.wait(_POLL_SECONDS):
        checkpoint()
    checkpoint()
    return future.result()
