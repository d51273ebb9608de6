"""Which questions a model answers: those that its kind declares, less those that its table or its options rule out."""

from typing import get_args

from app.errors import Problem, not_in_pieces
from app.formula.evaluate import not_learnt
from app.model.model import Model
from app.model.sql import check_sql
from app.schemas.fit import Question

_NO_ROWS = "This needs the model's rows, and it was imported or stored with `keep_rows: false`. Fit it again."
_NEED_EVERY_TERM = ("predict", "evaluate", "simulate", "export", "sql")


def supported(model: Model) -> list[Question]:
    return [question for question in get_args(Question) if refusal(model, question) is None]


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
    if question in kind.questions_from_rows and not model.origin.rows_kept:
        return rows_not_kept()
    if question == "compare" and model.origin.is_in_parts:
        return not_in_pieces("A comparison of models")
    if question in _NEED_EVERY_TERM and model.unlearnt_calls:
        return not_learnt(model.unlearnt_calls[0])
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
