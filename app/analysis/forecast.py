"""What a model says about new rows: their fit, its intervals, and whether to trust them."""

from dataclasses import dataclass
from math import nan

import numpy as np

from app.analysis.model import Model
from app.analysis.notices import about_rows
from app.analysis.rows import check_weights
from app.arrays import Floats, Mask
from app.errors import Problem, name_rows, quote
from app.formula.references import columns_of
from app.schemas.base import Notice
from app.settings import Limits
from app.stats.blocks import Blocks
from app.stats.moments import EPSILON
from app.stats.tails import t_critical
from app.tables.column import Column, Frame
from app.tables.table import Table


@dataclass(frozen=True)
class Forecast:
    """One entry for each row; NaN where there is no answer."""

    level: float
    numbers: dict[str, Floats]  # fit, std_error, conf_low, conf_high, pred_low, pred_high
    extrapolation: Mask
    matrix: Blocks
    offset: Floats | float
    warnings: list[Notice]


def read_rows(model: Model, table: Table) -> Frame:
    names = [variable.name for variable in model.summary.variables]
    if (weights := model.summary.weights) is not None and table.has(weights):
        names.append(weights)
    return table.read(names, like=model.columns)


def forecast(model: Model, frame: Frame, level: float, limits: Limits, *, refuse_unknown: bool = True) -> Forecast:
    design, qr, summary = model.design, model.qr, model.summary
    limits.check("max_cells", len(frame) * len(design.names), "cells in the design", "Send fewer rows at a time.")
    variables = design.evaluate(frame, limits)
    encoded, offset = design.encode(variables), design.offset(variables)
    usable, warnings = _usable_rows(model, frame, variables, encoded, refuse_unknown)
    matrix = design.matrix(encoded, len(frame))
    fit, std_error, leverage = np.empty((3, len(frame)))
    estimable = np.ones(len(frame), dtype=bool)
    for rows, block in matrix:
        basis = qr.whiten(block)
        fit[rows], std_error[rows] = model.linear_predictor(block), model.uncertainty.std_errors(basis)
        leverage[rows] = np.square(basis).sum(axis=1)
        if len(qr.aliased):
            estimable[rows] = qr.estimable(block)
    message = "the fit has aliased terms, and this combination of values was never seen, so it has no prediction."
    warnings += about_rows("not_estimable", frame.rows[usable & ~estimable], message)
    usable &= estimable
    fit += offset
    fit[~usable] = std_error[~usable] = nan
    critical = t_critical(level, model.uncertainty.df)
    noise = summary.sigma / np.sqrt(_new_weights(model, frame, usable, warnings))
    reach, wide_reach = critical * std_error, critical * np.hypot(std_error, noise)
    numbers = {"fit": fit, "std_error": std_error, "conf_low": fit - reach, "conf_high": fit + reach}
    numbers |= {"pred_low": fit - wide_reach, "pred_high": fit + wide_reach}
    message = "the model leaves the standard error undefined, or the numbers overflow. See its summary's warnings."
    undefined = ~np.isfinite(np.abs(fit) + reach) | np.isinf(np.abs(fit) + wide_reach)
    warnings += about_rows("undefined_statistic", frame.rows[usable & undefined], message)
    if summary.std_errors != "classical":
        message = "Prediction intervals assume one error variance for all rows, whatever the standard errors allow for."
        warnings.append(Notice(code="constant_variance_assumed", message=message))
    return Forecast(level, numbers, _extrapolation(model, frame, leverage, usable, warnings), matrix, offset, warnings)


def _usable_rows(
    model: Model, frame: Frame, variables: dict[str, Column], encoded: dict[str, Floats], refuse_unknown: bool
) -> tuple[Mask, list[Notice]]:
    missing, unknown, warnings = np.zeros(len(frame), dtype=bool), np.zeros(len(frame), dtype=bool), []
    for text, column in variables.items():
        gaps = np.isnan(column.values if column.values.ndim == 1 else column.values[:, 0])
        missing |= gaps
        levels = model.design.factors[text].levels if text in encoded else None
        if levels and (unseen := np.isnan(encoded[text]) & ~gaps).any():
            labels = column.take(unseen).as_category(text).without_unused_levels().levels
            rows, name = frame.rows[unseen], next(iter(columns_of([model.design.nodes[text]], frame.columns)), None)
            message = f"{text} is {quote(*labels)}, which the model has not seen. It knows {quote(*levels)}."
            if refuse_unknown:
                detail = f'In {name_rows(rows)}, {message} Correct it, or send `on_unknown_level: "null"`.'
                raise Problem("unknown_level", detail, column=name, term=text, rows=rows)
            warnings += about_rows("unknown_level", rows, message, name)
            unknown |= unseen
    if missing.any():
        gaps_in = [name for name, column in frame.columns.items() if np.isnan(column.values[missing]).any()]
        message = f"a value is missing in {quote(*gaps_in)}, so there is no prediction."
        warnings += about_rows("rows_dropped", frame.rows[missing], message, gaps_in[0])
    return ~(missing | unknown), warnings


def _new_weights(model: Model, frame: Frame, usable: Mask, warnings: list[Notice]) -> Floats | float:
    if (name := model.summary.weights) is None:
        return 1.0
    weights = frame.columns[name].values if name in frame.columns else np.full(len(frame), nan)
    check_weights(name, weights, frame.rows)
    message = f"a weighted model's prediction interval needs a positive weight in the column {quote(name)}."
    warnings += about_rows("weights_needed", frame.rows[usable & ~(weights > 0)], message, name)
    return np.where(weights > 0, weights, nan)


def _extrapolation(model: Model, frame: Frame, leverage: Floats, usable: Mask, warnings: list[Notice]) -> Mask:
    outside, names = np.zeros(len(frame), dtype=bool), []
    for variable in model.summary.variables:
        if variable.levels is None:
            values = frame.columns[variable.name].values
            if (beyond := ((values < variable.min) | (values > variable.max)) & usable).any():
                outside |= beyond
                names.append(variable.name)
    if model.summary.weights is None:
        outside |= usable & (leverage > model.max_leverage * (1 + 1e-9 + 1000 * EPSILON * model.qr.condition))
    what = f"{quote(*names)} lies outside the range fitted" if names else "this combination is unlike any row fitted"
    message = f"{what}, so the prediction assumes that the model holds where it was not checked."
    warnings += about_rows("extrapolation", frame.rows[outside], message, next(iter(names), None))
    return outside
