from typing import Any

from fastapi import Response

from app.api.call import ONCE_OR_AS_JOB, Call, ModelId
from app.api.responses import also
from app.api.route import new_router
from app.api.routes.jobs import AS_JOB, accept
from app.operations import prediction
from app.schemas.predict import Predictions, PredictRequest
from app.schemas.queries import TableFormat
from app.schemas.scores import CrossValidation, CrossValidationRequest, Evaluation, EvaluationRequest
from app.schemas.simulate import NormalRequest, ResponsesRequest, Simulation

router = new_router("Regression")
simulation_router = new_router("Simulation")

_TABLE: dict[str, Any] = {"response_model": Simulation, "responses": also("text/csv")}


@router.post(
    "/predict", operation_id="predict", summary="Predict", response_model=Predictions, responses=also("text/csv")
)
async def predict(call: Call, body: PredictRequest, format: TableFormat = "json") -> Response:
    """Predicts each row with its intervals, as R's `predict` does, and flags any that lies outside the data fitted."""
    if call.is_small and format == "json" and (model := prediction.instant_model(call.context, body)):
        return call.answer_now(prediction.predict, body, format, model)
    return await call.answer(prediction.predict, body, format, None)


@router.post("/fit/{id}/evaluate", operation_id="evaluate", summary="Score a model on other rows")
async def evaluate(call: Call, id: ModelId, body: EvaluationRequest) -> Evaluation:
    """Measures how well the model predicts a table that holds the response."""
    return await call.run(prediction.evaluate_model, id, body)


@router.post(
    "/fit/cross-validate",
    operation_id="crossValidate",
    summary="Cross-validate a formula",
    response_model=CrossValidation,
    responses=AS_JOB,
    openapi_extra=ONCE_OR_AS_JOB,
)
async def cross_validate(call: Call, body: CrossValidationRequest) -> Response:
    """Each row is predicted by a fit without its fold. Nothing is stored."""
    if call.wants_job:
        return await accept(call, "cross_validate", body)
    return await call.answer(prediction.cross_validate_formula, body)


@simulation_router.post("/simulate", operation_id="simulate", summary="Draw correlated normal data", **_TABLE)
async def normal(call: Call, body: NormalRequest, format: TableFormat = "json") -> Response:
    """Draws from a multivariate normal, as `MASS::mvrnorm` does. A seed repeats Fitline's draws, and not R's."""
    return await call.answer(prediction.simulate_normal, body, format)


@simulation_router.post(
    "/fit/{id}/simulate", operation_id="simulateResponses", summary="Draw responses from a model", **_TABLE
)
async def responses(call: Call, id: ModelId, body: ResponsesRequest, format: TableFormat = "json") -> Response:
    """Draws new responses from the fitted model, for its own rows or for a table."""
    return await call.answer(prediction.simulate_responses, id, body, format)
