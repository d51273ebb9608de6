"""A correlation matrix as a heat map, or as a scatter plot of each pair."""

from math import isnan

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from app.arrays import Floats
from app.correlation.matrix import MatrixData
from app.plots.axes import name_axis
from app.plots.canvas import BLUE, INK, Canvas
from app.plots.lettering import NAMES, POINTS_AN_INCH, TICKS
from app.plots.points import draw_points
from app.plots.scatter import COEFFICIENTS
from app.schemas.matrix import CorrelationMatrix, MatrixRequest

_MOST_VALUES, _MOST_NAMES = 30, 100
_ADJUSTMENTS = {"holm": "Holm", "bonferroni": "Bonferroni", "bh": "Benjamini-Hochberg", "none": "no"}
# Red to blue through white stays distinct for colour-blind readers.
_SCALE = mpl.colormaps["RdBu"].with_extremes(bad="#cccccc")


def draw_heatmap(canvas: Canvas, result: CorrelationMatrix, request: MatrixRequest) -> None:
    count, names = len(result.columns), TICKS.shorten_all(result.columns, 2 * POINTS_AN_INCH)
    side = min(max(3.4, 0.5 * count), 13) + max(map(TICKS.width, names)) / POINTS_AN_INCH
    canvas.resize(side + 1.6, side + 0.2)
    axes = canvas.figure.subplots()
    image = axes.imshow(result.estimate, cmap=_SCALE, vmin=-1, vmax=1, interpolation="nearest", aspect="auto")
    canvas.figure.colorbar(image, shrink=0.6, ticks=[-1, -0.5, 0, 0.5, 1]).outline.set_visible(False)
    step = -(-count // _MOST_NAMES)
    axes.set_xticks(
        range(0, count, step),
        names[::step],
        rotation=45 if count <= 40 else 90,
        ha="right",
        va="center",
        rotation_mode="anchor",
    )
    axes.set_yticks(range(0, count, step), names[::step])
    axes.tick_params(labelsize=9 if count <= 40 else 7, pad=6)
    axes.grid(visible=False)
    if count <= _MOST_VALUES:
        for i, j in np.ndindex(count, count):
            _write_value(axes, (j, i), result, request, i, j, 9 if count <= 20 else 7.5)
    else:
        canvas.note(f"Values are written for up to {_MOST_VALUES} columns.")
    if step > 1:
        canvas.note(f"One name in {step} is shown.")
    _describe(canvas, result, request, starred=count <= _MOST_VALUES)


def draw_pairs(canvas: Canvas, data: MatrixData, result: CorrelationMatrix, request: MatrixRequest) -> None:
    count = len(result.columns)
    side = max(6, 1.0 + 1.35 * count)
    canvas.resize(side, side - 0.3)
    order, room = [data.names.index(name) for name in result.columns], (side - 1.4) / count * POINTS_AN_INCH - 12
    names = NAMES.shorten_all(result.columns, 1.5 * room)
    canvas.layout.set(w_pad=0.05, h_pad=0.05, wspace=0, hspace=0)
    grid = canvas.figure.subplots(count, count)
    for i, j in np.ndindex(count, count):
        axes, x, y = grid[i, j], data.pieces.whole()[order[j]], data.pieces.whole()[order[i]]
        if i < j:
            r = result.estimate[i, j]
            axes.set(xticks=[], yticks=[], facecolor=_SCALE((r + 1) / 2))
            _write_value(axes, (0.5, 0.5), result, request, i, j, 12)
            continue
        if i == j:
            _draw_histogram(axes, x[~np.isnan(x)])
        else:
            draw_points(canvas, axes, x, y, small=True)
            axes.set_ylim(_span(y))
        axes.set_xlim(_span(x))
        axes.tick_params(labelbottom=i == count - 1, labelleft=j == 0 < i)
        for axis in (axes.xaxis, axes.yaxis)[: 1 + (i > j)]:
            axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.tick_params(axis="x", labelrotation=90)  # Side by side, one long number would fill a panel.
    for at, name in enumerate(names):
        for axis, kind in (
            (grid[-1, at].xaxis, data.types[order[at]]),
            (grid[at, 0].yaxis, data.types[order[at]] if at else None),
        ):
            name_axis(axis, name, kind)
            axis.set_label_text(NAMES.wrap(name, room, 3))
    canvas.figure.align_labels()
    _describe(canvas, result, request, starred=True)


def _span(values: Floats) -> tuple[float, float]:
    low, high = np.nan_to_num([np.fmin.reduce(values), np.fmax.reduce(values)])
    margin = max(0.06 * (high - low), 1e-12 * abs(high)) if high > low else 0.1 * abs(high) or 1
    return low - margin, high + margin


def _draw_histogram(axes: Axes, values: Floats) -> None:
    edges = np.linspace(*_span(values), int(np.clip(len(values) ** 0.5, 8, 30)) + 1)
    axes.stairs(np.histogram(values, edges)[0], edges, fill=True, color=BLUE, alpha=0.5)
    axes.set_yticks([])


def _write_value(
    axes: Axes,
    place: tuple[float, float],
    result: CorrelationMatrix,
    request: MatrixRequest,
    i: int,
    j: int,
    size: float,
) -> None:
    r = result.estimate[i, j]
    star = "*" if result.p_adjusted[i, j] < 1 - request.conf_level else ""
    text = "NA" if isnan(r) else f"{r:z.2f}".replace("-", "−") + star
    axes.text(*place, text, ha="center", va="center", fontsize=size, color="white" if abs(r) > 0.6 else INK)


def _describe(canvas: Canvas, result: CorrelationMatrix, request: MatrixRequest, *, starred: bool) -> None:
    canvas.title(COEFFICIENTS[request.method] + (", given all other columns" if request.partial else ""))
    fewest, most = np.min(result.n), np.max(result.n)
    canvas.note(f"n = {fewest:,}." if fewest == most else f"n = {fewest:,} to {most:,} by pair.")
    if starred:
        canvas.note(f"* p < {1 - request.conf_level:.3g}, with {_ADJUSTMENTS[request.adjust]} adjustment.")
