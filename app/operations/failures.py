"""What the log is told of an operation that failed."""

from app.errors import Problem
from app.logs import describe
from app.schemas.problem import status_of


def for_the_log(problem: Problem, error: Exception) -> dict[str, object]:
    """A fault of the service's own, unlike one of the request's, quotes no user and so can be told in full."""
    if problem.code == "internal_error":
        return {"code": problem.code, **describe(error)}
    return {
        "code": problem.code,
        **({"cause": problem.cause or problem.detail} if status_of(problem.code) > 500 else {}),
    }
