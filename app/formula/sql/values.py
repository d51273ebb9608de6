"""A value in SQL, and the pieces that expressions are put together from.

Each piece binds as tightly as a name, is NULL where a value that it needs is, and raises no error outside its domain.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from math import floor, isfinite, isinf, isnan, log10
from typing import Self

import numpy as np
import pyarrow as pa

from app.formula.sql.dialects import no_sql
from app.tables.cells.dates import read_dates
from app.tables.cells.numbers import parse_numbers
from app.tables.column import LOGICAL_LEVELS, SECONDS_A_DAY, Column, ColumnType, number_label

_LONGEST = 1_000_000
# A label's condition: true for the rows that have it, and NULL for a missing value.
Test = Callable[[str], str]


@dataclass(frozen=True)
class Sql:
    type: ColumnType
    code: str | None  # A double, a condition, or text. None for a category that is known only by its tests.
    test: Test | None = None
    fixed: Column | None = None  # If it is the same for every row.

    @classmethod
    def of_number(cls, code: str) -> Self:
        return cls(ColumnType("number"), within_limit(code))

    @classmethod
    def of_condition(cls, code: str) -> Self:
        return cls(ColumnType("logical"), within_limit(code))

    @classmethod
    def of_labels(cls, test: Test) -> Self:
        return cls(ColumnType("category"), None, lambda label: within_limit(test(label)))

    @property
    def number(self) -> str:
        if self.type.kind == "category" or self.code is None:
            raise no_sql("it computes with a category's labels")
        return f"CAST(CAST({self.code} AS INTEGER) AS DOUBLE PRECISION)" if self.type.kind == "logical" else self.code

    @property
    def condition(self) -> str:
        return str(self.code) if self.type.kind == "logical" else f"({self.number} <> 0)"

    @property
    def is_missing(self) -> str:
        return f"({self.has('') if self.code is None else self.code} IS NULL)"

    def has(self, label: str) -> str:
        """The condition that the value, taken as a category, has this label."""
        if self.test:
            return self.test(label)
        if self.type.kind == "logical" and label in LOGICAL_LEVELS:
            return str(self.code) if label == "TRUE" else f"(NOT {self.code})"
        if self.type.kind == "date" and not isnan(day := read_dates("", pa.array([label]), None).days[0]):
            return f"(ABS({self.code} - {literal(day)}) < {literal(0.0005 / SECONDS_A_DAY)})"
        value = float(parse_numbers(pa.array([label]), ".")[0])
        if self.type.kind != "number" or not isfinite(value) or number_label(value) != label:
            return f"({self.code} <> {self.code})"
        # A label has 15 digits, and stands for all the numbers that round to it.
        half_step = 0 if value == 0 or abs(value) >= 1e15 else 5 * 10.0 ** (floor(log10(abs(value))) - 15)
        return f"(ABS({self.code} - {literal(value)}) <= {literal(half_step)})"


def literal(value: float) -> str:
    """With all its digits, and an exponent, which makes it a double where a decimal would be cut short."""
    if isnan(value):
        return "NULL"
    if isinf(value):
        return literal(np.sign(value) * float(np.finfo(float).max))
    text = repr(float(value))
    text += "" if "e" in text else "e0"
    return f"({text})" if text[0] == "-" else text


def joined(operator: str, parts: Sequence[str]) -> str:
    """In groups, as SQLite limits the depth of an expression."""
    while len(parts) > 50:
        parts = [joined(operator, parts[at : at + 50]) for at in range(0, len(parts), 50)]
    return parts[0] if len(parts) == 1 else within_limit("(" + f" {operator} ".join(parts) + ")")


def case(branches: Iterable[tuple[str, str]], otherwise: str | None = None) -> str:
    """The value beside the first condition that is true."""
    whens = " ".join(f"WHEN {condition} THEN {value}" for condition, value in branches)
    return within_limit(f"CASE {whens}{'' if otherwise is None else f' ELSE {otherwise}'} END")


def exp_of(x: str) -> str:
    """PostgreSQL raises an error where the result would overflow or underflow."""
    return case([(f"{x} < -745", "0e0"), (f"{x} < 709.78e0", f"EXP({x})")])


def logistic_of(x: str) -> str:
    return case([(f"{x} < -709", "0e0"), (f"{x} > 700", "1e0")], f"1 / (1 + EXP(-{x}))")


def log_of(x: str) -> str:
    return f"LN({case([(f'{x} > 0', x)])})"


def horner(x: str, coefficients: Sequence[float]) -> str:
    """The polynomial with these coefficients, from the power 0 up."""
    return reduce(lambda rest, own: f"({literal(own)} + {x} * {rest})", coefficients[-2::-1], literal(coefficients[-1]))


def within_limit(code: str) -> str:
    if len(code) > _LONGEST:
        raise no_sql(f"the expression would have over {_LONGEST:,} characters")
    return code
