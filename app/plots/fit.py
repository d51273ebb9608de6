"""The fit over the data: lines with bands along a number, or means with intervals along a category."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from app.errors import Problem, quote
from app.model.fitted import Fitted
from app.model.units import own_units
from app.plots.axes import name_axis
from app.plots.canvas import INK, RED, Canvas, colours
from app.plots.coefficients import use_log_scale
from app.plots.lettering import POINTS_AN_INCH, TICKS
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
        if curves.has_log_x:
            _use_log_scale(canvas, axes, curves)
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
    if fitted.model.design.random:
        canvas.note("The fit is for a group whose random effects are zero.")
    if curves.held:
        canvas.note(f"Held fixed: {'; '.join(curves.held)}.")
    keys = group_keys(curves.groups) if curves.is_coloured else []
    if overlays:
        keys.append((Line2D([], [], color=INK if keys else colours(1)[0]), curves.name))
        keys += [_draw_overlay(axes, curves, overlay, at) for at, overlay in enumerate(overlays)]
    if keys:
        canvas.legend(keys, curves.group_name if curves.is_coloured else "")


def _draw_lines(canvas: Canvas, axes: Axes, curves: Curves, level: str) -> None:
    lines, count = curves.lines, len(curves.positions)
    is_dense, is_coloured = len(curves.x.values) > 2000, curves.is_coloured
    draw_points(canvas, axes, curves.x.values, curves.y.values, curves.groups if is_coloured else None)
    # Over a dense cloud, a line of the cloud's own colour would vanish.
    inks = [INK] * count if not is_coloured or (is_dense and count == 1) else colours(count)
    bands = [band for band in _BANDS if count <= band.most_groups and (lines[f"{band.key}_low"] < lines["fit"]).any()]
    for band in bands:
        lows, highs = lines[f"{band.key}_low"], lines[f"{band.key}_high"]
        for x, low, high, colour, ink in zip(curves.positions, lows, highs, colours(count), inks, strict=True):
            axes.fill_between(x, low, high, color=colour, alpha=band.alpha, linewidth=0)
            if is_dense:
                axes.plot(x, low, x, high, color=ink, linewidth=0.7, zorder=3)
    paths, width = list(np.stack([curves.positions, lines["fit"]], axis=-1)), 2 if count < 9 else 1.4
    if is_dense and is_coloured:  # All the halos lie under all the lines, so that none hides a line.
        axes.add_collection(LineCollection(paths, colors="white", linewidths=width + 2, zorder=3.5))
    axes.add_collection(LineCollection(paths, colors=inks, linewidths=width if is_coloured else 0.5, zorder=4))
    axes.autoscale_view()
    if not is_coloured:
        canvas.note(f"Each of the {count:,} levels of {curves.group_name} has its own line, across its own rows.")
    if bands:
        canvas.note(f"Shaded: the {level} {' band and the wider '.join(band.name for band in bands)} band.")
    name_axis(axes.xaxis, curves.x_name, curves.x)
    name_axis(axes.yaxis, curves.y_name, curves.y)


def _use_log_scale(canvas: Canvas, axes: Axes, curves: Curves) -> None:
    least, most = curves.positions.min(), curves.positions.max()
    if (blanks := curves.x.values <= 0).any():
        axes.plot(np.full(blanks.sum(), least), curves.y.values[blanks], "<", color=INK, fillstyle="none")
        canvas.note(f"Rows with {curves.x_name} at zero are drawn at the left edge.")
    use_log_scale(canvas, axes, (least / 1.2, most * 1.2))


def _draw_means(canvas: Canvas, axes: Axes, curves: Curves) -> None:
    count, names = len(curves.positions), TICKS.shorten_all(curves.x.levels, 0.4 * canvas.width)
    # Names that would not fit side by side go down the left instead.
    across = (max(map(TICKS.width, names)) + TICKS.size) * len(names) <= canvas.width - POINTS_AN_INCH
    if not across:
        canvas.resize(7.5, max(2.8, 0.9 + len(names) * min(0.5, 0.16 + 0.08 * count)))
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
    name_axis(level_axis, curves.x_name)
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
