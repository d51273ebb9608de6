"""Mixed models, against lmerTest and against the exact answers of a balanced design."""

import sqlite3

import numpy as np
import pandas as pd
import pytest
from scipy.stats import t

from tests.helpers import ORACLE, answer, assert_matches, assert_refused, codes, estimates, oracle, replay

PUPILS = (ORACLE / "mixed.csv").read_bytes()
# Four groups of two. The mean squares are 40/3 between the groups and 2 within them.
BALANCED = {"g": list("aabbccdd"), "y": [1, 3, 3, 5, 5, 7, 7, 9]}
BETWEEN, WITHIN = 40 / 3, 2


@pytest.mark.parametrize("case", oracle("mixed"), ids=lambda case: str(case["request"]))
def test_as_lmertest(api, case):
    """R's degrees of freedom and a generalised model's errors come from numerical derivatives."""
    replay(api, case, PUPILS, rel=2e-4)


def test_a_balanced_design_has_the_answers_of_its_analysis_of_variance(api):
    variance = (BETWEEN - WITHIN) / 2
    want = {
        "coefficients": [{"estimate": 5, "std_error": (BETWEEN / 8) ** 0.5, "df": 3}],
        "random": [{"std_devs": [variance**0.5]}],
        "sigma": WITHIN**0.5,
        "icc": variance / (variance + WITHIN),
    }
    assert_matches(api.fit("y ~ (1 | g)", BALANCED), want, 1e-5)


@pytest.mark.parametrize("rows", [{"g": ["z"]}, {"other": [1]}])
def test_a_new_group_is_named_and_its_interval_has_the_groups_variance(api, rows):
    found = api.predict(api.fit("y ~ (1 | g)", BALANCED), rows)
    half = t.ppf(0.975, 3) * (BETWEEN / 8 + (BETWEEN - WITHIN) / 2 + WITHIN) ** 0.5
    assert_matches(found["predictions"], [{"fit": 5, "pred_low": 5 - half, "pred_high": 5 + half}], 1e-5)
    assert codes(found) == ["new_group"]


def test_a_variance_of_zero_is_named_with_the_model_to_fit(api):
    model = api.fit("y ~ (1 | g)", {"g": list("aabbcc"), "y": [1, 3, 0, 4, 1.5, 2.5]})
    assert (codes(model), model["random"][0]["std_devs"]) == (["singular_fit"], [0])
    assert "y ~ 1" in model["warnings"][0]["message"]


@pytest.mark.parametrize("unit", [1e3, 1e-9])
def test_units_and_origins_do_not_matter(api, unit):
    rows = pd.read_csv(ORACLE / "mixed.csv")
    rows = rows.assign(x=unit * (1e4 + rows.x), y=unit * (1e6 + rows.y))
    model = api.fit("y ~ x + arm + (x | school)", rows.to_parquet())
    assert_matches(model["coefficients"][1], oracle("mixed")[0]["summary"]["coefficients"][1], 2e-4)


def test_sql_and_an_imported_model_predict_as_r(api):
    case = oracle("mixed")[4]
    model, ask = api.fit(table=PUPILS, **case["request"]), case["asks"][0]
    imported = answer(api.post("/fit/import", json=api.about(model, "export")))
    assert_matches(api.predict(imported, ask["body"]["data"]), ask["want"], 2e-4)
    database = sqlite3.connect(":memory:")
    pd.DataFrame(ask["body"]["data"]).to_sql("t", database)
    sql = api.get(f"/fit/{model['id']}/export?format=sql&dialect=sqlite").text
    found = [{"fit": value} for (value,) in database.execute(f"SELECT {sql} FROM t")]
    assert_matches(found, ask["want"]["predictions"], 2e-4)


def test_a_dot_leaves_out_the_groups(api):
    model = api.fit("y ~ . + (1 | g)", BALANCED | {"x": [1, 2, 4, 3, 5, 7, 6, 9]})
    assert len(estimates(model)) == 2


@pytest.mark.parametrize(
    ("formula", "fields", "code", "words"),
    [
        ("y ~ (1 | one)", {}, "too_few_rows", "one level"),
        ("y ~ (1 | id)", {}, "too_few_rows", "8 effects for 8 rows"),
        ("y ~ g + (1 | g)", {}, "not_converged", "also be a fixed term"),
        ("y ~ (1 | g)", {"family": "gamma"}, "not_supported", "random terms"),
        ("y ~ (1 | g)", {"sampling_weights": "id"}, "not_supported", "sampling_weights"),
        ("y ~ id", {"method": "reml"}, "not_supported", "random terms"),
        ("y ~ id + Error(g)", {}, "formula_syntax", "(1 | g)"),
        ("y ~ id * (1 | g)", {}, "formula_syntax", "in brackets"),
    ],
)
def test_refusals(api, formula, fields, code, words):
    table = BALANCED | {"one": ["a"] * 8, "id": np.arange(1, 9).tolist()}
    assert_refused(api.try_fit(formula, table, **fields), code, words)


@pytest.mark.parametrize("change", [{"width": 10**9}, {"width": 3}])
def test_an_import_with_other_equations_is_refused(api, change):
    exported = api.about(api.fit("y ~ (1 | g)", BALANCED), "export")
    exported["model"]["details"]["equations"] |= change
    assert_refused(api.post("/fit/import", json=exported), "invalid_model")


def test_the_picture_has_a_panel_for_each_term(api):
    model = api.fit("y ~ x + (x | school) + (1 | school:class)", PUPILS)
    svg = api.get(f"/fit/{model['id']}/plots/random-effects?format=svg").text
    assert all(title in svg for title in ("(Intercept) by school", "x by school", "by school:class", "Rank"))
    plain = api.fit("y ~ x", PUPILS)
    assert_refused(api.get(f"/fit/{plain['id']}/plots/random-effects"), "not_supported")


@pytest.mark.parametrize("fault", [None, "linearity", "normality", "constant_variance", "random_effects"])
def test_the_diagnostics_name_a_fault_and_keep_the_random_terms_in_their_remedies(api, fault):
    draw, g = np.random.default_rng(1), np.repeat(np.arange(40), 8)
    x, effects, noise = draw.normal(size=len(g)), draw.normal(size=40), draw.normal(size=len(g))
    effects[7] += 9 * (fault == "random_effects")
    noise = {"linearity": noise + x**2 / 2, "normality": np.exp(noise), "constant_variance": noise * np.exp(x / 3)}.get(
        fault, noise
    )
    model = api.fit("y ~ x + (1 | g)", pd.DataFrame({"y": x + effects[g] + noise, "x": x, "g": g}).to_parquet())
    concerns = {own["check"]: own for own in api.about(model, "diagnostics")["findings"] if own["status"] == "concern"}
    assert fault in concerns if fault else not concerns
    if fault == "linearity":
        assert concerns[fault]["suggestions"][0]["fields"]["formula"] == "y ~ x + I(x^2) + (1 | g)"
    if fault == "random_effects":
        assert "'7'" in concerns[fault]["message"]


def test_the_simpler_formula_keeps_the_brackets_of_a_condition(api):
    model = api.fit("y ~ (x > 1) + (1 | g)", {"g": list("aabbcc"), "x": [1, 2] * 3, "y": [1, 3, 0, 4, 1.5, 2.5]})
    assert model["warnings"][0]["suggestions"][0]["fields"]["formula"] == "y ~ (x > 1)"
