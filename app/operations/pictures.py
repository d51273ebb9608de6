"""Drawing. Each operation imports its own drawing code, so that matplotlib loads only when it is first needed."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

from app.correlation.matrix import correlate_matrix, read_matrix
from app.correlation.scatter import read_scatter
from app.engine.supervision import declare_heavy
from app.errors import idle_field
from app.inference.effects import average_effects
from app.inference.means import marginal_means
from app.model.fitted import Fitted
from app.model.support import require_picture
from app.operations.context import Context
from app.operations.correlation import open_pair
from app.operations.results import Document
from app.schemas.correlation import ScatterRequest
from app.schemas.fit import Picture
from app.schemas.matrix import MatrixRequest
from app.schemas.queries import MatrixPlotQuery, ModelPlotQuery, PictureQuery
from app.schemas.questions import EffectsRequest, MeansRequest

MEDIA_TYPES = {"png": "image/png", "svg": "image/svg+xml"}


def plot_model(context: Context, reference: str, kind: Picture, query: ModelPlotQuery) -> Document:
    if kind != "fit" and (idle := query.model_dump(by_alias=True, exclude_defaults=True, exclude={"format", "width"})):
        raise idle_field(min(idle), "it applies only to the picture `fit`.")
    fitted, *others = (context.with_rows(context.model(own)) for own in [reference, *query.others])
    for own in [fitted, *others]:
        require_picture(own.model, kind)
    declare_heavy()
    from app.plots.model import draw_titled, drawing_of

    draw = partial(draw_titled, drawing=drawing_of(fitted, kind, query, others), model=fitted.model)
    return _picture(draw, _file_stem(fitted, kind), query.format, query.width)


def plot_means(context: Context, reference: str, request: MeansRequest, query: PictureQuery) -> Document:
    fitted = context.fitted_for("means", reference)
    found = marginal_means(fitted, request)
    declare_heavy()
    from app.plots.answers import draw_means

    return _picture(
        partial(draw_means, model=fitted.model, found=found), _file_stem(fitted, "means"), query.format, query.width
    )


def plot_effects(context: Context, reference: str, request: EffectsRequest, query: PictureQuery) -> Document:
    fitted = context.fitted_for("effects", reference)
    found = average_effects(fitted, request)
    declare_heavy()
    from app.plots.answers import draw_effects

    return _picture(
        partial(draw_effects, model=fitted.model, found=found), _file_stem(fitted, "effects"), query.format, query.width
    )


def write_report(context: Context, reference: str) -> Document:
    fitted = context.fitted_for("report", reference)
    declare_heavy()
    from app.plots import report

    return Document(report.write_report(fitted), "text/html", f"{_file_stem(fitted, 'report')}.html")


def plot_pair(context: Context, request: ScatterRequest, query: PictureQuery) -> Document:
    scatter = read_scatter(*open_pair(context, request), request)
    declare_heavy()
    from app.plots.scatter import draw_scatter

    return _picture(partial(draw_scatter, scatter=scatter, request=request), "scatter", query.format, query.width)


def plot_matrix(context: Context, request: MatrixRequest, query: MatrixPlotQuery) -> Document:
    table = context.source(request).open(request.columns or [])
    data = read_matrix(table, request)
    if query.kind == "pairs":
        context.limits.check("max_pairs_plot_columns", len(data.names), "columns for a pairs plot", "Name fewer.")
    result = correlate_matrix(table, data, request)
    declare_heavy()
    from app.plots.matrix import draw_heatmap, draw_pairs

    draw = partial(draw_pairs, data=data) if query.kind == "pairs" else draw_heatmap
    return _picture(partial(draw, result=result, request=request), query.kind, query.format)


def _picture(
    draw: Callable[[Any], None], stem: str, format: Literal["png", "svg"], width: int | None = None
) -> Document:
    from app.plots.canvas import render

    return Document(render(draw, format, width), MEDIA_TYPES[format], f"{stem}.{format}")


def _file_stem(fitted: Fitted, what: str) -> str:
    """Only plain letters and digits of a name go into a header."""
    identity = fitted.model.identity
    name, group = (re.findall("[A-Za-z0-9]+", (text or "")[:60]) for text in (identity.name, fitted.model.origin.group))
    return "-".join([*(name or [str(identity.id)[:10]]), *group, what])
