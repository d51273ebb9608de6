"""The marks that people write for a missing value."""

import unicodedata
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from app.tables.cells.raw import any_of, mask, matches, without

SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!", "#SPILL!", "#CALC!")
MISSING_MARKS = ("NA", "N/A", "NaN", "null", ".", "-", "–", "—", "?", r"\N", *SPREADSHEET_ERRORS)
MARK = f"(?i:{any_of(MISSING_MARKS)})"
_FOLDED_MARKS = {mark.lower() for mark in MISSING_MARKS}


def is_missing(cell: str) -> bool:
    """Whether a cell would be missing among numbers."""
    if (cell := cell.strip())[-1:].isdigit():  # As most cells end.
        return False
    return cell.lower() in _FOLDED_MARKS or all(unicodedata.category(character)[0] == "P" for character in cell)


def without_gaps(texts: pa.Array, na_values: Sequence[str] | None) -> pa.Array:
    """The texts with null for each that is missing among numbers or dates."""
    if na_values is None:
        return without(texts, matches(texts, rf"{MARK}|\p{{P}}+"))
    return without_marks(texts, [*na_values, *SPREADSHEET_ERRORS])


def without_marks(texts: pa.Array, marks: Sequence[str]) -> pa.Array:
    """The texts with null for each of `marks`."""
    return without(texts, mask(pc.is_in(texts, pa.array(marks, pa.string()))))
