"""Asking about stored models."""

import numpy as np
import pyarrow as pa

from app.diagnostics.diagnose import diagnose, diagnostic_columns
from app.engine.stream import Whole
from app.engine.supervision import checkpoint
from app.formula.operators import number
from app.inference.anova import anova
from app.inference.compare import compare_models
from app.inference.effects import average_effects
from app.inference.hypotheses import covariance_matrix, wald_tests
from app.inference.means import marginal_means
from app.operations.context import Context
from app.operations.results import Columns, Document
from app.prediction.inverse import invert
from app.reporting.summary import summarise
from app.reporting.table import table_of_models
from app.reporting.table_formats import WRITERS, as_cells
from app.reporting.text import summary_text
from app.schemas.anova import Anova, Comparison, ComparisonRequest
from app.schemas.diagnostics import Diagnostics
from app.schemas.model_table import ModelTable, ModelTableQuery, ModelTableRequest
from app.schemas.queries import AnovaQuery, DiagnosticsQuery, SummaryQuery, TableFormat
from app.schemas.questions import (
    CovarianceMatrix,
    Effects,
    EffectsRequest,
    Hypotheses,
    HypothesesRequest,
    Inverse,
    InverseRequest,
    Means,
    MeansRequest,
    RandomEffects,
)
from app.schemas.summary import Summary

_ROWS_BY_DEFAULT = 1000


def get_summary(context: Context, reference: str, query: SummaryQuery) -> Summary | Document | Columns:
    model, profile = context.model(reference), None
    if query.intervals == "profile":
        profile = model.kind.profile_intervals(context.with_rows(model), query.conf_level or model.spec.conf_level)
    aliases = [found.alias for found in context.store.aliases.all(context.owner, model.identity.id)]
    summary = summarise(model, query.conf_level, profile, aliases)
    if query.format == "csv":
        return Columns.of_records(summary.coefficients, summary.warnings)
    return Document(summary_text(summary, model.kind), "text/plain") if query.format == "text" else summary


def get_diagnostics(context: Context, reference: str, query: DiagnosticsQuery) -> Diagnostics | Columns:
    fitted = context.fitted_for("diagnostics", reference)
    if query.format == "csv":
        return Columns(*diagnostic_columns(fitted, query.sort, query.offset, query.limit))
    by_default = _ROWS_BY_DEFAULT if isinstance(fitted.rows.pieces, Whole) or query.sort != "row" or query.offset else 0
    return diagnose(fitted, query.sort, query.offset, by_default if query.limit is None else query.limit)


def get_anova(context: Context, reference: str, query: AnovaQuery) -> Anova:
    return anova(context.fitted_for("anova", reference), query.type)


def compare(context: Context, request: ComparisonRequest) -> Comparison:
    return compare_models(
        [context.model_for("compare", reference) for reference in request.model_ids], context.with_rows
    )


def get_covariance(context: Context, reference: str, format: TableFormat) -> CovarianceMatrix | Columns:
    found = covariance_matrix(context.model_for("covariance", reference))
    if format == "json":
        return found
    columns = zip(found.terms, map(number, np.array(found.covariance)), strict=True)
    return Columns([[("term", pa.array(found.terms)), *columns]], found.warnings)


def get_hypotheses(
    context: Context, reference: str, request: HypothesesRequest, format: TableFormat
) -> Hypotheses | Columns:
    found = wald_tests(context.model_for("test", reference), request, context.limits)
    return Columns.of_records(found.hypotheses, found.warnings) if format == "csv" else found


def means(context: Context, reference: str, request: MeansRequest, format: TableFormat) -> Means | Columns:
    found = marginal_means(context.fitted_for("means", reference), request)
    return Columns.of_records([*found.means, *found.comparisons], found.warnings) if format == "csv" else found


def effects(context: Context, reference: str, request: EffectsRequest, format: TableFormat) -> Effects | Columns:
    found = average_effects(context.fitted_for("effects", reference), request)
    return Columns.of_records(found.effects, found.warnings) if format == "csv" else found


def inverse(context: Context, reference: str, request: InverseRequest, format: TableFormat) -> Inverse | Columns:
    found = invert(context.model_for("inverse", reference), request, context.limits)
    return Columns.of_records(found.estimates, found.warnings) if format == "csv" else found


def tabulate(context: Context, request: ModelTableRequest, query: ModelTableQuery) -> ModelTable | Columns | Document:
    table = table_of_models([context.with_rows(context.model(reference)) for reference in request.model_ids], request)
    if query.format == "csv":
        head, *rows = as_cells(table, exact=True)
        return Columns([[(name, pa.array(cells)) for name, *cells in zip(head, *rows, strict=True)]], table.warnings)
    if query.format == "json":
        return table
    write, media_type = WRITERS[query.format]
    return Document(write(table), media_type)


def get_random_effects(context: Context, reference: str, format: TableFormat) -> RandomEffects | Columns:
    model = context.model_for("random_effects", reference)
    checkpoint(cells=100 * sum(part.most_levels for part in model.predictor.group_effects))
    effects, warnings = model.kind.random_effects(model), model.warnings_about("estimates")
    if format == "csv":
        return Columns.of_records(effects, warnings)
    context.limits.check_json_rows(len(effects))
    return RandomEffects(effects=effects, warnings=warnings)
