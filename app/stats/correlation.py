"""The correlation of one pair of complete columns."""

from dataclasses import dataclass
from math import hypot, nan, sqrt

import numpy as np
import scipy

from app.arrays import Floats
from app.schemas.correlation import Method
from app.stats.blocks import Blocks
from app.stats.moments import ARITHMETIC_ROUNDING, DATA_ROUNDING, centred, length
from app.stats.qr import factorise


@dataclass(frozen=True)
class Association:
    """NaN where a column is constant."""

    r: float
    unexplained: float = nan  # sqrt(1 - r²), which keeps its digits where r is near 1.
    products: float = nan  # The sum of the deviations' products.
    controls: int = 0  # How many independent columns were held constant.


def associate(method: Method, x: Floats, y: Floats, controls: Floats | None = None) -> Association:
    """`controls` is (n, k)."""
    if method == "kendall":
        return Association(kendall(x, y))
    if method == "spearman":
        x, y = ranks(x), ranks(y)
        controls = None if controls is None else np.column_stack([ranks(column) for column in controls.T])
    return pearson(x, y) if controls is None else partial(x, y, controls)


def pearson(x: Floats, y: Floats) -> Association:
    (dx, mean_x, size_x), (dy, mean_y, size_y) = centred(x), centred(y)
    if size_x == 0 or size_y == 0:
        return Association(nan, products=0.0)
    dx /= size_x
    dy /= size_y
    r = float(dx @ dy)
    rounding = DATA_ROUNDING * (2 + sqrt(len(x)) * (abs(mean_x) / size_x + abs(mean_y) / size_y))
    return _finished(r, length(dy - r * dx), rounding + len(x) * 1e-18, size_x * size_y, 0)


def partial(x: Floats, y: Floats, controls: Floats) -> Association:
    """The correlation of what the controls leave of x and of y."""
    columns = np.column_stack([np.ones(len(x)), controls, x, y])
    qr = factorise(Blocks.of(columns), y, intercept=True)
    at_x, at_y = controls.shape[1] + 1, controls.shape[1] + 2
    held = int((qr.kept < at_x).sum())
    if at_x not in qr.kept:
        return Association(nan, controls=held - 1)
    size_x, along = qr.coordinates[held, at_x], qr.coordinates[held, at_y]
    size_y = hypot(along, qr.coordinates[held + 1, at_y] if at_y in qr.kept else 0)
    weights = np.abs(qr.inverse[:held, :held] @ qr.coordinates[:held, at_y])
    rounding = DATA_ROUNDING * (qr.sizes[at_y] + weights @ qr.sizes[qr.kept[:held]])
    if size_y <= rounding + ARITHMETIC_ROUNDING * qr.spreads[at_y]:
        return Association(nan, controls=held - 1)
    across = abs(qr.coordinates[held + 1, at_y]) if at_y in qr.kept else 0
    return _finished(along / size_y * np.sign(size_x), across / size_y, 0, abs(size_x) * size_y, held - 1)


def _finished(r: float, unexplained: float, rounding: float, sizes: float, controls: int) -> Association:
    if unexplained <= min(rounding, 1e-3):
        r, unexplained = float(np.sign(r)), 0.0
    r = 0.0 if abs(r) < 1e-15 else max(-1.0, min(1.0, float(r)))
    return Association(r, unexplained, r * sizes, controls)


def kendall(x: Floats, y: Floats) -> float:
    """Tau-b."""
    if centred(x)[2] == 0 or centred(y)[2] == 0:
        return nan
    tau = float(scipy.stats.kendalltau(x, y, method="asymptotic").statistic)
    return float(np.sign(tau)) if abs(tau) > 1 - 1e-15 else tau


def ranks(x: Floats) -> Floats:
    """Tied values share the mean of their ranks. Mere rounding does not order a constant column."""
    if centred(x)[2] == 0:
        return np.full(len(x), (len(x) + 1) / 2)
    _, groups, counts = np.unique(x, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - (counts - 1) / 2)[groups])


def tie_sizes(x: Floats) -> Floats:
    counts = np.unique(x, return_counts=True)[1]
    return counts[counts > 1].astype(float)
