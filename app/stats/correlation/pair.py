"""The correlation of one pair of complete columns."""

from dataclasses import dataclass
from math import hypot, nan, sqrt

import numpy as np
import scipy

from app.arrays import Floats, Mask
from app.engine.stream import Stream, Whole
from app.schemas.correlation import Method
from app.stats.linalg.blocks import Blocks
from app.stats.linalg.qr import PLAIN_TOLERANCE, Provenance, factorise
from app.stats.moments import DATA_ROUNDING, centred, norm


@dataclass(frozen=True)
class Association:
    """NaN where a column is constant."""

    r: float
    unexplained: float = nan  # sqrt(1 - r²), which keeps its digits where r is near 1.
    products: float = nan  # The sum of the deviations' products.
    controls: int = 0  # How many independent columns were held constant.


def associate(
    method: Method, x: Floats, y: Floats, controls: Floats | None = None, float32: Mask | None = None
) -> Association:
    """`controls` is (n, k), and `float32` marks those that were sent in single precision."""
    if method == "kendall":
        return Association(kendall(x, y))
    if method == "spearman":
        x, y = ranks(x), ranks(y)
        controls = None if controls is None else np.column_stack([ranks(column) for column in controls.T])
    return (
        pearson(x, y)
        if controls is None
        else partial(Whole([x, y, *controls.T]), len(x), float32 if method == "pearson" else None)
    )


def pearson(x: Floats, y: Floats) -> Association:
    (dx, mean_x, size_x), (dy, mean_y, size_y) = centred(x), centred(y)
    if size_x == 0 or size_y == 0:
        return Association(nan, products=0.0)
    dx /= size_x
    dy /= size_y
    r = float(dx @ dy)
    rounding = DATA_ROUNDING * (2 + sqrt(len(x)) * (abs(mean_x) / size_x + abs(mean_y) / size_y))
    return _finished(r, norm(dy - r * dx), rounding + len(x) * 1e-18, size_x * size_y, 0)


def partial(pieces: Stream[list[Floats]], rows: int, float32: Mask | None = None) -> Association:
    """The correlation of what any controls leave of x and of y. Each piece has x, y and then the controls.

    `float32` marks the controls that were sent so.
    """
    blocks = Blocks.of_columns(pieces.mapped(lambda own: [np.ones(len(own[0])), *own[2:], *own[:2]]), rows)
    at_x, at_y = blocks.width - 2, blocks.width - 1
    plain, single = np.arange(at_y + 1) <= at_x, np.zeros(at_y + 1, dtype=bool)
    single[1:at_x] = False if float32 is None else float32
    basis = factorise(blocks, intercept=True, provenance=Provenance(plain, single)).basis
    held, coordinates = int((basis.kept < at_x).sum()), basis.coordinates
    if at_x not in basis.kept:
        return Association(nan, controls=held - 1)
    size_x, along = coordinates[held, at_x], coordinates[held, at_y]
    across = abs(coordinates[held + 1, at_y]) if at_y in basis.kept else 0
    size_y = hypot(along, across)
    weights = np.abs(basis.whitening[:held, :held] @ coordinates[:held, at_y])
    rounding = DATA_ROUNDING * (basis.sizes[at_y] + weights @ basis.sizes[basis.kept[:held]])
    if size_y <= max(rounding, PLAIN_TOLERANCE * basis.spreads[at_y]):
        return Association(nan, controls=held - 1)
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
    return np.asarray(scipy.stats.rankdata(x), dtype=float)


def tie_sizes(x: Floats) -> Floats:
    counts = np.unique(x, return_counts=True)[1]
    return counts[counts > 1].astype(float)
