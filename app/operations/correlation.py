"""Correlating columns."""

from app.correlation import difference, matrix, pair
from app.errors import invalid_field
from app.operations.context import Context
from app.schemas.correlation import (
    Correlation,
    CorrelationDifference,
    CorrelationRequest,
    DifferenceRequest,
    PairRequest,
    SummaryCorrelation,
    SummaryStatistics,
)
from app.schemas.matrix import CorrelationMatrix, MatrixRequest
from app.tables.table import Table

_PLAIN = {"x", "y", "data", "method", "conf_level", "alternative"}


def correlate(context: Context, request: CorrelationRequest) -> Correlation:
    return pair.correlate(*open_pair(context, request), request)


def is_instant(request: CorrelationRequest) -> bool:
    """Whether a small request is sure to take a few milliseconds at most."""
    return request.method == "pearson" and request.model_fields_set <= _PLAIN


def correlate_matrix(context: Context, request: MatrixRequest) -> CorrelationMatrix:
    table = context.source(request).open(request.columns or [])
    return matrix.correlate_matrix(table, matrix.read_matrix(table, request), request)


def correlate_summary(context: Context, request: SummaryStatistics) -> SummaryCorrelation:
    return pair.correlate_summary(request)


def compare_correlations(context: Context, request: DifferenceRequest) -> CorrelationDifference:
    return difference.compare_correlations(context.source(request), request)


def open_pair(context: Context, request: PairRequest) -> tuple[Table, str, str]:
    """The table and the names of x and y, which come as two names beside a table or as two arrays."""
    x, y, source = request.x, request.y, context.source(request)
    if isinstance(x, str) and isinstance(y, str):
        return source.open([x, y]), x, y
    if isinstance(x, str) or isinstance(y, str) or request.data is not None or request.dataset_id is not None:
        raise invalid_field("x", "send x and y as two arrays, or as two column names beside a table.")
    return source.inline({"x": x, "y": y}), "x", "y"
