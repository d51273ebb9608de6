"""A simulated table from a multivariate normal distribution."""

import numpy as np

from app.arrays import Floats
from app.engine.supervision import checkpoint
from app.errors import Problem, invalid_field
from app.formula.operators import number
from app.prediction.simulate import Draw
from app.schemas.simulate import NormalRequest
from app.settings import Limits
from app.stats.sampling import correlation_root, generator

_CELLS_AT_ONCE = 2**20


def simulate_normal(request: NormalRequest, limits: Limits) -> Draw:
    count = len(request.means)
    limits.check("max_design_columns", count, "columns to simulate", "Name fewer in `means`.")
    limits.check("max_name_length", max(map(len, request.means)), "characters in a column's name", "Shorten it.")
    limits.check("max_cells", request.n * count, "cells to simulate", "Lower `n`.")
    checkpoint(cells=max(request.n, count) * count)
    sds, correlation = _sds_and_correlation(request)
    root = correlation_root(correlation) if np.allclose(correlation, correlation.T, rtol=0, atol=1e-8) else None
    if root is None:
        raise _not_a_covariance("it is not symmetric, or its entries contradict each other (a negative eigenvalue)")
    (random, seed), draws, step = generator(request.seed), np.empty((count, request.n)), _CELLS_AT_ONCE // count
    for start in range(0, request.n, step):
        checkpoint()
        draws[:, start : start + step] = root @ random.standard_normal((min(step, request.n - start), count)).T
    draws *= sds[:, None]
    draws += np.array(list(request.means.values()))[:, None]
    if not np.isfinite(draws).all():
        raise Problem("non_finite_value", "The draws overflow. Use smaller means and deviations.")
    return Draw(dict(zip(request.means, map(number, draws), strict=True)), seed)


def _sds_and_correlation(request: NormalRequest) -> tuple[Floats, Floats]:
    count = len(request.means)
    sent = [field for field in ("covariance", "correlation", "sds") if getattr(request, field) is not None]
    if sent not in (["covariance"], ["correlation", "sds"]):
        raise invalid_field("covariance", "send either this, or `correlation` with `sds`.")
    rows = request.covariance or request.correlation or []
    if len(rows) != count or any(len(row) != count for row in rows):
        raise _not_a_covariance(f"it must be {count} by {count}, to match `means`")
    matrix = np.array(rows)
    if request.sds is not None:
        if len(request.sds) != count:
            raise invalid_field("sds", f"send {count}, one for each of `means`.")
        if not np.allclose(np.diag(matrix), 1, rtol=0, atol=1e-8):
            raise _not_a_covariance("a correlation matrix has ones on its diagonal")
        return np.array(request.sds), matrix
    sds = np.sqrt(np.diag(matrix))
    correlation = np.where(matrix == 0, 0, matrix / sds / sds[:, None])
    if not np.isfinite(correlation).all():
        raise _not_a_covariance("a variance is negative, or a column without variance has a covariance")
    return sds, correlation


def _not_a_covariance(why: str) -> Problem:
    return Problem("invalid_matrix", f"No distribution has this matrix: {why}.")
