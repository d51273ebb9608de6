"""A curve's values and exact derivatives on some rows, as a function of its parameters.

Whatever holds no parameter is computed once, since a fit asks for the same rows many times.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from operator import add, mul, sub
from typing import Any

import numpy as np

from app.arrays import Floats
from app.engine.supervision import checkpoint
from app.formula.curves import as_arithmetic, uses_any
from app.formula.derivative import PARTIALS, derivative
from app.formula.evaluate import Scope
from app.formula.functions import FUNCTIONS
from app.formula.functions.arithmetic import Elementwise
from app.formula.operators import number
from app.formula.syntax import Node
from app.formula.terms import Curve
from app.tables.column import Frame

# A value, and its derivative by each parameter that it holds.
Dual = tuple[Any, dict[int, Any]]
# From the parameters, and whether derivatives are wanted.
Evaluate = Callable[[Sequence[Any], bool], Dual]
_OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {"+": add, "-": sub, "*": mul, "/": np.divide, "^": np.power}


class CurveOnRows:
    def __init__(self, curve: Curve, scope: Scope) -> None:
        self._names, self._scope = curve.parameters, scope
        self._evaluate = self._compile(as_arithmetic(curve.text))

    def values(self, parameters: Sequence[Any] | Floats) -> Floats:
        checkpoint()
        return np.asarray(self._evaluate(list(parameters), False)[0] + np.zeros(len(self._scope.frame)))

    def jacobian(self, parameters: Floats) -> Floats:
        """Shape (parameters, rows)."""
        found = np.zeros((len(parameters), len(self._scope.frame)))
        for at, slope in self._evaluate(list(parameters), True)[1].items():
            found[at] = slope
        # At a dose of zero the chain rule meets 0 times infinity, where the curve itself has a limit.
        for at in np.flatnonzero(~np.isfinite(found.sum(axis=1))).tolist():
            step = (np.arange(len(found)) == at) * 1e-6 * (abs(parameters[at]) or 1)
            slopes = (self.values(parameters + step) - self.values(parameters - step)) / (2 * step[at])
            found[at] = np.where(np.isfinite(found[at]), found[at], slopes)
        return found

    def _compile(self, node: Node) -> Evaluate:
        if node.kind == "name" and node.value in self._names:
            at = self._names.index(node.value)
            return lambda parameters, with_slopes: (parameters[at], {at: 1.0} if with_slopes else {})
        if not uses_any(node, self._names):
            values = self._scope.value(node).numbers(node.text)
            return lambda *_: (values, {})
        if node.kind == "group" or (node.kind, node.marks) == ("unary", ("+",)):
            return self._compile(node.children[0])
        if (node.kind, node.marks) == ("unary", ("-",)):
            return partial(_through, np.negative, lambda _: -1.0, self._compile(node.children[0]))
        if node.kind == "chain" and set(node.marks) <= _OPERATIONS.keys():
            return partial(_along_chain, node.marks, list(map(self._compile, node.children)))
        function = FUNCTIONS[node.value] if node.kind == "call" else None
        if isinstance(function, Elementwise) and function.slope:
            return partial(_through, function.forward, function.slope, self._compile(node.children[0]))
        return partial(self._as_in_any_formula, node)

    def _as_in_any_formula(self, node: Node, parameters: Sequence[Any], with_slopes: bool) -> Dual:
        frame = self._scope.frame
        columns = {name: number(np.full(len(frame), own)) for name, own in zip(self._names, parameters, strict=True)}
        scope = replace(self._scope, frame=Frame(frame.rows, frame.columns | columns))
        slopes = {at: derivative(node, name, scope) for at, name in enumerate(self._names if with_slopes else ())}
        return scope.value(node).numbers(node.text), {at: own for at, own in slopes.items() if own is not None}


def _through(
    forward: Callable[[Any], Any],
    slope: Callable[[Any], Any],
    inner: Evaluate,
    parameters: Sequence[Any],
    with_slopes: bool,
) -> Dual:
    values, slopes = inner(parameters, with_slopes)
    outer = slope(values) if slopes else None
    return forward(values), {at: outer * own for at, own in slopes.items()}


def _along_chain(
    operators: Sequence[str], operands: list[Evaluate], parameters: Sequence[Any], with_slopes: bool
) -> Dual:
    left, slopes = operands[0](parameters, with_slopes)
    for operator, operand in zip(operators, operands[1:], strict=True):
        right, others = operand(parameters, with_slopes)
        if slopes or others:
            by_left, by_right = PARTIALS[operator](left, right)
            slopes = {at: by_left * own for at, own in slopes.items()}
            slopes |= {at: slopes.get(at, 0.0) + by_right * own for at, own in others.items()}
        left = _OPERATIONS[operator](left, right)
    return left, slopes
