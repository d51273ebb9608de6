"""Functions that take a figure or two from the rows fitted, and use the same ones ever after."""

from collections.abc import Callable
from dataclasses import dataclass
from math import isfinite
from typing import Any

import numpy as np

from app.arrays import Floats
from app.engine.stream import Stream
from app.formula.functions.function import Function, FunctionCall, Powers, SqlCall
from app.formula.operators import logical, number
from app.formula.sql.text import literal
from app.formula.sql.values import Sql
from app.spelling import spell_numbers
from app.stats.moments import Moments, Range
from app.stats.sketch import quantiles_of
from app.tables.column import Column

# Powers of a variable far from zero cancel each other. Past this ratio the equation takes them about its mean.
MOST_CANCELLATION = 1e6


@dataclass
class Statistic(Function[float]):
    compute: Callable[[Stream[Floats]], float]

    parameters = ("x", "na.rm")
    most_unnamed = 1
    state = float
    is_fixed = True

    def learn(self, call: FunctionCall) -> float:
        return float(self.compute(call.sample()))

    def apply(self, call: FunctionCall, state: float) -> Column:
        return number(state)

    def written_out(self, x: str, state: float) -> str:
        return f"({state!r})"


class Quantile(Function[list[float]]):
    parameters = ("x", "probs", "na.rm", "names")
    most_unnamed = 2
    state = list[float]
    gives_list = is_fixed = True

    def learn(self, call: FunctionCall) -> list[float]:
        shares = call.list_of_numbers("probs", [0, 0.25, 0.5, 0.75, 1])
        if not shares or not all(0 <= share <= 1 for share in shares):
            raise call.node.refuse("`probs` of quantile() must lie from 0 to 1.")
        return quantiles_of(call.sample(), shares)

    def apply(self, call: FunctionCall, state: list[float]) -> Column:
        return number(state[0] if len(state) == 1 else np.array(state))

    def written_out(self, x: str, state: list[float]) -> str:
        return spell_numbers(state)


@dataclass(frozen=True)
class Scaling:
    center: float
    scale: float


class Scale(Function[Scaling]):
    parameters = ("x", "center", "scale")
    state = Scaling

    def learn(self, call: FunctionCall) -> Scaling:
        center, scale = (call.setting(name) if name in call.given else logical(True) for name in ("center", "scale"))
        moments = call.sample().total(Moments.of)
        mean, sd, count = moments.mean, moments.sd, moments.weight
        shift = float(center.numbers("center"))
        if center.kind == "logical":
            shift = mean if shift else 0.0
        if scale.kind != "logical":
            return Scaling(shift, float(scale.numbers("scale")))
        root_mean_square = float(np.hypot(sd, (mean - shift) * np.sqrt(np.divide(count, count - 1))))
        # A constant column becomes zeros, to be reported as aliased like any other.
        return Scaling(shift, root_mean_square if scale.values and root_mean_square > 0 else 1.0)

    def apply(self, call: FunctionCall, state: Scaling) -> Column:
        return number((call.numbers() - state.center) / state.scale)

    def written_out(self, x: str, state: Scaling) -> str:
        return f"(({x} - {state.center!r}) / {state.scale!r})"

    def derivatives(self, call: FunctionCall, state: Scaling) -> dict[str, Floats]:
        return {"x": np.full(call.rows, 1 / state.scale)}

    def is_valid(self, state: Scaling) -> bool:
        return isfinite(state.center) and isfinite(state.scale) and state.scale != 0

    def sql(self, call: SqlCall, state: Scaling) -> list[Sql]:
        return [
            Sql.of_number(call.dialect.divided(f"({call.number()} - {literal(state.center)})", literal(state.scale)))
        ]

    def powers(self, state: Scaling) -> Powers:
        origin = state.center if abs(state.center) > abs(state.scale) * MOST_CANCELLATION else 0.0
        return Powers(origin, [[(origin - state.center) / state.scale, 1 / state.scale]])


FUNCTIONS: dict[str, Function[Any]] = {
    "scale": Scale(),
    "mean": Statistic(lambda x: x.total(Moments.of).mean),
    "sd": Statistic(lambda x: x.total(Moments.of).sd),
    "median": Statistic(lambda x: quantiles_of(x, [0.5])[0]),
    "min": Statistic(lambda x: x.total(Range.of).low),
    "max": Statistic(lambda x: x.total(Range.of).high),
    "quantile": Quantile(),
}
