"""A tall matrix as partitions of rows, each built a block at a time, so that it is never in memory whole."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from math import ceil
from typing import Any, Self

import numpy as np

from app.arrays import Floats, Ints
from app.engine.stream import Stream, Whole
from app.engine.supervision import checkpoint
from app.errors import not_in_pieces
from app.lazy import lazy
from app.stats.linalg.compact import Matrix, as_array, only

Rows = slice | Ints
# A block should fit the processor's cache; a partition should be worth handing to another core.
_BLOCK_CELLS, _MOST_ROWS = 2**19, 32_768
_PARTITION_CELLS = 2**21


@dataclass(frozen=True)
class Block:
    """Some rows of a least-squares problem. Its arrays may be shared, so no task may write to them."""

    rows: Rows  # The rows' places in the piece of the table that they were built from.
    matrix: Matrix  # (rows, columns)
    y: Floats
    weights: Floats | None = None
    offset: Floats | float = 0.0

    @lazy
    def x(self) -> Floats:
        """The matrix as a plain array."""
        return as_array(self.matrix)

    def weighted(self, values: Floats) -> Floats:
        """The values times the roots of the rows' weights."""
        return values if self.weights is None else values * np.sqrt(self.weights)


Builder = Callable[[Rows, int], Block]  # From the rows, and their count.


@dataclass(frozen=True, kw_only=True)
class Blocks(Stream[Block]):
    """Every pass over the rows is a map and a reduce over the partitions, on the engine."""

    height: int
    width: int

    @classmethod
    def built(cls, height: int, width: int, build: Builder, *, step: int | None = None) -> Self:
        """The blocks of rows that are in memory. `step` is the most rows in a block."""
        step = step or block_height(width)
        if height <= step:  # As most tables are one block, that one is kept.
            kept = [build(slice(0, height), height)]

            def read(rows: range | Ints) -> Iterable[Block]:
                return kept if isinstance(rows, range) else _blocks_of(rows, step, build)

            return cls([range(height)], read, height=height, width=width)
        # Equal partitions, and an even number of them, keep all the cores busy to the end.
        count = ceil(height / (step * max(2, min(16, _PARTITION_CELLS // (step * max(width, 1))))))
        edges = np.linspace(0, height, 1 + count + (count % 2 if count > 1 else 0)).astype(int).tolist()
        partitions = [range(start, stop) for start, stop in pairwise(edges)]
        return cls(partitions, lambda rows: _blocks_of(rows, step, build), height=height, width=width)

    @classmethod
    def of_pieces(cls, pieces: Stream[tuple[int, Builder]], height: int, width: int, *, step: int) -> Self:
        """Each piece is a count of rows, and the way to build them. `height` is the sum of the counts."""
        if isinstance(pieces, Whole):
            return cls.built(height, width, pieces.whole()[1], step=step)
        read_pieces = pieces.read

        def read(partition: Any) -> Iterator[Block]:
            for count, build in read_pieces(partition):
                yield from _blocks_of(range(count), step, build)

        return cls(pieces.partitions, read, pieces.run, pieces.fits_in_memory, height=height, width=width)

    @classmethod
    def of_columns(cls, pieces: Stream[list[Floats]], height: int) -> Self:
        """`height` is that of all the pieces."""
        builders, width = pieces.mapped(lambda own: (len(own[0]), _side_by_side(own))), len(pieces.first())
        # These are mostly multiplied, and seldom factorised, so a short block costs little.
        return cls.of_pieces(builders, height, width, step=block_height(width, tallness=2))

    def changed(self, change: Callable[[Block], Block]) -> "Blocks":
        """Applies `change` to each block as it is built."""
        return replace(self, read=self.mapped(change).read)

    def columns(self, which: list[int]) -> "Blocks":
        """Keeps only these columns of the design."""
        return replace(self.changed(lambda block: replace(block, matrix=only(block.matrix, which))), width=len(which))

    def in_order(self, order: Ints | None) -> "Blocks":
        """Puts the rows in this order. They must be in memory."""
        return self if order is None else replace(self, partitions=[order[rows] for rows in self.partitions])

    def stack(self, task: Callable[[Block], Floats]) -> Floats:
        """The results for each row, whose last axis runs along the rows, joined."""
        if not self.fits_in_memory:
            raise not_in_pieces("This")
        parts = list(self.map(task))
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)


def _side_by_side(columns: list[Floats]) -> Builder:
    return lambda rows, count: Block(rows, np.array([column[rows] for column in columns]).T, np.zeros(count))


def block_height(width: int, *, is_compact: bool = False, tallness: int = 4) -> int:
    """Each block costs a square of the width beside its rows, so it is several times as tall as that."""
    return max(tallness * width, min(_MOST_ROWS, (4 if is_compact else 1) * _BLOCK_CELLS // max(width, 1)))


def _blocks_of(rows: range | Ints, step: int, build: Builder) -> Iterator[Block]:
    for start in range(0, len(rows), step):
        checkpoint()
        own = rows[start : start + step]
        yield build(slice(own.start, own.stop) if isinstance(own, range) else own, len(own))
