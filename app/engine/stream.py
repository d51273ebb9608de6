"""Items that are made anew on each pass, so that they are never all in memory.

A computation is written once, as a task for one item and a way to merge the results. For a table in memory the one
item is the whole table. On a cluster a task is sent along with all that it refers to, so that must be small.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import chain
from operator import add
from typing import Any, Generic, TypeVar

from app.engine.threads import map_partitions
from app.errors import Problem, not_in_pieces

Item = TypeVar("Item")
T = TypeVar("T")
# A few numbers for each of so many rows are no burden, wherever the table lies.
_FEW_ROWS = 2**20
Runner = Callable[[Callable[[Any], Any], Sequence[Any]], Iterator[Any]]


@dataclass(frozen=True)
class Stream(Generic[Item]):
    partitions: Sequence[Any]
    read: Callable[[Any], Iterable[Item]]  # A partition's items.
    run: Runner = map_partitions
    fits_in_memory: bool = True  # Whether a few numbers may be kept for every row.

    def mapped(self, change: Callable[[Item], T]) -> "Stream[T]":
        read = self.read
        return Stream(self.partitions, lambda partition: map(change, read(partition)), self.run, self.fits_in_memory)

    def where(self, test: Callable[[Item], object]) -> "Stream[Item]":
        read = self.read
        return Stream(self.partitions, lambda partition: filter(test, read(partition)), self.run, self.fits_in_memory)

    def kept(self, change: Callable[[Item], T]) -> "Stream[T]":
        """Maps items that many passes will read. If it fits in memory, it is computed only once."""
        return Stream([list(self.map(change))], iter) if self.fits_in_memory else self.mapped(change)

    def whole(self) -> Item:
        """The one item, for what cannot be done a piece at a time."""
        raise not_in_pieces("This")

    def first(self) -> Item:
        """Read here and now. Raises if there is none."""
        return _first(chain.from_iterable(map(self.read, self.partitions)))

    def fold(self, start: Callable[[], T], step: Callable[[T, Item], T]) -> Iterator[T]:
        """Gives one result for each partition, in order: `start()`, updated by `step` with each of its items."""
        read = self.read
        return self.run(lambda partition: reduce(step, read(partition), start()), self.partitions)

    def map(self, task: Callable[[Item], T]) -> Iterator[T]:
        """Each item's result, in order."""
        read = self.read
        return chain.from_iterable(self.run(lambda partition: list(map(task, read(partition))), self.partitions))

    def reduce(self, task: Callable[[Item], T], merge: Callable[[T, T], T]) -> T:
        """The items' results, merged in order. Raises if there is no item."""

        def take_in(so_far: list[T], item: Item) -> list[T]:
            return [merge(so_far[0], task(item))] if so_far else [task(item)]

        results = chain.from_iterable(self.fold(list[T], take_in))
        return reduce(merge, results, _first(results))

    def sum(self, task: Callable[[Item], tuple[Any, ...]]) -> tuple[Any, ...]:
        """The sum over the items of each thing that the task gives."""
        return self.reduce(task, _add)

    def total(self, task: Callable[[Item], T]) -> T:
        """The sum of the task's result over the items."""
        merge: Callable[[T, T], T] = add
        return self.reduce(task, merge)


class Whole(Stream[Item]):
    """One item, which is in memory. Each change is made at once, and so only once."""

    def __init__(self, item: Item) -> None:
        super().__init__((item,), _alone)

    def mapped(self, change: Callable[[Item], T]) -> "Whole[T]":
        return Whole(change(self.whole()))

    def where(self, test: Callable[[Item], object]) -> Stream[Item]:
        return self if test(self.whole()) else Stream((), _alone)

    def whole(self) -> Item:
        item: Item = self.partitions[0]
        return item

    def reduce(self, task: Callable[[Item], T], merge: Callable[[T, T], T]) -> T:
        return task(self.whole())


def fits_in_memory(rows: int) -> bool:
    return rows <= _FEW_ROWS


def _alone(item: Item) -> tuple[Item]:
    return (item,)


def _first(items: Iterator[T]) -> T:
    for item in items:
        return item
    raise Problem("too_few_rows", "No row can be used. Check `subset`, the weights, and the columns for gaps.")


def _add(total: tuple[Any, ...], more: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(a + b for a, b in zip(total, more, strict=True))
