"""What a model says about new rows: their fit, its intervals, and whether to trust them."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import nan

import numpy as np

from app.arrays import Floats, Mask
from app.engine.supervision import checkpoint
from app.errors import Problem, name_rows, quote
from app.formula.references import columns_of
from app.models.model import Model
from app.models.observations import check_weights
from app.notices import about_rows
from app.schemas.base import Notice
from app.settings import Limits
from app.spelling import option
from app.stats.blocks import Block, Blocks
from app.stats.glm.links import Link
from app.stats.moments import EPSILON
from app.tables.column import Column, Frame
from app.tables.source import TableSource
from app.tables.table import Rows, Table

_UNDEFINED = "the model leaves the standard error undefined, or the numbers overflow. See its summary's warnings."


@dataclass(frozen=True)
class Forecast:
    """One entry for each row; NaN where there is no answer."""

    level: float
    numbers: dict[str, Floats]  # fit, std_error, conf_low, conf_high, pred_low, pred_high
    eta: Floats  # The fit on the link's scale.
    extrapolation: Mask
    matrix: Blocks
    offset: Floats | float
    warnings: list[Notice]


def read_new_rows(model: Model, source: TableSource, optional: Iterable[str] = ()) -> tuple[Table, Rows, Frame]:
    """The table, its data rows, and the columns that the model needs, typed as it knows them.

    The columns of its weights, and the `optional` ones, are read if the table has them.
    """
    names = [variable.name for variable in model.variables]
    table = source.open(names)
    weights = [] if model.spec.weights is None else [model.spec.weights]
    names += [name for name in (*weights, *optional) if table.has(name) and name not in names]
    labels = [name for name in names if model.columns[name].kind == "category"]
    # A program that sends rows in JSON expects a prediction for each, and no row can spoil another's.
    rows = table.load(names, labels=labels, keep_totals=source.upload is None)
    return table, rows, rows.read_like(model.columns)


def forecast(model: Model, frame: Frame, level: float, limits: Limits, *, refuse_unknown: bool = True) -> Forecast:
    design, estimates, width = model.design, model.estimates, len(model.design.names)
    limits.check("max_cells", len(frame) * width, "cells in the design", "Send fewer rows at a time.")
    checkpoint(cells=len(frame) * max(width, 10))
    variables = design.evaluate(frame, limits)
    encoded, offset = design.encode(variables), design.offset(variables)
    usable, warnings = _usable_rows(model, frame, variables, encoded, refuse_unknown)
    matrix = Blocks(
        len(frame), width, lambda rows, count: Block(rows, design.matrix(encoded, rows, count), np.empty(0))
    )

    def combine(block: Block) -> Floats:
        found = estimates.linear_combination(block.x)
        return np.array([found.values, found.std_errors, np.square(found.coordinates).sum(axis=1), found.estimable])

    eta, std_error, leverage, estimable = matrix.stack(combine)
    if len(estimates.basis.aliased):
        warnings += about_rows("not_estimable", frame.rows[usable & (estimable == 0)], why_not_estimable(model))
        usable &= estimable == 1
    eta += offset
    eta[~usable] = std_error[~usable] = nan
    intervals = _linear_intervals if model.spec.is_linear else _generalised_intervals
    numbers = intervals(model, frame, eta, std_error, estimates.covariance.critical_value(level), usable, warnings)
    extrapolation = _extrapolation(model, frame, leverage, usable, warnings)
    return Forecast(level, numbers, eta, extrapolation, matrix, offset, warnings)


def why_not_estimable(model: Model) -> str:
    if model.estimates.infinite:
        return "this combination of values rests on a coefficient that separation leaves without an estimate."
    return "the fit has aliased terms, and this combination of values was never seen, so it has no prediction."


def on_response_scale(link: Link, eta: Floats, std_error: Floats, margin: Floats) -> dict[str, Floats]:
    """The mean, its standard error by the delta method, and the link's interval mapped back."""
    eta = np.where(eta > link.lowest, eta, nan)
    ends = link.inverse(np.maximum(eta - margin, link.lowest)), link.inverse(eta + margin)
    return {
        "fit": link.inverse(eta),
        "std_error": std_error * np.abs(link.at(eta).slope),
        "conf_low": np.minimum(*ends),
        "conf_high": np.maximum(*ends),
    }


