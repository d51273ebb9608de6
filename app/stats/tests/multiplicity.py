"""Allowing for many tests at once.

The studentized range is integrated here, as scipy's takes the upper tail as one less the lower, which loses small
p-values, and needs milliseconds for each.
"""

from functools import lru_cache
from math import isinf, log, pi, sqrt
from typing import Any

import numpy as np
import scipy
from scipy import special

from app.arrays import Floats
from app.engine.supervision import checkpoint

_WIDEST = 52.0  # The chance of a wider range is under 1e-290.
_AT_ONCE = 500


def adjust_p_values(p_values: Floats, method: str) -> Floats:
    """Holm (1979), Bonferroni, or Benjamini and Hochberg (1995). NaN is no test, and does not count."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    ordered, count = p_values[order], len(order)
    if method == "holm":
        ordered = np.maximum.accumulate(ordered * np.arange(count, 0, -1))
    elif method == "bh":
        ordered = np.minimum.accumulate((ordered * count / np.arange(1, count + 1))[::-1])[::-1]
    elif method == "bonferroni":
        ordered = ordered * count
    adjusted = p_values.copy()
    adjusted[order] = np.minimum(ordered, 1)
    return adjusted


def range_p_values(q: Floats, means: int, df: float) -> Floats:
    """The chance that the range of so many normal values, over an independent estimate of their sd, exceeds each q."""
    log_tail = _log_tail_of_range(means)

    def tail(widths: Floats) -> Floats:
        return np.where(widths > _WIDEST, 0.0, np.exp(log_tail(np.minimum(widths, _WIDEST))))

    if isinf(df):
        return np.minimum(tail(q), 1)

    def averaged(some: Floats) -> Floats:
        """Over the log of the estimate, by the trapezoid rule about the integrand's peak."""
        checkpoint()
        spread = 12 / sqrt(2 * df)
        steps = np.arange(-spread - 35 / df, spread, min(spread / 30, 0.025))
        logs = steps - np.log1p(some[:, None] ** 2 / (2 * df)) / 2
        total = np.exp(df * (steps - np.expm1(2 * steps) / 2)).sum()
        return np.asarray(
            (np.exp(df * (logs - np.expm1(2 * logs) / 2)) * tail(some[:, None] * np.exp(logs))).sum(axis=1) / total
        )

    found: Floats = np.concatenate([averaged(q[at : at + _AT_ONCE]) for at in range(0, len(q), _AT_ONCE)])
    return np.minimum(found, 1)


def range_critical(level: float, means: int, df: float) -> float:
    def excess(log_q: float) -> float:
        return float(range_p_values(np.exp([log_q]), means, df)[0]) - (1 - level)

    # A level next to zero is lost in the rounding of the tail.
    return float(np.exp(scipy.optimize.brentq(excess, -40, 60, xtol=1e-12))) if excess(-40) > 0 else 0.0


@lru_cache(32)
def _log_tail_of_range(means: int) -> Any:
    """The log of the chance that the range of standard normal values exceeds a width, as an interpolating function."""
    widths, z = np.linspace(0, _WIDEST, 2601)[:, None], np.arange(-9, _WIDEST / 2 + 9, 0.05)
    log_below = special.log_ndtr(z)
    far_below = np.minimum(np.exp(special.log_ndtr(z - widths) - log_below), 1)
    density = np.exp(log(means / sqrt(2 * pi)) - z * z / 2 + (means - 1) * log_below)
    with np.errstate(divide="ignore"):
        tails = -np.expm1((means - 1) * np.log1p(-far_below)) @ density * 0.05
    return scipy.interpolate.make_interp_spline(widths[:, 0], np.log(tails), k=5)
