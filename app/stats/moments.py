"""Means, norms and quantiles that hold up at any offset and in any units."""

import numpy as np
from scipy.linalg.blas import dnrm2

from app.arrays import Floats

EPSILON = float(np.finfo(float).eps)
# Relative to a column's norm: the rounding in its values, which files keep to 15 digits,
# and, relative to its centred norm, the most that our own arithmetic adds.
DATA_ROUNDING = 3e-15
ARITHMETIC_ROUNDING = 1e-13


def norm(x: Floats) -> float:
    """The Euclidean norm, without overflow or underflow."""
    return float(dnrm2(x)) if len(x) else 0.0


def norms(matrix: Floats, axis: int) -> Floats:
    """The norm of each column (axis 0) or row (axis 1), without overflow or underflow."""
    return np.asarray(np.hypot.reduce(matrix, axis=axis, initial=0.0))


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
    _, mean, size = centred(x)
    return mean, size / (len(x) - 1) ** 0.5 if len(x) > 1 else np.nan


def quantiles(x: Floats, shares: list[float]) -> list[float]:
    """R's default, type 7, which is numpy's too."""
    return list(np.quantile(x, shares).tolist())
