"""The coded refusals and warnings that every layer may raise."""

import errno
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal, SupportsInt

ErrorCode = Literal[
    "malformed_body",
    "unauthorized",
    "forbidden",
    "forbidden_source",
    "forbidden_host",
    "cross_site_request",
    "not_found",
    "model_not_found",
    "dataset_not_found",
    "job_not_found",
    "method_not_allowed",
    "upload_timeout",
    "model_in_use",
    "dataset_in_use",
    "dataset_changed",
    "idempotency_conflict",
    "precondition_failed",
    "too_large",
    "unsupported_media_type",
    "invalid_request",
    "limit_exceeded",
    "invalid_table",
    "ambiguous_value",
    "mixed_column",
    "identifier_column",
    "non_finite_value",
    "non_numeric_column",
    "unknown_column",
    "unknown_level",
    "unknown_function",
    "formula_syntax",
    "too_few_rows",
    "invalid_weights",
    "invalid_response",
    "separation",
    "not_converged",
    "invalid_matrix",
    "invalid_model",
    "rows_not_kept",
    "not_comparable",
    "not_supported",
    "internal_error",
    "worker_lost",
    "busy",
    "source_unavailable",
    "store_unavailable",
    "store_full",
]

WarningCode = Literal[
    "rows_dropped",
    "total_row",
    "header_rows",
    "files_skipped",
    "singletons_dropped",
    "numbers_as_text",
    "suspect_value",
    "column_skipped",
    "constant_column",
    "too_few_rows",
    "perfect_fit",
    "no_residual_df",
    "no_intercept",
    "aliased_terms",
    "response_as_predictor",
    "singular_fit",
    "new_group",
    "typical_group",
    "binary_response",
    "weights_as_counts",
    "separation",
    "overdispersion",
    "not_converged",
    "undefined_statistic",
    "approximate_quantiles",
    "extrapolation",
    "not_estimable",
    "unknown_level",
    "non_finite_value",
    "weights_needed",
    "constant_variance_assumed",
    "order_matters",
    "classical_tests",
    "not_nested",
    "signature_changed",
    "weak_instruments",
    "not_unique",
    "penalised",
    "no_solution",
    "different_rows",
]

FEW = 10


@dataclass(frozen=True)
class Suggestion:
    """A change to the request that gets past a refusal, a warning or a finding."""

    label: str
    """What the change does, in words for a button."""
    fields: dict[str, Any]
    """The fields to lay over the request. Null removes a field."""


@dataclass(frozen=True)
class Rewrite:
    """A suggestion from code that cannot see the request: to write `new` wherever it has `old`.

    Both are spelled as in a formula. An empty `new` drops the term.
    """

    label: str
    old: str
    new: str


def suggest(label: str, **fields: Any) -> Suggestion:
    return Suggestion(label, fields)


class Problem(Exception):
    """A refusal. `detail` names the cause and says what to do."""

    def __init__(
        self,
        code: ErrorCode,
        detail: str,
        *,
        column: str | None = None,
        term: str | None = None,
        rows: Iterable[SupportsInt] = (),
        position: int | None = None,
        fields: Sequence[tuple[str, str]] = (),
        suggestions: Sequence[Suggestion | Rewrite] = (),
        cause: str | None = None,
    ) -> None:
        """`cause` is for the log alone, and must hold none of the users' data."""
        super().__init__(detail)
        self.code, self.detail, self.cause = code, detail, cause
        self.column, self.term, self.position, self.fields = column, term, position, fields
        self.rows, self.suggestions = first_rows(rows), suggestions

    def __reduce__(self) -> tuple[object, ...]:
        """Lets a problem that is raised on a cluster's worker arrive whole."""
        return Problem, (self.code, self.detail), vars(self)


def invalid_field(field: str, message: str, *suggestions: Suggestion) -> Problem:
    return Problem("invalid_request", f"{field}: {message}", fields=[(field, message)], suggestions=suggestions)


def idle_field(field: str, message: str, *suggestions: Suggestion) -> Problem:
    """The refusal of a field that has no meaning beside the others. Its last suggestion is to leave the field out."""
    return invalid_field(field, message, *suggestions, Suggestion(f"Leave out {field}", {field: None}))


def not_in_pieces(what: str) -> Problem:
    detail = (
        f"{what} needs all the rows in memory at once, and a data set with a `uri` is read a piece at a time. "
        "Upload a sample of it instead."
    )
    return Problem("not_supported", detail)


def first_rows(rows: Iterable[SupportsInt]) -> list[int] | None:
    return [int(row) for row in islice(rows, FEW)] or None


def name_rows(rows: Iterable[SupportsInt]) -> str:
    """`row 3`, or `rows 3, 8, 11`."""
    numbers = [str(int(row)) for row in islice(rows, FEW + 1)]
    return f"row {numbers[0]}" if len(numbers) == 1 else f"rows {_first_few(numbers)}"


def quote(*texts: str) -> str:
    """Users' texts for a message: quoted, and cut short where they are long or many."""
    return _first_few([f"'{text[:80]}…'" if len(text) > 80 else f"'{text}'" for text in texts[: FEW + 1]])


def _first_few(items: list[str]) -> str:
    return ", ".join(items[:FEW]) + (" and more" if len(items) > FEW else "")


def as_problem(error: Exception) -> Problem:
    """What to tell the caller of any failure."""
    match error:
        case Problem():
            return error
        case RecursionError():
            return Problem("limit_exceeded", "The formula is nested too deeply. Flatten it.")
        case MemoryError():
            return Problem("busy", "The service ran short of memory, and nothing was done. Try again, or send less.")
        case OSError(errno=errno.ENOSPC | errno.EDQUOT | errno.EFBIG):
            return Problem("store_full", "The disk for temporary files is full, and nothing was done. Add space.")
    return Problem("internal_error", "The service has a fault. Please report it with this request's id.")
