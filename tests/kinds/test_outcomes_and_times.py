"""Ratings, choices, times to an event, matched sets, instruments, quantiles and penalties, away from the usual case."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

from tests.helpers import ORACLE, answer, assert_matches, assert_refused, codes, estimates

ROWS = pd.read_csv(ORACLE / "kinds.csv")
ROWS["copies"], ROWS["word"] = 1 + ROWS.index % 3, ROWS.grade.map(dict(enumerate("zebra", 1)))
TABLE = ROWS.to_parquet()
MODELS = [
    {"formula": "grade ~ x + arm", "family": "ordinal"},
    {"formula": "grade ~ x + arm", "family": "multinomial"},
    {"formula": "Surv(time, dead) ~ x + arm + strata(site)"},
    {"formula": "case ~ x + arm | firm", "family": "binomial"},
    {"formula": "y ~ x | price ~ z1 + z2"},
    {"formula": "y ~ x + price", "method": "quantile", "tau": 0.31},
    {"formula": "y ~ x + price + z1", "method": "lasso", "fold_by": "fold"},
    {"formula": "signal ~ SSfpl(log(dose), A, B, mid, scal)"},
]


@pytest.mark.parametrize(
    ("formula", "fields", "words"),
    [
        ("word ~ x", {"family": "ordinal"}, "needs an order"),
        ("Surv(time - 10, dead) ~ x", {}, "negative"),
        ("Surv(time, grade) ~ x", {}, "status"),
        ("y ~ x | price + size ~ z1", {}, "instrument"),
        ("y ~ x", {"method": "quantile", "tau": 1}, "tau"),
        ("grade ~ x", {"method": "lasso", "family": "poisson"}, "binomial"),
        ("grade ~ x", {"family": "weibull"}, "Surv"),
        ("y ~ s(x)", {}, "ns("),
    ],
)
def test_bad_input_is_refused_with_its_cause(api, formula, fields, words):
    response = api.try_fit(formula, TABLE, **fields)
    assert (response.status_code, words in response.json()["detail"]) == (422, True), response.text


@pytest.mark.parametrize("fields", MODELS, ids=str)
def test_a_count_stands_for_so_many_rows(api, fields):
    counted = api.fit(table=TABLE, frequency="copies", **fields)
    repeated = api.fit(table=ROWS.loc[ROWS.index.repeat(ROWS.copies)].to_parquet(index=False), **fields)
    for name in ("n", "coefficients", "thresholds", "log_likelihood", "concordance", "first_stage"):
        assert_matches(counted[name], repeated[name], rel=1e-5, tiny=1e-7, path=name)


@pytest.mark.parametrize(
    "fields", [own for own in MODELS if "firm" not in own["formula"] and "fold_by" not in own], ids=str
)
def test_a_fold_is_scored_by_the_model_of_the_other_rows(api, fields):
    first = answer(api.send_table("/fit/cross-validate", TABLE, fold_by="fold", **fields))["folds"][0]
    model = api.fit(table=TABLE, subset=f"fold != {first['fold']}", **fields)
    held_out = ROWS[ROWS.fold == int(first["fold"])].to_parquet(index=False)
    scores = answer(api.send_table(f"/fit/{model['id']}/evaluate", held_out))
    names = ("rmse", "log_loss", "accuracy", "concordance", "quantile_loss")
    assert any(first[name] for name in names)
    assert_matches([first[name] for name in names], [scores[name] for name in names], rel=1e-6)


@pytest.mark.parametrize("family", ["ordinal", "multinomial"])
def test_with_no_predictor_each_chance_is_its_share(api, family):
    model = api.fit("grade ~ 1", {"grade": [1, 2, 2, 3, 3, 3, 3, 3]}, family=family)
    (row,) = api.predict(model, {"any": [0]})["predictions"]
    assert_matches(row["probabilities"], {"1": 1 / 8, "2": 2 / 8, "3": 5 / 8})


def test_with_no_predictor_survival_is_nelson_and_aalens(api):
    model = api.fit("Surv(t, dead) ~ 1", {"t": [1, 2, 3, 4], "dead": [1, 0, 1, 1]})
    (row,) = api.predict(model, {"any": [0]}, times=[3.5])["predictions"]
    assert_matches(row["survival"][0]["estimate"], math.exp(-1 / 4 - 1 / 2))


@pytest.mark.parametrize("fields", MODELS[:4], ids=str)
def test_an_infinite_estimate_is_not_given_as_a_number_to_trust(api, fields):
    is_top = {"g": ROWS.grade == ROWS.grade.max(), "S": ROWS.dead == 0, "c": ROWS.case == 1}[fields["formula"][0]]
    table = ROWS.assign(arm=(is_top & (ROWS.index % 4 == 0)).astype(int)).to_parquet()
    assert "separation" in codes(api.fit(table=table, **fields))


def test_a_quantile_of_many_rows_reaches_the_least_loss(api):
    """A large table is solved on a part of its rows. The expected loss is that of the plain linear programme."""
    random, count, tau = np.random.default_rng(1), 12_000, 0.9
    design = np.column_stack([np.ones(count), random.exponential(size=count), random.random(count) < 0.002])
    y = design @ [1, 2, 3] + design[:, 1] * random.standard_t(2, count)
    table = pd.DataFrame({"y": y, "x": design[:, 1], "rare": design[:, 2]}).to_parquet()
    errors = y - design @ estimates(api.fit("y ~ x + rare", table, method="quantile", tau=tau))
    dual = linprog(-y, A_eq=design.T, b_eq=np.zeros(3), bounds=(tau - 1, tau))
    assert_matches(float(errors @ (tau - (errors < 0))), -dual.fun, rel=1e-9)


def test_a_penalised_fit_claims_no_certainty(api):
    model = api.fit(table=TABLE, **MODELS[6])
    assert {(own["std_error"], own["p_value"]) for own in model["coefficients"]} == {(None, None)}
    assert_refused(api.post(f"/fit/{model['id']}/test", json={"hypotheses": ["x = 0"]}), "not_supported")
