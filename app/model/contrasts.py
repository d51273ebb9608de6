"""Functions of the coefficients, each with its standard error and degrees of freedom.

Every table of estimates comes from here: coefficients, hypotheses, means, comparisons and effects.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import nan

import numpy as np

from app.arrays import Floats
from app.errors import quote
from app.model.estimates import Combination
from app.model.model import Model
from app.schemas.base import Notice
from app.stats.tests.tails import t_critical, t_p_value

Numbers = dict[str, Floats]


@dataclass(frozen=True)
class Contrasts:
    """NaN where the data cannot estimate one."""

    values: Floats
    std_errors: Floats
    df: Floats | float  # The degrees of freedom of each t; infinite for z.

    def critical_values(self, level: float) -> Floats | float:
        critical: Floats | float = t_critical(level, self.df)
        return critical


def coefficients(model: Model) -> Contrasts:
    estimates = model.estimates
    df = estimates.covariance.df_of(estimates.basis.to_estimates)
    if isinstance(df, np.ndarray):
        df, estimated = np.full(len(estimates.coefficients), nan), df
        df[estimates.basis.kept] = estimated
    return Contrasts(estimates.coefficients, estimates.std_errors, df)


def delta_method(model: Model, values: Floats, gradients: Floats) -> Contrasts:
    """Smooth functions of the coefficients, from their values and their (m, p) gradients."""
    return _where_estimable(values, model.estimates.linear_combination(gradients))


def combinations(model: Model, rows: Floats, offsets: Floats) -> Contrasts:
    """Linear combinations of the coefficients, given as (m, p) weights, plus their offsets."""
    found = model.estimates.linear_combination(rows)
    return _where_estimable(found.values + offsets, found)


def _where_estimable(values: Floats, found: Combination) -> Contrasts:
    return Contrasts(np.where(found.estimable, values, nan), np.where(found.estimable, found.std_errors, nan), found.df)


def tested(model: Model, contrasts: Contrasts, critical: Floats | float) -> Numbers:
    """The columns of a table of estimates. Each interval reaches `critical` standard errors to either side."""
    values, errors = contrasts.values, contrasts.std_errors
    statistics = np.where((errors > 0) & (not model.has_warning("constant_column")), values / errors, nan)
    return {
        "estimate": values,
        "std_error": errors,
        "conf_low": values - critical * errors,
        "conf_high": values + critical * errors,
        "df": np.full(len(values), contrasts.df),
        "statistic": statistics,
        "p_value": t_p_value(statistics, contrasts.df),
    }


def ratios(logs: Floats, margins: Floats) -> Numbers:
    return {"ratio": np.exp(logs), "ratio_low": np.exp(logs - margins), "ratio_high": np.exp(logs + margins)}


def records(numbers: Numbers) -> Iterator[dict[str, float]]:
    """The columns as rows."""
    return (dict(zip(numbers, row, strict=True)) for row in np.array(list(numbers.values())).T.tolist())


def explain_nulls(model: Model, names: Sequence[str], values: Floats, errors: Floats) -> list[Notice]:
    """The warnings that any estimate inherits, and one for each kind of null among these."""
    warnings = model.warnings_about("estimates")
    if lost := [name for name, value in zip(names, values, strict=True) if np.isnan(value)]:
        message = f"{quote(*lost)}: {model.predictor.why_not_estimable}"
        warnings.append(Notice(code="not_estimable", message=message))
    vague = [
        name for name, value, error in zip(names, values, errors, strict=True) if np.isnan(error) > np.isnan(value)
    ]
    if vague and model.estimates.covariance.scale > 0:
        message = f"The sandwich leaves {quote(*vague)} without a standard error. See the summary's warnings."
        warnings.append(Notice(code="undefined_statistic", message=message))
    return warnings
