"""Each picture of a model, by its name."""

from collections.abc import Sequence

from app.model.fitted import Fitted
from app.plots.canvas import Canvas
from app.plots.coefficients import draw_coefficients
from app.plots.fit import draw_fit
from app.plots.random_effects import draw_random_effects
from app.plots.residuals import draw_diagnostic
from app.prediction.curves import Curves, trace_curves
from app.reporting.summary import summarise


def draw_model(
    canvas: Canvas, fitted: Fitted, kind: str, curves: Curves | None = None, overlays: Sequence[Curves] = ()
) -> None:
    if kind == "fit":
        draw_fit(canvas, fitted, curves or trace_curves(fitted), overlays)
    elif kind == "coefficients":
        draw_coefficients(canvas, summarise(fitted.model))
    elif kind == "random-effects":
        draw_random_effects(canvas, fitted.model)
    else:
        draw_diagnostic(canvas, fitted, kind)


def draw_titled(canvas: Canvas, fitted: Fitted, kind: str, curves: Curves | None, overlays: Sequence[Curves]) -> None:
    draw_model(canvas, fitted, kind, curves, overlays)
    canvas.title(fitted.model.spec.formula)
