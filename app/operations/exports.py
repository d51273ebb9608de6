"""Exporting and importing models."""

from dataclasses import replace

import numpy as np

from app.engine.supervision import checkpoint
from app.errors import invalid_field, quote
from app.formula.evaluate import Scope
from app.model.identity import new_identity
from app.model.model import Model
from app.model.sql import prediction_sql
from app.operations.context import Context
from app.operations.once import Once
from app.operations.results import Answer, Document
from app.prediction.forecast import forecast
from app.records.export import export_record, import_record, refusing_damage
from app.reporting.summary import summarise
from app.schemas.export import Export, invalid_model
from app.schemas.queries import ExportQuery, ImportQuery
from app.settings import Limits
from app.tables.column import Frame


def export_model(context: Context, reference: str, query: ExportQuery) -> Export | Document:
    if (query.format == "sql") != (query.dialect is not None):
        raise invalid_field("dialect", "it goes with `format=sql`, and is one of sqlite, postgresql and duckdb.")
    fitted = context.fitted_for("sql" if query.dialect else "export", reference)
    checkpoint(cells=10 * len(fitted.model.design.names) ** 2)
    if query.dialect:
        return Document(prediction_sql(fitted.model, query.dialect, context.limits) + "\n", "text/plain")
    return export_record(fitted)


def import_model(context: Context, export: Export, query: ImportQuery, key: str | None) -> Answer:
    once = Once(context, export, key, purpose=query.model_dump_json())

    def store() -> bytes:
        model = import_record(export, context.limits)
        model = replace(model, identity=new_identity(query.name or model.identity.name, query.ttl_seconds))
        with refusing_damage():
            _rehearse(model, context.limits)
            answer = Answer.of(summarise(model), context.limits)
        return context.store.models.save(once.receipt(answer.json), [context.with_rows(model)])

    return once.answer(store)


def _rehearse(model: Model, limits: Limits) -> None:
    """Predicts two rows, which shows whether each term gives the columns that the record claims for it."""
    columns = {}
    for variable in model.variables:
        known, typical = model.columns[variable.name], (model.typical or {}).get(variable.name)
        values = [0.0] if typical is None else typical.stored or [variable.min, variable.max]
        columns[variable.name] = known.holding(np.array([values[0], values[-1]]))
    frame = Frame(np.array([1, 2]), columns)
    variables = model.design.evaluate(Scope(frame, model.design.learnt, limits, refuses_non_finite=False))
    for factor in (factor for term in model.design.terms for factor in term.factors):
        column = variables[factor.text]
        is_numeric = column.kind in ("number", "date")
        if is_numeric != (factor.levels is None) or (is_numeric and column.values.size != 2 * len(factor.suffixes)):
            raise invalid_model(f"{quote(factor.text)} does not give the columns that it has coefficients for")
    forecast(model, frame, model.spec.conf_level, limits, refuse_unknown=False, refuse_non_finite=False)
