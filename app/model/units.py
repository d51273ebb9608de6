"""Taking a log or root response back to its column's own units."""

from collections.abc import Callable
from dataclasses import dataclass
from math import nan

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
        """The natural log of the logarithm's base. Taken back, each step of 1 is the base times as long as the last."""
        steps = np.diff(self.restore(np.arange(3.0)))
        return float(np.log(steps[1] / steps[0]))

    def smearing(self, residuals: Stream[tuple[Floats, Floats | None]]) -> Smearing:
        """What stands for the mean of the fit plus each residual, taken back. Residuals come with their counts."""
        if self.function == "sqrt":
            moments = residuals.total(lambda some: Moments.of(*some))
            return Smearing(moments.mean, float(moments.size) ** 2 / moments.weight)
        rate = self.log_of_base
        total, count = residuals.reduce(
            lambda some: (logsumexp(rate * some[0], b=some[1]), len(some[0]) if some[1] is None else some[1].sum()),
            lambda a, b: (np.logaddexp(a[0], b[0]), a[1] + b[1]),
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


def log_of_response_base(design: Design) -> float:
    """The natural log of the base, if the response is the log of a column in any units; otherwise NaN.

    A difference in such a response, times this, is the log of a ratio of the column itself.
    """
    node = design.nodes[design.response].bare()
    if not node.is_call("log", "log2", "log10") or not _is_multiple_of_column((given := arguments(node))["x"].bare()):
        return nan
    inverse = FUNCTIONS[node.value].inverse(given)
    return nan if inverse is None else float(np.log(inverse(np.ones(1))[0]))


def _is_multiple_of_column(node: Node) -> bool:
    if node.kind != "chain" or not set(node.marks) <= {"*", "/"}:
        return node.kind == "name"
    factors = zip(("*", *node.marks), node.children, strict=True)
    return [(mark, child.kind) for mark, child in factors if child.kind != "number"] == [("*", "name")]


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
