"""When cross-products, which are quick to sum, can stand in for an orthogonal factorisation.

Summing them loses as many digits as the largest variance inflation factor has. So they serve only where that is small,
and only for many rows, where the time matters.
"""

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from app.arrays import Floats

MANY_ROWS = 20_000
_MOST_INFLATION = 1e4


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
