"""The functions that a formula may call, and how their arguments are matched."""

from collections.abc import Callable

import numpy as np

from app.arrays import Floats
from app.formula.syntax import Node

ELEMENTWISE: dict[str, Callable[[Floats], Floats]] = {
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "sin": np.sin,
    "cos": np.cos,
}
# These take a column's labels as they stand, whatever doubts its reading left.
LABELLING = ("factor", "as.factor", "relevel", "tolower")

SIGNATURES: dict[str, tuple[str, ...]] = {
    "I": ("x",),
    "log": ("x", "base"),
    **dict.fromkeys(ELEMENTWISE, ("x",)),
    "poly": ("x", "degree", "raw"),
    "scale": ("x", "center", "scale"),
    "mean": ("x", "na.rm"),
    "sd": ("x", "na.rm"),
    "factor": ("x", "levels"),
    "as.factor": ("x",),
    "relevel": ("x", "ref"),
    "tolower": ("x",),
    "offset": ("x",),
    "is.na": ("x",),
    "c": (),
}
# In R a further unnamed argument of these means something else, such as mean's `trim`.
_UNNAMED_AT_MOST = {"mean": 1, "poly": 2}


def arguments(call: Node) -> dict[str, Node]:
    """A call's arguments by name: the named ones first, then the others in order."""
    if call.value == "c":
        return {}
    parameters = SIGNATURES[call.value]
    given = list(zip(call.marks, call.children, strict=True))
    bound = {name: value for name, value in given if name}
    unnamed = [value for name, value in given if not name]
    free = [name for name in parameters[: _UNNAMED_AT_MOST.get(call.value)] if name not in bound]
    bound |= dict(zip(free, unnamed, strict=False))
    needed = {"x", "ref"} if call.value == "relevel" else {"x"}
    if len(bound) < len(given) or not needed <= bound.keys() <= set(parameters):
        usage = ", ".join(name if name == "x" else f"{name} = …" for name in parameters)
        raise call.refuse(f"the arguments do not fit {call.value}({usage}).")
    return bound
