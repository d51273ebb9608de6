import numpy as np
import pytest
from scipy.special import fdtr

from app.stats.tests.durbin_watson import _chance_below_zero


@pytest.mark.parametrize(
    ("df1", "df2", "f"), [(1, 1, 0.5), (1, 2, 30), (3, 90, 1.1), (45, 45, 0.01), (60, 2, 1e-4), (1, 96, 1e-6)]
)
def test_the_inversion_keeps_the_digits_of_a_tiny_tail(df1, df2, f):
    # With two distinct weights the quadratic form is an F ratio.
    weights = np.array([1 / df1] * df1 + [-f / df2] * df2)
    assert _chance_below_zero(weights) == pytest.approx(fdtr(df1, df2, f), rel=1e-8, abs=0)
