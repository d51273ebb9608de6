"""What a fit loses when columns are left out, read from its factorisation without fitting again."""

from collections.abc import Collection

import numpy as np

from app.arrays import Floats
from app.stats.moments import length, lengths
from app.stats.qr import Factorisation


def sequential(qr: Factorisation, columns: range) -> tuple[float, int]:
    """The length that `columns` explain beyond the earlier ones, and its degrees of freedom."""
    own = (qr.kept >= columns.start) & (qr.kept < columns.stop)
    return length(qr.effects[own]), int(own.sum())


def marginal(qr: Factorisation, columns: Collection[int], absent: Collection[int]) -> tuple[float, int]:
    """The length that `columns` explain beyond all the others but the `absent` ones, and its degrees of freedom."""
    (more, more_df), (less, less_df) = _lost(qr, [*absent, *columns]), _lost(qr, list(absent))
    return (length(more - less), more_df - less_df) if more_df > less_df else (0.0, 0)


def overlaps(qr: Factorisation, earlier: list[int], later: range) -> bool:
    """Whether the `later` columns lean on what the `earlier` ones added, so that their order matters."""
    shared = qr.coordinates[np.isin(qr.kept, earlier)][:, later]
    return bool((np.abs(shared) > 1e-9 * qr.spreads[later]).any())


def _lost(qr: Factorisation, dropped: list[int]) -> tuple[Floats, int]:
    """The part of the effects that the other columns cannot reach, and the dimension of its space."""
    gone = qr.inverse[np.isin(qr.kept, dropped)].T
    if gone.size == 0:
        return np.zeros(qr.rank), 0
    space = np.linalg.qr(gone / lengths(gone, axis=0))[0]
    # An aliased column that stays can take over from one that goes.
    spare = [column for column in np.setdiff1d(qr.aliased, dropped) if qr.spreads[column] > 0]
    if spare:
        vectors, sizes, _ = np.linalg.svd(space.T @ (qr.coordinates[:, spare] / qr.spreads[spare]))
        space = space @ vectors[:, int((sizes > 1e-7).sum()) :]
    return space @ (qr.effects @ space), space.shape[1]
