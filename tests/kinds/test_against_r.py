"""Ordinal, multinomial, Cox, conditional, instrumental, quantile, penalised and nonlinear fits against R's."""

import pytest

from tests.helpers import ORACLE, oracle, replay

TABLE = (ORACLE / "kinds.csv").read_bytes()


@pytest.mark.parametrize("case", oracle("kinds"), ids=lambda case: " ".join(map(str, case["request"].values())))
def test_as_r(api, case):
    replay(api, case, TABLE, rel=1e-5)
