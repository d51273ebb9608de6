"""A column's cells before they are given a type."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, time, timedelta
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.arrays import Floats, Mask
from app.schemas.table import Kind
from app.tables.column import number_label

MISSING_MARKS = (
    *("NA", "N/A", "NaN", "null", ".", "-", "–", "—", "?"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"),
)
NO_TEXT = pa.scalar(None, pa.string())
_INVISIBLE = " \t\r\n\f\v\0\u00a0\u2002\u2003\u2007\u2009\u200b\u202f\u3000\ufeff"
_NUMBERS = {int, float, type(None)}


@dataclass(frozen=True)
class Cells:
    """JSON and workbooks may mix the two forms in one column; each cell is then in one of them."""

    numbers: Floats | None = None  # NaN where the cell did not arrive as a number.
    text: pa.Array | None = None  # Null where it did not arrive as text.
    kind: Kind = "number"  # What `numbers` stand for.

    @classmethod
    def of(cls, values: Sequence[Any]) -> Self:
        types = set(map(type, values))
        if types <= _NUMBERS:
            return cls(numbers=np.array(values, dtype=float))
        if types <= {str, type(None)}:
            return cls(text=pa.array(values, pa.string()))
        numbers = np.array([value if type(value) in _NUMBERS else None for value in values], dtype=float)
        text = [None if type(value) in _NUMBERS else cell_text(value) for value in values]
        return cls(numbers, pa.array(text, pa.string()))

    def __len__(self) -> int:
        return len(self.numbers if self.text is None else self.text)  # type: ignore[arg-type]

    def take(self, rows: Mask) -> "Cells":
        if rows.all():
            return self
        numbers = None if self.numbers is None else self.numbers[rows]
        return Cells(numbers, None if self.text is None else self.text.filter(rows), self.kind)

    def trimmed(self) -> pa.Array:
        """The text cells without outer blanks, null where empty."""
        if self.text is None:
            return pa.nulls(len(self), pa.string())
        text = pc.utf8_trim(self.text, _INVISIBLE)
        return pc.if_else(pc.equal(text, ""), NO_TEXT, text)

    def text_at(self, row: int) -> str:
        return "" if self.text is None else (self.text[row].as_py() or "").strip()

    def filled(self) -> Mask:
        return self.has_number() if self.text is None else mask(self.trimmed().is_valid()) | self.has_number()

    def has_number(self) -> Mask:
        return np.zeros(len(self), dtype=bool) if self.numbers is None else ~np.isnan(self.numbers)

    def as_text(self) -> pa.Array:
        if self.numbers is None:
            return self.trimmed()
        labels = [None if value != value else number_label(value) for value in self.numbers.tolist()]
        return pc.coalesce(self.trimmed(), pa.array(labels, pa.string()))


def cell_text(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case float():
            return number_label(value)
        case str() | int() | date() | time() | timedelta():
            return str(value)
    raise TypeError("a cell holds a list or an object")


def mask(flags: pa.Array) -> Mask:
    return np.asarray(flags.fill_null(False))


def floats(numbers: pa.Array | pa.ChunkedArray) -> Floats:
    """Null becomes NaN."""
    return np.asarray(numbers if numbers.type == pa.float64() else numbers.cast(pa.float64(), safe=False))


def matches(text: pa.Array, pattern: str) -> Mask:
    return mask(pc.match_substring_regex(text, f"^(?:{pattern})$"))


def without(text: pa.Array, marks: Sequence[str], *, any_case: bool = False) -> pa.Array:
    """The text with null for each of `marks`."""
    keys, marks = (pc.ascii_lower(text), [mark.lower() for mark in marks]) if any_case else (text, marks)
    return pc.if_else(pc.is_in(keys, pa.array(marks, pa.string())), NO_TEXT, text)
