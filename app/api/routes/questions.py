from typing import Annotated, Any

from fastapi import Query, Response

from app.api.call import Call, ModelId
from app.api.responses import also
from app.api.route import new_router
from app.operations import questions
from app.schemas.anova import Anova, Comparison, ComparisonRequest
from app.schemas.diagnostics import Diagnostics
from app.schemas.fit import Summary
from app.schemas.queries import AnovaQuery, DiagnosticsQuery, SummaryQuery

router = new_router("Regression")

_SUMMARY: dict[str, Any] = {
    "summary": "Read a model's summary",
    "response_model": Summary,
    "responses": also("text/plain"),
}


@router.get("/fit/{id}", operation_id="getModel", **_SUMMARY)
@router.get("/fit/{id}/summary", operation_id="getSummary", **_SUMMARY)
async def summary(call: Call, id: ModelId, query: Annotated[SummaryQuery, Query()]) -> Response:
    """The coefficient table and the measures of fit."""
    return await call.answer(questions.get_summary, id, query)


@router.get(
    "/fit/{id}/diagnostics",
    operation_id="getDiagnostics",
    summary="Check a model's assumptions",
    response_model=Diagnostics,
    responses=also("text/csv"),
)
async def diagnostics(call: Call, id: ModelId, query: Annotated[DiagnosticsQuery, Query()]) -> Response:
    """Start with `findings`: a verdict on each assumption, with a remedy where there is a concern."""
    return await call.answer(questions.get_diagnostics, id, query)


@router.get("/fit/{id}/anova", operation_id="getAnova", summary="Test each term")
async def anova(call: Call, id: ModelId, query: Annotated[AnovaQuery, Query()]) -> Anova:
    """As R's `anova` for type 1, and `car::Anova` for types 2 and 3 (under sum-to-zero coding)."""
    return await call.run(questions.get_anova, id, query)


@router.post("/fit/compare", operation_id="compareModels", summary="Compare nested models")
async def compare(call: Call, body: ComparisonRequest) -> Comparison:
    """As R's `anova(m1, m2, …)`: each model is tested against the next smaller one."""
    return await call.run(questions.compare, body)
