"""A tall matrix as partitions of rows, each built a block at a time, so that it is never in memory whole."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from itertools import chain
from typing import Any, Self, TypeVar

import numpy as np

from app.arrays import Floats, Ints
from app.engine.supervision import checkpoint
from app.engine.threads import map_partitions
from app.lazy import lazy

T = TypeVar("T")
Rows = slice | Ints

# A block should fit the processor's cache; a partition should be worth handing to another core.
_BLOCK_CELLS, _FEWEST_ROWS, _MOST_ROWS = 2**19, 512, 16_384
_PARTITION_CELLS = 2**21


@dataclass(frozen=True)
class Block:
    """Some rows of a least-squares problem. Its arrays may be shared, so no task may write to them."""

    rows: Rows  # Their places among all the rows.
    x: Floats  # (rows, columns)
    y: Floats
    weights: Floats | None = None
    offset: Floats | float = 0.0

    @property
    def root_weights(self) -> Floats | None:
        return None if self.weights is None else np.sqrt(self.weights)


@dataclass(frozen=True)
class Blocks:
    """Every pass over the rows is a map and a reduce over the partitions, on the engine."""

    height: int
    width: int
    build: Callable[[Rows, int], Block]  # From the rows, and their count.
    order: Ints | None = None  # Of the rows, where it is not their own.

    @classmethod
    def of_columns(cls, columns: list[Floats], y: Floats | None = None) -> Self:
        def build(rows: Rows, count: int) -> Block:
            return Block(
                rows, np.array([column[rows] for column in columns]).T, np.zeros(count) if y is None else y[rows]
            )

        return cls(len(columns[0]), len(columns), build)

    def changed(self, change: Callable[[Block], Block]) -> "Blocks":
        """The same rows, with `change` made to each block as it is built."""
        return replace(self, build=lambda rows, count: change(self._block(rows, count)))

    def with_rows(self, y: Floats, weights: Floats | None) -> "Blocks":
        """The same design with another response and other weights, and no offset."""
        return self.changed(lambda b: Block(b.rows, b.x, y[b.rows], None if weights is None else weights[b.rows]))

    def columns(self, which: list[int]) -> "Blocks":
        """The same rows, with only these columns of the design."""
        return replace(self.changed(lambda block: replace(block, x=block.x[:, which])), width=len(which))

    def in_order(self, order: Ints | None) -> "Blocks":
        return self if order is None else Blocks(self.height, self.width, self.build, order)

    @lazy
    def first(self) -> Block:
        """The first block. It is kept, as for most tables it is the only one."""
        count = min(self._step, self.height)
        return self.build(slice(0, count) if self.order is None else self.order[:count], count)

    def fold(self, start: Callable[[], T], step: Callable[[T, Block], T]) -> Iterator[T]:
        """For each partition in order: `start()`, taken by `step` through each of its blocks."""
        if self.height <= self._step:
            checkpoint()
            return iter([step(start(), self.first)])
        size = self._step * max(4, min(16, _PARTITION_CELLS // (self._step * max(self.width, 1))))
        partitions = [range(at, min(at + size, self.height)) for at in range(0, self.height, size)]
        return map_partitions(lambda partition: reduce(step, self._blocks_of(partition), start()), partitions)

    def map(self, task: Callable[[Block], T]) -> Iterator[T]:
        """Each block's result, in order."""
        return chain.from_iterable(self.fold(list, lambda results, block: [*results, task(block)]))

    def stack(self, task: Callable[[Block], Floats]) -> Floats:
        """The results for each row, whose last axis runs along the rows, joined."""
        if self.height <= self._step:
            return task(self.first)
        return np.concatenate(list(self.map(task)), axis=-1)

    def sum(self, task: Callable[[Block], tuple[Any, ...]]) -> tuple[Any, ...]:
        """The sum over the blocks of each thing that the task gives."""
        return reduce(_add, self.fold(tuple, lambda total, block: _add(total, task(block))))

    @property
    def _step(self) -> int:
        return max(_FEWEST_ROWS, min(_MOST_ROWS, _BLOCK_CELLS // max(self.width, 1)))

    def _block(self, rows: Rows, count: int) -> Block:
        whole = count == self.height and isinstance(rows, slice) and self.order is None
        return self.first if whole else self.build(rows, count)

    def _blocks_of(self, partition: range) -> Iterator[Block]:
        for start in partition[:: self._step]:
            checkpoint()
            rows = slice(start, min(start + self._step, partition.stop))
            yield self.build(rows if self.order is None else self.order[rows], rows.stop - start)


def _add(total: tuple[Any, ...], more: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(a + b for a, b in zip(total, more, strict=True)) if total else more
