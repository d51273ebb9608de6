"""What a column of text seems to hold, and the signs that it may not be what it seems."""

from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.arrays import Floats
from app.tables.cells.dates import DATE, TIME_OF_DAY
from app.tables.cells.missing import MARK
from app.tables.cells.numbers import MARKED_NUMBER, NUMBER_LIKE, value_texts
from app.tables.cells.raw import FIRST_CELLS, Cells, byte_of_each, mask, matches, text_bytes

# `nearly_number` has too many numbers to be a category, and too few, or too many marked ones, to be a slip of the pen.
Guess = Literal["number", "nearly_number", "date", "time", "logical", "category"]


def guess_kind(cells: Cells, na_values: list[str] | None) -> Guess:
    """The kind that most of the cells have."""
    if cells.numbers is None and cells.plain_numbers is not None:
        return "number"
    texts, counts, typed = value_texts(cells, na_values), cells.distinct.counts, int(cells.has_number().sum())
    present = mask(texts.is_valid())
    if not (total := counts[present].sum() + typed):
        marks = matches(cells.distinct.texts, MARK) | mask(cells.distinct.texts.is_null())
        return "number" if na_values is not None or marks.all() else "category"  # Stars alone are a rating.
    plain, marked = matches(texts, NUMBER_LIKE), matches(texts, MARKED_NUMBER)
    numbers, dates = counts[plain].sum() + typed, counts[matches(texts, DATE)].sum()
    if 2 * (numbers + dates) >= total:
        only_marked = marked.any() and (plain | marked)[present].all()
        return "date" if dates > numbers else "nearly_number" if only_marked else "number"
    # Among real categories, numbers would be a few of the labels and not most of them.
    varied = plain.sum() + (0 if cells.numbers is None else len(np.unique(cells.numbers[cells.has_number()])))
    if (numbers and 2 * (numbers + counts[marked].sum()) >= total) or varied > max(2, (present & ~plain).sum()):
        return "nearly_number"
    if 2 * counts[matches(texts, TIME_OF_DAY)].sum() >= total:
        return "time"
    return "logical" if counts[matches(texts, "(?i:true|false)")].sum() == total else "category"


def has_leading_zeros(cells: Cells) -> bool:
    """Whether some whole numeral is written as codes are: 007."""
    if cells.text is None or len(text_bytes(cells.text)) < 2:
        return False
    # Each cell's first two bytes rule out nearly all.
    first, second = byte_of_each(cells.text), byte_of_each(cells.text, 1)
    suspects = (first == ord(" ")) | ((first == ord("0")) & (second >= ord("0")))
    return bool(suspects.any() and matches(cells.text.filter(suspects), " *0[0-9]+ *").any())


def begins_whole(values: Floats) -> bool:
    """A quick look, which shows that most columns of amounts are no codes."""
    return not (values[:FIRST_CELLS] % 1 > 0).any()


def are_whole_numerals(cells: Cells, values: Floats) -> bool:
    """Whether each cell that has a value is text of digits alone."""
    if cells.text is None or cells.has_number().any():
        return False
    return bool((matches(cells.distinct.texts, "-?[0-9]+")[cells.distinct.codes] | np.isnan(values)).all())


def are_codes(texts: pa.Array) -> bool:
    """Whether the texts are all of the form of NA, as DE and FR are."""
    return bool(matches(texts.drop_null(), "[A-Z]{2,3}").all())


def may_be_code_na(cells: Cells) -> bool:
    """Whether NA stands among codes of its own form."""
    return bool(mask(pc.equal(cells.distinct.texts, "NA")).any()) and are_codes(cells.distinct.texts)
