"""How nearly the columns of a design depend on each other."""

import numpy as np

from app.arrays import Floats
from app.stats.linalg.basis import Basis
from app.stats.moments import norms


def inflation_factors(columns: Floats, groups: list[list[int]]) -> list[float]:
    """Fox and Monette's (1992) generalised VIF of each group of centred, independent columns; NaN for an empty one."""
    triangle = np.asarray(np.linalg.qr(columns / norms(columns, axis=0), mode="r"))
    inverse = np.linalg.inv(triangle)
    return [
        float(np.exp(_log_volume(triangle[:, group]) + _log_volume(inverse[group].T))) if group else np.nan
        for group in groups
    ]


def condition_number(basis: Basis) -> float:
    """The condition number of the kept, uncentred columns, each scaled to norm 1 (Belsley, Kuh and Welsch 1980)."""
    if basis.rank == 0:
        return np.nan
    triangle, sizes = basis.coordinates[:, basis.kept], basis.sizes[basis.kept]
    triangle[0] += triangle[0, 0] * basis.center[basis.kept]
    return float(np.linalg.norm(triangle / sizes, 2) * np.linalg.norm(basis.to_estimates * sizes[:, None], 2))


def _log_volume(columns: Floats) -> float:
    """The log determinant of the columns' Gram matrix."""
    return float(2 * np.log(np.abs(np.diag(np.linalg.qr(columns, mode="r")))).sum())
