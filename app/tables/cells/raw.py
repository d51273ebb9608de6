"""A column's cells as its file has them, before they are given a type."""

import re
from array import array
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic_core import to_json

from app.arrays import Floats, Ints, Mask
from app.errors import ErrorCode
from app.lazy import lazy
from app.tables.column import LARGEST_EXACT, ColumnType, number_label

NO_TEXT = pa.scalar(None, pa.string())
NUMBERS = ColumnType("number")
# A column's first cells nearly always settle a question, which spares a pass over the rest.
FIRST_CELLS = 200
INVISIBLE = " \t\r\n\f\v\0\x1a\u00a0\u2002\u2003\u2007\u2009\u200b\u202f\u3000\ufeff"
_JSON_NUMBERS = {int, float, type(None)}
_JSON_TEXT = {str, type(None)}


@dataclass(frozen=True)
class Distinct:
    """A column's different texts. Text repeats, so each is judged only once."""

    texts: pa.Array  # Trimmed, and null where empty.
    counts: Ints
    codes: Ints  # Each row's position in `texts`.


@dataclass(frozen=True)
class Cells:
    """JSON and workbooks may mix numbers and text in one column; each cell is then one or the other."""

    numbers: Floats | None = None  # NaN where the cell did not arrive as a number.
    text: pa.Array | None = None  # Null where it did not arrive as text.
    type: ColumnType = NUMBERS  # What the file declares `numbers` to be.
    quoted: bool = False  # Whether the sender marked the cells as text, by quotes or by type.
    # Why a cell cannot be read, by its position. It matters only if the row and the column are used.
    faults: Mapping[int, tuple[ErrorCode, str]] = field(default_factory=dict)

    @classmethod
    def of(cls, values: Sequence[Any]) -> Self:
        """The cells of a list of JSON values."""
        types = set(map(type, values))
        if types <= _JSON_NUMBERS and (numbers := _exact_floats(values, types)) is not None:
            return cls(numbers)
        if types <= _JSON_TEXT:
            return cls(text=pa.array(values, pa.string()), quoted=True)
        numeric = [type(value) is float or (type(value) is int and abs(value) < LARGEST_EXACT) for value in values]
        numbers = np.array([value if fits else None for value, fits in zip(values, numeric, strict=True)], dtype=float)
        text = [None if fits else cell_text(value) for value, fits in zip(values, numeric, strict=True)]
        nested = (at for at, value in enumerate(values) if isinstance(value, list | dict))
        fault: tuple[ErrorCode, str] = "invalid_table", "is a list or an object. Send one value in each cell."
        return cls(numbers, pa.array(text, pa.string()), faults=dict.fromkeys(nested, fault))

    def __len__(self) -> int:
        return len(self.numbers if self.text is None else self.text)  # type: ignore[arg-type]

    def take(self, positions: Ints) -> "Cells":
        """The cells at these positions, which rise."""
        if len(positions) == len(self):
            return self
        unbroken = len(positions) > 0 and positions[-1] - positions[0] == len(positions) - 1
        rows = slice(int(positions[0]), int(positions[-1]) + 1) if unbroken else positions  # A slice copies nothing.
        text = None if self.text is None else self.text[rows] if unbroken else self.text.take(rows)
        faulty = np.flatnonzero(np.isin(positions, list(self.faults))).tolist() if self.faults else []
        faults = {at: self.faults[positions[at]] for at in faulty}
        return replace(self, numbers=None if self.numbers is None else self.numbers[rows], text=text, faults=faults)

    @lazy
    def distinct(self) -> Distinct:
        encoded = self.as_written().dictionary_encode(null_encoding="encode")
        codes = np.asarray(encoded.indices)
        return Distinct(trimmed(encoded.dictionary), np.bincount(codes, minlength=len(encoded.dictionary)), codes)

    @lazy
    def plain_numbers(self) -> Floats | None:
        """The text as numbers; None unless each cell is one, as a program writes it."""
        return plain_numbers(self.as_written())

    def as_written(self) -> pa.Array:
        """The text cells; null for the others."""
        return pa.nulls(len(self), pa.string()) if self.text is None else self.text

    def as_text(self) -> "Cells":
        """The cells with the numbers spelled out too."""
        if self.numbers is None:
            return self
        labels = self.type.holding(self.numbers)
        if labels.kind == "number":
            distinct, codes = np.unique(self.numbers, return_inverse=True)
            texts = [None if value != value else number_label(value) for value in distinct.tolist()]
            spelled = pa.array(texts, pa.string()).take(codes)
        else:
            labels = labels.as_category("")
            spelled = pa.array(labels.levels, pa.string()).take(pa.array(labels.values, from_pandas=True).cast("int64"))
        return Cells(text=pc.coalesce(self.as_written(), spelled))

    def text_at(self, position: int) -> str:
        """One cell's text; empty for a number."""
        return "" if self.text is None else (self.text[position].as_py() or "").strip(INVISIBLE)

    def filled(self) -> Mask:
        """Which cells hold anything."""
        filled = self.has_number() if self.text is None else mask(trimmed(self.text).is_valid()) | self.has_number()
        filled[list(self.faults)] = True
        return filled

    def has_number(self) -> Mask:
        return np.zeros(len(self), dtype=bool) if self.numbers is None else ~np.isnan(self.numbers)


