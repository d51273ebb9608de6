import re

import pytest

from tests.helpers import LINE, TABLE, answer, assert_matches, assert_refused, codes, oracle, oracle_value


def compare(api, *models):
    return api.post("/fit/compare", json={"model_ids": [model["id"] for model in models]})


@pytest.mark.parametrize("case", oracle("diagnostics"), ids=lambda case: case["request"]["formula"])
def test_all_three_types_are_rs(api, case):
    model = answer(api.send_table("/fit", TABLE, **case["request"]))
    assert_matches(
        [api.about(model, "anova", type=kind)["terms"] for kind in (1, 2, 3)], case["anova"], rel=1e-7, tiny=0
    )


def test_an_empty_cell(api):
    model = api.fit("y ~ g * h + x", TABLE, subset="!(g == 'c' & h == 'v')")
    assert_matches(api.about(model, "anova", type=2)["terms"], oracle_value("type 2 with an empty cell"))
    assert_refused(api.get(f"/fit/{model['id']}/anova?type=3"), "not_supported")


def test_the_overall_table(api):
    result = api.about(api.fit("y ~ x", std_errors="hc1"), "anova")
    assert_matches(result["overall"], [{"df": 1, "sum_sq": 6.4}, {"df": 3, "sum_sq": 3.6}, {"df": 4, "sum_sq": 10}])
    # By hand: the slope 0.8 has the HC1 variance 5/3 * 4.16 / 100.
    assert_matches([result["test"], result["overall"][0]["statistic"]], ["wald_f", 0.64 / (5 / 3 * 0.0416)])


def test_order_matters_only_when_unbalanced(api):
    table = {"y": [1, 3, 2, 5, 4, 9, 6, 6], "a": list("aaaabbbb"), "b": list("uvuvuvuv")}
    assert codes(api.about(api.fit("y ~ a * b", table), "anova")) == []
    assert codes(api.about(api.fit("y ~ a * b", table, subset="y > 1"), "anova")) == ["order_matters"]


def test_nested_models_in_any_order(api):
    formulas = ["y ~ (x + poly(z, 2)) * g", "y ~ x", "y ~ x + offset(z) + z + g"]
    result = answer(compare(api, *(api.fit(formula, TABLE, weights="w") for formula in formulas)))
    assert_matches(result["models"], oracle_value("nested"), tiny=0)


@pytest.mark.parametrize("smaller", ["y ~ z", "y ~ x + offset(z)"])
def test_models_that_are_not_nested_get_no_test(api, smaller):
    result = answer(compare(api, api.fit(smaller, TABLE), api.fit("y ~ x + g", TABLE)))
    assert ([model["p_value"] for model in result["models"]], codes(result)) == ([None, None], ["not_nested"])


def test_the_subset_offered_makes_models_comparable(api):
    refusal = compare(api, api.fit("y ~ x", TABLE, subset="z > 2"), api.fit("y ~ x + gappy", TABLE))
    subset = re.search("`subset: (.+)`", assert_refused(refusal, "not_comparable")["detail"])[1]
    result = answer(compare(api, *(api.fit(formula, TABLE, subset=subset) for formula in ("y ~ x", "y ~ x + gappy"))))
    assert result["models"][1]["df"] == 1


def test_other_responses_weights_and_methods_are_refused(api):
    table = LINE | {"w": [1, 2, 3, 4, 5]}
    plain = api.fit("y ~ 1", table)
    assert_refused(compare(api, plain, api.fit("log(y) ~ x", table)), "not_comparable", "responses")
    assert_refused(compare(api, plain, api.fit("y ~ x", table, weights="w")), "not_comparable", "weights")
    assert_refused(compare(api, plain, api.fit("y ~ x", table, method="huber")), "not_supported")
