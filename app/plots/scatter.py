"""The scatter plot of a correlation."""

from math import isnan

from app.correlation.scatter import Scatter
from app.numerals import state_p
from app.plots.axes import name_axis
from app.plots.canvas import INK, Canvas, colours
from app.plots.lettering import NAMES
from app.plots.points import draw_points, draw_smooth, group_keys
from app.schemas.correlation import ScatterRequest
from app.stats.smoothing import straight_line

COEFFICIENTS = {"pearson": "Pearson's r", "spearman": "Spearman's ρ", "kendall": "Kendall's τ"}


def draw_scatter(canvas: Canvas, scatter: Scatter, request: ScatterRequest) -> None:
    axes, result, level = canvas.figure.subplots(), scatter.correlation, f"{100 * request.conf_level:g}%"
    draw_points(canvas, axes, scatter.x.values, scatter.y.values, scatter.groups)
    palette = colours(len(scatter.groups.levels))
    for code, colour in enumerate([INK] if len(palette) == 1 and result.n > 2000 else palette):
        own = scatter.groups.values == code
        x, y = scatter.x.values[own], scatter.y.values[own]
        if request.method != "pearson":
            draw_smooth(axes, x, y, colour)
        elif len(x) > 2:
            at, line, margin = straight_line(x, y, request.conf_level)
            axes.plot(at, line, color=colour, linewidth=2)
            axes.fill_between(
                at, line - margin, line + margin, color=colour, alpha=0.2 if len(palette) < 9 else 0, linewidth=0
            )
    name_axis(axes.xaxis, scatter.x_name, scatter.x)
    name_axis(axes.yaxis, scatter.y_name, scatter.y)
    if keys := group_keys(scatter.groups):
        canvas.legend(keys, request.color_by or "")
    canvas.title(" and ".join(NAMES.shorten_all([scatter.y_name, scatter.x_name], canvas.width)))
    facts = [f"{COEFFICIENTS[request.method]} = {result.estimate:.3f}"]
    if not isnan(result.conf_low):
        facts[0] += f" ({level}: {result.conf_low:.3f} to {result.conf_high:.3f})"
    facts = ["No correlation: a column is constant"] if isnan(result.estimate) else [*facts, state_p(result.p_value)]
    axes.set_title(", ".join([*facts, f"n = {result.n:,}"]))
    canvas.note(f"Least squares with its {level} confidence band." if request.method == "pearson" else "Lowess smooth.")
    if keys:
        canvas.note("The correlation is over all groups together.")
