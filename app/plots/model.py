"""Each picture of a model, by its name."""

from collections.abc import Callable, Sequence
from functools import partial

from app.errors import idle_field
from app.model.fitted import Fitted
from app.model.kind import RESIDUAL_PICTURES
from app.model.model import Model
from app.plots.canvas import Canvas
from app.plots.chart import draw_chart
from app.plots.coefficients import draw_coefficients
from app.plots.fit import draw_fit
from app.plots.random_effects import draw_random_effects
from app.plots.residuals import draw_diagnostic
from app.prediction.curves import trace_curves
from app.prediction.outcome_curves import chances_along, survival_over_time
from app.reporting.summary import summarise
from app.schemas.fit import Picture
from app.schemas.queries import ModelPlotQuery

Drawing = Callable[[Canvas], None]


def drawing_of(fitted: Fitted, picture: Picture, query: ModelPlotQuery, others: Sequence[Fitted] = ()) -> Drawing:
    """Computes what the picture shows. That is done first, since only one picture can be drawn at a time."""
    model = fitted.model
    if picture == "coefficients":
        return partial(draw_coefficients, summary=summarise(model))
    if picture == "random-effects":
        return partial(draw_random_effects, model=model)
    if picture in (*RESIDUAL_PICTURES, "leverage", "calibration", "roc"):
        return partial(draw_diagnostic, fitted=fitted, kind=picture)
    if picture != "fit":
        return partial(draw_chart, chart=model.kind.chart(fitted, picture))
    if others and any(own.model.spec.outcomes or own.model.spec.family == "cox" for own in [fitted, *others]):
        raise idle_field("with", "only models that predict one number can be drawn together.")
    if model.spec.outcomes:
        return partial(draw_chart, chart=chances_along(fitted, query.x, query.x_min, query.x_max))
    if model.spec.family == "cox":
        if query.x_min or query.x_max:
            raise idle_field("x_min" if query.x_min else "x_max", "a Cox model's curves run along time.")
        return partial(draw_chart, chart=survival_over_time(fitted, query.x))
    curves = trace_curves(fitted, query.x, query.x_min, query.x_max)
    overlays = [trace_curves(other, curves.x_name, query.x_min, query.x_max) for other in others]
    return partial(draw_fit, fitted=fitted, curves=curves, overlays=overlays)


def draw_titled(canvas: Canvas, drawing: Drawing, model: Model) -> None:
    drawing(canvas)
    canvas.title(model.titled(model.spec.formula))
