"""Functions of each row's own values, which learn nothing."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from app.arrays import Floats
from app.formula.functions.function import Call, Function
from app.formula.operators import logical, number
from app.formula.syntax import Node
from app.tables.column import Column

Transform = Callable[[Floats], Floats]


@dataclass
class Elementwise(Function[None]):
    forward: Transform
    back: Transform | None = None

    def apply(self, call: Call, state: None) -> Column:
        return number(self.forward(call.numbers()))

    def inverse(self, given: dict[str, Node]) -> Transform | None:
        return self.back


class Log(Function[None]):
    parameters = ("x", "base")

    def apply(self, call: Call, state: None) -> Column:
        logs = np.log(call.numbers())
        return number(logs / np.log(call.number("base", np.e)) if "base" in call.given else logs)

    def inverse(self, given: dict[str, Node]) -> Transform | None:
        if (base := given.get("base")) is None:
            return np.exp
        if base.kind != "number" or float(base.value) <= 1:
            return None
        return lambda values: np.exp(values * np.log(float(base.value)))


class AsIs(Function[None]):
    def apply(self, call: Call, state: None) -> Column:
        return call.column()


class IsMissing(Function[None]):
    tolerates_gaps = True

    def apply(self, call: Call, state: None) -> Column:
        return logical(np.isnan(call.column().values))


class Items(Function[None]):
    """A list of fixed values. Whatever takes one reads its items itself."""

    def bind(self, call: Node) -> dict[str, Node]:
        return {}

    def apply(self, call: Call, state: None) -> Column:
        raise call.node.refuse("c() can stand only after %in%, or as a function's setting.")


FUNCTIONS: dict[str, Function[Any]] = {
    "I": AsIs(),
    "log": Log(),
    "log2": Elementwise(np.log2, np.exp2),
    "log10": Elementwise(np.log10, lambda values: 10**values),
    "log1p": Elementwise(np.log1p, np.expm1),
    "exp": Elementwise(np.exp),
    "sqrt": Elementwise(np.sqrt, lambda values: np.maximum(values, 0) ** 2),
    "abs": Elementwise(np.abs),
    "sin": Elementwise(np.sin),
    "cos": Elementwise(np.cos),
    "offset": Elementwise(np.asarray),
    "is.na": IsMissing(),
    "c": Items(),
}
