"""The diagnostic pictures of R's `plot.lm`, and the residuals in row order."""

from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from scipy.special import ndtri

from app.arrays import Floats
from app.diagnostics.evidence import is_binary, quantile_residuals
from app.errors import name_rows
from app.model.fitted import Fitted
from app.plots.axes import RoomyLocator, name_axis
from app.plots.canvas import FAINT, MUTED, RED, Canvas
from app.plots.chances import draw_binned_residuals, draw_calibration, draw_roc
from app.plots.points import draw_points, draw_smooth, label_extremes
from app.stats.moments import quantiles

_STANDARDIZED = "Standardized residual"


def draw_diagnostic(canvas: Canvas, fitted: Fitted, kind: str) -> None:

    kinds, grid = [kind], (1, 1)
    if kind == "diagnostics":
        kinds = ["residuals", *(["calibration", "roc"] if is_binary(fitted) else ["qq", "scale-location"])]
        kinds.append("leverage" if fitted.has_leverages else "order")
        grid = (4, 1) if canvas.is_narrow else (2, 2)
        canvas.resize(10, 12 if canvas.is_narrow else 7)
    for axes, name in zip(canvas.figure.subplots(*grid, squeeze=False).flat, kinds, strict=True):
        title, draw = _PICTURES[name]
        axes.set_title(title)
        axes.margins(0.05, 0.08)
        draw(canvas, axes, fitted)
    if fitted.model.design.random:
        canvas.note("The fitted values include the groups' effects. Those are shrunk, so residuals may rise with them.")
    if not fitted.has_leverages and kind not in ("residuals", "order"):
        canvas.note("Absorbed effects have no leverages, so the residuals are only divided by their common scale.")
    if len(alone := fitted.frame.rows[fitted.leverage == 1]) and kind not in (
        "residuals",
        "order",
        "calibration",
        "roc",
    ):
        canvas.note(f"Not standardized, at leverage 1: {name_rows(alone)}.")


def _against_fitted(canvas: Canvas, axes: Axes, fitted: Fitted) -> None:
    if is_binary(fitted):
        draw_binned_residuals(canvas, axes, fitted)
        return
    _draw_residuals(canvas, axes, fitted, fitted.each_row.fitted)
    _name_fitted(axes, fitted)


def _in_order(canvas: Canvas, axes: Axes, fitted: Fitted) -> None:
    frame, time, order = fitted.frame, fitted.model.spec.time, fitted.rows.whole.time_order
    x = frame.columns[time].values if time else frame.rows.astype(float)
    if len(x) <= 400:
        in_turn = slice(None) if order is None else order
        axes.plot(x[in_turn], fitted.each_row.residuals[in_turn], color=FAINT, linewidth=0.6)
    _draw_residuals(canvas, axes, fitted, x)
    if time is None:
        axes.xaxis.set_major_locator(RoomyLocator(integer=True))
    name_axis(axes.xaxis, time or "Row", frame.columns[time] if time else None)


def _draw_residuals(canvas: Canvas, axes: Axes, fitted: Fitted, x: Floats) -> None:
    axes.axhline(0, color=FAINT, linestyle="--", linewidth=1)
    _draw_rows(canvas, axes, fitted, x, fitted.each_row.residuals)
    plain = "Residual × √weight" if fitted.rows.is_weighted else "Residual"
    axes.set_ylabel("Pearson residual" if fitted.model.kind.has_working_weights else plain)


def _draw_rows(canvas: Canvas, axes: Axes, fitted: Fitted, x: Floats, y: Floats, sizes: Floats | None = None) -> None:
    drawn = draw_points(canvas, axes, x, y)
    draw_smooth(axes, x, y, robust="normal_residuals" in fitted.model.kind.residual_checks)
    canvas.note("The most extreme rows are numbered. The orange line is a lowess smooth.")
    label_extremes(axes, drawn, x, y, fitted.frame.rows, y if sizes is None else sizes)


