"""Tests of a fit's assumptions. In a projection's blocks, y is the weighted residual, of about unit size."""

from collections.abc import Callable
from dataclasses import dataclass
from math import nan

import numpy as np
import scipy

from app.arrays import Floats
from app.engine.stream import Stream
from app.stats.linalg.blocks import Block
from app.stats.linalg.projection import SPANNED, Projection
from app.stats.moments import DATA_ROUNDING, centred, norm
from app.stats.tests.tails import chi_squared_p_value, f_p_value


@dataclass(frozen=True)
class ResidualTest:
    statistic: float
    p_value: float
    size: float  # The departure's size, on a scale that does not grow with n. Each test says which.
    df1: int = 0
    df2: int = 0


def shape_of(residuals: Stream[Floats]) -> tuple[float, float]:
    """Skewness and excess kurtosis; NaN for equal residuals."""

    def powers(values: Floats) -> Floats:
        near = values - shift
        squares = near * near
        return np.array([len(near), near.sum(), squares.sum(), squares @ near, squares @ squares])

    shift = float(residuals.first().mean())  # Powers about any point among the data do not cancel.
    sums = residuals.total(powers)
    mean, second, third, fourth = (sums[1:] / sums[0]).tolist()
    if not (variance := second - mean**2) > (DATA_ROUNDING * shift) ** 2:
        return nan, nan
    skewness = (third - 3 * mean * second + 2 * mean**3) / variance**1.5
    return skewness, (fourth - 4 * mean * third + 6 * mean**2 * second - 3 * mean**4) / variance**2 - 3


def shapiro_wilk(residuals: Stream[Floats], rows: int) -> ResidualTest | None:
    """Royston's (1995) approximation, which holds from 3 to 5,000 rows. Size: 1 - W."""
    if not 3 <= rows <= 5000 or centred(values := np.concatenate(list(residuals.map(np.asarray))))[2] == 0:
        return None
    statistic, p_value = scipy.stats.shapiro(values)
    return ResidualTest(float(statistic), float(p_value), 1 - float(statistic))


def jarque_bera(skewness: float, kurtosis: float, rows: int) -> ResidualTest | None:
    """Size: the root of skewness squared plus a quarter of excess kurtosis squared."""
    size = float(np.hypot(skewness, kurtosis / 2))
    statistic = rows / 6 * size**2
    return None if np.isnan(size) else ResidualTest(statistic, chi_squared_p_value(statistic, 2), size, 2)


def breusch_pagan(projection: Projection, ones: Floats, squares: Floats) -> ResidualTest | None:
    """Koenker's (1981) form, on the design and a constant. Size: the fitted variances' sd over their mean.

    `ones` and the residuals' `squares` are embedded.
    """
    (rows, rank), extra = projection.shape, projection.beyond(ones[None])
    mean = float(ones @ squares) / rows
    total, df = norm(squares := squares - mean * ones), rank + len(extra) - 1
    if df < 1 or df >= rows - 1 or total <= SPANNED * mean * rows**0.5:
        return None
    explained = _denoised(norm(np.array([*squares[:rank], *(squares @ vector for vector in extra)])), total)
    statistic = rows * (explained / total) ** 2
    return ResidualTest(statistic, chi_squared_p_value(statistic, df), explained / rows**0.5 / mean, df)


def added_terms(projection: Projection, residuals: Floats, columns: Floats) -> ResidualTest | None:
    """The F test of further columns, all embedded. Size: the share of the residual sum of squares that they explain."""
    (rows, rank), extra = projection.shape, projection.beyond(columns)
    df1, df2 = len(extra), rows - rank - len(extra)
    if df1 < 1 or df2 < 1:
        return None
    rest = projection.rest_of(residuals)  # A robust fit's residuals are not yet orthogonal to Q.
    effects = np.array([rest @ vector for vector in extra])
    total = norm(rest)
    explained, left = _denoised(norm(effects), total), _denoised(norm(rest - effects @ np.array(extra)), total)
    statistic = (explained / left) ** 2 * df2 / df1 if left else np.inf
    return ResidualTest(statistic, f_p_value(statistic, df1, df2), (explained / total) ** 2, df1, df2)


def gains(projection: Projection, candidates: Callable[[Block], Floats]) -> Floats:
    """The share of the residual sum of squares that each candidate column alone would explain.

    `candidates` gives them all, unweighted: (candidates, rows). One pass serves any number.
    """
    basis = projection.basis

    def products(block: Block) -> tuple[Floats, Floats, Floats]:
        columns = np.vstack([block.weighted(candidates(block)), block.y])
        return columns @ block.y, np.square(columns).sum(axis=1), columns @ basis.rows_of(block)

    along, squares, coordinates = projection.blocks.sum(products)
    along, new = along - coordinates @ coordinates[-1], squares - np.square(coordinates).sum(axis=1)
    return np.where(new > 1e-10 * squares, along**2 / new / new[-1], np.nan)[:-1]


def _denoised(part: float, whole: float) -> float:
    return part if part > 1e-12 * whole else 0.0


def spread_along(fitted: Floats, residuals: Floats) -> ResidualTest | None:
    """Breusch and Pagan's test against the fitted values alone, with the same size."""
    squares = residuals * residuals
    if not (fitted.std() > 1e-9 * abs(fitted.mean()) and squares.std() > 1e-9 * squares.mean()):
        return None
    correlation = float(np.corrcoef(fitted, squares)[0, 1])
    statistic = len(squares) * correlation**2
    return ResidualTest(
        statistic, chi_squared_p_value(statistic, 1), abs(correlation) * squares.std() / squares.mean(), 1
    )
