"""Adjusted means and average effects, with their intervals."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from app.errors import Problem
from app.model.equation import write_mean
from app.model.model import Model
from app.numerals import show
from app.plots.axes import name_axis
from app.plots.canvas import FAINT, Canvas
from app.plots.coefficients import draw_forest
from app.schemas.questions import Effects, Estimate, InOwnUnits, Means
from app.schemas.table import Cell

_MOST = 100


def draw_means(canvas: Canvas, model: Model, found: Means) -> None:
    means, comparisons = found.means, found.comparisons
    top, *below = _panels(canvas, [len(means), len(comparisons)] if comparisons else [len(means)])
    _draw_intervals(
        canvas,
        top,
        [_place(mean.at, mean.outcome or "") for mean in means],
        [mean.back_transformed or mean for mean in means],
    )
    response = _response(model)
    name_axis(top.xaxis, f"{response}, transformed back" if means[0].back_transformed else response)
    canvas.note(f"Lines are {100 * found.conf_level:g}% confidence intervals.")
    for axes in below:
        axes.axvline(0, color=FAINT, linestyle="--", linewidth=1)
        _draw_intervals(
            canvas, axes, [_place(row.at, _with_outcome(row.contrast, row.outcome)) for row in comparisons], comparisons
        )
        scale = "" if model.spec.link == "identity" or model.spec.outcomes else f", on the {model.spec.link} scale"
        name_axis(axes.xaxis, f"Difference in {response}{scale}")
        canvas.note(f"The comparisons' adjustment is {found.adjust}. Judge a difference by them, not by overlap.")
    canvas.title(model.titled(f"Adjusted means: {model.spec.formula}"))


def draw_effects(canvas: Canvas, model: Model, found: Effects) -> None:
    (axes,) = _panels(canvas, [len(found.effects)])
    axes.axvline(0, color=FAINT, linestyle="--", linewidth=1)
    names = [_place(row.at, _with_outcome(f"{row.variable}: {row.contrast}", row.outcome)) for row in found.effects]
    _draw_intervals(canvas, axes, names, found.effects)
    name_axis(axes.xaxis, f"Average change in {_response(model)}")
    canvas.note(f"Lines are {100 * found.conf_level:g}% confidence intervals. A slope is per unit of its variable.")
    canvas.title(model.titled(f"Average effects: {model.spec.formula}"))


def _panels(canvas: Canvas, counts: list[int]) -> list[Axes]:
    if not 0 < sum(counts) <= _MOST:
        raise Problem("not_supported", f"A picture holds from 1 to {_MOST} estimates, and these are {sum(counts):,}.")
    canvas.resize(7.5, 0.8 * len(counts) + sum(counts) * (0.36 if sum(counts) < 15 else 0.22))
    return list(canvas.figure.subplots(len(counts), squeeze=False, height_ratios=[count + 1 for count in counts]).flat)


def _draw_intervals(canvas: Canvas, axes: Axes, names: list[str], rows: Sequence[Estimate | InOwnUnits]) -> None:
    centers, lows, highs = ([getattr(row, field) for row in rows] for field in ("estimate", "conf_low", "conf_high"))
    draw_forest(canvas, axes, names, centers, lows, highs)


def _place(at: dict[str, Cell], first: str = "") -> str:
    values = [f"{name} = {show(value) if isinstance(value, float) else value}" for name, value in at.items()]
    return ", ".join([first, *values] if first else values)


def _with_outcome(text: str, outcome: str | None) -> str:
    return text if outcome is None else f"{text}, for {outcome}"


def _response(model: Model) -> str:
    if model.spec.outcomes:
        return f"the chance of each {model.design.response}"
    return model.design.response if model.spec.event is None else write_mean(model.spec, model.design)