def _linear_intervals(
    model: Model, frame: Frame, fit: Floats, std_error: Floats, critical: float, usable: Mask, warnings: list[Notice]
) -> dict[str, Floats]:
    noise = model.measures.sigma / np.sqrt(_new_weights(model, frame, usable, warnings))
    margin, wide_margin = critical * std_error, critical * np.hypot(std_error, noise)
    if not np.isfinite(np.abs(fit) + wide_margin).all():
        undefined = ~np.isfinite(np.abs(fit) + margin) | np.isinf(np.abs(fit) + wide_margin)
        warnings += about_rows("undefined_statistic", frame.rows[usable & undefined], _UNDEFINED)
    if model.spec.std_errors != "classical":
        message = "Prediction intervals assume one error variance for all rows, whatever the standard errors allow for."
        warnings.append(Notice(code="constant_variance_assumed", message=message))
    numbers = {"fit": fit, "std_error": std_error, "conf_low": fit - margin, "conf_high": fit + margin}
    return numbers | {"pred_low": fit - wide_margin, "pred_high": fit + wide_margin}


def _generalised_intervals(
    model: Model, frame: Frame, eta: Floats, std_error: Floats, critical: float, usable: Mask, warnings: list[Notice]
) -> dict[str, Floats]:
    numbers = on_response_scale(model.family.link, eta, std_error, critical * std_error)
    impossible = usable & ~(numbers["fit"] >= model.family.distribution.lowest_mean)
    message = f"under the {model.spec.link} link the terms give no mean that a {model.spec.family} response can have."
    warnings += about_rows("undefined_statistic", frame.rows[impossible], message)
    undefined = usable & ~impossible & ~np.isfinite(numbers["conf_high"])
    warnings += about_rows("undefined_statistic", frame.rows[undefined], _UNDEFINED)
    return numbers | dict.fromkeys(("pred_low", "pred_high"), np.full(len(eta), nan))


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
                detail = f"In {name_rows(rows)}, {message} Correct it, or send {option('on_unknown_level', 'null')}."
                raise Problem("unknown_level", detail, column=name, term=text, rows=rows)
            warnings += about_rows("unknown_level", rows, message, name)
            unknown |= unseen
    if missing.any():
        gaps_in = [name for name, column in frame.columns.items() if np.isnan(column.values[missing]).any()]
        message = f"a value is missing in {quote(*gaps_in)}, so there is no prediction."
        warnings += about_rows("rows_dropped", frame.rows[missing], message, next(iter(gaps_in), None))
    return ~(missing | unknown), warnings


def _new_weights(model: Model, frame: Frame, usable: Mask, warnings: list[Notice]) -> Floats | float:
    if (name := model.spec.weights) is None:
        return 1.0
    weights = frame.columns[name].values if name in frame.columns else np.full(len(frame), nan)
    check_weights(name, weights, frame.rows)
    message = f"a weighted model's prediction interval needs a positive weight in the column {quote(name)}."
    warnings += about_rows("weights_needed", frame.rows[usable & ~(weights > 0)], message, name)
    return np.where(weights > 0, weights, nan)


def _extrapolation(model: Model, frame: Frame, leverage: Floats, usable: Mask, warnings: list[Notice]) -> Mask:
    outside, names, estimates = np.zeros(len(frame), dtype=bool), [], model.estimates
    for variable in model.variables:
        if variable.levels is None:
            values = frame.columns[variable.name].values
            if (
                np.count_nonzero(beyond := (values < variable.min) | (values > variable.max))
                and (beyond & usable).any()
            ):
                outside |= beyond & usable
                names.append(variable.name)
    if model.spec.weights is None and model.spec.is_linear:  # Otherwise the coordinates are weighted.
        outside |= usable & (
            leverage > estimates.max_leverage * (1 + 1e-9 + 1000 * EPSILON * estimates.basis.condition)
        )
    if outside.any():
        what = (
            f"{quote(*names)} lies outside the range fitted" if names else "this combination is unlike any row fitted"
        )
        message = f"{what}, so the prediction assumes that the model holds where it was not checked."
        warnings += about_rows("extrapolation", frame.rows[outside], message, next(iter(names), None))
    return outside
