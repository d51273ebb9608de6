"""How far a piece of work has come. It is counted in passes over the rows, whose number is only roughly known."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")


@dataclass
class Progress:
    share: float = 0.0  # It only rises, and stays under 1.
    passes_left: float = 2
    is_in_pass: bool = False


_PROGRESS: ContextVar[Progress | None] = ContextVar("progress", default=None)


@contextmanager
def reported_to(progress: Progress) -> Iterator[None]:
    token = _PROGRESS.set(progress)
    try:
        yield
    finally:
        _PROGRESS.reset(token)


def expect_passes(count: int) -> None:
    """Says about how many are still to come."""
    if (progress := _PROGRESS.get()) and not progress.is_in_pass:
        progress.passes_left = count


def tracked(items: Iterable[T], count: int) -> Iterator[T]:
    """The `count` items, counted as one pass unless they are part of another."""
    progress = _PROGRESS.get()
    if progress is None or progress.is_in_pass:
        yield from items
        return
    step = (1 - progress.share) / max(progress.passes_left, 1.25) / max(count, 1)
    progress.passes_left, progress.is_in_pass = progress.passes_left - 1, True
    try:
        for item in items:
            yield item
            progress.share += step
    finally:
        progress.is_in_pass = False
