"""Means, norms and quantiles that hold up at any offset and in any units."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import hypot, inf, isnan, nan, sqrt
from typing import Any, Self

import numpy as np
from scipy.linalg.blas import dnrm2

from app.arrays import Floats

EPSILON = float(np.finfo(float).eps)
# Relative to a column's norm: the rounding in its values, which files keep to 15 digits,
# and, relative to its centred norm, the most that our own arithmetic adds.
DATA_ROUNDING = 3e-15
ARITHMETIC_ROUNDING = 1e-13
QUARTILES = (0, 0.25, 0.5, 0.75, 1)


def norm(x: Floats) -> float:
    """The Euclidean norm, without overflow or underflow."""
    squares = float(x @ x)  # Far quicker, and safe but for extreme values.
    return sqrt(squares) if 1e-280 < squares < 1e280 or not len(x) or isnan(squares) else float(dnrm2(x))


def norms(matrix: Floats, axis: int) -> Floats:
    """The norm of each column (axis 0) or row (axis 1), without overflow or underflow."""
    if matrix.size < 500:
        return np.asarray(np.hypot.reduce(matrix, axis=axis, initial=0.0))
    # Squares are twenty times as quick, and are safe but for extreme values.
    found = np.sqrt(np.einsum("ij,ij->i" if axis else "ij,ij->j", matrix, matrix))
    if (extreme := (found < 1e-140) | (found > 1e140)).any():
        found[extreme] = np.hypot.reduce(matrix.compress(extreme, 1 - axis), axis=axis, initial=0.0)
    return np.asarray(found)


def is_zero_or_one(values: Floats) -> bool:
    return bool(((values == 0) | (values == 1)).all())


def centred(x: Floats) -> tuple[Floats, float, float]:
    """The deviations from the mean, the mean, and the deviations' norm: zero if they are mere rounding."""
    if len(x) == 0:
        return x, np.nan, 0.0
    mean = float(np.add.reduce(x)) / len(x)
    deviations = x - mean
    correction = float(np.add.reduce(deviations)) / len(x)  # At a large offset the first mean is coarse.
    deviations -= correction
    size = norm(deviations)
    return deviations, mean + correction, size if size > DATA_ROUNDING * abs(mean) * len(x) ** 0.5 else 0.0


def mean_and_sd(x: Floats) -> tuple[float, float]:
    moments = Moments.of(x)
    return moments.mean, moments.sd


def quantiles(x: Floats, shares: Sequence[float]) -> list[float]:
    """R's default, type 7."""
    return quantiles_of_sorted(np.sort(x), shares)


def quantiles_of_sorted(ordered: Floats, shares: Sequence[float]) -> list[float]:
    found, last = [], len(ordered) - 1
    for share in shares:
        below, rest = divmod(share * last, 1)
        low, high = ordered.item(int(below)), ordered.item(min(int(below) + 1, last))
        found.append((1 - rest) * low + rest * high if rest and low != high else low)
    return found


@dataclass(frozen=True)
class Moments:
    """The mean and the spread of some values, or of each column. Two can be added (Chan et al. 1979)."""

    weight: float  # The count of rows, unless they have weights.
    rough_mean: Any
    correction: Any  # At a large offset the first mean is coarse.
    size: Any  # The norm of the deviations.

    @classmethod
    def of(cls, values: Floats, weights: Floats | None = None) -> Self:
        def mean(x: Floats) -> Any:
            return (np.add.reduce(x) if weights is None else weights @ x) / (weight or 1)

        weight = len(values) if weights is None else float(weights.sum())
        deviations = values - (rough := mean(values))
        deviations -= (correction := mean(deviations))
        deviations = deviations if weights is None else (deviations.T * np.sqrt(weights)).T
        return cls(weight, rough, correction, norm(deviations) if values.ndim == 1 else norms(deviations, axis=0))

    def __add__(self, other: "Moments") -> "Moments":
        if not self.weight or not other.weight:
            return self if self.weight else other
        weight = self.weight + other.weight
        gap, share = (other.rough_mean - self.rough_mean) + (other.correction - self.correction), other.weight / weight
        size = np.hypot(np.hypot(self.size, other.size), gap * sqrt(self.weight * share))
        return Moments(weight, self.rough_mean, self.correction + gap * share, size)

    @property
    def mean(self) -> float:
        return float(self.rough_mean + self.correction) if self.weight else nan

    @property
    def spread(self) -> float:
        """The norm of the deviations; zero if they are mere rounding."""
        return float(self.size) if self.size > DATA_ROUNDING * abs(self.rough_mean) * sqrt(self.weight) else 0.0

    @property
    def sd(self) -> float:
        return self.spread / sqrt(self.weight - 1) if self.weight > 1 else nan

    @property
    def norm(self) -> float:
        """About zero."""
        return hypot(self.size, self.mean * sqrt(self.weight))


def moments_of_present(values: Floats) -> Moments:
    moments = Moments.of(values)
    return Moments.of(values[~np.isnan(values)]) if isnan(moments.rough_mean) else moments


@dataclass(frozen=True)
class Range:
    """The least and the greatest of some values, gaps aside. Two ranges can be added."""

    low: float
    high: float

    @classmethod
    def of(cls, values: Floats) -> Self:
        return cls(float(np.fmin.reduce(values, initial=inf)), float(np.fmax.reduce(values, initial=-inf)))

    def __add__(self, other: "Range") -> "Range":
        return Range(min(self.low, other.low), max(self.high, other.high))
