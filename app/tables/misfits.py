"""Rows of a text file that do not fit its header."""

import csv

import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from app.arrays import Mask
from app.errors import Problem, quote
from app.tables.cells import Cells, mask
from app.tables.header import is_value

_MEND = "Mend the row, quote any cell that holds the delimiter, or set `delimiter` or `header_row`."


class Misfits:
    """Judges rows of the wrong length. A blank one is skipped, and so is a note if no data follow it."""

    def __init__(self, delimiter: str, width: int) -> None:
        self._delimiter, self._width, self._skipped = delimiter, width, 0
        self._first_note: tuple[int, Problem] | None = None
        self.problem: Problem | None = None

    def __call__(self, row: arrow_csv.InvalidRow) -> str:
        rows_before = row.number - 1 - self._skipped
        self._skipped += 1
        if not row.text.replace(self._delimiter, "").replace('""', "").strip():
            return "skip"
        problem = Problem(
            "invalid_table",
            f"Data row {rows_before + 1} ({quote(row.text)}) has {row.actual_columns} cells, "
            f"where {self._width} are expected. {_MEND}",
            rows=[rows_before + 1],
        )
        if self._is_note(row.text) and rows_before:
            self._first_note = self._first_note or (rows_before, problem)
            return "skip"
        self.problem = self._first_note[1] if self._first_note else problem
        return "error"

    def _is_note(self, line: str) -> bool:
        cells = next(csv.reader([" ".join(line[:1000].splitlines())], delimiter=self._delimiter))
        words = [cell for cell in cells if cell.strip()]
        # A typed sentence splits at its own commas or blanks.
        sentence = ": " in line or all(cell.startswith(" ") and not is_value(cell) for cell in words[1:])
        return bool(words) and not is_value(words[0]) and sentence

    def refuse_notes_among(self, data: Mask) -> None:
        if self._first_note and data[self._first_note[0] :].any():
            raise self._first_note[1]


def refuse_surplus(cells: Cells) -> None:
    if (filled := cells.filled()).any():
        row = int(filled.argmax()) + 1
        raise Problem("invalid_table", f"Data row {row} has more cells than the header. {_MEND}", rows=[row])


def refuse_open_quote(columns: list[Cells]) -> None:
    """An unclosed quote swallows the rows after it without any complaint from the parser."""
    for cells in columns:
        if (spans_lines := mask(pc.match_substring_regex(cells.text, "[\r\n]"))).any():
            row = int(spans_lines.argmax()) + 1
            detail = f"A quote that opens in data row {row} seems never to close. Close or remove it."
            raise Problem("invalid_table", detail, rows=[row])
