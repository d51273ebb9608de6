"""Rows that sum up a table's other rows, and so are not data."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product, takewhile

import numpy as np

from app.arrays import Floats, Ints
from app.schemas.table import Decimal
from app.tables.cells import Cells
from app.tables.numbers import NUMBER_LIKE, read_numbers, shown_mark

# Whether a number sums up these parts.
Rule = Callable[[Floats, float], bool]

_TOTAL = "(?:grand )?totals?|totale|totaal|sum|summe|gesamt"
_MEAN = "mean|average|avg|mittelwert|moyenne"
_OTHER = "median|min|minimum|max|maximum|count|n|sd|std|stdev|standard deviation|variance"
LABEL = re.compile(rf"\b(?:{_TOTAL}|{_MEAN})\b", re.IGNORECASE)
_MOST_ROWS = 10
# Without a label, fewer parts could add up to the last row by chance.
_FEWEST_UNLABELLED = 5


@dataclass(frozen=True)
class Totals:
    columns: list[Cells]
    decimal: Decimal | None

    def among(self, rows: Ints) -> Ints:
        """A block of statistics at the end, a total at the start, or a last row of bare sums."""
        for is_sum, start in product((_is_exact_sum, _is_sum), self._block_starts(rows)):
            if any(self._sums_up(row, rows[:start], is_sum) for row in rows[start:]):
                return rows[start:]
        if self._labelled(_TOTAL, rows[0]) and self._all_agree(_is_sum, rows[0], rows[1:]):
            return rows[:1]
        return rows[-1:] if self.end_in_bare_sums(rows, fewest_columns=2) else rows[:0]

    def end_in_bare_sums(self, rows: Ints, fewest_columns: int) -> bool:
        return len(rows) > 0 and self._all_agree(_is_bare_sum, rows[-1], rows[:-1], fewest_columns)

    def _block_starts(self, rows: Ints) -> list[int]:
        """The likeliest first. Labels above the first total or mean may be data, such as the name Max."""
        last = range(len(rows) - 1, max(1, len(rows) - _MOST_ROWS), -1)
        block = list(takewhile(lambda at: self._labelled(f"{_TOTAL}|{_MEAN}|{_OTHER}", rows[at]), last))
        proofs = [at for at in block[::-1] if self._labelled(f"{_TOTAL}|{_MEAN}", rows[at])]
        return proofs + [at for at in block if proofs and at < proofs[0]]

    def _sums_up(self, row: int, data: Ints, is_sum: Rule) -> bool:
        if self._labelled(_TOTAL, row):
            return any(self._verdicts(is_sum, row, data))
        # Average may also be a grade, so its label must be new and every column must agree.
        is_new = self._labelled(_MEAN, row) and not any(self._labelled(_MEAN, other) for other in data[:200])
        return is_new and self._all_agree(_is_mean, row, data)

    def _labelled(self, words: str, row: int) -> bool:
        return any(re.fullmatch(rf"(?i:{words})\b.{{0,30}}", column.text_at(row)) for column in self.columns)

    def _all_agree(self, holds: Rule, row: int, data: Ints, fewest_columns: int = 1) -> bool:
        count = 0
        for agrees in self._verdicts(holds, row, data):
            if not agrees:
                return False
            count += 1
        return count >= fewest_columns

    def _verdicts(self, holds: Rule, row: int, data: Ints) -> Iterator[bool]:
        """One for each column that has a number in `row`."""
        for column in self.columns:
            if re.fullmatch(NUMBER_LIKE, column.text_at(row)) or column.has_number()[row]:
                yield any(holds(_present(values[data]), values[row]) for values in self._readings(column))

    def _readings(self, column: Cells) -> list[Floats]:
        """The column as numbers, under each decimal mark that it may have."""
        if column.text is None and column.numbers is not None:
            return [column.numbers]
        marks: list[Decimal] = [given] if (given := self.decimal or shown_mark(column)) else [".", ","]
        return [read_numbers(column.trimmed(), mark, column.numbers) for mark in marks]


def _is_bare_sum(parts: Floats, total: float) -> bool:
    return bool(np.count_nonzero(parts) >= _FEWEST_UNLABELLED) and _is_exact_sum(parts, total)


def _is_exact_sum(parts: Floats, total: float) -> bool:
    return bool(np.count_nonzero(parts) > 1 and abs(parts.sum() - total) < 1e-9 * abs(total))


def _is_sum(parts: Floats, total: float) -> bool:
    # The parts may have been rounded after they were added up.
    whole = np.array_equal(parts, np.round(parts))
    slack = min(0.5 * np.sqrt(len(parts)), (0.002 if whole else 0.01) * np.abs(parts).sum())
    return bool(np.count_nonzero(parts) > 1 and abs(parts.sum() - total) <= max(slack, 1e-12 * abs(total)))


def _is_mean(parts: Floats, mean: float) -> bool:
    """To as many decimals as it shows."""
    decimals = next((count for count in range(10) if round(mean, count) == mean), 9)
    return len(parts) > 1 and bool(abs(parts.mean() - mean) <= 0.501 * 10.0**-decimals + 1e-12 * abs(mean))


def _present(values: Floats) -> Floats:
    return values[~np.isnan(values)]
