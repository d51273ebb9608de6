from typing import Annotated, Any

from fastapi import Query, Response

from app.analysis.rows import check_json_rows
from app.analysis.simulate import Draw, simulate_normal, simulate_own_rows, simulate_rows
from app.api.call import Call, ModelId
from app.api.queries import TableFormat
from app.api.responses import also, csv_response
from app.api.route import new_router
from app.schemas.simulate import NormalRequest, ResponsesRequest, Simulation

router = new_router("Simulation")

_TABLE: dict[str, Any] = {"response_model": Simulation, "responses": also("text/csv")}


@router.post("/simulate", operation_id="simulate", summary="Draw correlated normal data", **_TABLE)
def normal(call: Call, body: NormalRequest, query: Annotated[TableFormat, Query()]) -> Simulation | Response:
    """The distribution of R's `MASS::mvrnorm`. A seed repeats Fitline's draws, not R's."""
    if query.format == "json":
        check_json_rows(body.n, call.settings)
    return _answer(call, simulate_normal(body, call.settings), query)


@router.post("/fit/{id}/simulate", operation_id="simulateResponses", summary="Draw responses from a model", **_TABLE)
def responses(
    call: Call, id: ModelId, body: ResponsesRequest, query: Annotated[TableFormat, Query()]
) -> Simulation | Response:
    """The fit plus normal noise, for the model's own rows or for a table."""
    model, table = call.model(id), call.table_if_sent(body)
    draw = simulate_rows(model, table, body) if table else simulate_own_rows(call.with_rows(model), body)
    return _answer(call, draw, query)


def _answer(call: Call, draw: Draw, query: TableFormat) -> Simulation | Response:
    if query.format == "csv":
        return csv_response([list(draw.columns.items())], draw.warnings, draw.seed)
    return draw.result(call.settings)
