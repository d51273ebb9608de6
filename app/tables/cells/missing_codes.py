"""Numbers such as -999 that stand for a missing value, and would be fitted as amounts."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from app.tables.column import OUTER_VALUES, Column, number_label, shortest_decimals

# Surveys have several codes side by side, as -9, -8 and -7 for refused, not known and not asked.
_MOST_CODES = 4
_KEPT = OUTER_VALUES  # The codes, and three values to judge them by.
_NINES = re.compile(r"9+(\.9+)?")
_USUAL = re.compile(r"-9|-?9{2,9}(\.99?)?|-8{2,4}|-7{3,4}|8{3,4}|-?9{2,3}8")


@dataclass(frozen=True)
class Tails:
    """A column's few lowest and highest values, each with its count. The tails of two pieces can be added."""

    counts: dict[float, int]

    @classmethod
    def of(cls, column: Column) -> Self:
        found, counts = np.unique(column.values[column.outer_rows] + 0.0, return_counts=True)
        ends = np.r_[: min(_KEPT, len(found)), max(_KEPT, len(found) - _KEPT) : len(found)]
        found = shortest_decimals(found[ends]) if column.float32 else found[ends]
        return cls(dict(zip(found.tolist(), counts[ends].tolist(), strict=True)))

    def __add__(self, other: "Tails") -> "Tails":
        both = {value: self.counts.get(value, 0) + other.counts.get(value, 0) for value in self.counts | other.counts}
        return Tails(_ends(both))

    def far_codes(self) -> list[float]:
        """The values that are repeated, negative or all nines, and further from the rest than those range."""
        values = list(self.counts)
        has_nines = bool(values) and self.counts[values[-1]] > 1 and _NINES.fullmatch(number_label(values[-1]))
        # A column may have codes at both ends, each of which would widen the range that the other is judged by.
        for above in (1, 0) if has_nines else (0,):
            for below in range(_MOST_CODES, -above, -1):
                low, rest, high = values[:below], values[below : len(values) - above], values[len(values) - above :]
                if _has_a_range(rest) and self._are_low_codes(low, rest) and _is_far(low[-1:] + high, rest):
                    return low + high
        return []

    def usual_codes(self) -> list[float]:
        """The lesser doubts: a well-known code at either end that is repeated, and is far or the only negative."""
        values = list(self.counts)
        if len(values) < 3:
            return []
        return [
            code
            for code, rest in ((values[0], values[1:]), (values[-1], values[:-1]))
            if self.counts[code] > 1
            and _USUAL.fullmatch(number_label(code))
            and (_is_far([code], rest) or code < 0 <= rest[0])
        ]

    def labelled_codes(self, labels: dict[str, str]) -> list[float]:
        """The labelled negative values, if the rest are unlabelled or not negative, and are no scale about zero."""
        codes = [value for value in self.counts if value < 0 and number_label(value) in labels]
        rest = [value for value in self.counts if value not in codes]
        if not codes or not rest:
            return []
        is_a_scale = codes[0] == -rest[-1] and (len(codes) > 1 or rest[0] != 0)
        is_unlabelled = not any(number_label(value) in labels for value in rest)
        return codes if is_unlabelled or (rest[0] >= 0 and not is_a_scale) else []

    def _are_low_codes(self, low: list[float], rest: list[float]) -> bool:
        """Several must be whole, below values that are not negative, or they may as well be a second cluster."""
        if len(low) > 1:
            return (
                rest[0] >= 0 > low[-1]
                and all(code.is_integer() for code in low)
                and max(map(self.counts.__getitem__, low)) > 1
            )
        return all(code < 0 and self.counts[code] > 1 for code in low)


def may_hold_codes(column: Column) -> bool:
    """A look at the extremes, which clears most columns. A code is well known, or negative and whole or repeated."""
    ends = shortest_decimals(np.array(column.extremes)).tolist() if column.float32 else column.extremes
    texts = (number_label(end) for end in ends if abs(end) > 8)  # No well-known code lies nearer zero.
    if column.sent.value_labels or any(_NINES.fullmatch(text) or _USUAL.fullmatch(text) for text in texts):
        return True
    low = column.extremes[0]
    return low < 0 and (low.is_integer() or bool(np.count_nonzero(column.values == low) > 1))


def _has_a_range(values: list[float]) -> bool:
    """Two values say little of where a third may lie, unless they are a yes and a no: 0 and 1, or 1 and 2."""
    return len(values) > 2 or values in ([0, 1], [1, 2])


def _is_far(codes: list[float], rest: list[float]) -> bool:
    return all(min(abs(code - rest[0]), abs(code - rest[-1])) > rest[-1] - rest[0] for code in codes)


def _ends(counts: dict[float, int]) -> dict[float, int]:
    values = sorted(counts)
    return {value: counts[value] for value in values[:_KEPT] + values[_KEPT:][-_KEPT:]}