def _quantiles(canvas: Canvas, axes: Axes, fitted: Fitted) -> None:
    values, name = fitted.influence.standardized, _STANDARDIZED
    if "quantile_residuals" in fitted.model.kind.residual_checks and not fitted.model.family.is_quasi:
        values, name = quantile_residuals(fitted.model, fitted.each_row), "Quantile residual"
        axes.set_title("Distribution: the points should follow the line")
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    shift = 3 / 8 if len(order) <= 10 else 1 / 2
    margin = (1 - shift) / (len(order) + 1 - 2 * shift)
    x, y = ndtri(np.linspace(margin, 1 - margin, len(order))), values[order]
    drawn = draw_points(canvas, axes, x, y)
    (low, high), quartile = quantiles(y, [0.25, 0.75]), ndtri(0.75)
    axes.axline((-quartile, low), (quartile, high), color=RED, linewidth=1.4)
    label_extremes(axes, drawn, x, y, fitted.frame.rows[order], y)
    axes.set(xlabel="Normal quantile", ylabel=name)


def _scale_location(canvas: Canvas, axes: Axes, fitted: Fitted) -> None:
    _draw_rows(canvas, axes, fitted, fitted.each_row.fitted, np.sqrt(np.abs(fitted.influence.standardized)))
    _name_fitted(axes, fitted)
    axes.set_ylabel("√|standardized residual|")


def _leverage(canvas: Canvas, axes: Axes, fitted: Fitted) -> None:
    # Rounded, or a balanced design's equal leverages would be spread over their last digits.
    x, y = np.round(fitted.leverage, 12), fitted.influence.standardized
    if fitted.model.kind.has_working_weights:  # Cook's distance is made of Pearson's residuals.
        y = (
            fitted.each_row.residuals
            / fitted.model.estimates.covariance.scale
            / np.sqrt(np.where(x < 1, 1 - x, np.nan))
        )
    right = 1.08 * x[x < 1].max() or 1
    axes.set_xlim(-0.02 * right, right)
    axes.axhline(0, color=FAINT, linestyle="--", linewidth=1)
    _draw_rows(canvas, axes, fitted, x, y, fitted.influence.cooks_distance)
    axes.set(xlabel="Leverage", ylabel=_STANDARDIZED, ylim=axes.get_ylim())
    (bottom, top), h = axes.get_ylim(), np.linspace(right / 200, min(right, 0.999), 200)
    named: list[float] = []
    for distance in (0.5, 1):
        # A robust fit's standardized residual is not divided by sqrt(1 - h).
        contour = np.sqrt(distance * fitted.leverage.sum() * (1 - h) ** (2 if fitted.model.kind.is_robust else 1) / h)
        for line in (contour, -contour):
            axes.plot(h, line, color=MUTED, linestyle=":", linewidth=1.2)
            if bottom < line[-1] < top and all(abs(line[-1] - other) > 0.05 * (top - bottom) for other in named):
                axes.annotate(
                    f"{distance}",
                    (h[-1], line[-1]),
                    (3, 0),
                    textcoords="offset points",
                    va="center",
                    fontsize=8,
                    color=MUTED,
                )
                named.append(line[-1])
    canvas.note(
        "Dotted lines mark Cook's distances of 0.5 and 1." if named else "Cook's distance 0.5 lies beyond the frame."
    )


def _name_fitted(axes: Axes, fitted: Fitted) -> None:
    response = fitted.model.design.nodes[fitted.model.design.response]
    column = fitted.frame.columns[response.value] if response.kind == "name" else None
    name_axis(axes.xaxis, f"Fitted {response.value if column else response.text}", column)


_PICTURES: dict[str, tuple[str, Callable[[Canvas, Axes, Fitted], None]]] = {
    "residuals": ("Linearity: the smooth should be flat", _against_fitted),
    "qq": ("Normality: the points should follow the line", _quantiles),
    "scale-location": ("Constant variance: the smooth should be flat", _scale_location),
    "leverage": ("Influence: no point should pass the dotted lines", _leverage),
    "calibration": ("Calibration: the points should follow the line", draw_calibration),
    "roc": ("ROC: the higher, the better the ranking", draw_roc),
    "order": ("Independence: there should be no runs or waves", _in_order),
}
