from typing import Annotated, Any

from fastapi import Query, Response
from fastapi.responses import PlainTextResponse

from app.analysis.anova import anova
from app.analysis.compare import compare_models
from app.analysis.diagnose import diagnose, diagnostic_columns
from app.analysis.predict import predict, predict_columns
from app.analysis.summary import summary_at
from app.analysis.text import summary_text
from app.api.call import Call, ModelId
from app.api.queries import AnovaQuery, DiagnosticsQuery, SummaryQuery, TableFormat
from app.api.responses import also, csv_response
from app.api.route import instant, new_router, quick
from app.schemas.anova import Anova, Comparison, ComparisonRequest
from app.schemas.diagnostics import Diagnostics
from app.schemas.fit import Summary
from app.schemas.predict import Predictions, PredictRequest

router = new_router("Regression")

_SUMMARY: dict[str, Any] = {
    "summary": "Read a model's summary",
    "response_model": Summary,
    "responses": also("text/plain"),
}


@router.post(
    "/predict", operation_id="predict", summary="Predict", response_model=Predictions, responses=also("text/csv")
)
@instant
@quick
def predictions(call: Call, body: PredictRequest, query: Annotated[TableFormat, Query()]) -> Predictions | Response:
    """As R's `predict.lm`, with both intervals, and a flag on each row that lies outside the data fitted."""
    model, table = call.model(body.model_id), call.table(body)
    return csv_response(*predict_columns(model, table, body)) if query.format == "csv" else predict(model, table, body)


@router.get("/fit/{id}", operation_id="getModel", **_SUMMARY)
@router.get("/fit/{id}/summary", operation_id="getSummary", **_SUMMARY)
@quick
def summary(call: Call, id: ModelId, query: Annotated[SummaryQuery, Query()]) -> Summary | Response:
    """The coefficient table and the measures of fit."""
    result = summary_at(call.model(id), query.conf_level)
    return PlainTextResponse(summary_text(result)) if query.format == "text" else result


@router.get(
    "/fit/{id}/diagnostics",
    operation_id="getDiagnostics",
    summary="Check a model's assumptions",
    response_model=Diagnostics,
    responses=also("text/csv"),
)
def diagnostics(call: Call, id: ModelId, query: Annotated[DiagnosticsQuery, Query()]) -> Diagnostics | Response:
    """Start with `findings`: a verdict on each assumption, with a remedy where there is a concern."""
    if query.format == "csv":
        return csv_response(*diagnostic_columns(call.fitted(id), query.sort, query.offset, query.limit))
    return diagnose(call.fitted(id), query.sort, query.offset, 1000 if query.limit is None else query.limit)


@router.get("/fit/{id}/anova", operation_id="getAnova", summary="Test each term")
def analysis_of_variance(call: Call, id: ModelId, query: Annotated[AnovaQuery, Query()]) -> Anova:
    """As R's `anova` for type 1, and `car::Anova` for types 2 and 3 (under sum-to-zero coding)."""
    return anova(call.fitted(id), query.type)


@router.post("/fit/compare", operation_id="compareModels", summary="Compare nested models")
def compare(call: Call, body: ComparisonRequest) -> Comparison:
    """As R's `anova(m1, m2, …)`: each model is tested against the next smaller one."""
    return compare_models([call.model(reference) for reference in body.model_ids], call.with_rows)
