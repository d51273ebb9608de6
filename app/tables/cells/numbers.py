"""Numbers as people write them. The patterns suit both Python's `re` and Arrow's RE2."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.arrays import Floats, Ints
from app.engine.supervision import checkpoint
from app.errors import Problem, quote, suggest
from app.schemas.table import Decimal
from app.tables.cells.missing import without_gaps
from app.tables.cells.raw import FIRST_CELLS, Cells, floats, mask, matches, plain_numbers, text_bytes, without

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
# A number with a qualifier, a flag or a footnote: <0.05, 125 b, 3.2*, 7 (est.).
MARKED_NUMBER = (
    f"(?:[<>≤≥~≈±*]=?|c[.]|ca[.]) ?(?:{NUMBER_LIKE})"
    rf"|(?:{NUMBER_LIKE}) ?(?:[a-zA-Zµ]{{1,3}}|[*†‡+#?]+|[(\[][^()]{{1,12}}[)\]])"
)
_EITHER_WAY = "[1-9][0-9]{0,2}[.,][0-9]{3}"
# Only this block of Unicode: a full normalisation would also turn 10² into 102.
FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}


def value_texts(cells: Cells, na_values: Sequence[str] | None = None) -> pa.Array:
    """The cells' distinct texts as numbers or dates are read from them: narrow, and null where missing."""
    texts = cells.distinct.texts
    if text_bytes(texts).max(initial=0) >= 0x80 and (wide := matches(texts, "(?s).*[！-～].*")).any():
        narrow = [text.translate(FULL_WIDTH) for text in texts.filter(wide).to_pylist()]
        texts = pc.replace_with_mask(texts, wide, pa.array(narrow, pa.string()))
    return without_gaps(texts, na_values)


def read_numbers(cells: Cells, decimal: Decimal, na_values: Sequence[str] | None = None) -> Floats:
    """Each cell's number; NaN where it is missing or no number."""
    if cells.text is None:
        assert cells.numbers is not None
        return cells.numbers
    checkpoint()
    if cells.numbers is None and decimal == "." and cells.plain_numbers is not None:
        return cells.plain_numbers
    typed = np.empty(0) if cells.numbers is None else cells.numbers[cells.has_number()]
    texts = _with_minus_signs(value_texts(cells, na_values), typed)
    # A sheet holds 8% as 0.08, so beside typed numbers the text 8% would be on another scale.
    texts = without(texts, matches(texts, ".*%.*")) if len(typed) else texts
    values = parse_numbers(texts, decimal, cells.distinct.counts)[cells.distinct.codes]
    return values if cells.numbers is None else np.fmin(cells.numbers, values)


def parse_numbers(texts: pa.Array, decimal: Decimal, counts: Ints | None = None) -> Floats:
    """Each text's number. One that lacks the currency sign or % of most of the cells is NaN, like any other word."""
    if decimal == "." and (plain := plain_numbers(texts)) is not None:
        return plain
    texts = without(texts, ~matches(texts, NUMBER[decimal]))
    if texts.null_count == len(texts):
        return np.full(len(texts), np.nan)
    bare = pc.replace_substring_regex(pc.replace_substring_regex(texts, "[−–]", "-"), f"[^-+0-9a-zEFINTY{decimal}]", "")
    values = floats(pc.replace_substring(bare, ",", "."))
    signs = pc.replace_substring_regex(texts.fill_null(""), f"^.*?({_UNIT}).*$|^.*$", r"\1")
    units = np.asarray(signs.dictionary_encode().indices)
    usual = np.bincount(units, (np.abs(values) > 0) * (1 if counts is None else counts)).argmax()
    return np.where((units == usual) | (values == 0), values, np.nan)


def shown_mark(cells: Cells) -> Decimal | None:
    """The decimal mark shown by those cells of a numeric column that read only one way."""
    if not _may_hold_a_mark(cells):
        return None
    for part in (cells.take(np.arange(min(len(cells), FIRST_CELLS))), cells):
        texts, counts = _written_numbers(part)
        point, comma = matches(texts, NUMBER["."]), matches(texts, NUMBER[","])
        if 2 * counts[point | comma].sum() + part.has_number().sum() >= counts.sum() and (point != comma).any():
            return "." if counts[point].sum() >= counts[comma].sum() else ","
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
        suggestions=[suggest("The decimal mark is a comma", decimal=","), suggest("It is a point", decimal=".")],
    )


def reads_two_ways(cells: Cells) -> bool:
    """Whether it takes other columns to tell a decimal mark from a thousands mark in this one."""
    return shown_mark(cells) is None and _unclear_cell(cells) is not None


def _may_hold_a_mark(cells: Cells) -> bool:
    if cells.text is None:
        return False
    codes = text_bytes(cells.text)
    return any(((some == ord(".")) | (some == ord(",")) | (some >= 0x80)).any() for some in (codes[:1000], codes))


def _unclear_cell(cells: Cells) -> str | None:
    if not _may_hold_a_mark(cells):
        return None
    texts, counts = _written_numbers(cells)
    numbers = matches(texts, NUMBER["."])
    if 2 * counts[numbers].sum() + cells.has_number().sum() < counts.sum():
        return None
    unclear = numbers & mask(pc.match_substring_regex(texts, _EITHER_WAY))
    return str(texts[unclear.argmax()].as_py()) if unclear.any() else None


def _written_numbers(cells: Cells) -> tuple[pa.Array, Ints]:
    """The distinct texts that are not missing, and their counts."""
    texts = value_texts(cells)
    present = mask(texts.is_valid())
    typed = np.empty(0) if cells.numbers is None else cells.numbers[cells.has_number()]
    return _with_minus_signs(texts.filter(present), typed), cells.distinct.counts[present]


def _with_minus_signs(texts: pa.Array, typed: Floats) -> pa.Array:
    """(12) and 12- become -12 among plain positives. Beside minus signs, or alone, their sense is unclear."""
    marked = mask(pc.or_(pc.ends_with(texts, ")"), pc.ends_with(texts, "-")))
    if marked.sum() in (0, len(texts) - texts.null_count + len(typed)):
        return texts
    if (typed < 0).any() or matches(texts, f"{_UNIT}?[{_BLANKS}]?[-−–].+").any():
        return texts
    return pc.replace_substring_regex(texts, rf"^({_UNIT} ?)?\((.+)\)$|^(.+)-$", r"-\1\2\3")
