"""Sums and products in twice the working precision, as (high, low) pairs (Dekker 1971; Ogita, Rump and Oishi 2005)."""

import numpy as np

from app.arrays import Floats

Pair = tuple[Floats, Floats]


def two_sum(a: Floats, b: Floats) -> Pair:
    total = a + b
    b_part = total - a
    return total, (a - (total - b_part)) + (b - b_part)


def two_product(a: Floats, b: Floats) -> Pair:
    product = a * b
    (a_high, a_low), (b_high, b_low) = _halves(a), _halves(b)
    return product, ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low


def dot(matrix: Floats, vector: Pair) -> Pair:
    """`vector @ matrix`: (m, n) and (m,) to (n,)."""
    high, low = two_product(matrix, vector[0][:, None])
    error = low.sum(axis=0) + vector[1] @ matrix
    while len(high) > 1:
        half = len(high) // 2
        total, lost = two_sum(high[:half], high[half : 2 * half])
        error += lost.sum(axis=0)
        high = np.concatenate([total, high[2 * half :]])
    return two_sum(high[0], error)


def add(a: Pair, b: Pair) -> Pair:
    high, low = two_sum(a[0], b[0])
    return two_sum(high, low + a[1] + b[1])


def power(x: Floats, exponent: int) -> Pair:
    high, low = x, np.zeros_like(x)
    for _ in range(exponent - 1):
        high, lost = two_product(high, x)
        high, low = two_sum(high, lost + low * x)
    return high, low


def _halves(a: Floats) -> Pair:
    spread = (2.0**27 + 1) * a
    high = spread - (spread - a)
    return high, a - high
