"""A model's own rows in earlier formats."""

import numpy as np

from app.arrays import Floats


def unpack_format_1(data: bytes, width: int) -> Floats:
    """All float64, with the residuals after the row numbers. Format 2 is the same."""
    return np.delete(np.frombuffer(data, "<f8").reshape(width + 1, -1), 1, axis=0)
