"""A tall matrix that is built a few rows at a time, so that it never has to be in memory whole."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from app.arrays import Floats


@dataclass(frozen=True)
class Blocks:
    height: int
    width: int
    build: Callable[[range], Floats]

    @classmethod
    def of(cls, matrix: Floats) -> Self:
        return cls(len(matrix), matrix.shape[1], lambda rows: matrix[rows.start : rows.stop])

    @classmethod
    def of_columns(cls, columns: list[Floats]) -> Self:
        return cls(len(columns[0]), len(columns), lambda rows: np.array([c[rows.start : rows.stop] for c in columns]).T)

    def __iter__(self) -> Iterator[tuple[slice, Floats]]:
        # Small enough for the processor's cache, and for other threads to get their turn between LAPACK calls.
        return self.in_steps(max(512, min(4096, 2**19 // max(self.width, 1))))

    def in_steps(self, step: int) -> Iterator[tuple[slice, Floats]]:
        for start in range(0, self.height, step):
            stop = min(start + step, self.height)
            yield slice(start, stop), self.build(range(start, stop))

    def map(self, function: Callable[[Floats], Floats], *width: int) -> Floats:
        """`function` of each block, stacked: (height,) or (height, width)."""
        result = np.empty((self.height, *width))
        for rows, block in self:
            result[rows] = function(block)
        return result
