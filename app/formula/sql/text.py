"""The pieces of SQL that every dialect spells alike."""

from collections.abc import Iterable, Sequence
from math import copysign, isinf, isnan
from sys import float_info

from app.errors import Problem

_LONGEST = 1_000_000


def no_sql(what: str) -> Problem:
    return Problem("not_supported", f"SQL cannot give this model's predictions exactly: {what}. Use POST /predict.")


def literal(value: float) -> str:
    """A number with all its digits. The exponent makes it a double, where a decimal would be cut short."""
    if isnan(value):
        return "NULL"
    text = repr(copysign(float_info.max, value) if isinf(value) else float(value))
    text += "" if "e" in text else "e0"
    return f"({text})" if text[0] == "-" else text


def joined(operator: str, parts: Sequence[str]) -> str:
    """Joins the parts in bracketed groups, as SQLite limits the depth of an expression."""
    while len(parts) > 50:
        parts = [joined(operator, parts[at : at + 50]) for at in range(0, len(parts), 50)]
    return parts[0] if len(parts) == 1 else within_limit("(" + f" {operator} ".join(parts) + ")")


def case(branches: Iterable[tuple[str, str]], otherwise: str | None = None) -> str:
    """The value beside the first condition that is true."""
    whens = " ".join(f"WHEN {condition} THEN {value}" for condition, value in branches)
    return within_limit(f"CASE {whens}{'' if otherwise is None else f' ELSE {otherwise}'} END")


def within_limit(code: str) -> str:
    if len(code) > _LONGEST:
        raise no_sql(f"the expression would have over {_LONGEST:,} characters")
    return code
