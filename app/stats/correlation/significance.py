"""Tests and intervals for correlations. Those of Pearson and Spearman take one pair or arrays of pairs."""

from functools import cache
from itertools import permutations
from typing import Literal

import numpy as np
from numpy.polynomial.polynomial import polyval
from scipy import special

from app.arrays import Floats
from app.schemas.correlation import Alternative, Method
from app.stats.tests.tails import Values, normal_critical, normal_p_value, sided, t_p_value


def t_test(r: Values, unexplained: Values, df: Values, alternative: Alternative) -> tuple[Values, Values]:
    t = np.divide(r * np.sqrt(df), unexplained)
    return t, t_p_value(t, df, alternative)


def fisher_interval(
    method: Method, r: Values, n: Values, controls: Values, level: float, alternative: Alternative = "two_sided"
) -> tuple[Values, Values]:
    """The variances are from Fieller, Hartley and Pearson (1957) and Bonett and Wright (2000)."""
    spare = n - 4 if method == "kendall" else n - 3 - controls
    factor = {"pearson": 1, "spearman": 1 + r * r / 2, "kendall": 0.437}[method]
    margin = normal_critical(level, alternative) * np.sqrt(factor / np.where(spare > 0, spare, np.nan))
    z = np.arctanh(r)
    low, high = np.tanh(z - margin), np.tanh(z + margin)
    if alternative == "less":
        return np.where(np.isnan(low), np.nan, -1.0), high
    return low, np.where(np.isnan(high), np.nan, 1.0) if alternative == "greater" else high


def spearman_test(
    r: Values, unexplained: Values, n: Values, tied: Values, alternative: Alternative
) -> tuple[Values, Values]:
    """S, the sum of squared rank differences, and its p-value."""
    r, unexplained, n, tied = np.broadcast_arrays(*map(np.atleast_1d, (r, unexplained, np.asarray(n, float), tied)))
    s = np.where(tied, (n**3 - n) * (1 - r) / 6, np.round((n**3 - n) * (1 - r) / 6))
    p_value = t_test(r, unexplained, n - 2, alternative)[1]
    for size in np.unique(n[~tied & (n <= 1290) & ~np.isnan(r)]).astype(int).tolist():
        these = ~tied & (n == size) & ~np.isnan(r)
        # A small S means a positive correlation, and S is symmetric about its mean.
        mirrored = (size**3 - size) / 3 - s[these]
        p_value[these] = sided(_s_at_least(s[these], size), _s_at_least(mirrored, size), alternative)
    return s, p_value


def _s_at_least(s: Floats, n: int) -> Floats:
    if n <= 9:
        return np.take(_exact_s_tail(n), s.astype(np.intp))
    # The Edgeworth series of Best and Roberts (1975), as a polynomial in x².
    x = (6 * (s - 1) / (n**3 - n) - 1) * np.sqrt(n - 1)
    series = [
        0.2274 + 0.2531 / n + 0.1745 / n**2,
        -0.0758 + 0.1033 / n + 0.3932 / n**2,
        -0.0879 / n - 0.0151 / n**2,
        0.0072 / n - 0.0831 / n**2,
        0.0131 / n**2,
        -0.00046 / n**2,
    ]
    tail = special.ndtr(-x) + x / n * polyval(x * x, series) * np.exp(-x * x / 2)
    return np.where(s <= 0, 1.0, np.clip(tail, 0, 1))


@cache
def _exact_s_tail(n: int) -> Floats:
    orders = np.array(list(permutations(range(n))), dtype=np.int16)
    counts = np.bincount(((orders - np.arange(n, dtype=np.int16)) ** 2).sum(axis=1))
    return np.asarray(np.cumsum(counts[::-1])[::-1] / len(orders))


def kendall_test(
    tau: float, n: int, x_ties: Floats, y_ties: Floats, alternative: Alternative
) -> tuple[Literal["T", "z"], float, float]:
    """The statistic's name, its value and its p-value (Kendall 1970)."""
    pairs = n * (n - 1) / 2
    x_pairs, y_pairs = (float(ties @ (ties - 1)) / 2 for ties in (x_ties, y_ties))
    score = float(np.round(tau * np.sqrt((pairs - x_pairs) * (pairs - y_pairs))))
    if n < 50 and not (x_pairs or y_pairs or np.isnan(tau)):
        concordant, at_most = int(score + pairs) // 2, _exact_t_distribution(n)
        return "T", concordant, float(sided(at_most[concordant], at_most[int(pairs) - concordant], alternative))
    spread = n * (n - 1) * (2 * n + 5) - sum(float(ties * (ties - 1) @ (2 * ties + 5)) for ties in (x_ties, y_ties))
    x_triples, y_triples = (float(ties * (ties - 1) @ (ties - 2)) for ties in (x_ties, y_ties))
    variance = spread / 18 + x_pairs * y_pairs / pairs + x_triples * y_triples / (18 * pairs * (n - 2))
    z = float(np.divide(score, np.sqrt(variance)))
    return "z", z, float(normal_p_value(z, alternative))


@cache
def _exact_t_distribution(n: int) -> Floats:
    """The k-th item adds 0 to k - 1 concordant pairs, each as likely."""
    chances = np.ones(1)
    for k in range(2, n + 1):
        chances = np.convolve(chances, np.full(k, 1 / k))
    return np.minimum(np.cumsum(chances), 1)
