"""Predictions as a JSON result, or as columns beside the input's."""

from collections.abc import Iterable
from itertools import count, repeat
from math import isnan, nan

import numpy as np

from app.analysis.back_transform import own_units
from app.analysis.forecast import Forecast, forecast, read_rows
from app.analysis.model import Model
from app.analysis.rows import check_json_rows
from app.formula.operators import logical, number
from app.schemas.base import Notice
from app.schemas.predict import BackTransformed, Prediction, Predictions, PredictRequest
from app.tables.column import Frame
from app.tables.export import Named
from app.tables.table import Table

_BACK = ("fit", "pred_low", "pred_high")


def predict(model: Model, table: Table, request: PredictRequest) -> Predictions:
    frame = read_rows(model, table)
    check_json_rows(len(frame), table.limits)
    level, found = _forecast(model, frame, table, request)
    back: Iterable[BackTransformed | None] = repeat(None)
    if (units := own_units(model.design)).function:
        restored = zip(*(units.restore(found.numbers[name]).tolist() for name in _BACK), strict=True)
        back = (BackTransformed(fit=fit, pred_low=low, pred_high=high) for fit, low, high in restored)
    numbers = zip(*(values.tolist() for values in found.numbers.values()), strict=True)
    predictions: list[Prediction] = [
        {
            "row": row,
            "fit": fit,
            "std_error": std_error,
            "conf_low": conf_low,
            "conf_high": conf_high,
            "pred_low": pred_low,
            "pred_high": pred_high,
            "extrapolation": None if isnan(fit) else outside,
            "back_transformed": None if isnan(fit) else own,
        }
        for row, (fit, std_error, conf_low, conf_high, pred_low, pred_high), outside, own in zip(
            count(1), numbers, found.extrapolation.tolist(), back
        )
    ]
    return Predictions(
        model_id=model.summary.id,
        response=model.design.response,
        conf_level=level,
        predictions=predictions,
        source=table.source,
        warnings=table.warnings + found.warnings,
    )


def predict_columns(model: Model, table: Table, request: PredictRequest) -> tuple[Named, list[Notice]]:
    """The input's columns with the predictions beside them."""
    _, found = _forecast(model, read_rows(model, table), table, request)
    added = {name: number(values) for name, values in found.numbers.items()}
    added["extrapolation"] = logical(np.where(np.isnan(found.numbers["fit"]), nan, found.extrapolation))
    if (units := own_units(model.design)).function:
        added |= {f"back_transformed_{name}": number(units.restore(found.numbers[name])) for name in _BACK}
    given = [
        (f"{name}_input" if name in added else name, cells)
        for name, cells in table.everything()
        if name or cells.filled().any()
    ]
    return [*given, *added.items()], table.warnings + found.warnings


def _forecast(model: Model, frame: Frame, table: Table, request: PredictRequest) -> tuple[float, Forecast]:
    level = request.conf_level or model.summary.conf_level
    return level, forecast(model, frame, level, table.limits, refuse_unknown=request.on_unknown_level == "error")
