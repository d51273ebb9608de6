"""What a fit loses when columns are left out, read from its coordinates without fitting again."""

from collections.abc import Collection

import numpy as np

from app.arrays import Floats
from app.stats.linalg.basis import Basis
from app.stats.moments import norms


def sequential(basis: Basis, columns: range) -> Floats:
    """(k, df) Orthonormal directions for what `columns` add to the earlier ones."""
    return np.eye(basis.rank)[:, (basis.kept >= columns.start) & (basis.kept < columns.stop)]


def marginal(basis: Basis, columns: Collection[int], absent: Collection[int]) -> Floats:
    """(k, df) Orthonormal directions for what `columns` add to all the others but the `absent` ones."""
    more, less = _lost(basis, [*absent, *columns]), _lost(basis, list(absent))
    if not less.shape[1]:
        return more
    return np.asarray(more @ np.linalg.svd(more.T @ less)[0][:, less.shape[1] :])


def overlaps(basis: Basis, earlier: list[int], later: range) -> bool:
    """Whether the `later` columns lean on what the `earlier` ones added, so that their order matters."""
    shared = basis.coordinates[np.isin(basis.kept, earlier)][:, later]
    return bool((np.abs(shared) > 1e-9 * basis.spreads[later]).any())


def _lost(basis: Basis, dropped: list[int]) -> Floats:
    """Orthonormal directions that the other columns cannot reach."""
    gone = basis.whitening[np.isin(basis.kept, dropped)].T
    if gone.size == 0:
        return np.zeros((basis.rank, 0))
    space = np.linalg.qr(gone / norms(gone, axis=0))[0]
    # An aliased column that stays can take over from one that goes.
    spare = ~np.isin(basis.aliased, dropped) & (basis.spreads[basis.aliased] > 0)
    if not spare.any():
        return np.asarray(space)
    spreads = basis.spreads[basis.aliased[spare]]
    vectors, sizes, _ = np.linalg.svd(space.T @ (basis.dependencies[:, spare] / spreads))
    rounding = max(1e-7, (basis.tolerances[spare] / spreads).max())
    return np.asarray(space @ vectors[:, int((sizes > rounding).sum()) :])
