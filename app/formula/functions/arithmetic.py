"""Functions of each row's own values, which learn nothing."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from app.arrays import Floats
from app.errors import Problem, quote
from app.formula.functions.function import Function, FunctionCall, SqlCall
from app.formula.operators import logical, number
from app.formula.sql.text import case, literal, no_sql
from app.formula.sql.values import Sql, exp_of, horner, log_of, logistic_of
from app.formula.syntax import Node
from app.tables.cells.value_labels import as_codes
from app.tables.column import Column, ColumnType

Transform = Callable[[Floats], Floats]


@dataclass
class Elementwise(Function[None]):
    forward: Transform
    in_sql: Callable[[str], str]
    slope: Transform | None = None  # None for a function that moves in steps.
    back: Transform | None = None

    def apply(self, call: FunctionCall, state: None) -> Column:
        return number(self.forward(call.numbers()))

    def inverse(self, given: dict[str, Node]) -> Transform | None:
        return self.back

    def derivatives(self, call: FunctionCall, state: None) -> dict[str, Floats]:
        return {"x": self.slope(call.numbers())} if self.slope else {}

    def sql(self, call: SqlCall, state: None) -> list[Sql]:
        return [Sql.of_number(self.in_sql(call.number()))]


class Log(Function[None]):
    parameters = ("x", "base")

    def apply(self, call: FunctionCall, state: None) -> Column:
        logs = np.log(call.numbers())
        return number(logs / np.log(call.number("base", np.e)) if "base" in call.given else logs)

    def inverse(self, given: dict[str, Node]) -> Transform | None:
        if (base := given.get("base")) is None:
            return np.exp
        if base.kind != "number" or float(base.value) <= 1:
            return None
        return lambda values: np.exp(values * np.log(float(base.value)))

    def derivatives(self, call: FunctionCall, state: None) -> dict[str, Floats]:
        return {"x": 1 / (call.numbers() * np.log(call.number("base", np.e)))}

    def sql(self, call: SqlCall, state: None) -> list[Sql]:
        logs, base = log_of(call.number()), call.call.number("base", np.e)
        return [Sql.of_number(f"({logs} / {literal(np.log(base))})" if "base" in call.call.given else logs)]


class Round(Function[None]):
    parameters = ("x", "digits")

    def apply(self, call: FunctionCall, state: None) -> Column:
        """Rounds to the nearer candidate, as R's help has it, so 0.15 gives 0.1. A tie goes to the even digit."""
        x, digits = call.numbers(), _digits(call)
        scaled = x * 10.0**digits
        below, above = (
            end(scaled) / 10.0**digits if digits > 0 else end(scaled) * 10.0**-digits for end in (np.floor, np.ceil)
        )
        goes_up = (above - x < x - below) | ((above - x == x - below) & (np.floor(scaled) % 2 == 1))
        return number(np.where(np.abs(scaled) < 1e15, np.where(goes_up, above, below), x))

    def sql(self, call: SqlCall, state: None) -> list[Sql]:
        x, digits = call.number(), _digits(call.call)
        scaled, back = (
            call.dialect.scaled(10.0**digits, x),
            f"{'/' if digits > 0 else '*'} {literal(10.0 ** abs(digits))}",
        )
        below, above = f"(FLOOR({scaled}) {back})", f"(CEILING({scaled}) {back})"
        is_odd = f"FLOOR({scaled}) <> 2 * FLOOR({scaled} / 2)"
        goes_up = f"{above} - {x} < {x} - {below} OR ({above} - {x} = {x} - {below} AND {is_odd})"
        return [Sql.of_number(case([(f"ABS({scaled}) >= 1e15", x), (goes_up, above)], below))]


def _digits(call: FunctionCall) -> int:
    return round(float(np.clip(call.number("digits", default=0), -300, 300)))


class AsIs(Function[None]):
    def apply(self, call: FunctionCall, state: None) -> Column:
        return call.column()

    def derivatives(self, call: FunctionCall, state: None) -> dict[str, Floats]:
        return {"x": np.ones(call.rows)}

    def sql(self, call: SqlCall, state: None) -> list[Sql]:
        return [call.value()]


class AsNumeric(AsIs):
    def apply(self, call: FunctionCall, state: None) -> Column:
        """A category gives its code, or the number that its label spells, where R would give the level's position."""
        column = call.column()
        if column.kind != "category":
            return Column("number", column.values, float32=column.type.compares_as_float32)
        values = as_codes(column).values
        if (words := np.isnan(values) & ~np.isnan(column.values)).any():
            found = column.take(np.flatnonzero(words)).without_unused_levels().levels if words.ndim else column.levels
            detail = (
                f"{call.node.text} reads labels as numbers, and never takes a level's position, but finds "
                f"{quote(*found)}. Give each its number with ifelse(), or fit ordered() for a trend."
            )
            raise Problem("non_numeric_column", detail, term=call.node.text)
        return number(values)

    def sql(self, call: SqlCall, state: None) -> list[Sql]:
        return [Sql(ColumnType("number", float32=call.value().type.compares_as_float32), call.number())]


