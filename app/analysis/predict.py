"""Predictions as a JSON result, or as columns beside the input's."""

from math import nan

import numpy as np

from app.analysis.back_transform import own_units
from app.analysis.forecast import forecast, read_rows
from app.analysis.model import Model
from app.analysis.rows import check_json_rows
from app.formula.operators import logical, number
from app.schemas.base import Notice
from app.schemas.predict import Predictions, PredictRequest
from app.tables.export import Named
from app.tables.table import Table

_BACK = ("fit", "pred_low", "pred_high")


def predict(model: Model, table: Table, request: PredictRequest) -> Predictions:
    frame = read_rows(model, table)
    check_json_rows(len(frame), table.limits)
    level = request.conf_level or model.summary.conf_level
    found = forecast(model, frame, level, table.limits, refuse_unknown=request.on_unknown_level == "error")
    units = own_units(model.design)
    columns = {name: values.tolist() for name, values in found.numbers.items()}
    answered = ~np.isnan(found.numbers["fit"])
    columns["row"] = frame.rows.tolist()
    columns["extrapolation"] = np.where(answered, found.extrapolation, None).tolist()  # type: ignore[call-overload]
    columns["back_transformed"] = [None] * len(frame)
    if units.function:
        back = np.array([units.restore(found.numbers[name]) for name in _BACK]).T.tolist()
        columns["back_transformed"] = [
            dict(zip(_BACK, row, strict=True)) if ok else None for row, ok in zip(back, answered, strict=True)
        ]
    return Predictions(
        model_id=model.summary.id,
        response=model.design.response,
        conf_level=level,
        predictions=[dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)],
        source=table.source,
        warnings=table.warnings + found.warnings,
    )


def predict_columns(model: Model, table: Table, request: PredictRequest) -> tuple[Named, list[Notice]]:
    """The input's columns with the predictions beside them."""
    level = request.conf_level or model.summary.conf_level
    frame = read_rows(model, table)
    found = forecast(model, frame, level, table.limits, refuse_unknown=request.on_unknown_level == "error")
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
