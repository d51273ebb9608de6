"""Functions that turn one variable into several columns."""

from dataclasses import dataclass, replace
from math import isfinite
from typing import Any

import numpy as np
from numpy.polynomial import Polynomial

from app.arrays import Floats
from app.engine.supervision import checkpoint
from app.errors import Problem
from app.formula.functions.function import Function, FunctionCall, Powers, SqlCall
from app.formula.functions.learnt_values import MOST_CANCELLATION
from app.formula.operators import number
from app.formula.sql.text import joined, literal, within_limit
from app.formula.sql.values import Sql
from app.formula.syntax import Node
from app.stats.polynomials import Orthonormal
from app.tables.column import Column


@dataclass(frozen=True)
class Polynomials:
    degree: int
    orthonormal: Orthonormal | None  # None for plain powers.


class Poly(Function[Polynomials]):
    parameters = ("x", "degree", "raw")
    most_unnamed = 2
    state = Polynomials
    is_basis = True

    def learn(self, call: FunctionCall) -> Polynomials:
        degree = whole_number(call, "degree", default=1)
        check_width(call, degree)
        if call.number("raw", default=0):
            return Polynomials(degree, None)
        x = call.sample()
        enough = x.reduce(lambda values: np.unique(values)[: degree + 1], lambda a, b: np.union1d(a, b)[: degree + 1])
        if (distinct := len(enough)) <= degree:
            text = call.node.text
            detail = f"{text} needs over {degree} distinct values, but the rows used have {distinct}. Lower the degree."
            raise Problem("too_few_rows", detail, term=text)
        return Polynomials(degree, Orthonormal.learn(x, degree))

    def apply(self, call: FunctionCall, state: Polynomials) -> Column:
        check_width(call, state.degree)
        x = np.broadcast_to(call.numbers(), call.rows)
        if state.orthonormal is None:
            return number(x[:, None] ** np.arange(1.0, state.degree + 1))
        return number(np.array(state.orthonormal.at(x)).T)

    def derivatives(self, call: FunctionCall, state: Polynomials) -> dict[str, Floats]:
        x, powers = call.numbers(), np.arange(1.0, state.degree + 1)
        if state.orthonormal is None:
            return {"x": powers * x[:, None] ** (powers - 1)}
        # A complex step takes no difference, and so loses no digits (Squire and Trapp 1998).
        step = 1e-20 * state.orthonormal.norms[1]
        return {"x": np.array(state.orthonormal.at(x + step * 1j)).T.imag / step}

    def is_valid(self, state: Polynomials) -> bool:
        if (basis := state.orthonormal) is None:
            return state.degree > 0
        numbers = [basis.center, *basis.shifts, *basis.norms]
        return (
            len(basis.norms) - 1 == len(basis.shifts) == state.degree > 0
            and all(map(isfinite, numbers))
            and min(basis.norms) > 0
        )

    def sql(self, call: SqlCall, state: Polynomials) -> list[Sql]:
        """Each is a product over its roots, which keeps the digits that a sum of powers would lose."""
        x, basis = call.number(), state.orthonormal
        if basis is None:
            return [Sql.of_number(call.dialect.power(x, literal(power))) for power in range(1, state.degree + 1)]
        columns = []
        for degree in range(1, state.degree + 1):
            pairs = zip(basis.roots(degree), basis.norms[1:], strict=False)
            factors = [f"(({x} - {literal(basis.center)} - {literal(root)}) / {literal(size)})" for root, size in pairs]
            product = joined("*", [*factors, literal(1 / basis.norms[0])])
            reach = min(basis.norms[1:]) * 10.0 ** (290 / degree)
            columns.append(Sql.of_number(call.dialect.within(f"({x} - {literal(basis.center)})", reach, product)))
            within_limit("".join(column.number for column in columns))
        return columns

    def powers(self, state: Polynomials) -> Powers:
        if (basis := state.orthonormal) is None:
            return Powers(0.0, np.eye(state.degree + 1)[1:].tolist())
        origin = basis.center if abs(basis.center) > basis.norms[1] * MOST_CANCELLATION ** (1 / state.degree) else 0.0
        return Powers(origin, [polynomial.coef.tolist() for polynomial in basis.at(Polynomial([origin, 1]))])


class SuccessesAndFailures(Function[None]):
    parameters = required = ("yes", "no")
    is_basis = True

    def bind(self, call: Node) -> dict[str, Node]:
        """R takes any names for the two, and they mean nothing."""
        return super().bind(replace(call, marks=("",) * len(call.marks)))

    def apply(self, call: FunctionCall, state: None) -> Column:
        return number(np.column_stack([np.broadcast_to(call.numbers(name), call.rows) for name in self.parameters]))


def whole_number(call: FunctionCall, name: str, default: int) -> int:
    value = call.number(name, default)
    if not (float(value).is_integer() and value >= 1):
        raise call.node.refuse(f"`{name}` of {call.node.value}() must be a whole number from 1.")
    return int(value)


def check_width(call: FunctionCall, columns: int) -> None:
    call.limits.check("max_design_columns", columns, f"columns in {call.node.text}", "Ask for fewer.")
    call.limits.check("max_cells", columns * call.rows, f"cells in {call.node.text}", "Ask for fewer columns.")
    checkpoint(cells=columns * call.rows)


FUNCTIONS: dict[str, Function[Any]] = {"poly": Poly(), "cbind": SuccessesAndFailures()}
