"""Which new rows a model can answer for."""

import numpy as np

from app.arrays import Floats, Mask
from app.errors import Problem, name_rows, quote, suggest
from app.formula.references import columns_of
from app.model.model import Model
from app.notices import about_rows
from app.schemas.base import Notice
from app.spelling import option
from app.tables.column import Column, Frame


def usable_rows(
    model: Model, frame: Frame, variables: dict[str, Column], encoded: dict[str, Floats], *, refuse_unknown: bool
) -> tuple[Mask, list[Notice]]:
    """The rows that have every value and no unseen category, and a warning about the others."""
    missing, unknown, warnings = np.zeros(len(frame), dtype=bool), np.zeros(len(frame), dtype=bool), []
    known = model.predictor.known_levels
    for part in model.predictor.group_effects:
        encoded = encoded | part.positions(variables)
    for text, column in variables.items():
        gaps = np.isnan(column.values) if column.values.ndim == 1 else np.isnan(column.values).any(axis=1)
        if gaps.any():
            broken = gaps & frame.complete(columns_of([model.design.nodes[text]], frame.columns))
            warnings += about_rows("non_finite_value", frame.rows[broken], f"{text} has no finite value.")
            missing, unknown = missing | (gaps & ~broken), unknown | broken
        levels = known.get(text) or (model.design.factors[text].levels if text in encoded else None)
        if levels and (unseen := np.isnan(encoded[text]) & ~gaps).any():
            labels = column.take(unseen).as_category(text).without_unused_levels().levels
            rows, name = frame.rows[unseen], next(iter(columns_of([model.design.nodes[text]], frame.columns)), None)
            message = f"{text} is {quote(*labels)}, which the model has not seen. It knows {quote(*levels)}."
            if refuse_unknown:
                detail = f"In {name_rows(rows)}, {message} Correct it, or send {option('on_unknown_level', 'null')}."
                ways = [suggest("Give such rows no prediction", on_unknown_level="null")]
                raise Problem("unknown_level", detail, column=name, term=text, rows=rows, suggestions=ways)
            warnings += about_rows("unknown_level", rows, message, name)
            unknown |= unseen
    if missing.any():
        gaps_in = [name for name, column in frame.columns.items() if np.isnan(column.values[missing]).any()]
        message = f"a value is missing in {quote(*gaps_in)}, so there is no prediction."
        warnings += about_rows("rows_dropped", frame.rows[missing], message, next(iter(gaps_in), None))
    return ~(missing | unknown), warnings
