"""The coefficients with their intervals."""

from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullLocator

from app.errors import Problem
from app.formula.design import INTERCEPT
from app.numerals import show, show_ratio
from app.plots.axes import RoomyLocator
from app.plots.canvas import BLUE, FAINT, Canvas
from app.plots.lettering import TICKS
from app.reporting.text import label_of_coefficient
from app.schemas.summary import Summary

_MOST = 100


def draw_coefficients(canvas: Canvas, summary: Summary) -> None:
    rows = [row for row in summary.coefficients if row.term != INTERCEPT] or summary.coefficients
    if len(rows) > _MOST:
        raise Problem("not_supported", f"{len(rows):,} coefficients are too many to draw. The most is {_MOST}.")
    canvas.resize(7.5, 0.9 + len(rows) * (0.36 if len(rows) < 15 else 0.22))
    axes = canvas.figure.subplots()
    ratio = summary.ratio_name
    fields = ("ratio", "ratio_low", "ratio_high") if ratio else ("estimate", "conf_low", "conf_high")
    centers, lows, highs = ([getattr(row, field) for row in rows] for field in fields)
    axes.axvline(1 if ratio else 0, color=FAINT, linestyle="--", linewidth=1)
    draw_forest(
        canvas, axes, list(map(label_of_coefficient, rows)), centers, lows, highs, show_ratio if ratio else show
    )
    axes.set_xlabel((ratio or "estimate").capitalize())
    if ratio:
        use_log_scale(canvas, axes)
    if summary.std_errors:
        canvas.note(f"Lines are {100 * summary.conf_level:g}% confidence intervals.")
    canvas.note("Each estimate is in its own term's units.")
    if len(rows) < len(summary.coefficients):
        canvas.note("The intercept is not drawn.")


def draw_forest(
    canvas: Canvas,
    axes: Axes,
    names: list[str],
    centers: list[float],
    lows: list[float],
    highs: list[float],
    write: Callable[[float, int], str] = show,
) -> None:
    """A line for each interval, from the top down, with its name on the left and its figure on the right."""
    places = np.arange(len(names))
    axes.hlines(places, lows, highs, color=BLUE, linewidth=2)
    axes.plot(centers, places, "o", color=BLUE, markersize=7, markeredgecolor="white")
    axes.set_yticks(places, TICKS.shorten_all(names, 0.42 * canvas.width))
    axes.set_ylim(len(names) - 0.4, -0.6)
    margin = axes.secondary_yaxis("right")
    margin.set_ticks(places, ["no estimate" if np.isnan(center) else write(center, 3) for center in centers])
    margin.spines["right"].set_visible(False)


def use_log_scale(canvas: Canvas, axes: Axes, ends: tuple[float, float] | None = None) -> None:
    """Logarithmic, so that a half and a double are as far from 1, with ticks in plain figures."""
    axes.set_xscale("log")
    low, high = axes.set_xlim(ends) if ends else axes.get_xlim()
    steps = (1, 2, 5) if high < (30 if canvas.is_narrow else 1000) * low else (1,)
    locator = LogLocator(subs=steps, numticks=3 if canvas.is_narrow else 7)
    axes.xaxis.set_major_locator(RoomyLocator() if high < 5 * low else locator)
    axes.xaxis.set_major_formatter("{x:.12g}")
    axes.xaxis.set_minor_locator(NullLocator())
