"""An expression's derivative by one of its columns, exactly, by the chain rule."""

from collections.abc import Callable

import numpy as np

from app.arrays import Floats
from app.formula.evaluate import Scope
from app.formula.functions import FUNCTIONS
from app.formula.functions.function import FunctionCall
from app.formula.operators import infix
from app.formula.syntax import Node

# None for an expression that does not move with the column, or moves only in steps.
Slope = Floats | None


def derivative(node: Node, name: str, scope: Scope) -> Slope:
    """The expression's derivative by one column, for each row. A basis has one for each of its columns."""
    if not any(part.kind == "name" and part.value == name for part in node.walk()):
        return None
    match node.kind, node.marks:
        case "name", _:
            return np.ones(len(scope.frame))
        case ("group", _) | ("unary", ("+",)):
            return derivative(node.children[0], name, scope)
        case "unary", ("-",):
            return _times(-1.0, derivative(node.children[0], name, scope))
        case "chain", _:
            return _of_chain(node, name, scope)
        case "call", _:
            function = FUNCTIONS[node.value]
            call = FunctionCall(node, function.bind(node), scope)
            partials = function.derivatives(call, scope.learnt.get(node.text))
            return _sum(*(_times(outer, derivative(call.given[key], name, scope)) for key, outer in partials.items()))
    return None


def _of_chain(node: Node, name: str, scope: Scope) -> Slope:
    first = node.children[0]
    if not set(node.marks) <= PARTIALS.keys():
        return None
    left, slope = scope.value(first), derivative(first, name, scope)
    for operator, operand in zip(node.marks, node.children[1:], strict=True):
        right = scope.value(operand)
        by_left, by_right = PARTIALS[operator](left.values, right.values)
        slope = (
            None
            if operator == "%/%"
            else _sum(_times(by_left, slope), _times(by_right, derivative(operand, name, scope)))
        )
        left = infix(operator, left, right, first, operand)
    return slope


def _times(outer: Floats | float, inner: Slope) -> Slope:
    """Zero where either is, as the other may be undefined there: in a branch of ifelse() that is not taken."""
    if inner is None:
        return None
    inner = inner[:, None] if np.ndim(outer) == 2 else inner
    return np.where((outer == 0) | (inner == 0), 0.0, outer * inner)


def _sum(*slopes: Slope) -> Slope:
    moving = [slope for slope in slopes if slope is not None]
    return np.sum(moving, axis=0) if moving else None


PARTIALS: dict[str, Callable[[Floats, Floats], tuple[Floats | float, Floats | float]]] = {
    "+": lambda a, b: (1.0, 1.0),
    "-": lambda a, b: (1.0, -1.0),
    "*": lambda a, b: (b, a),
    "/": lambda a, b: (1 / b, -a / b / b),
    "^": lambda a, b: (b * a ** (b - 1), a**b * np.log(a)),
    "%%": lambda a, b: (1.0, -(a // b)),
    "%/%": lambda a, b: (0.0, 0.0),
}
