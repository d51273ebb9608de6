"""Predicting, scoring predictions, and simulating."""

from app.model.model import Model
from app.model.support import require
from app.operations.context import Context
from app.operations.results import Columns
from app.prediction import normal, simulate
from app.prediction.cross_validation import cross_validate
from app.prediction.evaluation import evaluate
from app.prediction.predict import predict_columns, predict_rows
from app.prediction.simulate import Draw
from app.schemas.predict import Predictions, PredictRequest
from app.schemas.queries import TableFormat
from app.schemas.scores import CrossValidation, CrossValidationRequest, Evaluation, EvaluationRequest
from app.schemas.simulate import NormalRequest, ResponsesRequest, Simulation

_FEW_ROWS, _SHORT_FORMULA, _FEW_COLUMNS = 100, 500, 50


def predict(
    context: Context, request: PredictRequest, format: TableFormat, model: Model | None
) -> Predictions | Columns:
    """`model` is the request's, if it is already at hand."""
    model = model or context.model(request.model_id)
    source = context.source(request, model)
    require(model, "predict")
    return (
        Columns(*predict_columns(model, source, request)) if format == "csv" else predict_rows(model, source, request)
    )


def instant_model(context: Context, request: PredictRequest) -> Model | None:
    """The model, if it is at hand and a small request to it is sure to take milliseconds."""
    lists = request.data.values() if isinstance(request.data, dict) else [request.data]
    if request.dataset_id is not None or any(type(rows) is list and len(rows) > _FEW_ROWS for rows in lists):
        return None
    model = context.store.models.at_hand(context.owner, request.model_id)
    small = model and len(model.spec.formula) <= _SHORT_FORMULA and len(model.design.names) <= _FEW_COLUMNS
    # A mixed model's first prediction factorises its equations.
    return model if model and small and not model.design.random else None


def evaluate_model(context: Context, reference: str, request: EvaluationRequest) -> Evaluation:
    model = context.model_for("evaluate", reference)
    return evaluate(model, context.source(request, model), request)


def cross_validate_formula(context: Context, request: CrossValidationRequest) -> CrossValidation:
    return cross_validate(context.source(request), request)


def simulate_normal(context: Context, request: NormalRequest, format: TableFormat) -> Simulation | Columns:
    if format == "json":
        context.limits.check_json_rows(request.n)
        context.limits.check("max_answer_bytes", 20 * request.n * len(request.means), "bytes in the answer", "Use CSV.")
    return _in_format(context, normal.simulate_normal(request, context.limits), format)


def simulate_responses(
    context: Context, reference: str, request: ResponsesRequest, format: TableFormat
) -> Simulation | Columns:
    model = context.model_for("simulate", reference)
    source = context.source(request, model)
    if source.was_sent:
        return _in_format(context, simulate.simulate_rows(model, source, request), format)
    return _in_format(context, simulate.simulate_own_rows(context.with_rows(model), request), format)


def _in_format(context: Context, draw: Draw, format: TableFormat) -> Simulation | Columns:
    if format == "csv":
        return Columns([list(draw.columns.items())], draw.warnings, draw.seed)
    return draw.result(context.limits)
