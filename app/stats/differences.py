"""Whether two Pearson correlations differ."""

import numpy as np

from app.stats.correlation.significance import fisher_interval


def fisher_z(r1: float, n1: int, r2: float, n2: int) -> float:
    """Fisher's z for the difference between correlations in independent samples."""
    return float((np.arctanh(r1) - np.arctanh(r2)) / np.sqrt(1 / (n1 - 3) + 1 / (n2 - 3)))


def williams_t(r1: float, r2: float, between: float, n: int) -> float:
    """Williams's (1959) t on n - 3 df, for correlations that share a variable. `between` relates the other two."""
    determinant = max(0, 1 - r1**2 - r2**2 - between**2 + 2 * r1 * r2 * between)
    denominator = 2 * (n - 1) / (n - 3) * determinant + ((r1 + r2) / 2) ** 2 * (1 - between) ** 3
    return float((r1 - r2) * np.sqrt(np.divide((n - 1) * (1 + between), denominator)))


def overlap(r1: float, r2: float, between: float) -> float:
    """The correlation between two correlations that share a variable (Pearson and Filon 1898)."""
    numerator = (between - r1 * r2 / 2) * (1 - r1**2 - r2**2 - between**2) + between**3
    return float(np.divide(numerator, (1 - r1**2) * (1 - r2**2)))


def zou_interval(r1: float, n1: int, r2: float, n2: int, related: float, level: float) -> tuple[float, float]:
    """Zou's (2007) interval for r1 - r2, from each one's own interval. `related` is their `overlap`, or 0."""
    (low1, high1), (low2, high2) = (fisher_interval("pearson", r, n, 0, level) for r, n in ((r1, n1), (r2, n2)))

    def margin(a: float, b: float) -> float:
        return float(np.sqrt(a * a + b * b - 2 * related * a * b))

    return r1 - r2 - margin(r1 - low1, high2 - r2), r1 - r2 + margin(high1 - r1, r2 - low2)
