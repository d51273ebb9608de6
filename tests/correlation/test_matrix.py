import numpy as np
import pandas as pd
import pytest

from tests.helpers import assert_matches


@pytest.mark.parametrize("outlier", [0, 1e9])
def test_a_few_gaps_cost_no_digits_even_beside_an_outlier(api, outlier):
    values = np.random.default_rng(1).normal(size=(200, 4))
    values[np.arange(8), np.arange(8) % 4] = np.nan
    values[0, 1] += outlier
    frame = pd.DataFrame(values, columns=list("abcd"))
    expected = [[np.corrcoef(frame[[a, b]].dropna().to_numpy().T)[0, 1] for b in frame] for a in frame]
    assert_matches(api.send_table("/correlation-matrix", frame.to_parquet()).json()["estimate"], expected, rel=1e-10)
