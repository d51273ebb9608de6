"""Pictures of a binomial model's fitted chances, where single residuals show nothing."""

import numpy as np
from matplotlib.axes import Axes

from app.arrays import Floats
from app.diagnostics.evidence import binary_outcomes
from app.model.equation import write_mean
from app.model.fitted import Fitted
from app.plots.axes import name_axis
from app.plots.canvas import BLUE, FAINT, Canvas
from app.stats.classification import Calibration, area_under_curve, calibrate, roc_curve

_MOST_STEPS = 2000


def draw_calibration(canvas: Canvas, axes: Axes, fitted: Fitted) -> None:
    groups = calibrate(*binary_outcomes(fitted))
    axes.axline((groups.expected[0],) * 2, slope=1, color=FAINT, linestyle="--", linewidth=1)
    _draw_groups(canvas, axes, fitted, groups, groups.observed)
    axes.set_ylabel("Share of events")


def draw_binned_residuals(canvas: Canvas, axes: Axes, fitted: Fitted) -> None:
    groups = calibrate(*binary_outcomes(fitted), count=int(np.clip(len(fitted.rows) ** 0.5, 5, 40)))
    axes.axhline(0, color=FAINT, linestyle="--", linewidth=1)
    _draw_groups(canvas, axes, fitted, groups, groups.observed - groups.expected)
    axes.set(title="Linearity: most bars should cross zero", ylabel="Mean residual")


def draw_roc(canvas: Canvas, axes: Axes, fitted: Fitted) -> None:
    outcomes = binary_outcomes(fitted)
    others, events = roc_curve(*outcomes)
    shown = np.unique(np.linspace(0, len(others) - 1, _MOST_STEPS).astype(int))
    axes.plot([0, 1], [0, 1], color=FAINT, linestyle="--", linewidth=1)
    axes.plot(others[shown], events[shown], color=BLUE, linewidth=2)
    axes.text(0.97, 0.05, f"AUC {area_under_curve(*outcomes):.3f}", transform=axes.transAxes, ha="right")
    axes.set(xlabel="Share of non-events flagged", ylabel="Share of events flagged")


def _draw_groups(canvas: Canvas, axes: Axes, fitted: Fitted, groups: Calibration, y: Floats) -> None:
    margins = 2 * np.sqrt(groups.expected * (1 - groups.expected) / groups.sizes)
    axes.vlines(groups.expected, y - margins, y + margins, color=BLUE, linewidth=1, alpha=0.6)
    axes.plot(groups.expected, y, "o", color=BLUE, markersize=5)
    name_axis(axes.xaxis, f"Fitted {write_mean(fitted.model.spec, fitted.model.design)}")
    canvas.note("Rows with like chances are grouped, and bars span two standard errors each way.")
