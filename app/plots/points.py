"""Drawing rows as points, however many there are."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.transforms import Bbox

from app.arrays import Floats, Ints
from app.plots.canvas import BLUE, INK, RED, Canvas, colours
from app.stats.smoothing import lowess, thin
from app.tables.column import Column

_MARKERS = "o^sDvPX*"
# Past this many, points go into an SVG as one image.
_MOST_VECTORS = 1500


def draw_points(
    canvas: Canvas, axes: Axes, x: Floats, y: Floats, groups: Column | None = None, *, small: bool = False
) -> Floats:
    """Returns the points that were drawn, as (points, 2)."""
    shown = thin(x, y, groups.values if groups else None)
    if len(shown) < np.count_nonzero(np.isfinite(x) & np.isfinite(y)):
        canvas.note("Dense regions are thinned; every outlying row is drawn.")
    size = float(np.clip(9 - 1.7 * np.log10(len(x) + 1), 2.6, 5.5)) * (0.65 if small else 1)
    style: dict[str, Any] = {
        "linestyle": "",
        "markersize": size,
        "markeredgewidth": 0,
        "alpha": 0.6 if len(x) < 2000 else 0.45,
    }
    style["rasterized"] = len(shown) > _MOST_VECTORS // (10 if small else 1)
    palette = colours(len(groups.levels) if groups else 1)
    for code, colour in enumerate(palette):
        own = shown[groups.values[shown] == code] if groups else shown
        axes.plot(x[own], y[own], marker=_MARKERS[code % len(_MARKERS)], color=colour, **style)
    return np.column_stack([x[shown], y[shown]])


def group_keys(groups: Column) -> list[tuple[Artist, str]]:
    """Legend entries; none for a single group."""
    keys: list[tuple[Artist, str]] = [
        (Line2D([], [], color=colour, marker=_MARKERS[code % len(_MARKERS)], markersize=5), level)
        for code, (colour, level) in enumerate(zip(colours(len(groups.levels)), groups.levels, strict=True))
    ]
    return keys if len(keys) > 1 else []


def draw_smooth(axes: Axes, x: Floats, y: Floats, colour: Any = RED, *, robust: bool = True) -> None:
    if not (finite := np.isfinite(x) & np.isfinite(y)).all():
        x, y = x[finite], y[finite]
    if len(x) > 4 and np.ptp(x) > 0:
        axes.plot(*lowess(x, y, robust=robust), color=colour, linewidth=1.6, scaley=False)


def label_extremes(axes: Axes, drawn: Floats, x: Floats, y: Floats, rows: Ints, sizes: Floats) -> None:
    """Numbers the three rows of largest size, each where it covers least of the points `drawn`."""
    sizes, largest = np.abs(sizes), list[np.intp]()
    sizes[~(np.isfinite(x) & np.isfinite(y)) | np.isnan(sizes)] = 0
    while len(largest) < 3 and sizes[at := sizes.argmax()] > 0:
        largest.append(at)
        sizes[at] = 0
    axes.autoscale_view()
    places, taken = axes.transLimits.transform(drawn), list[Bbox]()
    for at in sorted(largest, key=lambda at: -y[at]):
        text, (u, v) = str(rows[at]), axes.transLimits.transform((x[at], y[at]))
        width, height = 0.022 * len(text), 0.05
        spots = [(side, lift) for lift in (0, 0.045, -0.045, -0.1) for side in (0.015, -0.015 - width)]
        boxes = [Bbox.from_bounds(u + side, v + lift - height / 2, width, height) for side, lift in spots]
        near = places[(np.abs(places - (u, v)) < 0.2).all(axis=1)]
        taken.append(box := min(boxes, key=partial(_crowding, points=near, labels=taken)))
        edge, align = (box.x0, "left") if box.x0 > u else (box.x1, "right")
        axes.plot(x[at], y[at], "o", color=BLUE, markersize=4.5, markeredgecolor=INK, markeredgewidth=0.6)
        axes.text(edge, box.y0 + height / 2, text, transform=axes.transAxes, ha=align, va="center", fontsize=8)


def _crowding(box: Bbox, points: Floats, labels: list[Bbox]) -> tuple[bool, int, int]:
    outside = box.x0 < 0 or box.x1 > 1 or box.y0 < -0.02 or box.y1 > 1.02
    return outside, box.count_overlaps(labels), box.padded(0.008).count_contains(points)