def _exact_floats(values: Sequence[Any], types: set[type]) -> Floats | None:
    """The values as floats; None if a whole number may have lost digits."""
    try:
        numbers = np.array(values, dtype=float) if type(None) in types else np.frombuffer(array("d", values))
    except OverflowError:
        return None
    return None if int in types and (np.abs(numbers) >= LARGEST_EXACT).any() else numbers


def cell_text(value: object) -> str:
    """A JSON value as a cell would show it."""
    match value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case float():
            return number_label(value)
        case str():
            return value
    return to_json(value).decode()


def plain_numbers(text: pa.Array) -> Floats | None:
    """The text as numbers; None unless each cell is one, as a program writes it."""
    try:
        if len(text) > FIRST_CELLS:
            floats(text[:FIRST_CELLS])  # Arrow does not stop at a failure, and each is slow.
        return floats(text)
    except pa.ArrowInvalid:
        return None


def trimmed(text: pa.Array) -> pa.Array:
    """The text without outer blanks, null where empty."""
    text = pc.utf8_trim(text, INVISIBLE)
    return pc.if_else(pc.equal(text, ""), NO_TEXT, text)


def text_bytes(text: pa.Array) -> np.typing.NDArray[np.uint8]:
    """All the cells' bytes, without a copy. One look at them can spare a search of each cell."""
    start, stop = text_edges(text)[[0, -1]] if len(text) else (0, 0)
    return np.frombuffer(text.buffers()[2] or b"", np.uint8)[start:stop]


def byte_of_each(text: pa.Array, offset: int = 0) -> np.typing.NDArray[np.uint8]:
    """The byte at this offset in each cell. A shorter cell gives a neighbour's; a column of no text gives none."""
    if not len(codes := text_bytes(text)):
        return codes
    starts = text_edges(text)[:-1]
    return np.asarray(codes.take(starts - (starts[0] - offset), mode="clip"))


def text_edges(text: pa.Array) -> np.typing.NDArray[np.int32]:
    """Where each cell starts in Arrow's buffer, and where the last one ends."""
    return np.frombuffer(text.buffers()[1], np.int32)[text.offset : text.offset + len(text) + 1]


def mask(flags: pa.Array) -> Mask:
    """Arrow's booleans as numpy's; null is false."""
    return np.asarray(flags.fill_null(False))


def floats(numbers: pa.Array | pa.ChunkedArray) -> Floats:
    """Arrow's numbers as numpy's; null is NaN."""
    return np.asarray(numbers if numbers.type == pa.float64() else numbers.cast(pa.float64(), safe=False))


def matches(text: pa.Array, pattern: str) -> Mask:
    """Which cells the pattern matches whole."""
    return mask(pc.match_substring_regex(text, f"^(?:{pattern})$"))


def without(text: pa.Array, unwanted: Mask) -> pa.Array:
    """The text with null where `unwanted`."""
    return pc.if_else(unwanted, NO_TEXT, text) if unwanted.any() else text


def any_of(texts: Sequence[str]) -> str:
    """A pattern for just these texts, which suits both Python's `re` and Arrow's RE2."""
    return "|".join(re.sub(r"[\\^$.|?*+()\[\]{}]", r"\\\g<0>", text) for text in texts)
