"""Covariances that do not assume equal, independent errors.

In the blocks that each takes, y is the residual over the errors' scale. Each gives the covariance of the coordinates
(k, k), in units of that scale squared, and with no factor for degrees of freedom. The classical one is the identity.
"""

from collections.abc import Mapping
from functools import partial
from itertools import chain

import numpy as np

from app.arrays import Floats
from app.stats.grouped import Grouping, GroupSums
from app.stats.linalg.basis import Basis
from app.stats.linalg.blocks import Block, Blocks
from app.stats.linalg.projection import leverages


def heteroscedastic(blocks: Blocks, basis: Basis, power: float) -> Floats:
    """HC0, HC2 or HC3 (MacKinnon and White 1985), as each residual is over (1 - leverage) to the power 0, 1/2 or 1.

    NaN where that meets a leverage of 1.
    """

    def products(block: Block) -> tuple[Floats]:
        rows, residuals = basis.rows_of(block), block.weighted(block.y)
        if power:
            leverage = leverages(rows, basis.condition)
            residuals = residuals / np.where(leverage < 1, 1 - leverage, np.nan) ** power
        rows *= residuals[:, None]
        return (rows.T @ rows,)

    return np.asarray(blocks.sum(products)[0])


def stratified_sums(scores: Floats, strata: Grouping, units: Mapping[str, int]) -> tuple[Floats, GroupSums]:
    """The sums that `stratified` needs, from the scores of some sampling units. The sums of two sets can be added.

    `units` counts each stratum's units, with those that have no score.
    """
    codes, labels = strata
    sizes = np.array([units.get(label, 0) for label in labels.to_pylist()], dtype=float)
    inflated = scores * np.sqrt(sizes / (sizes - 1))[codes, None]
    return inflated.T @ inflated, GroupSums.of([strata], np.column_stack([scores, np.ones(len(scores))]))


def stratified(products: Floats, by_stratum: GroupSums, units: Mapping[str, int]) -> tuple[Floats, int]:
    """The covariance for units drawn with replacement within strata, and the design's degrees of freedom."""
    labels, sums = by_stratum.merged()
    totals = sums[:, :-1] / np.sqrt([units[label] - 1 for label in labels.to_pylist()])[:, None]
    return products - totals.T @ totals, round(sums[:, -1].sum()) - len(labels)


def without_negative_variances(covariance: Floats, basis: Basis) -> Floats:
    """A difference of covariances may have negative eigenvalues. This sets them to zero in the coefficients'
    covariance.
    """
    if np.linalg.eigvalsh(covariance).min() >= 0:
        return covariance
    values, vectors = np.linalg.eigh(basis.to_estimates @ covariance @ basis.to_estimates.T)
    kept = np.linalg.solve(basis.to_estimates, vectors * np.sqrt(np.maximum(values, 0)))
    return np.asarray(kept @ kept.T)


def newey_west(blocks: Blocks, basis: Basis, lags: int) -> Floats:
    """Newey and West (1987), on rows in time order. Bartlett's weights are the overlap of moving sums."""
    total, recent = np.zeros((basis.rank, basis.rank)), np.zeros((lags + 1, basis.rank))
    # The last sums run off the end of the rows.
    for scores in chain(blocks.map(partial(scores_of, basis=basis)), [np.zeros((lags, basis.rank))]):
        window = np.concatenate([recent, scores])
        running = np.cumsum(window, axis=0)
        sums = running[lags + 1 :] - running[: -lags - 1]
        total += sums.T @ sums
        recent = window[-lags - 1 :]
    return total / (lags + 1)


def default_lags(rows: int) -> int:
    return int(4 * (rows / 100) ** (2 / 9))


def root(covariance: Floats) -> Floats:
    """L such that L L' is the covariance, with directions of mere rounding set to zero."""
    if not np.isfinite(covariance).all():
        return np.full_like(covariance, np.nan)
    values, vectors = np.linalg.eigh(covariance)
    return np.asarray(vectors * np.sqrt(np.where(values > 1e-14 * values.max(initial=1), values, 0)))


def wald(whitened: Floats, covariance_root: Floats) -> float:
    """The chi-square for the hypothesis that `whitened` are all zero; NaN if their covariance is singular."""
    if np.isnan(covariance_root).any():
        return np.nan
    vectors, sizes, _ = np.linalg.svd(covariance_root, full_matrices=False)
    if sizes.min() <= 1e-7 * max(sizes.max(), 1):
        return np.nan
    return float(np.sum((whitened @ vectors / sizes) ** 2))


def scores_of(block: Block, basis: Basis) -> Floats:
    """Each row's term in the estimating equations. Shape (rows, k)."""
    return basis.rows_of(block) * block.weighted(block.y)[:, None]
