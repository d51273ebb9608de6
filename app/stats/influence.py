"""How much each row matters to a fit (Belsley, Kuh and Welsch 1980; Cook 1977)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from app.arrays import Floats


@dataclass(frozen=True)
class Influence:
    """Each (n,); NaN where undefined."""

    standardized: Floats
    studentized: Floats
    cooks_distance: Floats
    dffits: Floats


def influence(
    residuals: Floats,
    leverage: Floats,
    sigma: float,
    shape: tuple[int, int],
    norm_without: Callable[[int], float] | None,
) -> Influence:
    """Each row's influence on a least-squares fit. `residuals` are weighted, and `shape` has the fit's rows and rank.

    `norm_without` gives the residuals' norm in the fit without the row at some position.
    """
    rank, df = shape[1], shape[0] - shape[1]
    standardized = residuals / (sigma or np.nan) / np.sqrt(_free_share(leverage))
    # The share of the residual sum of squares that is left without the row.
    left = np.maximum(1 - standardized**2 / (df or np.nan), 0)
    if norm_without and df > 1:
        for at in np.flatnonzero(left < 1e-6).tolist():  # Here the subtraction has cancelled.
            left[at] = (norm_without(at) / sigma) ** 2 / df
    studentized = standardized * np.sqrt((df - 1) / df / left) if df > 1 else np.full(len(left), np.nan)
    return _with_distances(standardized, standardized, studentized, leverage, rank)


def robust_influence(residuals: Floats, leverage: Floats, scale: float, rank: int) -> Influence:
    """The robust scale already discounts a wild row, so it takes the place of both kinds of sigma."""
    studentized = residuals / (scale or np.nan) / np.sqrt(_free_share(leverage))
    return _with_distances(studentized * np.sqrt(1 - leverage), studentized, studentized, leverage, rank)


def deviance_influence(
    pearson: Floats, deviance: Floats, leverage: Floats, shape: tuple[int, int], total: float, dispersion: float | None
) -> Influence:
    """Each row's influence on a generalised model, from its two kinds of residual (Williams 1987).

    `total` is the fit's deviance, and `dispersion` is None where it is 1.
    """
    free, rank, df = _free_share(leverage), shape[1], shape[0] - shape[1]
    sigma = 1.0 if dispersion is None else dispersion**0.5 or np.nan
    sigma_without = np.sqrt((total - deviance**2 / free) / (df - 1 or np.nan))
    studentized = np.copysign(np.sqrt(deviance**2 + leverage * pearson**2 / free), deviance)
    return Influence(
        deviance / sigma / np.sqrt(free),
        studentized if dispersion is None else studentized / sigma_without,
        (pearson / sigma / free) ** 2 * leverage / rank,
        deviance * np.sqrt(leverage) / (sigma_without * free),
    )


def _free_share(leverage: Floats) -> Floats:
    return np.where(leverage < 1, 1 - leverage, np.nan)


def _with_distances(shown: Floats, internal: Floats, external: Floats, leverage: Floats, rank: int) -> Influence:
    odds = leverage / _free_share(leverage)
    return Influence(shown, external, internal**2 * odds / (rank or np.nan), external * np.sqrt(odds))
