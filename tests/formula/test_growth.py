"""No formula within the limits costs more than its length suggests. Work is counted in characters and bytes."""

import os
import random
import tracemalloc

import pytest

from app.formula.functions import FUNCTIONS
from tests.helpers import LINE

TABLE = LINE | {"z": [3, 1, 4, 1, 5], "g": list("ababc")}
LEAVES = ["x", "x", "x", "z", "z", "g", "2", "0.5", "1e9", "TRUE", '"a"', "."]
OPERATORS = ["+", "-", "*", "/", ":", "^", "==", "<", "&", "%in%"]
# For a long run by hand: FUZZ_FORMULAS=20000 make test ARGS="-k growth"
COUNT = int(os.environ.get("FUZZ_FORMULAS", "300"))


def expression(draw, depth):
    """Mostly deep and narrow, as that is where costs compound."""
    if depth <= 0:
        return draw.choice(LEAVES)
    inner, other = expression(draw, depth - 1), expression(draw, min(depth - 1, draw.choice([0, 0, 2])))
    function = draw.choice([*FUNCTIONS, *["scale", "I", "abs"] * 20])
    shapes = [f"{function}({inner})"] * 6 + [
        f"{function}({inner}, {other})",
        f"({inner} {draw.choice(OPERATORS)} {other})",
    ]
    return draw.choice(shapes)


@pytest.mark.parametrize("wrapper", ["scale({})", "log({} + mean(x))", "I({} / sd(x))", "scale(abs({}) + x)"])
def test_nesting_does_not_multiply_the_equation(api, wrapper):
    term = "x"
    for _ in range(15 if "abs" in wrapper else 27):
        term = wrapper.format(term)
    assert len(api.fit(f"y ~ {term}", TABLE)["equation"]) < 20 * len(term)


def test_random_formulas_and_subsets_stay_small(start):
    api, draw = start(max_request_seconds=30), random.Random(0)
    api.fit("y ~ x")
    tracemalloc.start()
    try:
        for _ in range(COUNT):
            formula = f"y ~ {expression(draw, draw.choice([1, 2, 3, 6, 20, 45]))}"
            subset = f"{expression(draw, draw.choice([1, 4, 30]))} > -9" if draw.random() < 0.2 else None
            response = api.try_fit(formula, TABLE, subset=subset, store=False)
            assert response.status_code in (200, 201, 422), (formula, subset)
            assert "MAX_REQUEST_SECONDS" not in response.text, (formula, subset)
            assert len(response.content) < 10**6, (formula, subset)
            assert tracemalloc.get_traced_memory()[1] < 10**8, (formula, subset)
    finally:
        tracemalloc.stop()
