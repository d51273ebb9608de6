"""What is wrong or doubtful about columns that were read without trouble."""

import unicodedata
from collections.abc import Mapping

import numpy as np

from app.arrays import Ints
from app.errors import Problem, Rewrite, Suggestion, first_rows, name_rows, quote
from app.schemas.base import Notice
from app.spelling import option, spell_call, spell_name
from app.tables.cells import kinds
from app.tables.cells.labels import differing_in_case
from app.tables.cells.missing import MISSING_MARKS
from app.tables.cells.raw import Cells
from app.tables.cells.use import Use
from app.tables.column import Column, number_label

_MOST_LEVELS_COMPARED = 1000


def as_categories(name: str) -> Rewrite:
    return Rewrite(f"Take {name} as categories", spell_name(name), f"factor({spell_name(name)})")


def check_values(name: str, column: Column, use: Use, rows: Ints) -> list[Notice]:
    """The checks that need only the values, and not the cells that they were read from."""
    if column.kind == "number":
        return check_extremes(name, column, rows)
    refuse_mixed_case(name, column, use)
    return [] if use == Use.LABELS else check_spellings(name, column)


def refuse_mixed_case(name: str, column: Column, use: Use) -> None:
    if use != Use.LABELS and (alike := differing_in_case(column.levels)):
        detail = (
            f"Column {quote(name)} has labels that differ only in letter case: {quote(*alike)}. "
            f"Write {spell_call('factor', name)} to keep them apart, or {spell_call('tolower', name)} to merge them."
        )
        ways = [
            Rewrite(label, spell_name(name), f"{function}({spell_name(name)})")
            for label, function in {"Merge them": "tolower", "Keep them apart": "factor"}.items()
        ]
        raise Problem("ambiguous_value", detail, column=name, suggestions=ways)


def refuse_infinite(name: str, column: Column, rows: Ints) -> None:
    if not column.is_surely_finite and (infinite := np.isinf(column.values)).any():
        detail = f"Column {quote(name)} is infinite in {name_rows(rows[infinite])}. Correct it, or leave it empty."
        raise Problem("non_finite_value", detail, column=name, rows=rows[infinite])


def check_extremes(name: str, column: Column, rows: Ints) -> list[Notice]:
    """A warning if the column seems to hold a code for a missing value. Raises if it holds an infinity."""
    low, high = column.extremes
    if low == -np.inf or high == np.inf:
        refuse_infinite(name, column, rows)
    if (code := kinds.missing_code(column.values, low, high)) is None:
        return []
    coded, label = rows[column.values == code], number_label(code)
    message = (
        f"Column {quote(name)} holds {label} in {name_rows(coded)}, far from its other values, and it was used as a "
        f"number. If it means missing, send {option('na_values', [label, *MISSING_MARKS[:2]])}."
    )
    return [Notice(code="suspect_value", message=message, column=name, rows=first_rows(coded))]


def refuse_codes(name: str, column: Column, cells: Cells, others: Mapping[str, Cells], as_number: Suggestion) -> None:
    """Raises if a predictor's numerals may be codes. `others` are the request's numeric columns."""
    if not kinds.begins_whole(column.values):
        return
    set_apart = cells.quoted and not all(other.quoted for other in others.values())
    if not (set_apart or kinds.has_leading_zeros(cells)) or not kinds.are_whole_numerals(cells, column.values):
        return
    # With two values a slope and a category are the same model.
    if len(np.unique(column.values[~np.isnan(column.values)])) > 2:
        why = "were sent as text, unlike the other numbers" if set_apart else "have leading zeros"
        detail = (
            f"The numerals in column {quote(name)} {why}, so they may be codes and not amounts. Write "
            f"{spell_call('factor', name)} for categories, or send {option('types', {name: 'number'})}."
        )
        raise Problem("ambiguous_value", detail, column=name, suggestions=[as_categories(name), as_number])


def numbers_as_text(name: str, column: Column, cells: Cells) -> list[Notice]:
    """A warning if JSON strings were read as numbers."""
    if not cells.quoted or np.isnan(column.values).all():
        return []
    message = f"Column {quote(name)} holds numbers as text, and was read as numbers. factor() makes them categories."
    return [Notice(code="numbers_as_text", message=message, column=name)]


def check_spellings(name: str, column: Column) -> list[Notice]:
    """A warning if two labels differ only in a closing full stop, or in the width of their letters."""
    seen: dict[str, str] = {}
    for level in column.levels if len(column.levels) <= _MOST_LEVELS_COMPARED else ():
        if (other := seen.setdefault(unicodedata.normalize("NFKC", level).removesuffix("."), level)) != level:
            message = f"{quote(other, level)} in column {quote(name)} are two categories. If they are one, correct it."
            return [Notice(code="suspect_value", message=message, column=name)]
    return []
