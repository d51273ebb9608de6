"""An axis's name and its numbers, within the room that it has."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import AutoLocator, Formatter, MaxNLocator, ScalarFormatter

from app.plots.lettering import NAMES, POINTS_AN_INCH, TICKS
from app.tables.column import Column, ColumnType


class RoomyLocator(MaxNLocator):
    """Places as many round numbers on an axis as can be written side by side."""

    def __init__(self, *, integer: bool = False) -> None:
        super().__init__(steps=[1, 2, 5, 10], integer=integer, min_n_ticks=1)

    def __call__(self) -> Sequence[float]:
        axis: Any = self.axis
        (low, high), length = sorted(axis.get_view_interval()), _in_points(axis.axes, axis.axes.bbox.width)
        for intervals in range(max(3, min(9, int(length / 30))), 0, -1):
            self.set_params(nbins=intervals)
            ticks = [tick for tick in super().__call__() if low <= tick <= high]
            widest = max(map(TICKS.width, axis.get_major_formatter().format_ticks(ticks)), default=0)
            if all((b - a) / (high - low) * length > widest + TICKS.size for a, b in pairwise(ticks)):
                break
        # The last number must not run off the figure.
        beyond = _in_points(axis.axes, axis.figure.bbox.x1 - axis.axes.bbox.x1)
        return [tick for tick in ticks if (high - tick) / (high - low) * length + beyond > widest / 2]


class _WholeValues(Formatter):
    """Each tick says all of its value. A common factor or offset beside the axis is easily missed, and needs room."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.format_ticks([x])[0]

    def format_ticks(self, values: list[float]) -> list[str]:
        rounding = 1e-9 * np.ptp(values) if len(values) else 0
        values = [float(f"{value:.13g}") if abs(value) > rounding else 0.0 for value in values]
        decimals = max((len(np.format_float_positional(value).partition(".")[2]) for value in values), default=0)
        plain = [f"{value:.{decimals}f}" for value in values]
        powers = [np.format_float_scientific(value, trim="-", exp_digits=1) if value else "0" for value in values]
        is_plain = max(map(len, plain), default=0) <= max([6, *map(len, powers)]) + 2
        return [text.replace("+", "").replace("-", "−") for text in (plain if is_plain else powers)]


def number_axes(axes: Axes) -> None:
    """Wherever matplotlib's own ticks have been left in place."""
    for axis in (axes.xaxis, axes.yaxis):
        if type(axis.get_major_formatter()) is ScalarFormatter:
            axis.set_major_formatter(_WholeValues())
    if type(axes.xaxis.get_major_locator()) is AutoLocator:
        axes.xaxis.set_major_locator(RoomyLocator())


def name_axis(axis: Axis, name: str, column: Column | ColumnType | None = None) -> None:
    axis.set_label_text(NAMES.shorten(name, 1000))
    # matplotlib counts days from 1970 too, and knows the years 1 to 9999.
    if column and column.kind == "date" and all(-719_000 < end < 2_932_000 for end in axis.get_view_interval()):
        most = max(3, min(7, int(_in_points(axis.axes, axis.axes.bbox.width) / 45)))
        locator = dates.AutoDateLocator(minticks=min(3, most - 2), maxticks=most)  # type: ignore[no-untyped-call]
        axis.set_major_locator(locator)
        axis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]


def fit_names(axes: Axes) -> None:
    """Once the layout is settled. With no plot beside it, the name below may reach as far as the figure's edges."""
    box, place = axes.bbox, axes.get_subplotspec()
    is_alone = place is not None and place.get_geometry()[1] == 1
    across = min(box.x0 + box.x1, 2 * axes.figure.bbox.width - box.x0 - box.x1) if is_alone else box.width
    names = [axes.get_xlabel(), axes.get_ylabel()]
    for at, (axis, room) in enumerate(((axes.xaxis, across), (axes.yaxis, box.height))):
        if "\n" not in names[at]:  # One of several lines has been fitted already.
            axis.set_label_text(NAMES.shorten_all(names, _in_points(axes, room) - NAMES.size)[at])


def _in_points(axes: Axes, pixels: float) -> float:
    return pixels * POINTS_AN_INCH / axes.figure.dpi
