"""Covariances that do not assume equal, independent errors.

Each takes Q (n, k) and the weighted residuals over sigma (n,), and gives the covariance of the coordinates in units
of sigma squared (k, k). The classical one is the identity.
"""

import numpy as np

from app.arrays import Floats, Ints


def heteroscedastic(basis: Floats, residuals: Floats, leverage: Floats, kind: int) -> Floats:
    """HC0 to HC3 (MacKinnon and White 1985). NaN where HC2 or HC3 meets a leverage of 1."""
    rows, rank = basis.shape
    if kind >= 2:
        residuals = residuals / np.where(leverage < 1, 1 - leverage, np.nan) ** ((kind - 1) / 2)
    scores = basis * residuals[:, None]
    return scores.T @ scores * (rows / (rows - rank) if kind == 1 else 1)


def clustered(basis: Floats, residuals: Floats, clusters: Ints) -> Floats:
    """Liang and Zeger (1986), with the usual small-sample factor. `clusters` counts from 0 without gaps."""
    rows, rank = basis.shape
    count = int(clusters.max()) + 1
    scores = np.array([np.bincount(clusters, column * residuals, count) for column in basis.T]).reshape(rank, count)
    return np.asarray(scores @ scores.T * (count / (count - 1) * (rows - 1) / (rows - rank)))


def newey_west(basis: Floats, residuals: Floats, lags: int) -> Floats:
    """Newey and West (1987). Bartlett's weights are the overlap of moving sums, so any lag costs the same."""
    running = np.zeros((len(basis) + lags, basis.shape[1]))
    np.multiply(basis, residuals[:, None], out=running[: len(basis)])
    np.cumsum(running, axis=0, out=running)
    first, later = running[: lags + 1], running[lags + 1 :] - running[: -lags - 1]
    return (first.T @ first + later.T @ later) / (lags + 1)


def default_lags(rows: int) -> int:
    return int(4 * (rows / 100) ** (2 / 9))


def root(covariance: Floats) -> Floats:
    """L such that L L' is the covariance, with directions of mere rounding set to zero."""
    if np.isnan(covariance).any():
        return np.full_like(covariance, np.nan)
    values, vectors = np.linalg.eigh(covariance)
    return np.asarray(vectors * np.sqrt(np.where(values > 1e-14 * values.max(initial=1), values, 0)))


def wald(effects: Floats, covariance_root: Floats) -> float:
    """F for the hypothesis that `effects`, in units of sigma, are all zero; NaN if their covariance is singular."""
    if np.isnan(covariance_root).any():
        return np.nan
    vectors, sizes, _ = np.linalg.svd(covariance_root, full_matrices=False)
    if sizes.min() <= 1e-7 * max(sizes.max(), 1):
        return np.nan
    return float(np.mean((effects @ vectors / sizes) ** 2))
