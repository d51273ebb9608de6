"""Asking about stored models."""

from app.diagnostics.diagnose import diagnose, diagnostic_columns
from app.inference.anova import anova
from app.inference.compare import compare_models
from app.inference.profile import profile_intervals
from app.models.summary import summarise
from app.models.text import summary_text
from app.operations.context import Context
from app.operations.results import Columns, Document
from app.schemas.anova import Anova, Comparison, ComparisonRequest
from app.schemas.diagnostics import Diagnostics
from app.schemas.fit import Summary
from app.schemas.queries import AnovaQuery, DiagnosticsQuery, SummaryQuery

_ROWS_BY_DEFAULT = 1000


def get_summary(context: Context, reference: str, query: SummaryQuery) -> Summary | Document:
    model, profile = context.model(reference), None
    if query.intervals == "profile":
        profile = profile_intervals(context.with_rows(model), query.conf_level or model.spec.conf_level)
    summary = summarise(model, query.conf_level, profile)
    return Document(summary_text(summary), "text/plain") if query.format == "text" else summary


def get_diagnostics(context: Context, reference: str, query: DiagnosticsQuery) -> Diagnostics | Columns:
    fitted = context.fitted(reference)
    if query.format == "csv":
        return Columns(*diagnostic_columns(fitted, query.sort, query.offset, query.limit))
    return diagnose(fitted, query.sort, query.offset, _ROWS_BY_DEFAULT if query.limit is None else query.limit)


def get_anova(context: Context, reference: str, query: AnovaQuery) -> Anova:
    return anova(context.fitted(reference), query.type)


def compare(context: Context, request: ComparisonRequest) -> Comparison:
    return compare_models([context.model(reference) for reference in request.model_ids], context.with_rows)
