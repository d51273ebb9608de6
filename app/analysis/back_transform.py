"""Taking a log or root response back to its column's own units."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from app.arrays import Floats
from app.formula.design import Design
from app.formula.functions import arguments
from app.formula.syntax import Node

Transform = Callable[[Floats], Floats]

_INVERSES: dict[str, Transform] = {
    "log": np.exp,
    "log2": np.exp2,
    "log10": lambda value: 10**value,
    "log1p": np.expm1,
    "sqrt": lambda value: np.maximum(value, 0) ** 2,
}


@dataclass(frozen=True)
class OwnUnits:
    """The response's column and the way back to it; where there is none, the response as it stands."""

    name: str
    function: str | None = None
    restore: Transform = np.asarray


def own_units(design: Design) -> OwnUnits:
    node = design.nodes[design.response].bare()
    unchanged = OwnUnits(node.value if node.kind == "name" else design.response)
    if not node.is_call(*_INVERSES):
        return unchanged
    given = arguments(node)
    base, shifted = given.get("base"), _shifted_column(given["x"].bare())
    if shifted is None or (base and not (base.kind == "number" and float(base.value) > 1)):
        return unchanged
    (name, shift), stretch = shifted, np.log(float(base.value)) if base else 1.0
    return OwnUnits(name, node.value, lambda values: _INVERSES[node.value](values * stretch) - shift)


def _shifted_column(node: Node) -> tuple[str, float] | None:
    """The column and the constant of `y`, `y + 1`, `1 + y` or `y - 1`."""
    if node.kind == "name":
        return node.value, 0
    match [(child.kind, child.value) for child in node.children], node.marks:
        case ([("name", name), ("number", shift)] | [("number", shift), ("name", name)], ("+",)):
            return name, float(shift)
        case [("name", name), ("number", shift)], ("-",):
            return name, -float(shift)
    return None
