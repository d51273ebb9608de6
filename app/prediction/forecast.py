"""What a model says about new rows: their fit, its intervals, and whether to trust them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import nan

import numpy as np

from app.arrays import Floats, Mask
from app.engine.supervision import checkpoint
from app.errors import Problem, quote
from app.formula.evaluate import Scope
from app.formula.references import columns_of
from app.formula.selection import group_labels
from app.models.estimates import Estimates
from app.models.model import Model
from app.models.weights import weights_of
from app.notices import about_rows
from app.prediction.usable import usable_rows
from app.schemas.base import Notice
from app.settings import Limits
from app.stats.blocks import Block, Blocks
from app.stats.moments import EPSILON
from app.tables.column import ColumnType, Frame
from app.tables.data_cells import DataCells
from app.tables.source import TableSource
from app.tables.table import Table, needing_text

_UNCERTAINTY = ("std_error", "conf_low", "conf_high", "pred_low", "pred_high")
_UNDEFINED = "the model leaves the standard error undefined, or the numbers overflow. See its summary's warnings."


@dataclass(frozen=True)
class Forecast:
    """One entry for each row; NaN where there is no answer."""

    level: float
    numbers: dict[str, Floats]  # fit, std_error, conf_low, conf_high, pred_low, pred_high
    eta: Floats  # The fit on the link's scale.
    extrapolation: Mask
    matrix: Blocks
    warnings: list[Notice]


def open_new_rows(
    model: Model, source: TableSource, required: Sequence[str] = (), optional: Iterable[str] = ()
) -> tuple[Table, dict[str, ColumnType]]:
    """The table, and the columns of it that the model needs, with the types that it knows them by.

    The columns of its weights, and the `optional` ones, count if the table has them. The `required` must be there.
    """
    names = list(dict.fromkeys([*(variable.name for variable in model.variables), *required]))
    table = source.open(names)
    if absent := [name for name in names if not table.has(name)]:
        needed = ", ".join(map(quote, names[:100]))
        detail = f"The table lacks {quote(*absent)}. The model needs {needed}; the table has {quote(*table.header)}."
        raise Problem("unknown_column", detail, column=absent[0])
    weights = columns_of([model.weights], model.columns) if model.weights else []
    names += [name for name in (*weights, *optional) if table.has(name)]
    return table, {name: model.columns[name] for name in names}


def load_new_rows(
    source: TableSource, table: Table, types: dict[str, ColumnType], keep: Sequence[str] = ()
) -> DataCells:
    # A program that sends rows in JSON expects a prediction for each, and no row can spoil another's.
    is_json = source.request.data is not None
    return table.load([*types, *keep], labels=[*needing_text(types), *keep], keep_totals=is_json)


def forecast(
    model: Model,
    frame: Frame,
    level: float,
    limits: Limits,
    *,
    refuse_unknown: bool = True,
    refuse_non_finite: bool = True,
) -> Forecast:
    design, estimates, width = model.design, model.estimates, len(model.design.names)
    limits.check("max_cells", len(frame) * width, "cells in the design", "Send fewer rows at a time.")
    checkpoint(cells=len(frame) * max(width, 10))
    scope = Scope(frame, design.learnt, limits, refuses_non_finite=refuse_non_finite)
    variables = design.evaluate(scope)
    encoded, offset = design.encode(variables), design.offset(variables)
    groups = {text: group_labels(design.nodes[text], scope) for text in design.absorbed}
    places = {effect.term: effect.locate(groups[effect.term]) for effect in estimates.absorbed}
    usable, warnings = usable_rows(model, frame, variables | groups, encoded | places, refuse_unknown=refuse_unknown)
    matrix = Blocks.built(
        len(frame), width, lambda rows, count: Block(rows, design.matrix(encoded, rows, count), np.empty(0))
    )

    def combine(block: Block) -> Floats:
        found = estimates.linear_combination(block.x)
        return np.array([found.values, found.std_errors, np.square(found.coordinates).sum(axis=1), found.estimable])

    eta, std_error, leverage, estimable = matrix.stack(combine)
    if design.absorbed:
        effects, estimable = _absorbed_effects(estimates, places, matrix)
        eta, std_error = eta + effects, np.full(len(frame), nan)
    if len(estimates.basis.aliased) or design.absorbed:
        warnings += about_rows("not_estimable", frame.rows[usable & (estimable == 0)], model.why_not_estimable)
        usable &= estimable == 1
    eta += offset
    eta[~usable] = std_error[~usable] = nan
    critical = estimates.covariance.critical_value(level)
    margin = critical * std_error
    if design.absorbed:
        numbers = {"fit": model.family.link.inverse(eta)} | dict.fromkeys(_UNCERTAINTY, std_error)
        message = "The uncertainty of absorbed effects is not estimated, so these predictions have no intervals."
        warnings.append(Notice(code="undefined_statistic", message=message))
    elif model.spec.is_linear:
        noise = model.measures.sigma / np.sqrt(_new_weights(model, scope, usable, warnings))
        wide_margin = critical * np.hypot(std_error, noise)
        numbers = _linear_intervals(model, frame, eta, std_error, (margin, wide_margin), warnings)
    else:
        numbers = _generalised_intervals(model, frame, eta, std_error, margin, warnings)
    extrapolation = _extrapolation(model, frame, leverage, usable, warnings)
    return Forecast(level, numbers, eta, extrapolation, matrix, warnings)


def _absorbed_effects(estimates: Estimates, places: dict[str, Floats], matrix: Blocks) -> tuple[Floats, Floats]:
    """Their sum for each row, and 1 where that and the slopes together give the same under any solution."""
    free_slopes = np.zeros(matrix.width) if estimates.free_slopes is None else estimates.free_slopes
    total, drift = np.zeros(matrix.height), matrix.stack(lambda block: block.x @ free_slopes)
    size = np.abs(drift) + 1
    for effect in estimates.absorbed:
        at = np.nan_to_num(places[effect.term]).astype(np.intp)
        total, drift = total + effect.values[at], drift + effect.freedom[at]
    return total, (np.abs(drift) < 1e-6 * size).astype(float)


def _linear_intervals(
    model: Model, frame: Frame, fit: Floats, std_error: Floats, margins: tuple[Floats, Floats], warnings: list[Notice]
) -> dict[str, Floats]:
    margin, wide_margin = margins
    if not np.isfinite(np.abs(fit) + wide_margin).all():
        undefined = ~np.isfinite(np.abs(fit) + margin) | np.isinf(np.abs(fit) + wide_margin)
        warnings += about_rows("undefined_statistic", frame.rows[~np.isnan(fit) & undefined], _UNDEFINED)
    if model.spec.std_errors != "classical":
        message = "Prediction intervals assume one error variance for all rows, whatever the standard errors allow for."
        warnings.append(Notice(code="constant_variance_assumed", message=message))
    numbers = {"fit": fit, "std_error": std_error, "conf_low": fit - margin, "conf_high": fit + margin}
    return numbers | {"pred_low": fit - wide_margin, "pred_high": fit + wide_margin}


def _generalised_intervals(
    model: Model, frame: Frame, eta: Floats, std_error: Floats, margin: Floats, warnings: list[Notice]
) -> dict[str, Floats]:
    numbers, usable = model.family.link.with_interval(eta, std_error, margin), ~np.isnan(eta)
    impossible = usable & ~(numbers["fit"] >= model.family.distribution.lowest_mean)
    message = f"under the {model.spec.link} link the terms give no mean that a {model.spec.family} response can have."
    warnings += about_rows("undefined_statistic", frame.rows[impossible], message)
    undefined = usable & ~impossible & ~np.isfinite(numbers["conf_high"])
    warnings += about_rows("undefined_statistic", frame.rows[undefined], _UNDEFINED)
    return numbers | dict.fromkeys(("pred_low", "pred_high"), np.full(len(eta), nan))


def _new_weights(model: Model, scope: Scope, usable: Mask, warnings: list[Notice]) -> Floats | float:
    if model.weights is None:
        return 1.0
    frame = scope.frame
    names, weights = columns_of([model.weights], model.columns), np.full(len(frame), nan)
    if set(names) <= frame.columns.keys():
        weights = weights_of(model.weights, scope)
    message = f"a weighted model's prediction interval needs a positive weight, from the column {quote(*names)}."
    warnings += about_rows("weights_needed", frame.rows[usable & ~(weights > 0)], message, next(iter(names), None))
    return np.where(weights > 0, weights, nan)


def _extrapolation(model: Model, frame: Frame, leverage: Floats, usable: Mask, warnings: list[Notice]) -> Mask:
    outside, names, estimates = np.zeros(len(frame), dtype=bool), [], model.estimates
    for variable in model.variables:
        if variable.levels is None and variable.name not in model.exposures:
            values = frame.columns[variable.name].values
            if (
                np.count_nonzero(beyond := (values < variable.min) | (values > variable.max))
                and (beyond & usable).any()
            ):
                outside |= beyond & usable
                names.append(variable.name)
    if model.spec.weights is None and model.spec.is_linear and not model.design.absorbed:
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
