from typing import Annotated, Any

from fastapi import Path, Query, Response
from fastapi.responses import HTMLResponse

from app.api.call import Call, ModelId
from app.api.responses import also
from app.api.route import new_router
from app.operations import pictures
from app.schemas.correlation import ScatterRequest
from app.schemas.fit import Picture
from app.schemas.matrix import MatrixRequest
from app.schemas.queries import MatrixPlotQuery, ModelPlotQuery, PictureQuery
from app.schemas.questions import EffectsRequest, MeansRequest

router = new_router("Pictures")

Kind = Annotated[
    Picture,
    Path(
        description="Which picture, out of those that the model's summary lists. `diagnostics` is a panel of four.",
        openapi_examples={"fit": {"value": "fit"}},
    ),
]
_PICTURE: dict[str, Any] = {"response_class": Response, "responses": also(*pictures.MEDIA_TYPES.values())}


@router.get("/fit/{id}/plots/{kind}", operation_id="plotModel", summary="Draw a model", **_PICTURE)
async def model_plot(call: Call, id: ModelId, kind: Kind, query: Annotated[ModelPlotQuery, Query()]) -> Response:
    """Draws one of the `pictures` that the model's summary lists, such as the fit or the plots of R's `plot.lm`."""
    return await call.answer(pictures.plot_model, id, kind, query)


@router.post("/fit/{id}/means/plot", operation_id="plotMeans", summary="Draw adjusted means", **_PICTURE)
async def means_plot(call: Call, id: ModelId, body: MeansRequest, query: Annotated[PictureQuery, Query()]) -> Response:
    """The means with their intervals, and any comparisons beside them."""
    return await call.answer(pictures.plot_means, id, body, query)


@router.post("/fit/{id}/effects/plot", operation_id="plotEffects", summary="Draw average effects", **_PICTURE)
async def effects_plot(
    call: Call, id: ModelId, body: EffectsRequest, query: Annotated[PictureQuery, Query()]
) -> Response:
    """The effects with their intervals."""
    return await call.answer(pictures.plot_effects, id, body, query)


@router.get("/fit/{id}/report", operation_id="getReport", summary="Write a model's report", response_class=HTMLResponse)
async def report(call: Call, id: ModelId) -> Response:
    """One self-contained page to read, print or hand on."""
    return await call.answer(pictures.write_report, id)


@router.post("/correlation/plot", operation_id="plotCorrelation", summary="Draw two columns", **_PICTURE)
async def scatter_plot(call: Call, body: ScatterRequest, query: Annotated[PictureQuery, Query()]) -> Response:
    """A scatter plot with the correlation, and a line for each colour."""
    return await call.answer(pictures.plot_pair, body, query)


@router.post("/correlation-matrix/plot", operation_id="plotMatrix", summary="Draw a correlation matrix", **_PICTURE)
async def matrix_plot(call: Call, body: MatrixRequest, query: Annotated[MatrixPlotQuery, Query()]) -> Response:
    """Draws a heat map, or each pair's scatter plot. A star marks an adjusted p-value under 1 - `conf_level`."""
    return await call.answer(pictures.plot_matrix, body, query)
