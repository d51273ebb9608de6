"""Sums by group, over rows that come in pieces."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from app.arrays import Floats, Ints

_FEW_GROUPS = 2**16

# Each row's code, and the codes' labels.
Grouping = tuple[Ints, pa.Array]


def first_grouping(labels: pa.Array) -> Grouping:
    """The first of the groupings that the labels of some `GroupSums` were made from."""
    first = pc.list_element(pc.split_pattern(labels, "\0", max_splits=1), 0).dictionary_encode()
    return first.indices.to_numpy().astype(np.intp), first.dictionary


def sums_by_code(codes: Ints, rows: Floats, count: int, weights: Floats | None = None) -> Floats:
    """(count, columns) The sums of the rows that have each code, from 0."""
    weights = np.ones(len(codes)) if weights is None else weights
    members = csr_array((weights, codes, np.arange(len(codes) + 1)), (len(codes), count))
    return np.asarray(members.T @ rows)


@dataclass(frozen=True)
class GroupSums:
    """Sums by group, which can be added to those of other rows. Memory grows with the groups, and not with the rows."""

    parts: tuple[tuple[pa.Array, Floats], ...]  # Each has labels, and a row of sums for each.

    @classmethod
    def of(cls, groupings: Sequence[Grouping], rows: Floats) -> Self:
        """The sums of the rows in each combination of the groupings. Its label is theirs, joined by NULs."""
        shape = [len(labels) for _, labels in groupings]
        cells = np.ravel_multi_index([codes for codes, _ in groupings], shape)
        present, places = np.unique(cells, return_inverse=True)
        parts = [own.take(at) for (_, own), at in zip(groupings, np.unravel_index(present, shape), strict=True)]
        return cls(((pc.binary_join_element_wise(*parts, "\0"), sums_by_code(places, rows, len(present))),))

    def __add__(self, other: "GroupSums") -> "GroupSums":
        both = GroupSums(self.parts + other.parts)
        # Merging only once the rest have outgrown the first part keeps the work in proportion to the rows.
        return GroupSums((both.merged(),)) if len(both) > 3 * len(both.parts[0][0]) + _FEW_GROUPS else both

    def __len__(self) -> int:
        """Some groups may be counted more than once."""
        return sum(len(labels) for labels, _ in self.parts)

    def merged(self) -> tuple[pa.Array, Floats]:
        """Each group's label and sums."""
        if len(self.parts) == 1:
            return self.parts[0]
        labels = pa.concat_arrays([labels for labels, _ in self.parts]).dictionary_encode()
        rows = np.concatenate([sums for _, sums in self.parts])
        return labels.dictionary, sums_by_code(labels.indices.to_numpy(), rows, len(labels.dictionary))
