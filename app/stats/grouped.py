"""Sums by group, over rows that come in pieces."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from app.arrays import Floats, Ints

_FEW_GROUPS = 2**16


def sums_by_code(codes: Ints, rows: Floats, count: int) -> Floats:
    """(count, columns) The sums of the rows that have each code, from 0."""
    members = csr_array((np.ones(len(codes)), codes, np.arange(len(codes) + 1)), (len(codes), count))
    return np.asarray(members.T @ rows)


@dataclass(frozen=True)
class GroupSums:
    """Those of more rows can be added. Memory grows with the groups, and not with the rows."""

    parts: tuple[tuple[pa.Array, Floats], ...]  # Each has labels, and a row of sums for each.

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
