"""Numbers as people write them. The patterns suit both Python's `re` and Arrow's RE2."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.arrays import Floats
from app.errors import Problem, quote
from app.schemas.table import Decimal
from app.tables.cells import MISSING_MARKS, NO_TEXT, Cells, floats, mask, matches, without

_BLANKS = " \u00a0\u202f\u2009"
_SIGN = "[-+−–]"
_UNIT = "(?:(?:US|[ACR])?[$]|[%€£¥₹₩₽₺₪₫₱₴₦฿¢])"


def _pattern(decimal: str, thousands: str) -> str:
    grouped = f"[1-9][0-9]{{0,2}}(?:[{thousands}'’{_BLANKS}][0-9]{{3}})+"
    lakhs = f"[1-9][0-9]?(?:[{thousands}][0-9]{{2}})+[{thousands}][0-9]{{3}}"
    digits = f"(?:(?:[0-9]+|{grouped}|{lakhs})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE]{_SIGN}?[0-9]+)?"
    before = f"{_SIGN}?{_UNIT}[{_BLANKS}]?|{_UNIT}[{_BLANKS}]?{_SIGN}"
    return f"(?:{before}){digits}|{_SIGN}?{digits}(?:[{_BLANKS}]?{_UNIT})?|{_SIGN}?(?i:inf|infinity)"


NUMBER: dict[Decimal, str] = {".": _pattern(".", ","), ",": _pattern(",", ".")}
# With accountants' negatives: (12) and 12-.
NUMBER_LIKE = f"[(]?(?:{NUMBER['.']}|{NUMBER[',']})[-)]?"
_EITHER_WAY = "[1-9][0-9]{0,2}[.,][0-9]{3}"
# A column's first cells nearly always settle a question, which spares a pass over the rest.
_FIRST_CELLS = 200


def plain_numbers(text: pa.Array) -> Floats | None:
    """None unless every cell is a number as a program writes it."""
    try:
        floats(text[:_FIRST_CELLS])  # Arrow does not stop at a failure, and each is slow.
        return floats(text)
    except pa.ArrowInvalid:
        return None


def read_numbers(text: pa.Array, decimal: Decimal, native: Floats | None = None) -> Floats:
    """NaN where a cell is no number. `native` holds the column's cells that did not arrive as text."""
    values = _from_text(_with_minus_signs(text, native), decimal)
    return values if native is None else np.fmin(native, values)


def _from_text(text: pa.Array, decimal: Decimal) -> Floats:
    """A cell that lacks the currency sign or % of the others is no number."""
    if decimal == "." and (plain := plain_numbers(text)) is not None:
        return plain
    text = pc.if_else(matches(text, NUMBER[decimal]), text, NO_TEXT)
    if text.null_count == len(text):
        return np.full(len(text), np.nan)
    bare = pc.replace_substring_regex(pc.replace_substring_regex(text, "[−–]", "-"), f"[^-+0-9a-zEFINTY{decimal}]", "")
    values = floats(pc.replace_substring(bare, ",", "."))
    units = pc.replace_substring_regex(text, f"^.*?({_UNIT}).*$|^.*$", r"\1")
    counts = pc.value_counts(units.filter(values != 0).drop_null()).to_pylist()
    usual = max(counts, key=lambda entry: entry["counts"])["values"] if counts else ""
    return np.where(mask(pc.equal(units, usual)) | (values == 0), values, np.nan)


def shown_mark(cells: Cells) -> Decimal | None:
    """The decimal mark shown by those cells of a numeric column that read only one way."""
    if cells.text is None:
        return None
    text = _written(cells)
    for part in (text[:_FIRST_CELLS], text):
        point, comma = matches(part, NUMBER["."]), matches(part, NUMBER[","])
        numeric = 2 * (point | comma).sum() + cells.has_number().sum() >= len(part)
        if numeric and (point != comma).any():
            return "." if point.sum() >= comma.sum() else ","
    return None


def decide_decimal(used: dict[str, Cells], others: Iterable[Cells], *, point_by_default: bool) -> Decimal:
    """One mark for the whole file. The columns in use speak first; `others` are read only if it matters."""
    if mark := next(filter(None, map(shown_mark, used.values())), None):
        return mark
    unclear = next(((name, cell) for name, cells in used.items() if (cell := _unclear_cell(cells))), None)
    if unclear is None:
        return "."
    marks = set(filter(None, map(shown_mark, others)))
    if len(marks) == 1:
        return marks.pop()
    if point_by_default and not marks:
        return "."
    name, cell = unclear
    raise Problem(
        "ambiguous_value",
        f"{quote(cell)} in column {quote(name)} reads two ways, as its mark may be a decimal or a thousands mark, "
        "and the rest of the table does not settle it. Set `decimal` to '.' or ','.",
        column=name,
    )


def _unclear_cell(cells: Cells) -> str | None:
    if cells.text is None:
        return None
    text = _written(cells)
    numbers = text.filter(matches(text, NUMBER["."]))
    if 2 * len(numbers) + cells.has_number().sum() < len(text):
        return None
    unclear = numbers.filter(mask(pc.match_substring_regex(numbers, _EITHER_WAY)))
    return str(unclear[0].as_py()) if len(unclear) else None


def _written(cells: Cells) -> pa.Array:
    return _with_minus_signs(without(cells.trimmed(), MISSING_MARKS, any_case=True).drop_null(), cells.numbers)


def _with_minus_signs(text: pa.Array, native: Floats | None) -> pa.Array:
    """(12) and 12- become -12 among plain positives. Beside minus signs, or alone, their sense is unclear."""
    marked = mask(pc.or_(pc.ends_with(text, ")"), pc.ends_with(text, "-")))
    others = np.empty(0) if native is None else native[~np.isnan(native)]
    if marked.sum() in (0, len(text) - text.null_count + len(others)):
        return text
    if (others < 0).any() or matches(text, f"{_UNIT}?[{_BLANKS}]?[-−–].+").any():
        return text
    return pc.replace_substring_regex(text, rf"^({_UNIT} ?)?\((.+)\)$|^(.+)-$", r"-\1\2\3")
