from typing import Annotated, Any

from fastapi import Query, Response

from app.api.call import Call, ModelId
from app.api.responses import also
from app.api.route import new_router
from app.operations import questions
from app.schemas.anova import Anova, Comparison, ComparisonRequest
from app.schemas.diagnostics import Diagnostics
from app.schemas.model_table import ModelTable, ModelTableQuery, ModelTableRequest
from app.schemas.queries import AnovaQuery, DiagnosticsQuery, SummaryQuery, TableFormat
from app.schemas.questions import (
    CovarianceMatrix,
    Effects,
    EffectsRequest,
    Hypotheses,
    HypothesesRequest,
    Inverse,
    InverseRequest,
    Means,
    MeansRequest,
    RandomEffects,
)
from app.schemas.summary import Summary

router = new_router("Regression")

_SUMMARY: dict[str, Any] = {
    "summary": "Read a model's summary",
    "response_model": Summary,
    "responses": also("text/plain", "text/csv"),
}
_CSV: dict[str, Any] = {"responses": also("text/csv")}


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
    """Tests each term, as R's `anova` does for type 1, and `car::Anova` for types 2 and 3 (with sum-to-zero coding)."""
    return await call.run(questions.get_anova, id, query)


@router.post("/fit/compare", operation_id="compareModels", summary="Compare nested models")
async def compare(call: Call, body: ComparisonRequest) -> Comparison:
    """Tests each model against the next smaller one, as R's `anova(m1, m2, …)` does."""
    return await call.run(questions.compare, body)


@router.post(
    "/fit/table",
    operation_id="tabulateModels",
    summary="Set models side by side",
    response_model=ModelTable,
    responses=also("text/csv", "text/markdown", "text/x-tex", "text/html"),
)
async def table(call: Call, body: ModelTableRequest, query: Annotated[ModelTableQuery, Query()]) -> Response:
    """A regression table for a paper, with a column for each model. It marks those whose rows or responses differ."""
    return await call.answer(questions.tabulate, body, query)


@router.post(
    "/fit/{id}/inverse", operation_id="invert", summary="Read a model backwards", response_model=Inverse, **_CSV
)
async def inverse(call: Call, id: ModelId, body: InverseRequest, format: TableFormat = "json") -> Response:
    """Turns each reading into the value that would give it, with an interval: a calibration, or an LD50."""
    return await call.answer(questions.inverse, id, body, format)


@router.get(
    "/fit/{id}/covariance",
    operation_id="getCovariance",
    summary="Read the coefficients' covariance",
    response_model=CovarianceMatrix,
    **_CSV,
)
async def covariance(call: Call, id: ModelId, format: TableFormat = "json") -> Response:
    """Gives the matrix of R's `vcov`, under the model's `std_errors`."""
    return await call.answer(questions.get_covariance, id, format)


@router.post(
    "/fit/{id}/test", operation_id="testHypotheses", summary="Test hypotheses", response_model=Hypotheses, **_CSV
)
async def hypotheses(call: Call, id: ModelId, body: HypothesesRequest, format: TableFormat = "json") -> Response:
    """Tests equations in the coefficients, as `car::linearHypothesis` does, or by the delta method if not linear."""
    return await call.answer(questions.get_hypotheses, id, body, format)


@router.post("/fit/{id}/means", operation_id="getMeans", summary="Compare adjusted means", response_model=Means, **_CSV)
async def means(call: Call, id: ModelId, body: MeansRequest, format: TableFormat = "json") -> Response:
    """Gives the means of `emmeans`. Other categories get equal weights, and other numbers are held at their means."""
    return await call.answer(questions.means, id, body, format)


@router.post(
    "/fit/{id}/effects",
    operation_id="getEffects",
    summary="Average each variable's effect",
    response_model=Effects,
    **_CSV,
)
async def effects(call: Call, id: ModelId, body: EffectsRequest, format: TableFormat = "json") -> Response:
    """Gives the change in the predicted response, averaged over the rows, as `marginaleffects::avg_slopes` does."""
    return await call.answer(questions.effects, id, body, format)


@router.get(
    "/fit/{id}/random-effects",
    operation_id="getRandomEffects",
    summary="Read a mixed model's random effects",
    response_model=RandomEffects,
    **_CSV,
)
async def random_effects(call: Call, id: ModelId, format: TableFormat = "json") -> Response:
    """Gives each group's departure from the fixed coefficients, as lme4's `ranef` does."""
    return await call.answer(questions.get_random_effects, id, format)