class AsInteger(Function[None]):
    def apply(self, call: FunctionCall, state: None) -> Column:
        return number(np.trunc(AsNumeric().apply(call, state).values))

    def sql(self, call: SqlCall, state: None) -> list[Sql]:
        return [Sql.of_number(f"TRUNC({call.number()})")]


class IsMissing(Function[None]):
    tolerates_gaps = True

    def apply(self, call: FunctionCall, state: None) -> Column:
        return logical(np.isnan(call.column().values))

    def sql(self, call: SqlCall, state: None) -> list[Sql]:
        return [Sql.of_condition(call.value().is_missing)]


class Items(Function[None]):
    """A list of fixed values. Whatever takes one reads its items itself."""

    def bind(self, call: Node) -> dict[str, Node]:
        return {}

    def apply(self, call: FunctionCall, state: None) -> Column:
        raise call.node.refuse("c() can stand only after %in%, or as a function's setting.")


def _log_in_sql(base: int, x: str) -> str:
    """Exact at the base's powers, as floor(log10(1000)) must be 3."""
    logs = f"({log_of(x)} / {literal(np.log(base))})"
    return case([(f"POWER({literal(base)}, ROUND({logs})) = {x}", f"ROUND({logs})")], logs)


def _log1p_in_sql(x: str) -> str:
    return case([(f"ABS({x}) < 1e-5", horner(x, [0, 1, -1 / 2, 1 / 3]))], log_of(f"(1 + {x})"))


def _normal_density(x: Floats) -> Floats:
    return np.asarray(np.exp(-x * x / 2) / np.sqrt(2 * np.pi))


def _without_normal(x: str) -> str:
    raise no_sql("it has no normal distribution function")


FUNCTIONS: dict[str, Function[Any]] = {
    "I": AsIs(),
    "log": Log(),
    "log2": Elementwise(np.log2, partial(_log_in_sql, 2), lambda x: 1 / (x * np.log(2)), np.exp2),
    "log10": Elementwise(np.log10, partial(_log_in_sql, 10), lambda x: 1 / (x * np.log(10)), lambda values: 10**values),
    "log1p": Elementwise(np.log1p, _log1p_in_sql, lambda x: 1 / (1 + x), np.expm1),
    "exp": Elementwise(np.exp, exp_of, np.exp),
    "sqrt": Elementwise(
        np.sqrt,
        "SQRT(CASE WHEN {0} >= 0 THEN {0} END)".format,
        lambda x: 0.5 / np.sqrt(x),
        lambda values: np.maximum(values, 0) ** 2,
    ),
    "abs": Elementwise(np.abs, "ABS({})".format, np.sign),
    "sin": Elementwise(np.sin, "SIN({})".format, np.cos),
    "cos": Elementwise(np.cos, "COS({})".format, lambda x: -np.sin(x)),
    "tan": Elementwise(np.tan, "TAN({})".format, lambda x: np.cos(x) ** -2),
    "asin": Elementwise(np.arcsin, "ASIN(CASE WHEN ABS({0}) <= 1 THEN {0} END)".format, lambda x: (1 - x * x) ** -0.5),
    "atan": Elementwise(np.arctan, "ATAN({})".format, lambda x: 1 / (1 + x * x)),
    "plogis": Elementwise(special.expit, logistic_of, lambda x: special.expit(x) * special.expit(-x)),
    "qlogis": Elementwise(
        special.logit, lambda x: f"({log_of(x)} - {log_of(f'(1 - {x})')})", lambda x: 1 / x / (1 - x)
    ),
    "pnorm": Elementwise(special.ndtr, _without_normal, _normal_density),
    "qnorm": Elementwise(special.ndtri, _without_normal, lambda x: 1 / _normal_density(special.ndtri(x))),
    "tanh": Elementwise(np.tanh, "TANH({})".format, lambda x: np.cosh(x) ** -2),
    "asinh": Elementwise(np.arcsinh, "ASINH({})".format, lambda x: 1 / np.hypot(1, x)),
    "sign": Elementwise(np.sign, "CAST(SIGN({}) AS DOUBLE PRECISION)".format),
    "floor": Elementwise(np.floor, "FLOOR({})".format),
    "ceiling": Elementwise(np.ceil, "CEILING({})".format),
    "round": Round(),
    "as.numeric": AsNumeric(),
    "as.integer": AsInteger(),
    "offset": Elementwise(np.asarray, str, np.ones_like),
    "is.na": IsMissing(),
    "c": Items(),
}
