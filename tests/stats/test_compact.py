"""Many rows take quicker ways: categories as codes, and cross-products. The answers must stay the same."""

import numpy as np
import pandas as pd
import pytest

from app.stats.linalg import gram, qr
from tests.helpers import answer, assert_matches, assert_refused, estimates

draw, N = np.random.default_rng(3), 3000
ROWS = pd.DataFrame({name: draw.normal(size=N) for name in "xze"})
ROWS = ROWS.assign(
    g=draw.choice(list("abcdefghijklmnopqrst"), N), h=draw.choice(list("uvw"), N), w=draw.uniform(1, 3, N)
)
ROWS = ROWS.assign(
    y=10 + ROWS.x + (ROWS.g < "f") + ROWS.e, count=draw.poisson(3, N), year=2000 + draw.integers(20, size=N)
)
ROWS = ROWS.assign(flag=ROWS.y > 10, tiny=ROWS.x * 1e-200, near=ROWS.x + 1e-6 * ROWS.z, stamp=1.7e9 + ROWS.z)
CASES = [
    {"formula": "y ~ x + g * h"},
    {"formula": "y ~ 0 + g + z", "weights": "w"},
    {"formula": "y ~ g + stamp"},
    {"formula": "y ~ g * x + h"},
    {"formula": "y ~ poly(x, 2):g:h + z", "std_errors": "hc3"},
    {"formula": "y ~ x:g:z + g:poly(z, 2) + ordered(h)"},
    {"formula": "y ~ g * year"},
    {"formula": "y ~ g * h", "subset": "g != 'c' | h != 'v'"},
    {"formula": "y ~ g * h", "subset": "g != 'a' | h != 'u'"},
    {"formula": "y ~ x + near + g"},
    {"formula": "y ~ tiny + g"},
    {"formula": "I(2 * x + 1) ~ x + g"},
    {"formula": "flag ~ x + g * h", "family": "binomial"},
    {"formula": "I(flag & g != 'b') ~ x + g", "family": "binomial"},
    {"formula": "count ~ z + g + h + offset(x / 9)", "family": "poisson", "cluster": "year"},
    {"formula": "count ~ z + g", "family": "poisson", "link": "identity"},
]


@pytest.mark.parametrize("fields", CASES, ids=lambda fields: fields["formula"])
def test_the_quick_ways_give_the_same_answers(api, monkeypatch, fields):
    def answers():
        model = api.fit(table=ROWS.to_parquet(), **fields)
        path, new = f"/fit/{model['id']}", ROWS.assign(x=ROWS.x * 1.2)[:300].to_parquet()
        return {
            "coefficients": model["coefficients"],
            "measures": [model[key] for key in ("sigma", "deviance", "aic")],
            "effects": answer(api.post(f"{path}/effects", json={"by": "g"}))["effects"],
            "anova": api.about(model, "anova", type=2)["terms"],
            "outside": [row["extrapolation"] for row in api.predict(model, new)["predictions"]],
        }

    plain = answers()
    monkeypatch.setattr(gram, "MANY_ROWS", 0)
    assert_matches(answers(), plain, 1e-7, 1e-9)


def test_a_design_is_limited_by_its_work_and_not_by_cells_that_it_never_holds(start, monkeypatch):
    monkeypatch.setattr(gram, "MANY_ROWS", 0)
    monkeypatch.setattr(qr, "_take_in", None)  # A well-conditioned design needs no dense pass.
    api, file = start(max_cells=15 * N, max_design_work=100**2 * N), ROWS.to_parquet()
    assert_matches(estimates(api.fit("y ~ 0 + g:h", file)), ROWS.groupby(["h", "g"]).y.mean().tolist())
    assert_refused(api.try_fit("y ~ g * h * x", file), "limit_exceeded", "MAX_DESIGN_WORK")
    assert_refused(api.try_fit("y ~ g * h", file, method="huber"), "limit_exceeded", "MAX_CELLS")
