"""Cutting numbers into categories."""

from collections.abc import Callable
from dataclasses import astuple, dataclass
from functools import partial
from itertools import pairwise
from math import inf
from typing import Any

import numpy as np

from app.arrays import Floats
from app.errors import Problem, name_rows
from app.formula.functions.bases import check_width
from app.formula.functions.function import Function, FunctionCall, SqlCall
from app.formula.operators import in_same_precision, number
from app.formula.sql.text import case, joined, literal
from app.formula.sql.values import Sql
from app.notices import FoundRows
from app.spelling import spell_figure, spell_numbers, spell_string
from app.stats.moments import Range
from app.tables.column import Column

# So that a prediction treats such a value as it does any category that the model has not seen.
_OUTSIDE = "outside the breaks"


@dataclass(frozen=True)
class Intervals:
    breaks: list[float]
    labels: list[str] | None  # None for the intervals' numbers.
    right: bool  # Whether each holds its upper end, and not its lower.
    closed: bool  # Whether the outermost end belongs too.

    def conditions(self, compare: Callable[[str, float], str], conjunction: str) -> list[str]:
        """The condition that a value lies in each interval. `compare` writes the value's comparison with a break."""
        found = []
        for at, (low, high) in enumerate(pairwise(self.breaks)):
            above = ">=" if not self.right or (self.closed and at == 0) else ">"
            below = "<=" if self.right or (self.closed and high == self.breaks[-1]) else "<"
            found.append(f"{compare(above, low)} {conjunction} {compare(below, high)}")
        return found


class Cut(Function[Intervals]):
    parameters = ("x", "breaks", "labels", "include.lowest", "right")
    required = ("x", "breaks")
    state = Intervals

    def learn(self, call: FunctionCall) -> Intervals:
        breaks = _breaks(call)
        right, closed = bool(call.number("right", default=1)), bool(call.number("include.lowest", default=0))
        labels: list[str] | None = _default_labels(breaks, right=right, closed=closed)
        if "labels" in call.given:
            labels = None if call.given["labels"].text in ("FALSE", "F") else call.list_of_labels("labels")
        if labels is not None and len(labels) != len(breaks) - 1:
            raise call.node.refuse(f"cut() needs {len(breaks) - 1} labels, one for each interval.")
        state = Intervals(breaks, labels, right, closed)
        if len(rows := call.over_rows().total(partial(_outside, state)).first):
            text = call.node.text
            detail = (
                f"{text} leaves out {name_rows(rows)}, which R would drop in silence. Widen the breaks, as with -Inf "
                "and Inf, or add include.lowest = TRUE, or use `subset`."
            )
            raise Problem("non_finite_value", detail, term=text, rows=rows)
        return state

    def apply(self, call: FunctionCall, state: Intervals) -> Column:
        places = _places(call, state)
        if state.labels is None:
            return number(np.where(places < 0, np.nan, places + 1))
        labels = (*state.labels, _OUTSIDE)
        column = Column("category", np.where(places < 0, len(state.labels), places), labels)
        return column.with_levels(list(dict.fromkeys(labels)))

    def written_out(self, x: str, state: Intervals) -> str:
        labels = "FALSE" if state.labels is None else f"c({', '.join(map(spell_string, state.labels))})"
        closed, right = str(state.closed).upper(), str(state.right).upper()
        return f"cut({x}, {spell_numbers(state.breaks)}, {labels}, include.lowest = {closed}, right = {right})"

    def condition(self, x: str, state: Intervals, level: str) -> str | None:
        conditions = zip(
            state.conditions(lambda sign, end: f"{x} {sign} {spell_figure(end)}", "&"), state.labels or (), strict=False
        )
        pieces = [condition for condition, label in conditions if label == level]
        return f"({' | '.join(pieces)})" if pieces else None

    def is_valid(self, state: Intervals) -> bool:
        rising = len(state.breaks) > 1 and all(low < high for low, high in pairwise(state.breaks))
        return rising and (state.labels is None or len(state.labels) == len(state.breaks) - 1)

    def sql(self, call: SqlCall, state: Intervals) -> list[Sql]:
        x, conditions, labels = call.number(), state.conditions(call.value().compared, "AND"), state.labels
        if labels is None:
            return [Sql.of_number(case((condition, literal(at)) for at, condition in enumerate(conditions, 1)))]

        def has(level: str) -> str:
            own = [f"({condition})" for condition, label in zip(conditions, labels, strict=True) if label == level]
            return joined("OR", own or [f"({x} <> {x})"])

        return [Sql.of_labels(has)]


def _breaks(call: FunctionCall) -> list[float]:
    breaks = sorted(call.list_of_numbers("breaks", []))
    if len(breaks) == 1 and breaks[0].is_integer() and breaks[0] > 1:
        check_width(call, int(breaks[0]))
        low, high = astuple(call.sample().total(Range.of))
        # As R's help has it, the outer ends move out by a thousandth of the range.
        inner, margin = np.linspace(low, high, int(breaks[0]) + 1)[1:-1].tolist(), float(high - low) / 1000
        breaks = [float(low) - margin, *inner, float(high) + margin]
    if len(breaks) < 2 or len(set(breaks)) < len(breaks):
        detail = f"cut() needs a number of intervals, or breaks that all differ, but has {spell_numbers(breaks[:10])}."
        raise call.node.refuse(detail)
    return breaks


def _default_labels(breaks: list[float], *, right: bool, closed: bool) -> list[str]:
    """Labels the intervals with three digits, or as many as tell the breaks apart. R pads Inf to the width of a -Inf
    beside it.
    """
    digits = next(count for count in range(3, 18) if len({f"{end:.{count}g}" for end in breaks}) == len(breaks))
    spelled = {-inf: "-Inf", inf: " Inf" if breaks[0] == -inf else "Inf"}
    ends = [spelled.get(end, f"{end + 0.0:.{digits}g}") for end in breaks]
    labels = [f"({low},{high}]" if right else f"[{low},{high})" for low, high in pairwise(ends)]
    if closed:
        at = 0 if right else -1
        labels[at] = f"[{labels[at][1:-1]}]"
    return labels


def _outside(state: Intervals, call: FunctionCall) -> FoundRows:
    return FoundRows.of(call.row_numbers[np.broadcast_to(_places(call, state) < 0, call.rows)])


def _places(call: FunctionCall, state: Intervals) -> Floats:
    """Each row's interval from 0; -1 outside them all, and NaN where x is missing."""
    x, breaks = in_same_precision(call.column().type, call.numbers(), np.array(state.breaks))
    places = np.searchsorted(breaks, x, side="left" if state.right else "right") - 1.0
    if state.closed:
        places = np.where(x == breaks[0], 0, np.where(x == breaks[-1], len(breaks) - 2, places))
    return np.where(np.isnan(x), np.nan, np.where(places > len(breaks) - 2, -1, places))


FUNCTIONS: dict[str, Function[Any]] = {"cut": Cut()}
