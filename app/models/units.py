"""Taking a log or root response back to its column's own units."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from app.arrays import Floats
from app.engine.stream import Stream
from app.formula.design import Design
from app.formula.functions import FUNCTIONS, arguments
from app.formula.syntax import Node
from app.stats.moments import Moments


@dataclass(frozen=True)
class Smearing:
    """Duan's (1983) mean in the column's own units is the fit plus `shift`, taken back, plus `addition`."""

    shift: float
    addition: float


@dataclass(frozen=True)
class OwnUnits:
    """The response's column and the way back to it; where there is none, the response as it stands."""

    name: str
    function: str | None = None
    restore: Callable[[Floats], Floats] = np.asarray

    @property
    def log_of_base(self) -> float:
        """Of a logarithm. Each step of 1 is the base times as long as the last, once taken back."""
        steps = np.diff(self.restore(np.arange(3.0)))
        return float(np.log(steps[1] / steps[0]))

    def smearing(self, residuals: Stream[Floats]) -> Smearing:
        """What stands for the mean, over the residuals, of the fit plus each of them taken back."""
        if self.function == "sqrt":
            moments = residuals.total(Moments.of)
            return Smearing(moments.mean, float(moments.size) ** 2 / moments.weight)
        rate = self.log_of_base
        total, count = residuals.reduce(
            lambda some: (logsumexp(rate * some), len(some)), lambda a, b: (np.logaddexp(a[0], b[0]), a[1] + b[1])
        )
        return Smearing(float(total - np.log(count)) / rate, 0.0)

    def mean(self, fit: Floats, smearing: Smearing | None) -> Floats:
        return np.full(len(fit), np.nan) if smearing is None else self.restore(fit + smearing.shift) + smearing.addition


def own_units(design: Design) -> OwnUnits:
    node = design.nodes[design.response].bare()
    unchanged = OwnUnits(node.value if node.kind == "name" else design.response)
    if node.kind != "call":
        return unchanged
    given = arguments(node)
    inverse = FUNCTIONS[node.value].inverse(given)
    if inverse is None or (shifted := _shifted_column(given["x"].bare())) is None:
        return unchanged
    name, shift = shifted
    return OwnUnits(name, node.value, lambda values: inverse(values) - shift)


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
