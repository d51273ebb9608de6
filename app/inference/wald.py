"""From a function of the coefficients and its gradient to a row of an answer. Every question ends here."""

from collections.abc import Iterator, Sequence
from math import nan

import numpy as np

from app.arrays import Floats
from app.errors import quote
from app.models.model import Model
from app.schemas.base import Notice
from app.stats.tails import t_p_value

Numbers = dict[str, Floats]

_INHERITED = ("separation", "overdispersion", "not_converged", "perfect_fit", "no_residual_df", "constant_column")


def delta_method(model: Model, values: Floats, gradients: Floats) -> tuple[Floats, Floats]:
    """The values and their standard errors, from (m, p) gradients; NaN where the data cannot estimate them."""
    found = model.estimates.linear_combination(gradients)
    return np.where(found.estimable, values, nan), np.where(found.estimable, found.std_errors, nan)


def combinations(model: Model, rows: Floats, offsets: Floats) -> tuple[Floats, Floats]:
    """The same for (m, p) linear combinations of the coefficients, plus their offsets."""
    found = model.estimates.linear_combination(rows)
    return np.where(found.estimable, found.values + offsets, nan), np.where(found.estimable, found.std_errors, nan)


def tested(model: Model, values: Floats, errors: Floats, critical: float) -> Numbers:
    testable = (errors > 0) & (not model.warnings_of("constant_column"))
    statistics = np.where(testable, values / errors, nan)
    return {
        "estimate": values,
        "std_error": errors,
        "conf_low": values - critical * errors,
        "conf_high": values + critical * errors,
        "df": np.full(len(values), model.estimates.covariance.df),
        "statistic": statistics,
        "p_value": t_p_value(statistics, model.estimates.covariance.df),
    }


def ratios(logs: Floats, margins: Floats) -> Numbers:
    return {"ratio": np.exp(logs), "ratio_low": np.exp(logs - margins), "ratio_high": np.exp(logs + margins)}


def records(numbers: Numbers) -> Iterator[dict[str, float]]:
    """The columns as rows."""
    return (dict(zip(numbers, row, strict=True)) for row in np.array(list(numbers.values())).T.tolist())


def explain_nulls(model: Model, names: Sequence[str], values: Floats, errors: Floats) -> list[Notice]:
    """The model's warnings that bear on any answer, and one for each kind of null among these."""
    warnings = model.warnings_of(*_INHERITED)
    if lost := [name for name, value in zip(names, values, strict=True) if np.isnan(value)]:
        warnings.append(Notice(code="not_estimable", message=f"{quote(*lost)}: {model.why_not_estimable}"))
    vague = [
        name for name, value, error in zip(names, values, errors, strict=True) if np.isnan(error) > np.isnan(value)
    ]
    if vague and model.estimates.covariance.scale > 0:
        message = f"The sandwich leaves {quote(*vague)} without a standard error. See the summary's warnings."
        warnings.append(Notice(code="undefined_statistic", message=message))
    return warnings
