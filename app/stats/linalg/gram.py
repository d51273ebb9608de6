"""When cross-products, which are quick to sum, can stand in for an orthogonal factorisation.

Summing them loses as many digits as the largest variance inflation factor has. So they serve only where that is small,
and only for many rows, where the time matters.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from app.arrays import Floats
from app.stats.linalg.blocks import Block
from app.stats.linalg.compact import centred, cross_products

MANY_ROWS = 20_000
_MOST_INFLATION = 1e4


@dataclass(frozen=True)
class CrossProducts:
    """The weighted cross-products of [X | y] less a center."""

    center: Floats
    products: Floats


def center_of(block: Block, *, intercept: bool) -> Floats:
    """Any point among the data serves, as the intercept absorbs the rest. So the first block's mean is enough."""
    center = np.zeros(block.matrix.shape[1] + 1)
    if intercept:
        largest = 0 if block.weights is None else block.weights.max()
        shares = block.weights / largest if block.weights is not None and largest else np.ones(len(block.y))
        shares /= np.add.reduce(shares)
        center[1:-1], center[-1] = (shares @ block.matrix)[1:], shares @ block.y
    return center


def centred_products(center: Floats, block: Block) -> Floats:
    """The weighted cross-products of the block's centred [X | y]."""
    x, y = centred(block.matrix, center[:-1]), block.y - center[-1]
    products, weighted = np.empty((len(center), len(center))), y if block.weights is None else y * block.weights
    products[:-1, :-1], products[-1, -1] = cross_products(x, block.weights), weighted @ y
    products[-1, :-1] = products[:-1, -1] = weighted @ x
    return products


def triangle_of(products: Floats) -> Floats | None:
    """The R factor of a matrix, from its cross-products; None if that would lose digits. A zero column stays zero."""
    used, triangle = np.ix_(*[products.any(axis=0)] * 2), np.zeros_like(products)
    squares = np.diag(products[used])
    if not (len(squares) and np.isfinite(products).all() and squares.min() > 1e-250 and squares.max() < 1e250):
        return None
    triangle[used], failed = dpotrf(products[used])
    if failed or not keeps_digits(products[used], dtrtri(triangle[used])[0], np.ones(len(squares))):
        return None
    return triangle


def keeps_digits(products: Floats, directions: Floats, squares: Floats, leeway: float = 1) -> bool:
    """Whether the cross-products give the squared norms of these combinations of columns without much cancellation."""
    return bool((np.diag(products) @ np.square(directions) <= leeway * _MOST_INFLATION * squares).all())
