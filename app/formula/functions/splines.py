"""Splines, as `bs` and `ns` of R's package splines."""

from dataclasses import astuple
from math import isfinite
from typing import Any, ClassVar

import numpy as np

from app.arrays import Floats
from app.engine.supervision import checkpoint
from app.errors import Problem
from app.formula.functions.bases import check_width, whole_number
from app.formula.functions.function import Function, FunctionCall, SqlCall
from app.formula.operators import number
from app.formula.sql.text import case, literal, no_sql, within_limit
from app.formula.sql.values import Sql, horner
from app.spelling import spell_numbers
from app.stats.moments import Range
from app.stats.sketch import quantiles_of
from app.stats.splines import Spline
from app.tables.column import Column

_MOST_DEGREES = 20


class BSpline(Function[Spline]):
    parameters: ClassVar[tuple[str, ...]] = ("x", "df", "knots", "degree", "intercept", "Boundary.knots")
    state = Spline
    is_basis = True
    is_natural: ClassVar[bool] = False

    def learn(self, call: FunctionCall) -> Spline:
        x, text, degree = call.sample(), call.node.text, whole_number(call, "degree", default=3)
        if degree > _MOST_DEGREES:
            raise call.node.refuse(f"`degree` may be {_MOST_DEGREES} at most. For more bends, raise `df`.")
        boundary = sorted(call.list_of_numbers("Boundary.knots", []) or astuple(x.total(Range.of)))
        if len(boundary) != 2:
            raise call.node.refuse("`Boundary.knots` must be two numbers, as in c(0, 100).")
        bare = Spline([], boundary, degree, bool(call.number("intercept", default=0)), self.is_natural)
        if (df := whole_number(call, "df", default=bare.width)) < bare.width:
            raise call.node.refuse(f"`df` must be at least {bare.width} here.")
        check_width(call, df)
        knots = sorted(call.list_of_numbers("knots", []))
        if "knots" not in call.given and df > bare.width:
            inside = x.mapped(lambda values: values[(values >= boundary[0]) & (values <= boundary[1])]).where(len)
            knots = quantiles_of(
                inside if inside.partitions else x, np.linspace(0, 1, df - bare.width + 2)[1:-1].tolist()
            )
        if not all(boundary[0] < knot < boundary[1] for knot in knots or [sum(boundary) / 2]):
            detail = (
                f"The knots of {text} must lie strictly within {spell_numbers(boundary)}, but they are "
                f"{spell_numbers(knots[:10])}. With many ties or few values, lower `df` or give `knots`."
            )
            raise Problem("too_few_rows", detail, term=text)
        return Spline(knots, boundary, degree, bare.intercept, self.is_natural)

    def apply(self, call: FunctionCall, state: Spline) -> Column:
        check_width(call, state.width)
        return number(state.at(np.broadcast_to(call.numbers(), call.rows)))

    def derivatives(self, call: FunctionCall, state: Spline) -> dict[str, Floats]:
        return {"x": state.slopes(call.numbers())}

    def is_valid(self, state: Spline) -> bool:
        low, high = state.boundary
        knots = [low, *state.knots, high]
        is_ordered = knots == sorted(knots) and low < knots[1] and knots[-2] < high and all(map(isfinite, knots))
        return is_ordered and state.natural == self.is_natural and 0 < state.degree <= _MOST_DEGREES and state.width > 0

    def sql(self, call: SqlCall, state: Spline) -> list[Sql]:
        if state.degree > 8:
            raise no_sql("the pieces of a spline of so high a degree would lose digits")
        x, pieces, columns = call.number(), state.polynomials(), []
        for at in range(state.width):
            checkpoint()
            branches = [
                (
                    f"{x} < {literal(end)}",
                    horner(f"({x} - {literal(start)})", np.trim_zeros(powers[:, at], "b").tolist() or [0]),
                )
                for end, start, powers in pieces
            ]
            reach = max(map(abs, state.boundary)) * 10.0 ** (200 / state.degree)
            columns.append(Sql.of_number(call.dialect.within(x, reach, case(branches))))
            within_limit("".join(column.number for column in columns))
        return columns

    def written_out(self, x: str, state: Spline) -> str:
        settings = [f"knots = {spell_numbers(state.knots)}", f"Boundary.knots = {spell_numbers(state.boundary)}"]
        settings += [] if state.natural else [f"degree = {state.degree}"]
        settings += ["intercept = TRUE"] if state.intercept else []
        return f"{'ns' if state.natural else 'bs'}({x}, {', '.join(settings)})"


class NaturalSpline(BSpline):
    parameters = ("x", "df", "knots", "intercept", "Boundary.knots")
    is_natural = True


FUNCTIONS: dict[str, Function[Any]] = {"bs": BSpline(), "ns": NaturalSpline()}
