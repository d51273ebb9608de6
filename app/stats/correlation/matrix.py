"""The correlations of every pair of columns. In the blocks, x has the columns, with NaN for missing."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy
from scipy.sparse import csr_array

from app.arrays import Floats, Ints, Mask
from app.engine.supervision import checkpoint
from app.stats.correlation.pair import Association, ranks
from app.stats.linalg.blocks import Block, Blocks
from app.stats.linalg.qr import Provenance, factorise
from app.stats.moments import Moments, norms

_FEW_GAPS = 0.08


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


def shared_rows(blocks: Blocks) -> Floats:
    """Counts the rows in which both columns of each pair have a value."""

    def count(block: Block) -> Floats:
        present = (~np.isnan(block.x)).astype(np.float32)  # Exact for a block's counts, and twice as quick.
        return np.full(shape, float(len(present))) if present.all() else (present.T @ present).astype(float)

    shape = blocks.width, blocks.width
    return blocks.total(count)


def complete_pair(data: list[Floats], i: int, j: int) -> tuple[Floats, Floats]:
    both = ~np.isnan(data[i] + data[j])
    return data[i][both], data[j][both]


def pearson_matrix(
    blocks: Blocks, columns: list[Moments], n: Floats, alone: Callable[[int, int], Association]
) -> Associations:
    """A few matrix products; a pair whose variance cancelled in them is done again `alone`."""
    means, sizes = np.array([(column.mean, column.spread) for column in columns]).T
    products, sums, squares = _sums_over_shared_rows(blocks, means, np.where(sizes > 0, sizes, np.inf))
    products, variation = products - sums * sums.T / n, squares - sums**2 / n
    scale = np.sqrt(variation * variation.T)
    result = Associations.of(products / scale, scale * np.outer(sizes, sizes))
    varies = np.outer(sizes > 0, sizes > 0)
    result.products[~varies] = 0
    doubtful = ~(variation > 1e-4 * squares) | (squares < 1e-20) | ~(np.abs(result.r) < 1 - 1e-7)
    doubtful = np.triu((doubtful | doubtful.T) & varies & (n > 1), 1)
    same_rows = ~differ_in_gaps(n)
    for i in np.flatnonzero(doubtful.any(axis=1)).tolist():
        for j in (others := np.flatnonzero(doubtful[i])).tolist():
            checkpoint()
            result.set(i, j, alone(i, j))
        # Exact copies of one column, in any units, are copies of each other.
        copies = others[(result.unexplained[i, others] == 0) & same_rows[i, others]]
        among, signs = np.ix_(copies, copies), np.outer(result.r[i, copies], result.r[i, copies])
        result.r[among], result.unexplained[among], doubtful[among] = signs, 0, False
    return result


def _sums_over_shared_rows(blocks: Blocks, means: Floats, sizes: Floats) -> tuple[Floats, ...]:
    """Entry (i, j) sums, over the rows that scaled columns i and j share: i times j; i; and i squared."""

    def products(block: Block) -> tuple[Floats, ...]:
        units = np.subtract(block.x, means, order="C")  # By rows, as a sparse product needs it.
        gaps = np.isnan(units)
        np.putmask(units, gaps, 0)
        units /= sizes
        cross_products = units.T @ units
        return cross_products, *_over_present(units, gaps, np.diag(cross_products)[:, None])

    return tuple(np.broadcast_arrays(*blocks.sum(products)))


def _over_present(units: Floats, gaps: Mask, totals: Floats) -> tuple[Floats, Floats]:
    """Entry (i, j) is the sum of column i, and of its squares, over the rows in which column j has a value.

    `totals` are the columns' sums of squares over all the rows.
    """
    sums, places = units.sum(axis=0)[:, None], np.flatnonzero(gaps)
    if not len(places):
        return sums, totals
    squares = np.square(units)
    if len(places) < _FEW_GAPS * gaps.size:
        # It is far quicker to sum over the gaps, and to subtract that. But no digits may cancel.
        at_gaps = csr_array((np.ones(len(places)), np.divmod(places, gaps.shape[1])), shape=gaps.shape).T
        if ((left := totals - (at_gaps @ squares).T) >= 0.1 * totals).all():
            return sums - (at_gaps @ units).T, left
    present = (~gaps).astype(float)
    return units.T @ present, squares.T @ present


def rank_columns(data: list[Floats]) -> list[Floats]:
    ranked = [column.copy() for column in data]
    for column in ranked:
        checkpoint()
        column[~np.isnan(column)] = ranks(column[~np.isnan(column)])
    return ranked


def differ_in_gaps(n: Floats) -> Mask:
    """The pairs whose shared rows are not all the rows of both, so that their ranks must be taken anew."""
    return np.asarray((n < np.diag(n)) | (n < np.diag(n)[:, None]))


def partial_matrix(blocks: Blocks, float32: Mask) -> Associations:
    """Each pair given all the other columns, from the inverse of their factorisation. No value is missing."""
    count = blocks.width
    blocks = blocks.changed(lambda block: replace(block, matrix=np.column_stack([np.ones(len(block.x)), block.x])))
    provenance = Provenance(np.ones(count + 1, dtype=bool), np.append(False, float32))
    basis = factorise(replace(blocks, width=count + 1), intercept=True, provenance=provenance).basis
    precision_root = np.full((count, max(basis.rank - 1, 1)), np.nan)
    precision_root[basis.kept[1:] - 1] = basis.whitening[1:, 1:] if basis.rank > 1 else np.nan
    inverse_sizes = norms(precision_root, axis=1)
    directions = precision_root / inverse_sizes[:, None]
    r = -directions @ directions.T
    sizes = 1 / (np.outer(inverse_sizes, inverse_sizes) * (1 - r * r))
    # A column in an exact dependency is determined by the controls, unless just its partner completes that.
    dependencies = np.zeros((count + 1, len(basis.aliased)))
    dependencies[basis.kept] = -basis.whitening @ basis.dependencies
    dependencies[basis.aliased, np.arange(len(basis.aliased))] = 1
    shares = np.nan_to_num(dependencies * basis.spreads[:, None] / basis.spreads[basis.aliased])[1:]
    tangled = norms(shares, axis=1) > 1e-5
    shares = np.where(tangled[:, None], shares / norms(shares, axis=1)[:, None], 0)
    alignment = shares @ shares.T
    locked = np.abs(alignment) > 1 - 1e-12
    r = np.where(locked, -np.sign(alignment), np.where(tangled | tangled[:, None], np.nan, r))
    np.fill_diagonal(r, np.where(norms(basis.coordinates[1:, 1:], axis=0) > 0, 1, np.nan))
    np.fill_diagonal(sizes, 1 / inverse_sizes**2)
    return Associations.of(r, np.where(tangled | tangled[:, None], np.nan, sizes), basis.rank - 3 + locked)


def cluster_order(r: Floats) -> Ints:
    """Complete linkage on 1 - r; a pair with no correlation counts as unrelated."""
    distances = 1 - np.nan_to_num(r[np.triu_indices(len(r), 1)])
    return np.asarray(scipy.cluster.hierarchy.leaves_list(scipy.cluster.hierarchy.linkage(distances, "complete")))
