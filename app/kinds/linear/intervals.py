"""Confidence and prediction intervals of a linear model."""

from math import nan

import numpy as np

from app.arrays import Floats, Mask
from app.errors import quote
from app.formula.evaluate import Scope
from app.formula.references import columns_of
from app.kinds.standard_errors import undefined_errors
from app.model.kind import only_the_fit
from app.model.model import Model
from app.model.predictor import NewRows
from app.notices import about_rows
from app.observations.weights import weights_of
from app.schemas.base import Notice
from app.stats.likelihood.links import LINKS


def linear_intervals(
    model: Model, rows: NewRows, fit: Floats, std_errors: Floats, critical: Floats | float, more: Floats | None = None
) -> tuple[dict[str, Floats], list[Notice]]:
    """`more` is any variance that a new observation has beside the residual's."""
    warnings: list[Notice] = []
    noise = model.kind.error_scale(model) / np.sqrt(_new_weights(model, rows.scope, ~np.isnan(fit), warnings))
    noise = noise if more is None else np.hypot(noise, np.sqrt(more))
    margin, wide_margin = critical * std_errors, critical * np.hypot(std_errors, noise)
    if not np.isfinite(np.abs(fit) + wide_margin).all():
        undefined = ~np.isfinite(np.abs(fit) + margin) | np.isinf(np.abs(fit) + wide_margin)
        warnings += undefined_errors(rows.frame.rows[~np.isnan(fit) & undefined])
    if model.spec.std_errors != "classical":
        message = "Prediction intervals assume one error variance for all rows, whatever the standard errors allow for."
        warnings.append(Notice(code="constant_variance_assumed", message=message))
    numbers = {"fit": fit, "std_error": std_errors, "conf_low": fit - margin, "conf_high": fit + margin}
    return numbers | {"pred_low": fit - wide_margin, "pred_high": fit + wide_margin}, warnings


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


def confidence_intervals(
    rows: NewRows, fit: Floats, std_errors: Floats, critical: Floats | float
) -> tuple[dict[str, Floats], list[Notice]]:
    """For a model that says nothing of how a single response scatters about the fit."""
    numbers = only_the_fit(fit) | LINKS["identity"].with_interval(fit, std_errors, critical * std_errors)
    return numbers, undefined_errors(rows.frame.rows[~np.isnan(fit) & ~np.isfinite(numbers["conf_high"])])
