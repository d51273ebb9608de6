"""Predictions as a JSON result, or as columns beside the input's."""

from collections.abc import Iterable
from itertools import product, repeat
from math import isnan, nan

import numpy as np

from app.arrays import Floats
from app.engine.supervision import checkpoint
from app.errors import Problem, suggest
from app.formula.operators import logical, number
from app.model.contrasts import records
from app.model.model import Model
from app.model.units import own_units
from app.notices import about_rows
from app.prediction.forecast import Forecast, forecast, load_new_rows, open_new_rows
from app.schemas.base import Notice
from app.schemas.predict import BackTransformed, Prediction, Predictions, PredictRequest, Survival
from app.schemas.table import SentCell
from app.settings import Limits
from app.tables.column import Column, Frame, number_label
from app.tables.data_cells import DataCells
from app.tables.export import Named
from app.tables.source import TableSource
from app.tables.table import Table

_MORE, _FEWER = "tens of chances in a JSON answer", "Send fewer rows or `times`, or ask for `format=csv`."


def predict_rows(model: Model, source: TableSource, request: PredictRequest) -> Predictions:
    table, cells, frame = _read(model, source, request)
    table.limits.check_json_rows(len(frame))
    kept: Iterable[dict[str, SentCell] | None] = repeat(None)
    if keep := request.keep:
        size = len(frame) * sum(len(name) + 10 for name in keep)
        table.limits.check("max_answer_bytes", size, "bytes in the answer", "Keep fewer columns, or ask for CSV.")
        kept = (dict(zip(keep, row, strict=True)) for row in zip(*map(cells.as_sent, keep), strict=True))
    found, restored = _forecast(model, frame, request, source.limits)
    back: Iterable[BackTransformed | None] = repeat(None)
    if restored:
        rows = zip(*(values.tolist() for values in restored.values()), strict=True)
        back = (BackTransformed(fit=fit, pred_low=low, pred_high=high, mean=mean) for fit, low, high, mean in rows)
    numbers = zip(*(values.tolist() for values in (*found.numbers.values(), found.eta)), strict=True)
    table.limits.check(
        "max_json_rows", len(frame) * (len(request.times or ()) + len(found.probabilities)) // 10, _MORE, _FEWER
    )
    others = zip(
        back, kept, _chances(found), _curves(request, _survival(model, found, request, table.limits)), strict=False
    )
    predictions: list[Prediction] = [
        {
            "row": row,
            "fit": fit,
            "std_error": std_error,
            "conf_low": conf_low,
            "conf_high": conf_high,
            "pred_low": pred_low,
            "pred_high": pred_high,
            "link_fit": eta,
            "probabilities": chances,
            "most_likely": (chances and max(chances, key=chances.__getitem__)) or None,
            "survival": curve,
            "extrapolation": None if isnan(fit) and not chances else outside,
            "back_transformed": None if isnan(fit) else own,
            "values": values,
        }
        for row, (fit, std_error, conf_low, conf_high, pred_low, pred_high, eta), outside, (
            own,
            values,
            chances,
            curve,
        ) in zip(frame.rows.tolist(), numbers, found.extrapolation.tolist(), others, strict=False)
    ]
    return Predictions(
        model_id=model.identity.id,
        response=model.design.response,
        conf_level=found.level,
        predictions=predictions,
        source=table.source,
        warnings=table.warnings + found.warnings,
    )


def predict_columns(model: Model, source: TableSource, request: PredictRequest) -> tuple[list[Named], list[Notice]]:
    """The input's columns with the predictions beside them."""
    table, cells, frame = _read(model, source, request)
    found, restored = _forecast(model, frame, request, source.limits)
    added = {name: number(values) for name, values in found.numbers.items()}
    added |= {"link_fit": number(found.eta)} if model.kind.has_link else {}
    added |= {f"probability_{outcome}": number(values) for outcome, values in found.probabilities.items()}
    has_answer = found.usable if found.probabilities else ~np.isnan(found.numbers["fit"])
    if found.probabilities:
        likeliest = np.argmax(list(found.probabilities.values()), axis=0)
        added["most_likely"] = Column("category", np.where(has_answer, likeliest, nan), tuple(found.probabilities))
    survival = _survival(model, found, request, table.limits)
    for (at, time), (name, values) in product(enumerate(request.times or ()), survival.items()):
        added[f"survival_{number_label(time)}{'' if name == 'estimate' else f'_{name}'}"] = number(values[:, at])
    added["extrapolation"] = logical(np.where(has_answer, found.extrapolation, nan))
    added |= {f"back_transformed_{name}": number(values) for name, values in restored.items()}
    given = [
        (f"{name}_input" if name in added else name, text)
        for name, text in table.as_sent(cells.positions, request.keep)
        if name or text.null_count < len(text)
    ]
    return [[*given, *added.items()]], table.warnings + found.warnings


def _survival(model: Model, found: Forecast, request: PredictRequest, limits: Limits) -> dict[str, Floats]:
    """The estimates and their ends at each of `times`. Any warning joins the forecast's."""
    if request.times is None:
        return {}
    limits.check("max_cells", cells := 3 * len(found.eta) * len(request.times), "survival estimates", _FEWER)
    checkpoint(cells=cells * (len(model.design.names) + 1) + 10_000 * len(request.times))
    numbers, warnings = model.kind.survival(model, found.rows, found.usable, np.array(request.times), found.level)
    found.warnings.extend(warnings)
    return numbers


def _curves(request: PredictRequest, survival: dict[str, Floats]) -> Iterable[list[Survival] | None]:
    if request.times is None:
        return repeat(None)
    times = request.times
    return (
        [
            Survival(time=t, estimate=own, conf_low=low, conf_high=high)
            for t, own, low, high in zip(times, *row, strict=True)
        ]
        for row in zip(*(values.tolist() for values in survival.values()), strict=True)
    )


def _chances(found: Forecast) -> Iterable[dict[str, float] | None]:
    """Each row's chance of each outcome."""
    if not found.probabilities:
        return repeat(None)
    return (None if isnan(sum(row.values())) else row for row in records(found.probabilities))


def _read(model: Model, source: TableSource, request: PredictRequest) -> tuple[Table, DataCells, Frame]:
    table, types = open_new_rows(model, source)
    cells = load_new_rows(source, table, types, request.keep or ())
    return table, cells, cells.read_like(types, allow_infinite=request.on_non_finite == "null")


def _forecast(
    model: Model, frame: Frame, request: PredictRequest, limits: Limits
) -> tuple[Forecast, dict[str, Floats]]:
    """The forecast; and for a log or root response, its fit, interval and mean in the column's own units."""
    level = request.conf_level or model.spec.conf_level
    refusals = {
        "refuse_unknown": request.on_unknown_level == "error",
        "refuse_non_finite": request.on_non_finite == "error",
    }
    try:
        found = forecast(model, frame, level, limits, **refusals)
    except Problem as problem:
        if problem.code == "non_finite_value":
            problem.suggestions = [suggest("Give such rows no prediction", on_non_finite="null")]
        raise
    if not (units := own_units(model.design)).function:
        return found, {}
    restored = {name: units.restore(found.numbers[name]) for name in ("fit", "pred_low", "pred_high")}
    restored["mean"] = units.mean(found.numbers["fit"], model.measures.smearing)
    overflows = np.isinf(restored["fit"]) | np.isinf(restored["pred_high"])
    message = "transformed back, the prediction is too large for a floating-point number."
    found.warnings.extend(about_rows("undefined_statistic", frame.rows[overflows], message))
    return found, restored
