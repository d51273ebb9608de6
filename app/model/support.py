"""Which questions a model answers: those that its kind declares, less those that its table or its options rule out."""

from typing import get_args

from app.errors import Problem, not_in_pieces
from app.formula.evaluate import not_learnt
from app.model.kind import RESIDUAL_PICTURES
from app.model.model import Model
from app.model.sql import check_sql
from app.schemas.fit import Picture, Question

_NO_ROWS = "This needs the model's rows, and it was imported or stored with `keep_rows: false`. Fit it again."
_QUESTIONS: tuple[Question, ...] = get_args(Question)
_NEED_EVERY_TERM = ("predict", "evaluate", "simulate", "export", "sql", "inverse")
PICTURES_WITHOUT_ROWS = ("coefficients", "random-effects", "path", "cross-validation")


def supported(model: Model) -> list[Question]:
    return [question for question in _QUESTIONS if refusal(model, question) is None]


def pictures_of(model: Model) -> list[Picture]:
    """The pictures that can be drawn of a model."""
    has_rows = model.origin.rows_kept and not model.origin.is_in_parts
    lacking = {*(() if model.spec.is_binomial else ("calibration", "roc"))}
    if not model.kind.has_residuals(model):
        lacking |= {*RESIDUAL_PICTURES, "leverage", "calibration", "roc", "added_variables"}
    if len(model.design.names) == model.design.intercept:
        lacking |= {"added_variables", "proportional-hazards"}
    if isinstance(model.spec.lambda_, float):
        lacking.add("cross-validation")
    if not model.design.names:
        lacking.add("coefficients")
    return [own for own in model.kind.pictures if own not in lacking and (has_rows or own in PICTURES_WITHOUT_ROWS)]


def require_picture(model: Model, picture: Picture) -> None:
    if picture in (drawn := pictures_of(model)):
        return
    if picture in model.kind.pictures and picture not in PICTURES_WITHOUT_ROWS:
        if not model.origin.rows_kept:
            raise rows_not_kept()
        if model.origin.is_in_parts:
            raise not_in_pieces("This picture")
        if not model.kind.has_residuals(model):
            raise Problem("not_supported", "The fit leaves no residual variation, so there is nothing to diagnose.")
    why = " That is of a binomial model's chances." if picture in ("calibration", "roc") else ""
    raise Problem("not_supported", f"This model has no picture `{picture}`.{why} It has {', '.join(drawn) or 'none'}.")


def require(model: Model, question: Question) -> None:
    if problem := refusal(model, question):
        raise problem


def refusal(model: Model, question: Question) -> Problem | None:
    """Why the model does not answer the question; None if it does."""
    kind = model.kind
    if question not in kind.questions:
        known = f"It answers {', '.join(kind.questions)}."
        return Problem(
            "not_supported", f"{kind.title} does not answer `{question}`. {kind.reason(model, question) or known}"
        )
    if reason := kind.rules_out(model, question):
        return Problem("not_supported", f"This model does not answer `{question}`. {reason}")
    if question in kind.questions_from_rows and not model.origin.rows_kept:
        return rows_not_kept()
    if question == "compare" and model.origin.is_in_parts:
        return not_in_pieces("A comparison of models")
    if question in _NEED_EVERY_TERM and model.unlearnt_calls:
        return not_learnt(model.unlearnt_calls[0])
    if question == "inverse" and not any(own.type == "number" and own.min < own.max for own in model.variables):
        return Problem("not_supported", "The model has no numeric variable to solve for.")
    if question == "simulate" and model.family.is_quasi:
        detail = f"The {model.spec.family} family states a mean and a variance, but no distribution to draw from."
        return Problem("not_supported", f"{detail} Fit `negative_binomial`, `poisson` or `binomial` instead.")
    if question == "sql":
        try:
            check_sql(model)
        except Problem as problem:
            return problem
    return None


def rows_not_kept() -> Problem:
    return Problem("rows_not_kept", _NO_ROWS)
