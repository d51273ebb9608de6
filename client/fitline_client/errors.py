"""The service's refusals and warnings, as Python's own."""

import inspect
import warnings
from collections.abc import Iterable
from typing import Any


class FitlineError(Exception):
    """`code` is stable, and `detail` says what to do. Each of `suggestions` has the `fields` to change."""

    def __init__(self, problem: dict[str, Any]) -> None:
        super().__init__(problem)
        self.problem = problem
        self.code: str = problem["code"]
        self.detail: str = problem["detail"]
        self.status: int = problem["status"]
        self.suggestions: list[dict[str, Any]] = problem.get("suggestions", [])

    def __str__(self) -> str:
        return f"{self.code}: {self.detail}"


class FitlineWarning(UserWarning):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code, self.message = code, message

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


def warn(notices: Iterable[dict[str, Any]]) -> None:
    """Each is laid at the line that called this package."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    for notice in notices:
        warnings.warn(FitlineWarning(notice["code"], notice["message"]), stacklevel=level)
