"""A value in SQL, and the pieces that expressions are put together from.

Each piece binds as tightly as a name, is NULL where a value that it needs is, and raises no error outside its domain.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from math import floor, isfinite, isnan, log10
from typing import Self

import numpy as np
import pyarrow as pa

from app.formula.sql.text import case, literal, no_sql, within_limit
from app.tables.cells.dates import read_dates
from app.tables.cells.numbers import parse_numbers
from app.tables.column import LOGICAL_LEVELS, SECONDS_A_DAY, Column, ColumnType, number_label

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

    def compared(self, sign: str, value: float) -> str:
        """The comparison with a fixed number. A float32 stands for every number that rounds to it."""
        x = self.number
        if not self.type.compares_as_float32 or not isfinite(single := np.float32(value)):
            return f"({x} {sign} {literal(value)})"
        low, high = (
            literal((float(single) + float(np.nextafter(single, np.float32(end)))) / 2) for end in (-np.inf, np.inf)
        )
        between = f"({x} BETWEEN {low} AND {high})"
        return {"=": between, "<>": f"(NOT {between})"}.get(
            sign
        ) or f"({x} {sign} {high if sign in ('<=', '>') else low})"

    def has(self, label: str) -> str:
        """The condition that the value, taken as a category, has this label."""
        if self.test:
            return self.test(label)
        if self.type.kind == "logical" and label in LOGICAL_LEVELS:
            return str(self.code) if label == "TRUE" else f"(NOT {self.code})"
        if self.type.kind == "date" and not isnan(day := read_dates("", pa.array([label]), None).days[0]):
            return f"(ABS({self.code} - {literal(day)}) < {literal(0.0005 / SECONDS_A_DAY)})"
        label = {own: code for code, own in self.type.sent.value_labels}.get(label, label)
        value = float(parse_numbers(pa.array([label]), ".")[0])
        if self.type.kind != "number" or not isfinite(value) or number_label(value) != label:
            return f"({self.code} <> {self.code})"
        if self.type.compares_as_float32:
            return self.compared("=", value)
        # A label has 15 digits, and stands for all the numbers that round to it.
        half_step = 0 if value == 0 or abs(value) >= 1e15 else 5 * 10.0 ** (floor(log10(abs(value))) - 15)
        return f"(ABS({self.code} - {literal(value)}) <= {literal(half_step)})"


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
