"""A model's rows come back bit for bit, however they are packed."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from app.records.rows import _pack, _unpack

DECIMALS = st.builds(round, st.floats(-3e9, 3e9) | st.floats(-2, 2), st.integers(0, 10))
WHOLE = st.integers(-(2**31) - 2, 2**31 + 2).map(float)


@given(st.tuples(*(st.lists(cells, min_size=20, max_size=20) for cells in (DECIMALS, WHOLE, DECIMALS | st.floats()))))
def test_no_bit_is_lost(columns):
    values = np.array([*columns, [0.5] * 19 + [columns[2][0]], [0.0] * 19 + [-0.0]])
    with np.errstate(all="ignore"):
        assert _unpack(_pack(values), 5).tobytes() == values.tobytes()


def test_prices_and_counts_take_half_the_room():
    assert len(_pack(np.array([[19.99, 0.07, -3.5], [1, 2, 300]]))) == 2 + 6 * 4
