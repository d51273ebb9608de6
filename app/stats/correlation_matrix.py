"""The correlations of every pair of columns. Data are a list of columns, with NaN for missing."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from app.arrays import Floats, Ints, Mask
from app.schemas.matrix import Adjustment
from app.stats.blocks import Blocks
from app.stats.correlation import Association, pearson, ranks
from app.stats.moments import centred, lengths
from app.stats.qr import factorise


@dataclass(frozen=True)
class Associations:
    """The fields of `Association`, each (columns, columns)."""

    r: Floats
    unexplained: Floats
    products: Floats
    controls: Floats

    @classmethod
    def of(cls, r: Floats, sizes: Floats | float, controls: Ints | int = 0) -> Self:
        r = np.where(np.abs(r) < 1e-15, 0, np.clip((r + r.T) / 2, -1, 1))
        np.fill_diagonal(r, np.round(np.diag(r)))
        return cls(r, np.sqrt((1 - r) * (1 + r)), r * sizes, np.full(r.shape, controls, dtype=float))

    def set(self, i: int, j: int, pair: Association) -> None:
        both = [i, j], [j, i]
        self.r[both], self.unexplained[both], self.products[both] = pair.r, pair.unexplained, pair.products


def shared_rows(data: list[Floats]) -> Floats:
    counts = np.zeros((len(data), len(data)))
    for _, block in Blocks.of_columns(data):
        present = (~np.isnan(block)).astype(np.float32)  # Exact for a block's counts, and twice as quick.
        counts += len(block) if present.all() else present.T @ present
    return counts


def complete_pair(data: list[Floats], i: int, j: int) -> tuple[Floats, Floats]:
    both = ~np.isnan(data[i] + data[j])
    return data[i][both], data[j][both]


def pearson_matrix(data: list[Floats], n: Floats) -> Associations:
    """A few matrix products; a pair whose variance cancelled in them is done again on its own."""
    means, sizes = np.array([centred(column[~np.isnan(column)])[1:] for column in data]).T
    products, sums, squares = _sums_over_shared_rows(data, means, np.where(sizes > 0, sizes, np.inf))
    products, variation = products - sums * sums.T / n, squares - sums**2 / n
    scale = np.sqrt(variation * variation.T)
    result = Associations.of(products / scale, scale * np.outer(sizes, sizes))
    varies = np.outer(sizes > 0, sizes > 0)
    result.products[~varies] = 0
    doubtful = ~(variation > 1e-4 * squares) | (squares < 1e-20) | ~(np.abs(result.r) < 1 - 1e-7)
    for i, j in np.argwhere(np.triu((doubtful | doubtful.T) & varies & (n > 1), 1)):
        result.set(i, j, pearson(*complete_pair(data, i, j)))
    return result


def _sums_over_shared_rows(data: list[Floats], means: Floats, sizes: Floats) -> Floats:
    """Entry (i, j) sums, over the rows that scaled columns i and j share: i times j; i; and i squared."""
    totals = np.zeros((3, len(data), len(data)))
    with ThreadPoolExecutor(len(totals)) as threads:
        for _, block in Blocks.of_columns(data):
            gaps, units = np.isnan(block), (block - means) / sizes
            units[gaps] = 0
            present = (~gaps).astype(float) if gaps.any() else np.ones((len(block), 1))
            parts = threads.map(np.matmul, [units.T, units.T, np.square(units).T], [units, present, present])
            for total, part in zip(totals, parts, strict=True):
                total += part
    return totals


def rank_columns(data: list[Floats]) -> list[Floats]:
    ranked = [column.copy() for column in data]
    for column in ranked:
        column[~np.isnan(column)] = ranks(column[~np.isnan(column)])
    return ranked


def differ_in_gaps(n: Floats) -> Mask:
    """The pairs whose shared rows are not all the rows of both, so that their ranks must be taken anew."""
    return np.asarray((n < np.diag(n)) | (n < np.diag(n)[:, None]))


def partial_matrix(data: list[Floats]) -> Associations:
    """Each pair given all the other columns, from the inverse of their factorisation. No value is missing."""
    count, rows = len(data), len(data[0])
    qr = factorise(Blocks.of_columns([np.ones(rows), *data]), np.zeros(rows), intercept=True)
    precision_root = np.full((count, max(qr.rank - 1, 1)), np.nan)
    precision_root[qr.kept[1:] - 1] = qr.inverse[1:, 1:] if qr.rank > 1 else np.nan
    inverse_sizes = lengths(precision_root, axis=1)
    directions = precision_root / inverse_sizes[:, None]
    r = -directions @ directions.T
    sizes = 1 / (np.outer(inverse_sizes, inverse_sizes) * (1 - r * r))
    # A column in an exact dependency is determined by the controls, unless just its partner completes that.
    dependencies = np.zeros((count + 1, len(qr.aliased)))
    dependencies[qr.kept] = -qr.inverse @ qr.coordinates[:, qr.aliased]
    dependencies[qr.aliased, np.arange(len(qr.aliased))] = 1
    shares = np.nan_to_num(dependencies * qr.spreads[:-1, None] / qr.spreads[qr.aliased])[1:]
    tangled = lengths(shares, axis=1) > 1e-7
    shares = np.where(tangled[:, None], shares / lengths(shares, axis=1)[:, None], 0)
    alignment = shares @ shares.T
    locked = np.abs(alignment) > 1 - 1e-12
    r = np.where(locked, -np.sign(alignment), np.where(tangled | tangled[:, None], np.nan, r))
    np.fill_diagonal(r, np.where(lengths(qr.coordinates[1:, 1:-1], axis=0) > 0, 1, np.nan))
    np.fill_diagonal(sizes, 1 / inverse_sizes**2)
    return Associations.of(r, np.where(tangled | tangled[:, None], np.nan, sizes), qr.rank - 3 + locked)


def cluster_order(r: Floats) -> Ints:
    """Complete linkage on 1 - r; a pair with no correlation counts as unrelated."""
    distances = 1 - np.nan_to_num(r[np.triu_indices(len(r), 1)])
    return np.asarray(scipy.cluster.hierarchy.leaves_list(scipy.cluster.hierarchy.linkage(distances, "complete")))


def adjust(p_values: Floats, method: Adjustment) -> Floats:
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
