"""How running work lets its caller stop it, or make it wait its turn."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol


class Supervisor(Protocol):
    def check(self, *, heavy: bool, may_wait: bool) -> None:
        """Returns when the work may go on, and raises if it must stop."""


_SUPERVISOR: ContextVar[Supervisor | None] = ContextVar("supervisor", default=None)
# Work on more numbers than this takes enough time and memory to count as heavy.
_LIGHT_CELLS = 500_000


def checkpoint(cells: float = 0, *, holds_lock: bool = False) -> None:
    """Call in every long loop, and before a step that will handle `cells` numbers. Raises if the work must stop.

    Work that has turned out heavy waits here for its turn, unless it holds a lock that others may need.
    """
    if supervisor := _SUPERVISOR.get():
        supervisor.check(heavy=cells > _LIGHT_CELLS, may_wait=not holds_lock)


def declare_heavy() -> None:
    """Call before a step that is slow whatever its size."""
    checkpoint(cells=float("inf"))


@contextmanager
def supervised(supervisor: Supervisor) -> Iterator[None]:
    token = _SUPERVISOR.set(supervisor)
    try:
        yield
    finally:
        _SUPERVISOR.reset(token)
