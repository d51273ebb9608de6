"""Tail probabilities and critical values. Each tail is computed directly, never as one less the other."""

from dataclasses import dataclass
from math import isinf, nan
from typing import Any

import numpy as np
from scipy import special

from app.schemas.correlation import Alternative

# A float or an array of them.
Values = Any


def sided(lower: Values, upper: Values, alternative: Alternative) -> Values:
    if alternative == "two_sided":
        return np.minimum(2 * np.minimum(lower, upper), 1)
    return lower if alternative == "less" else upper


def t_p_value(t: Values, df: Values, alternative: Alternative = "two_sided") -> Values:
    if alternative == "two_sided":
        return 2 * special.stdtr(df, -np.abs(t))
    return special.stdtr(df, t if alternative == "less" else -t)


def normal_p_value(z: Values, alternative: Alternative = "two_sided") -> Values:
    return sided(special.ndtr(z), special.ndtr(-z), alternative)


def f_p_value(f: float, df1: float, df2: float) -> float:
    return float(special.fdtrc(df1, df2, f))


def chi_squared_p_value(statistic: float, df: int) -> float:
    return float(special.chdtrc(df, statistic))


@dataclass(frozen=True)
class Verdict:
    statistic: float = nan
    p_value: float = nan


def chi_squared_or_f(chi_squared: float, df1: int, df2: float) -> Verdict:
    """The test of a chi-square: as it stands if `df2` is infinite, and otherwise as an F."""
    if not df1:
        return Verdict()
    if isinf(df2):
        return Verdict(chi_squared, chi_squared_p_value(chi_squared, df1))
    return Verdict(chi_squared / df1, f_p_value(chi_squared / df1, df1, df2))


def t_critical(level: float, df: Values) -> Values:
    return -special.stdtrit(df, (1 - level) / 2)


def normal_critical(level: float, alternative: Alternative = "two_sided") -> float:
    return float(-special.ndtri((1 - level) / (2 if alternative == "two_sided" else 1)))
