import math

import pytest

from tests.helpers import TABLE

ROW = {"x": 9.5, "z": 4.25, "g": "b", "k": 10, "flag": True}


def compute(equation, row):
    """The equation is our own text, and near enough to Python."""
    return eval(equation.partition(" = ")[2].replace("^", "**"), {"log": math.log, "TRUE": True}, row)


def test_a_line_reads_plainly(api):
    assert api.fit("y ~ x")["equation"] == "y = 0.6 + 0.8 * x"


@pytest.mark.parametrize(
    "terms",
    [
        "x * g",
        "poly(x, 3) * scale(z)",
        "factor(k) + flag + log(z)",
        "I(scale(x)^2) + I(z - mean(z))",
        "0 + poly(x + 1, 2, raw = TRUE) + offset(z / 2)",
    ],
)
def test_computing_with_the_equation_gives_the_prediction(api, terms):
    model = api.fit(f"y ~ {terms}", TABLE)
    assert "poly" not in model["equation"]
    assert compute(model["equation"], ROW) == pytest.approx(
        api.predict(model, [ROW])["predictions"][0]["fit"], rel=1e-6
    )


def test_powers_of_timestamps_do_not_cancel(api):
    table = {"t": [1_700_000_000 + step for step in range(6)], "y": [step**3 for step in range(6)]}
    assert compute(api.fit("y ~ poly(t, 3)", table)["equation"], {"t": 1_700_000_004}) == pytest.approx(64)
