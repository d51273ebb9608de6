"""Drawing a chart that a kind of model has described."""

from math import ceil
from typing import Any

from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from app.errors import Problem
from app.model.charts import MOST_PANELS, Chart, Panel
from app.plots.axes import name_axis
from app.plots.canvas import BLUE, FAINT, MUTED, RED, Canvas, colours
from app.plots.coefficients import use_log_scale
from app.plots.lettering import TICKS
from app.plots.points import draw_points, draw_smooth


def draw_chart(canvas: Canvas, chart: Chart) -> None:
    if not (panels := chart.panels[:MOST_PANELS]):
        raise Problem("not_supported", "The model has no estimate to draw in this picture.")
    columns = 1 if canvas.is_narrow or len(panels) == 1 else 2 if len(panels) < 5 else 3
    rows = ceil(len(panels) / columns)
    if len(panels) > 1:
        canvas.resize(7.5 if columns < 3 else 10, 2.6 * rows)
    names = list(dict.fromkeys(line.name for panel in panels for line in panel.lines if line.name))
    inks = dict(zip(names, colours(len(names)), strict=True))
    for at, panel in enumerate(panels, 1):
        _draw_panel(canvas, canvas.figure.add_subplot(rows, columns, at), panel, inks)
    if names:
        canvas.legend([(Line2D([], [], color=ink, linewidth=2), name) for name, ink in inks.items()], "")
    canvas.note(chart.caption)
    if len(chart.panels) > MOST_PANELS:
        canvas.note(f"Only the first {MOST_PANELS} panels are drawn.")


def _draw_panel(canvas: Canvas, axes: Axes, panel: Panel, inks: dict[str, Any]) -> None:
    levels = panel.x_column.levels if panel.x_column else ()
    if panel.points:
        draw_points(canvas, axes, *panel.points, small=True)
        if panel.has_smooth:
            draw_smooth(axes, *panel.points, robust=False)
    for line in reversed(panel.lines):
        ink = inks.get(line.name, FAINT if inks else RED if panel.points else BLUE)
        style = "steps-post" if line.is_stepped else "default"
        axes.plot(
            line.x, line.y, "o-" if levels else "-", color=ink, drawstyle=style, linewidth=1 if ink == FAINT else 1.8
        )
        if line.band:
            axes.fill_between(
                line.x, *line.band, color=ink, alpha=0.18, linewidth=0, step="post" if line.is_stepped else None
            )
    for mark, draw in ((panel.x_mark, axes.axvline), (panel.y_mark, axes.axhline)):
        if mark is not None:
            draw(mark, color=MUTED, linestyle="--", linewidth=1)
    if panel.has_log_x:
        use_log_scale(canvas, axes)
    if panel.y_range:
        axes.set_ylim(panel.y_range[0] - 0.03, panel.y_range[1] + 0.03)
    if levels:
        room = axes.get_position().width * canvas.width / len(levels)
        axes.set_xticks(range(len(levels)), TICKS.shorten_all(levels, max(room, 60)), rotation=0 if room > 60 else 90)
    axes.set_title(panel.title)
    name_axis(axes.xaxis, panel.x_name, panel.x_column)
    name_axis(axes.yaxis, panel.y_name)
