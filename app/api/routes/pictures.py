# Each endpoint imports its drawing code itself, so that matplotlib loads only when a picture is first asked for.

from functools import partial
from typing import Annotated, Any, Literal

from fastapi import Path, Query, Response
from fastapi.responses import HTMLResponse

from app.analysis.curves import trace_curves
from app.analysis.matrix import correlate_matrix, read_matrix
from app.analysis.scatter import read_scatter
from app.api.call import Call, ModelId
from app.api.queries import MatrixPlotQuery, ModelPlotQuery, PictureFormat
from app.api.responses import also, inert_response
from app.api.route import new_router
from app.errors import invalid_field
from app.schemas.correlation import ScatterRequest
from app.schemas.matrix import MatrixRequest

router = new_router("Pictures")

Kind = Annotated[
    Literal["fit", "diagnostics", "residuals", "qq", "scale-location", "leverage", "order", "coefficients"],
    Path(
        description="Which picture. `diagnostics` is a panel of the next four.",
        openapi_examples={"fit": {"value": "fit"}},
    ),
]
_MEDIA_TYPES = {"png": "image/png", "svg": "image/svg+xml"}
_PICTURE: dict[str, Any] = {"response_class": Response, "responses": also(*_MEDIA_TYPES.values())}


@router.get("/fit/{id}/plots/{kind}", operation_id="plotModel", summary="Draw a model", **_PICTURE)
def model_plot(call: Call, id: ModelId, kind: Kind, query: Annotated[ModelPlotQuery, Query()]) -> Response:
    """The fit with its bands, the diagnostic plots of R's `plot.lm`, residuals in row order, or the coefficients."""
    from app.plots.model import model_picture

    if kind != "fit" and (idle := query.model_dump(by_alias=True, exclude_unset=True, exclude={"format"})):
        raise invalid_field(min(idle), "it applies only to the picture `fit`.")
    fitted, curves, overlays = call.fitted(id), None, []
    if kind == "fit":
        curves = trace_curves(fitted, query.x, query.x_min, query.x_max)
        overlays = [trace_curves(call.fitted(other), curves.x_name, query.x_min, query.x_max) for other in query.others]
    return inert_response(model_picture(fitted, kind, query.format, curves, overlays), _MEDIA_TYPES[query.format])


@router.get("/fit/{id}/report", operation_id="getReport", summary="Write a model's report", response_class=HTMLResponse)
def report(call: Call, id: ModelId) -> Response:
    """One self-contained page to read, print or hand on."""
    from app.plots.report import write_report

    return inert_response(write_report(call.fitted(id)), "text/html")


@router.post("/correlation/plot", operation_id="plotCorrelation", summary="Draw two columns", **_PICTURE)
def scatter_plot(call: Call, body: ScatterRequest, query: Annotated[PictureFormat, Query()]) -> Response:
    """A scatter plot with the correlation, and a line for each colour."""
    from app.plots.canvas import render
    from app.plots.scatter import draw_scatter

    scatter = read_scatter(*call.pair(body), body)
    return inert_response(
        render(lambda canvas: draw_scatter(canvas, scatter, body), query.format), _MEDIA_TYPES[query.format]
    )


@router.post("/correlation-matrix/plot", operation_id="plotMatrix", summary="Draw a correlation matrix", **_PICTURE)
def matrix_plot(call: Call, body: MatrixRequest, query: Annotated[MatrixPlotQuery, Query()]) -> Response:
    """A star marks an adjusted p-value under 1 - `conf_level`."""
    from app.plots.canvas import render
    from app.plots.matrix import draw_heatmap, draw_pairs

    data = read_matrix(table := call.table(body), body)
    if query.kind == "pairs":
        call.settings.check(
            "max_pairs_plot_columns", len(data.names), "columns for a pairs plot", "Name fewer `columns`."
        )
    result = correlate_matrix(table, data, body)
    draw = partial(draw_pairs, data=data) if query.kind == "pairs" else draw_heatmap
    return inert_response(render(partial(draw, result=result, request=body), query.format), _MEDIA_TYPES[query.format])
