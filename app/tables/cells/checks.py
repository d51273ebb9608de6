"""What is wrong or doubtful about columns that were read without trouble."""

import unicodedata
from collections.abc import Mapping

import numpy as np

from app.arrays import Ints
from app.errors import Problem, Rewrite, Suggestion, name_rows, quote, suggest
from app.schemas.base import Notice
from app.spelling import option, spell_call, spell_name
from app.tables.cells import kinds
from app.tables.cells.labels import differing_in_case
from app.tables.cells.raw import Cells
from app.tables.cells.use import Use
from app.tables.column import Column

_MOST_LEVELS_COMPARED = 1000


def as_categories(name: str) -> Rewrite:
    return Rewrite(f"Take {name} as categories", spell_name(name), f"factor({spell_name(name)})")


def check_labels(name: str, column: Column, use: Use) -> list[Notice]:
    """The checks that need only a category's levels, and not the cells that they were read from."""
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


def refuse_code_na(name: str, cells: Cells) -> None:
    if kinds.may_be_code_na(cells):
        detail = (
            f"'NA' in column {quote(name)} may be a code like the others, or a missing value. "
            "Set `na_values` to NA if it is missing, or to another mark, such as ?, if it is a code."
        )
        ways = [suggest("NA is a code", na_values=["#N/A"]), suggest("NA is missing", na_values=["NA"])]
        raise Problem("ambiguous_value", detail, column=name, suggestions=ways)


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
