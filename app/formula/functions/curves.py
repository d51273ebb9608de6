"""The curves that find their own starting values, under R's names and with its parameters."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from app.arrays import Floats
from app.formula.functions.function import Function, FunctionCall
from app.formula.syntax import Node
from app.tables.column import Column

_STEPS = np.array([0.02, 0.06, 0.15, 0.4, 1.0])  # Lengths along x, as shares of its range.


@dataclass(frozen=True)
class SelfStarting(Function[None]):
    """A curve that is linear in its first parameters, so that only the others need a search."""

    names: tuple[str, ...]
    arithmetic: str  # In terms of `input` and the parameters' names.
    guesses: Callable[[float, float], list[Floats]]  # From the range of x, values to try for the last parameters.

    def bind(self, call: Node) -> dict[str, Node]:
        given, names = list(zip(call.marks, call.children, strict=True)), ("input", *self.names)
        if len(given) != len(names) or any(mark not in ("", own) for (mark, _), own in zip(given, names, strict=True)):
            raise call.refuse(f"write {call.value}(x, {', '.join(self.names)}), with a name for each parameter.")
        return dict(zip(names, call.children, strict=True))

    def apply(self, call: FunctionCall, state: None) -> Column:
        raise call.node.refuse(
            f"{call.node.value}() stands alone as a formula's right side, or in a curve with `start`."
        )


def _sigmoids(low: float, high: float, signs: tuple[int, ...] = (1, -1)) -> list[Floats]:
    """Midpoints over and beyond the range, each with several widths."""
    middles, widths = np.meshgrid(
        low + (high - low) * np.linspace(-0.2, 1.2, 8), np.outer(signs, (high - low) * _STEPS)
    )
    return [middles.ravel(), widths.ravel()]


def _gompertz(low: float, high: float) -> list[Floats]:
    middles, widths = _sigmoids(low, high)
    return [np.exp(middles / widths), np.exp(-1 / widths)]


def _lengths(low: float, high: float) -> Floats:
    return np.asarray(max(abs(low), abs(high)) * np.geomspace(1e-4, 30, 40))


FUNCTIONS: dict[str, Function[Any]] = {
    "SSlogis": SelfStarting(("Asym", "xmid", "scal"), "Asym * plogis((input - xmid)/scal)", _sigmoids),
    "SSfpl": SelfStarting(
        ("A", "B", "xmid", "scal"), "A + (B - A) * plogis((input - xmid)/scal)", partial(_sigmoids, signs=(1,))
    ),
    "SSgompertz": SelfStarting(("Asym", "b2", "b3"), "Asym * exp(-b2 * b3^input)", _gompertz),
    "SSmicmen": SelfStarting(("Vm", "K"), "Vm * input/(K + input)", lambda *ends: [_lengths(*ends)]),
    "SSasymp": SelfStarting(
        ("Asym", "R0", "lrc"), "Asym + (R0 - Asym) * exp(-exp(lrc) * input)", lambda *ends: [-np.log(_lengths(*ends))]
    ),
    "SSasympOrig": SelfStarting(
        ("Asym", "lrc"), "Asym * (1 - exp(-exp(lrc) * input))", lambda *ends: [-np.log(_lengths(*ends))]
    ),
}
