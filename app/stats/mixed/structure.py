"""The random effects' design Z, and their relative covariance factor, Lambda(theta)."""

from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
from scipy import sparse

from app.arrays import Floats, Ints
from app.lazy import lazy

_FEW_COLUMNS = 60  # So few are quicker as one dense matrix.


@dataclass(frozen=True)
class RandomBlock:
    """Correlated effects, which each level of a grouping has a set of."""

    grouping: str
    codes: Ints  # Each row's level, with none unused.
    z: Floats  # (rows, effects)

    @lazy
    def levels(self) -> int:
        return int(self.codes.max()) + 1

    @property
    def size(self) -> int:
        return int(self.z.shape[1])


@dataclass(frozen=True)
class Structure:
    """Z's columns go by grouping, from most levels to fewest, then by level, and then by block and effect."""

    blocks: list[RandomBlock]

    @lazy
    def columns(self) -> list[Ints]:
        """Each block's columns in Z. Shape (levels, effects)."""
        found: dict[int, Ints] = {}
        start = 0
        for members in self._groupings:
            levels, sizes = self.blocks[members[0]].levels, [self.blocks[at].size for at in members]
            places = start + np.arange(levels * sum(sizes)).reshape(levels, -1)
            found |= dict(zip(members, np.split(places, np.cumsum(sizes)[:-1], axis=1), strict=True))
            start += places.size
        return [found[at] for at in range(len(self.blocks))]

    @property
    def width(self) -> int:
        return sum(own.size for own in self.columns)

    @lazy
    def z(self) -> Any:
        places = np.hstack([own[block.codes] for own, block in zip(self.columns, self.blocks, strict=True)])
        values, starts = np.hstack([block.z for block in self.blocks]), np.arange(0, places.size + 1, places.shape[1])
        return sparse.csr_array((values.ravel(), places.ravel(), starts), (len(places), self.width))

    @lazy
    def stages(self) -> list[tuple[int, int]]:
        """The levels and the effects of each grouping that can be eliminated level by level.

        The first can, and so can each next one that all before it are nested in. The rest form a dense matrix.
        """
        found: list[tuple[int, int]] = []
        for position, members in enumerate(self._groupings if self.width > _FEW_COLUMNS else []):
            own = self.blocks[members[0]]
            if not all(_is_nested(self.blocks[earlier[0]], own) for earlier in self._groupings[:position]):
                break
            found.append((own.levels, sum(self.blocks[at].size for at in members)))
        return found

    @property
    def dense_width(self) -> int:
        return self.width - sum(levels * size for levels, size in self.stages)

    @lazy
    def start(self) -> Floats:
        """The theta at which each block's factor is the identity."""
        return np.concatenate([np.eye(block.size)[np.tril_indices(block.size)] for block in self.blocks])

    def factors(self, theta: Floats) -> list[Floats]:
        """Each block's lower triangle."""
        padded = np.append(theta, 0)
        return [padded[places] for places in self._places_in_theta]

    def covariance_factor(self, theta: Floats) -> Any:
        """Lambda, which is dense if no grouping is eliminated."""
        rows, columns, places = self._pattern
        if self.stages:
            return sparse.csr_array((theta[places], (rows, columns)), (self.width, self.width))
        matrix = np.zeros((self.width, self.width))
        matrix[rows, columns] = theta[places]
        return matrix

    def cross_products(self, weights: Floats) -> Any:
        """Z'WZ, in the same form as Lambda."""
        products = (self.z.T @ (self.z * weights[:, None])).tocsr()
        return products if self.stages else products.toarray()

    @lazy
    def _groupings(self) -> list[list[int]]:
        """The positions of the blocks that share each grouping."""
        order = sorted(range(len(self.blocks)), key=lambda at: (-self.blocks[at].levels, self.blocks[at].grouping))
        return [list(members) for _, members in groupby(order, lambda at: self.blocks[at].grouping)]

    @lazy
    def _places_in_theta(self) -> list[Ints]:
        found, start = [], 0
        for block in self.blocks:
            places, count = np.full((block.size, block.size), -1), block.size * (block.size + 1) // 2
            places[np.tril_indices(block.size)] = start + np.arange(count)
            found.append(places)
            start += count
        return found

    @lazy
    def _pattern(self) -> Ints:
        """The row, the column and the place in theta of each of Lambda's entries."""
        entries = []
        for columns, places in zip(self.columns, self._places_in_theta, strict=True):
            i, j = np.tril_indices(len(places))
            entries.append([columns[:, i].ravel(), columns[:, j].ravel(), np.tile(places[i, j], len(columns))])
        return np.hstack(entries)


def _is_nested(inner: RandomBlock, outer: RandomBlock) -> bool:
    outer_of = np.empty(inner.levels, np.intp)
    outer_of[inner.codes] = outer.codes
    return bool((outer_of[inner.codes] == outer.codes).all())
