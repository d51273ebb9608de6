"""A refusal as RFC 9457 describes it."""

from http import HTTPStatus
from typing import Self

from pydantic import Field

from app.errors import ErrorCode, Problem, Suggestion
from app.schemas.base import Shape

_STATUS: dict[ErrorCode, int] = {
    "malformed_body": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "forbidden_source": 403,
    "forbidden_host": 403,
    "cross_site_request": 403,
    "not_found": 404,
    "model_not_found": 404,
    "dataset_not_found": 404,
    "job_not_found": 404,
    "method_not_allowed": 405,
    "upload_timeout": 408,
    "model_in_use": 409,
    "dataset_in_use": 409,
    "dataset_changed": 409,
    "idempotency_conflict": 409,
    "precondition_failed": 412,
    "too_large": 413,
    "unsupported_media_type": 415,
    "internal_error": 500,
    "worker_lost": 500,
    "busy": 503,
    "source_unavailable": 503,
    "store_unavailable": 503,
    "store_full": 507,
}


def status_of(code: ErrorCode) -> int:
    return _STATUS.get(code, 422)


class FieldError(Shape):
    field: str
    """The request field, with dots between nested names."""
    message: str
    """What is wrong with it."""


class ProblemDetails(Shape):
    """Why a request was refused."""

    type: str = "about:blank"
    """Always `about:blank`; `code` tells problems apart."""
    title: str
    """The name of the HTTP status."""
    status: int
    """The HTTP status."""
    detail: str
    """The cause, and what to do."""
    code: ErrorCode
    """A stable name for the kind of problem."""
    column: str | None
    """The column concerned."""
    term: str | None
    """The term concerned."""
    rows: list[int] | None
    """The first few rows concerned, counted from 1."""
    position: int | None
    """The character of the formula concerned, counted from 1."""
    errors: list[FieldError]
    """The faults by field: for `invalid_request`, and for any in `subset`."""
    suggestions: list[Suggestion] = Field(default_factory=list)
    """Changes to the request that get past the cause, the likeliest first."""
    request_id: str | None
    """The request's id in the logs."""

    @classmethod
    def of(cls, problem: Problem, request_id: str | None = None) -> Self:
        status = status_of(problem.code)
        return cls(
            title=HTTPStatus(status).phrase,
            status=status,
            detail=problem.detail,
            code=problem.code,
            column=problem.column,
            term=problem.term,
            rows=problem.rows,
            position=problem.position,
            errors=[FieldError(field=field, message=message) for field, message in problem.fields],
            suggestions=[one for one in problem.suggestions if isinstance(one, Suggestion)],
            request_id=request_id,
        )
