"""Tests of a fit's assumptions. Each takes weighted residuals of about unit size."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy

from app.arrays import Floats, Ints
from app.stats.blocks import Block, Rows
from app.stats.moments import centred, norm
from app.stats.projection import SPANNED, Projection
from app.stats.tails import chi_squared_p_value, f_p_value, normal_p_value, sided


@dataclass(frozen=True)
class Outcome:
    statistic: float
    p_value: float
    size: float  # Of the departure, on a scale that does not grow with n. Each test says which.
    df1: int = 0
    df2: int = 0


def shape_of(residuals: Floats) -> tuple[float, float]:
    """Skewness and excess kurtosis; NaN for equal residuals."""
    deviations, _, size = centred(residuals)
    z = deviations * (len(residuals) ** 0.5 / (size or np.nan))
    squares = z * z
    return float(squares @ z) / len(z), float(squares @ squares) / len(z) - 3


def shapiro_wilk(residuals: Floats) -> Outcome | None:
    """Royston's (1995) approximation, which holds from 3 to 5,000 rows. Size: 1 - W."""
    if not 3 <= len(residuals) <= 5000 or centred(residuals)[2] == 0:
        return None
    statistic, p_value = scipy.stats.shapiro(residuals)
    return Outcome(float(statistic), float(p_value), 1 - float(statistic))


def jarque_bera(residuals: Floats) -> Outcome | None:
    """Size: the root of skewness squared plus a quarter of excess kurtosis squared."""
    skewness, kurtosis = shape_of(residuals)
    size = float(np.hypot(skewness, kurtosis / 2))
    statistic = len(residuals) / 6 * size**2
    return None if np.isnan(size) else Outcome(statistic, chi_squared_p_value(statistic, 2), size, 2)


def breusch_pagan(projection: Projection, residuals: Floats) -> Outcome | None:
    """Koenker's (1981) form, on the design and a constant. Size: the fitted variances' sd over their mean."""
    (rows, rank), extra = projection.shape, projection.missing_constant
    squares, mean, total = centred(residuals**2)
    df = rank + len(extra) - 1
    if df < 1 or df >= rows - 1 or total <= SPANNED * mean * rows**0.5:
        return None
    effects = np.array([*projection.coordinates(squares), *(squares @ vector for vector in extra)])
    explained = _denoised(norm(effects), total)
    statistic = rows * (explained / total) ** 2
    return Outcome(statistic, chi_squared_p_value(statistic, df), explained / rows**0.5 / mean, df)


def reset(projection: Projection, residuals: Floats, fitted: Floats) -> Outcome | None:
    """Ramsey (1969), with squares and cubes. Size: the share of the residual sum of squares that they explain."""
    if not projection.missing_constant:
        fitted = centred(fitted)[0]  # The same test, better conditioned.
    fitted = fitted / (np.abs(fitted).max() or 1)
    squares = fitted * fitted
    return added_terms(projection, residuals, [squares, squares * fitted])


def added_terms(projection: Projection, residuals: Floats, columns: list[Floats]) -> Outcome | None:
    """The F test of further columns. Size: the share of the residual sum of squares that they explain."""
    extra = projection.beyond(columns)
    df1, df2 = len(extra), len(residuals) - projection.basis.rank - len(extra)
    if df1 < 1 or df2 < 1:
        return None
    rest = projection.residuals(residuals)  # A robust fit's residuals are not yet orthogonal to Q.
    effects = np.array([rest @ vector for vector in extra])
    total = norm(rest)
    explained, left = _denoised(norm(effects), total), _denoised(norm(rest - effects @ np.array(extra)), total)
    statistic = (explained / left) ** 2 * df2 / df1 if left else np.inf
    return Outcome(statistic, f_p_value(statistic, df1, df2), (explained / total) ** 2, df1, df2)


def gains(projection: Projection, residuals: Floats, candidates: Callable[[Rows], Floats]) -> Floats:
    """For each candidate column alone, the share of the residual sum of squares that it would explain.

    `candidates` gives them all, unweighted, on some rows: (candidates, rows). One pass serves any number.
    """
    rest = projection.residuals(residuals / norm(residuals))

    def products(block: Block) -> tuple[Floats, Floats, Floats]:
        columns = candidates(block.rows) * (1 if block.weights is None else np.sqrt(block.weights))
        return columns @ rest[block.rows], np.square(columns).sum(axis=1), columns @ projection.basis.rows_of(block)

    along, squares, coordinates = projection.blocks.sum(products)
    new = squares - np.square(coordinates).sum(axis=1)
    return np.where(new > 1e-10 * squares, along**2 / new / (rest @ rest), np.nan)


def _denoised(part: float, whole: float) -> float:
    return part if part > 1e-12 * whole else 0.0


def durbin_watson(projection: Projection, residuals: Floats, order: Ints | None) -> Outcome | None:
    """Two-sided: exact below 100 rows, else normal with the exact moments. Size: the lag-one autocorrelation."""
    rows, rank = projection.shape
    if rows - rank < 2:
        return None
    statistic = (norm(np.diff(residuals if order is None else residuals[order])) / norm(residuals)) ** 2
    if rows < 100:
        complete = np.linalg.qr(next(projection.rows(order)), mode="complete")[0]
        residual_space = np.diff(complete[:, rank:], axis=0)
        weights = np.linalg.eigvalsh(residual_space.T @ residual_space) - statistic
        if np.ptp(weights) < 1e-9:
            return None
        p_value = sided(_chance_below_zero(weights), _chance_below_zero(-weights), "two_sided")
    else:
        mean, variance = _durbin_watson_moments(projection, order)
        p_value = normal_p_value((statistic - mean) / np.sqrt(variance))
    return Outcome(statistic, float(p_value), 1 - statistic / 2)


def _durbin_watson_moments(projection: Projection, order: Ints | None) -> tuple[float, float]:
    """Durbin and Watson (1971), through differences of Q, so that nothing n by n is built."""
    rows, rank = projection.shape
    df = rows - rank
    gram, neighbours, recent = np.zeros((rank, rank)), 0.0, np.zeros((0, rank))
    for block in projection.rows(order):
        steps = np.diff(window := np.concatenate([recent, block]), axis=0)
        own = steps[1:] if len(recent) else steps  # The first was the last of the block before.
        gram += own.T @ own
        neighbours += np.einsum("ij,ij->", steps[1:], steps[:-1])
        recent = window[-2:]
    second = 2 * np.trace(gram) - 2 * neighbours
    trace, square_trace = 2 * (rows - 1) - np.trace(gram), 2 * (3 * rows - 4) - 2 * second + np.sum(gram**2)
    return trace / df, 2 * (square_trace - trace**2 / df) / (df * (df + 2))


def _chance_below_zero(weights: Floats) -> float:
    """P(sum of weights times independent chi-squares < 0).

    Imhof's (1961) inversion, along a line through the saddle point, which keeps the digits of a tiny tail.
    """
    if weights.min() > -1e-12:
        return 0.0
    line = np.linspace(0, 1, 400)[1:-1] / (2 * weights.min())
    height = -0.5 * np.log1p(-2 * np.outer(line, weights)).sum(axis=1) - np.log(-line)
    saddle, spacing = line[height.argmin()], 0.02
    u = np.arange(0, 50, spacing)
    s = saddle * (1 - 0.2j * np.sinh(u))
    values = (np.exp(-0.5 * np.log(1 - 2 * np.outer(s, weights)).sum(axis=1)) / s * saddle * 0.2 * np.cosh(u)).real
    return float(np.clip((values.sum() - values[0] / 2) * spacing / np.pi, 0, 1))
