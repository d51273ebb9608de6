"""The fit over the data: lines with bands along a number, or means with intervals along a category."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from app.errors import Problem, quote
from app.models.fitted import Fitted
from app.models.units import own_units
from app.plots.canvas import INK, RED, Canvas, colours, distinct_labels, label, name_axis
from app.plots.points import draw_points, group_keys
from app.prediction.curves import Curves

_DASHES: tuple[Any, ...] = ("--", ":", "-.", (0, (6, 2, 1, 2, 1, 2)), (0, (10, 3)))


class _Band(NamedTuple):
    key: str
    name: str
    alpha: float
    most_groups: int  # More would muddy the picture.


_BANDS = (_Band("conf", "confidence", 0.25, 6), _Band("pred", "prediction", 0.09, 3))


def draw_fit(canvas: Canvas, fitted: Fitted, curves: Curves, overlays: Sequence[Curves] = ()) -> None:
    """`overlays` are other models' curves along the same variable."""
    axes = canvas.figure.subplots()
    for other in overlays:
        if other.y_name != curves.y_name or "category" in (curves.x.kind, other.x.kind):
            detail = (
                f"{quote(other.name)} cannot be drawn on top: `with` needs the same response, along a number or a date."
            )
            raise Problem("not_comparable", detail)
    if (~np.isnan(curves.lines["fit"])).mean(axis=1).max() < 0.5:
        _draw_observed(canvas, axes, fitted)
        return
    level = f"{100 * fitted.model.spec.conf_level:g}%"
    if curves.x.kind == "category":
        _draw_means(canvas, axes, curves)
        canvas.note(f"Fitted values with {level} confidence intervals.")
    else:
        _draw_lines(canvas, axes, curves, level)
        if 0 < (aside := fitted.set_aside).sum() <= 500:
            axes.plot(
                curves.x.values[aside],
                curves.y.values[aside],
                "o",
                color=INK,
                fillstyle="none",
                markersize=9,
                markeredgewidth=0.7,
            )
            canvas.note("Ringed rows have under half weight in the robust fit.")
    if own_units(fitted.model.design).function:
        canvas.note(
            f"{fitted.model.design.response} is transformed back, so the fit is the median if the errors are symmetric."
        )
    if curves.held:
        canvas.note(f"Held fixed: {'; '.join(curves.held)}.")
    keys = group_keys(curves.groups)
    if overlays:
        keys.append((Line2D([], [], color=INK if keys else colours(1)[0]), curves.name))
        keys += [_draw_overlay(axes, curves, overlay, at) for at, overlay in enumerate(overlays)]
    if keys:
        canvas.legend(keys, curves.group_name)


def _draw_lines(canvas: Canvas, axes: Axes, curves: Curves, level: str) -> None:
    draw_points(canvas, axes, curves.x.values, curves.y.values, curves.groups)
    lines, count = curves.lines, len(curves.positions)
    dense = len(curves.x.values) > 2000
    bands = [band for band in _BANDS if count <= band.most_groups and (lines[f"{band.key}_low"] < lines["fit"]).any()]
    for at, (x, colour) in enumerate(zip(curves.positions, colours(count), strict=True)):
        # Over a dense cloud, a line or a band of the cloud's own colour would vanish.
        ink = INK if dense and count == 1 else colour
        for band in bands:
            low, high = lines[f"{band.key}_low"][at], lines[f"{band.key}_high"][at]
            axes.fill_between(x, low, high, color=colour, alpha=band.alpha, linewidth=0)
            if dense:
                axes.plot(x, low, x, high, color=ink, linewidth=0.7, zorder=3)
        halo = [withStroke(linewidth=4, foreground="white")] if dense else []
        axes.plot(x, lines["fit"][at], color=ink, linewidth=2 if count < 9 else 1.2, path_effects=halo, zorder=4)
    if bands:
        canvas.note(f"Shaded: the {level} {' band and the wider '.join(band.name for band in bands)} band.")
    name_axis(axes.xaxis, curves.x_name, curves.x, 70)
    name_axis(axes.yaxis, curves.y_name, curves.y)


def _draw_means(canvas: Canvas, axes: Axes, curves: Curves) -> None:
    count, names = len(curves.positions), distinct_labels(curves.x.levels, 32)
    # Names that would not fit side by side go down the left instead.
    across = max(map(len, names)) * len(names) <= 60 and "".join(names).isascii()
    canvas.resize(7.5, 5 if across else max(3.5, 1.6 + len(names) * min(0.5, 0.16 + 0.08 * count)))
    step = 0.7 / count
    shifts = (np.arange(count) - (count - 1) / 2) * step
    jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(curves.x.values)) * min(step, 0.5)
    places = curves.x.values + curves.groups.look_up(shifts.tolist()) + jitter
    flip = slice(None, None, 1 if across else -1)
    horizontal, vertical = [places, curves.y.values][flip]
    draw_points(canvas, axes, horizontal, vertical, curves.groups, small=True)
    for at, colour in enumerate(colours(count)):
        x, (fit, low, high) = (
            curves.positions[at] + shifts[at],
            (curves.lines[key][at] for key in ("fit", "conf_low", "conf_high")),
        )
        (axes.vlines if across else axes.hlines)(x, low, high, color=colour, linewidth=2.2, zorder=3)
        axes.plot(*[x, fit][flip], "o", color=colour, markersize=8, markeredgecolor="white", zorder=4)
    level_axis, value_axis = [axes.xaxis, axes.yaxis][flip]
    level_axis.set_ticks(range(len(names)), names)
    level_axis.grid(visible=False)
    axes.set(**{"xlim": (-0.6, len(names) - 0.4)} if across else {"ylim": (len(names) - 0.4, -0.6)})
    level_axis.set_label_text(label(curves.x_name))
    name_axis(value_axis, curves.y_name, curves.y)


def _draw_overlay(axes: Axes, main: Curves, curves: Curves, at: int) -> tuple[Artist, str]:
    by_group = dict(zip(main.groups.levels, colours(len(main.groups.levels)), strict=True))
    own = INK if len(by_group) > 1 else colours(at + 2)[-1]
    for level, x, fit in zip(curves.groups.levels, curves.positions, curves.lines["fit"], strict=True):
        axes.plot(x, fit, color=by_group.get(level, own) if level else own, linestyle=_DASHES[at], linewidth=1.8)
    return Line2D([], [], color=own, linestyle=_DASHES[at]), curves.name


def _draw_observed(canvas: Canvas, axes: Axes, fitted: Fitted) -> None:
    draw_points(canvas, axes, fitted.each_row.fitted, fitted.observed)
    ends = [fitted.each_row.fitted.min(), fitted.each_row.fitted.max()]
    axes.plot(ends, ends, color=RED)
    name_axis(axes.xaxis, f"Fitted {fitted.model.design.response}")
    name_axis(axes.yaxis, fitted.model.design.response)
    canvas.note("No variable of this model can move while the others are held, so observed is drawn against fitted.")
