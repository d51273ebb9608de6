"""Names and texts as a formula writes them, so that advice can be pasted."""

import json
import re
import unicodedata
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

_NAME_START = re.compile(r"[^\W\d_]|\.[^\d]")
_RESERVED = {"TRUE", "FALSE", "NA", "NULL", "NaN", "Inf", "if", "else", "for", "in", "while", "repeat", "function"}


def is_name_part(character: str) -> bool:
    """Whether a name may hold this without backticks: letters of any script, their marks, digits, `.` and `_`."""
    return character.isalnum() or character in "._" or unicodedata.category(character).startswith("M")


def spell_name(name: str) -> str:
    """The name, in backticks if it needs them."""
    plain = _NAME_START.match(name) and (name.isalnum() or all(map(is_name_part, name))) and name not in _RESERVED
    return name if plain else "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"


def nearest_name(name: str, names: Iterable[str]) -> str | None:
    """The name that this one may be a slip for."""
    by_spelling = {own.strip().casefold()[:80]: own for own in names if own}
    near = get_close_matches(name.strip().casefold()[:80], by_spelling, n=1)
    return by_spelling[near[0]] if near else None


def spell_string(text: str) -> str:
    """The text in double quotes."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def spell_figure(value: float) -> str:
    """The number with all its digits."""
    return repr(value).removesuffix(".0").replace("inf", "Inf")


def spell_numbers(values: Sequence[float]) -> str:
    return f"c({', '.join(map(spell_figure, values))})"


def snippet(text: str) -> str:
    """The text as Markdown code, fenced by more backticks than it holds in a row."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"`{text}`" if fence == "`" else f"{fence} {text} {fence}"


def option(field: str, value: object) -> str:
    """A request's field with its value in JSON, as Markdown code."""
    return snippet(f"{field}: {json.dumps(value, ensure_ascii=False)}")


def spell_call(function: str, name: str) -> str:
    """The function of a column, as Markdown code."""
    return snippet(f"{function}({spell_name(name)})")
