"""Rows that sum up a table's other rows, and so are not data.

A label says where to look, and then any column may bear it out. Without a label only the columns in use are heard,
and they must agree more closely than chance would have it.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from math import isnan

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.arrays import Floats, Ints, Mask
from app.engine.supervision import checkpoint
from app.errors import Problem, quote, suggest
from app.lazy import lazy
from app.schemas.table import Decimal
from app.spelling import option
from app.tables.cells.numbers import read_numbers, shown_mark
from app.tables.cells.raw import FIRST_CELLS, Cells, mask, text_bytes
from app.tables.grid import Contents
from app.tables.layout.header import is_value
from app.tables.layout.subtotals import find_subtotals
from app.tables.layout.sums import ALONE, LABELLED, PLAIN, is_mean, match_sum

_TOTAL = "(?:grand |sub-? ?|sous-|zwischen)?(?:totals?|totale|totaal|sum|summe|gesamt(?:ergebnis|summe)?|insgesamt)"
_SAYS_TOTAL = rf"(?i:\b{_TOTAL}\b|итого|[合小总總][计計])"
_HINTS_AT_TOTAL = r"(?i:tota|sum\b|summe\b|gesamt|итого|[计計])"
_HINTS_IN_JOINED_CELLS = _HINTS_AT_TOTAL.replace(r"\b", "")  # Nothing marks the end of a cell there.
_JUST_TOTAL = rf"(?i:\W*{_TOTAL}(?: all\b.*| ?\(.*\))?\W*)"
_MEAN = r"(?i:(?:mean|average|avg|mittelwert|moyenne)\b.{0,30})"
_STATISTIC = r"(?i:(?:median|min|minimum|max|maximum|count|n|sd|std|stdev|standard deviation|variance)\b.{0,30})"
KEEP_TOTALS = suggest("Take every row as data", totals="keep")
_MOST_CLOSING_ROWS = 10
_MOST_LEVELS_OF_SUBTOTALS = 6


@dataclass(frozen=True)
class Totals:
    """Rows are counted here by their place in `positions`."""

    contents: Contents
    all_columns: Callable[[], Iterable[Cells]]
    decimal: Decimal | None
    positions: Ints
    numbers: Ints
    # The columns that are computed with. If that is not yet known, all are heard, and none may decide alone.
    in_use: Collection[int] | None
    skip_rows: Sequence[int | str]  # The request's, which a suggestion must keep.

    def find(self) -> Ints:
        """The rows that are no data. Raises at a first or last row labelled Total that sums nothing."""
        count = len(self.positions)
        rows = np.arange(count)
        labelled = count > 2 and any(cells.text is not None for cells in self.contents.labels)
        if labelled:
            rows = self._without_closing_rows(self._without_subtotals(rows))
            if len(rows) > 2 and self._says_total[rows[0]] and self._is_total(rows[0], rows[1:]):
                rows = rows[1:]
        if len(rows) > 2:
            rows = self._without_bare_sum(rows)
        for row in (rows[0], rows[-1]) if labelled else ():
            if self._says_total[row] and (label := self._label(row, _JUST_TOTAL)):
                raise self._ambiguous(label, int(self.numbers[row]))
        return rows[:0] if len(rows) == count else np.setdiff1d(np.arange(count), rows, assume_unique=True)

    def _without_subtotals(self, rows: Ints) -> Ints:
        """Each round takes the innermost level, whose runs of rows lie directly above their totals, or below them."""
        for _ in range(_MOST_LEVELS_OF_SUBTOTALS):
            if not self._says_total[rows[1:-1]].any():
                break
            either_way = (find_subtotals(own, self._says_total, self._all_numbers) for own in (rows, rows[::-1]))
            if not len(found := max(either_way, key=len)):
                break
            rows = np.setdiff1d(rows, found, assume_unique=True)
        return rows

    def _without_closing_rows(self, rows: Ints) -> Ints:
        """A block such as Total, Mean and SD goes, from the row above which a total or a mean in it holds."""
        last = range(len(rows) - 1, max(1, len(rows) - _MOST_CLOSING_ROWS), -1)
        closing = f"{_MEAN}|{_STATISTIC}"
        block = list(takewhile(lambda at: self._says_total[rows[at]] or self._label(rows[at], closing), last))[::-1]
        proofs = [at for at in block if not self._label(rows[at], _STATISTIC)]
        # Labels above the first total or mean may be data, such as the name Max, so the shorter block is tried first.
        starts = proofs + [at for at in reversed(block) if proofs and at < proofs[0]]
        for exactly in (True, False):
            for start in starts:
                if any(self._sums_up(rows[at], rows[:start], exactly=exactly) for at in proofs if at >= start):
                    return rows[:start]
        return rows

    def _sums_up(self, row: int, data: Ints, *, exactly: bool) -> bool:
        if self._says_total[row]:
            return self._is_total(row, data, exactly=exactly)
        # Average may also be a grade, so its label must be new and every column must agree.
        if any(self._label(other, _MEAN) for other in data[:FIRST_CELLS]):
            return False
        verdicts = [is_mean(values[row], values[data]) for values in self._all_numbers if np.isfinite(values[row])]
        return bool(verdicts) and all(verdicts)

    def _is_total(self, row: int, data: Ints, *, exactly: bool = False) -> bool:
        """Whether a labelled row holds the totals of the data."""
        columns = [values for values in self._all_numbers if np.isfinite(values[row])]
        just_total = bool(self._label(row, _JUST_TOTAL))
        if not columns:  # As when its formulas were never calculated. It has nothing to give.
            return just_total
        if exactly and not any(np.isclose(values[row], np.nansum(values[data]), 1e-9, 0) for values in columns):
            return False
        matches = [match_sum(values[row], values[data], labelled=True) for values in columns]
        if just_total:
            return any(match.agrees[0] for match in matches)
        return bool(np.prod([match.chance for match in matches]) < LABELLED)

    def _without_bare_sum(self, rows: Ints) -> Ints:
        """Drops a last or first row that sums the others in the columns in use."""
        ends = self.positions[rows[0]], self.positions[rows[-1]]
        in_use = [cells for at, cells in self.contents.columns.items() if self.in_use is None or at in self.in_use]
        numeric = [
            cells for cells in in_use if cells.numbers is not None or any(is_value(cells.text_at(at)) for at in ends)
        ]
        columns = [values if len(values) == len(rows) else values[rows] for values in self._numbers_of(numeric)]
        if any(map(_may_end_in_sum, columns)):
            if _is_bare_sum([(values[-1], values[:-1]) for values in columns], self.in_use is not None):
                return rows[:-1]
            if _is_bare_sum([(values[0], values[1:]) for values in columns], self.in_use is not None):
                return rows[1:]
        return rows

    @lazy
    def _says_total(self) -> Mask:
        found = np.zeros(len(self.positions), dtype=bool)
        for cells in self.contents.labels:
            if cells.text is not None and may_say_total(text_bytes(cells.text).tobytes(), _HINTS_IN_JOINED_CELLS):
                checkpoint()
                says = mask(pc.match_substring_regex(cells.text, _SAYS_TOTAL))
                found |= (says & mask(pc.less(pc.binary_length(cells.text), 100)))[self.positions]
        return found

    def _label(self, row: int, pattern: str) -> str | None:
        """The row's first cell that the pattern matches."""
        texts = (cells.text_at(self.positions[row]) for cells in self.contents.labels)
        return next((text for text in texts if len(text) < 100 and re.fullmatch(pattern, text)), None)

    @lazy
    def _all_numbers(self) -> list[Floats]:
        return [values for values in self._numbers_of(self.all_columns()) if not np.isnan(values).all()]

    def _numbers_of(self, columns: Iterable[Cells]) -> Iterator[Floats]:
        """Each column of numbers, with NaN for any other cell. The table's decimal mark is not yet known."""
        for cells in columns:
            if cells.type.kind == "number":
                values = read_numbers(cells, self.decimal or shown_mark(cells) or ".")
                yield values if len(values) == len(self.positions) else values[self.positions]

    def _ambiguous(self, label: str, number: int) -> Problem:
        detail = (
            f"Row {number} is labelled {quote(label)}, but it is not the sum of the other rows. Send "
            f"{option('skip_rows', [str(number)])} to leave it out, or {option('totals', 'keep')} if it is data."
        )
        ways = [suggest(f"Leave out row {number}", skip_rows=[*self.skip_rows, str(number)]), KEEP_TOTALS]
        return Problem("ambiguous_value", detail, rows=[number], suggestions=ways)


def may_say_total(text: bytes, hints: str = _HINTS_AT_TOTAL) -> bool:
    """A quick look at the text of many cells. If it is false, no cell there is labelled as a total."""
    if text.isascii() and not any(letter in text for letter in b"tTmM"):
        return False
    whole = pa.array([text], pa.binary()).view(pa.string())
    return bool(pc.match_substring_regex(whole, hints)[0].as_py())


def _may_end_in_sum(values: Floats) -> bool:
    """A quick look, which rules out nearly every column: such a row would be half of the column's sum."""
    half = float(np.add.reduce(values)) / 2
    half = float(np.nansum(values)) / 2 if isnan(half) else half
    return min(abs(float(values[0]) - half), abs(float(values[-1]) - half)) < 0.02 * abs(half)


def _is_bare_sum(columns: list[tuple[float, Floats]], one_may_decide: bool) -> bool:
    """Each column has the row's number, and the other rows'."""
    matches = [match_sum(total, parts, labelled=False) for total, parts in columns if np.isfinite(total)]
    chances = np.array([match.chance for match in matches])
    plain = all(match.agrees[0] and match.stands_out[0] for match in matches)
    return bool((one_may_decide and chances.min(initial=1) < ALONE) or (plain and chances.prod() < PLAIN))
