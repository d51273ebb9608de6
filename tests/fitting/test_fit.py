import numpy as np
import pytest

from tests.helpers import LINE, TABLE, answer, assert_matches, assert_refused, codes, estimates, oracle


def label(case):
    return " ".join(map(str, case["request"].values()))


def random_table(seed, rows=40):
    x, z, noise = np.random.default_rng(seed).normal(size=(3, rows))
    return {"x": x, "z": z, "y": 1 + 2 * x - z + noise}


def listed(table):
    return {name: list(map(float, column)) for name, column in table.items()}


@pytest.mark.parametrize("case", oracle("fits"), ids=label)
def test_options_in_combination_give_rs_answer(api, case):
    summary = answer(api.send_table("/fit", TABLE, **case["request"]))
    assert_matches(summary, case["summary"], rel=1e-7, tiny=0)
    assert_matches(api.predict(summary, case["new"])["predictions"], case["predictions"], rel=1e-7)


@pytest.mark.parametrize("case", oracle("groups"), ids=label)
def test_groups_give_rs_answer(api, case):
    assert_matches(
        answer(api.send_table("/fit/groups", TABLE, **case["request"]))["groups"], case["groups"], rel=1e-6, tiny=0
    )


def test_a_group_fails_alone_and_ungrouped_rows_are_told(api):
    table = {"x": [*LINE["x"], 1, 2], "y": [*LINE["y"], None, 7], "g": [*"bbbbba", None]}
    result = answer(api.send_table("/fit/groups", table, formula="y ~ .", by="g"))
    failed, fitted = result["groups"]
    assert (failed["model"], failed["error"]["code"]) == (None, "too_few_rows")
    assert_matches(estimates(api.about(fitted["model"], "summary")), [0.6, 0.8])
    assert result["warnings"][0]["rows"] == [7]


@pytest.mark.parametrize(
    "options",
    [
        {"method": "huber", "std_errors": "hc1"},
        {"std_errors": "cluster"},
        {"cluster": "x", "std_errors": "hc1"},
        {"lags": 1},
        {"std_errors": "newey_west", "lags": 5},
        {"store": False, "ttl_seconds": 5},
        {"response": "y"},
        {"conf_level": 1},
        {"conf_level": True},
    ],
)
def test_options_without_meaning_are_refused(api, options):
    assert assert_refused(api.try_fit("y ~ x", **options), "invalid_request")["errors"]


@pytest.mark.parametrize("seed", range(5))
def test_row_order_changes_nothing(api, seed):
    table = random_table(seed)
    order = np.random.default_rng(seed).permutation(40)
    shuffled = api.fit("y ~ poly(x, 2) + z", listed({name: column[order] for name, column in table.items()}))
    assert_matches(shuffled["coefficients"], api.fit("y ~ poly(x, 2) + z", listed(table))["coefficients"], rel=1e-10)


@pytest.mark.parametrize("options", [{}, {"std_errors": "hc3"}, {"method": "bisquare"}])
@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e-170, 1), (1e170, 1e100), (1e-100, 1e-200), (3, 1e200)])
def test_units_change_no_test(api, options, x_unit, y_unit):
    table = random_table(1)
    plain = api.fit("y ~ x + z", listed(table), **options)
    scaled = api.fit("y ~ x + z", listed(table | {"x": table["x"] * x_unit, "y": table["y"] * y_unit}), **options)
    unitless = [{key: row[key] for key in ("statistic", "p_value", "std_estimate")} for row in plain["coefficients"]]
    assert_matches(
        scaled, {"coefficients": unitless, "r_squared": plain["r_squared"], "f_test": plain["f_test"]}, tiny=0
    )
    before, after = (api.about(model, "diagnostics") for model in (plain, scaled))
    assert_matches(after, {key: before[key] for key in ("tests", "vif", "condition_number")}, rel=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_r_squared_is_the_squared_correlation(api, seed):
    table = listed(random_table(seed))
    correlation, summary = answer(api.send_table("/correlation", table, x="x", y="y")), api.fit("y ~ x", table)
    assert summary["r_squared"] == pytest.approx(correlation["estimate"] ** 2)
    assert summary["coefficients"][1]["p_value"] == pytest.approx(correlation["p_value"])


@pytest.mark.parametrize("origin", [1.7e9, 1.7e12, -1e13])
def test_a_huge_offset_costs_nothing(api, origin):
    summary = api.fit("y ~ x", LINE | {"x": [origin + x for x in LINE["x"]]})
    assert_matches(summary, {"rss": 3.6, "r_squared": 0.64, "coefficients": [{}, {"estimate": 0.8}]}, rel=1e-12)
    assert_matches(api.predict(summary, {"x": [origin + 2]})["predictions"], [{"fit": 2.2}], rel=1e-12)


@pytest.mark.parametrize("rows", [30, 60_000])
def test_a_derived_column_is_aliased_whatever_its_rounding(api, rows):
    random = np.random.default_rng(0)
    start, took = np.round(1.7e9 + random.uniform(0, 1e6, rows), 3), np.round(random.uniform(1, 9, rows), 3)
    third, dummy = [float(f"{value / 3:.15g}") for value in took], random.random(rows) < 0.3
    columns = {"start": start, "end": np.round(start + took, 3), "took": took, "third": third, "u": dummy, "v": ~dummy}
    table = listed(columns | {"y": random.normal(size=rows)})
    assert [value is None for value in estimates(api.fit("y ~ start + end + took", table))] == [0, 0, 0, 1]
    assert [value is None for value in estimates(api.fit("y ~ took + third + u + v", table))] == [0, 0, 1, 0, 1]


def test_a_perfect_fit_reports_no_noise(api):
    summary = api.fit(
        "y ~ x + z", {"x": [0.1, 0.2, 0.3, 0.7, 1.1], "z": [3, 1, 4, 1, 5], "y": [0.03, 0.06, 0.09, 0.21, 0.33]}
    )
    rows = [{"estimate": value, "std_error": 0, "p_value": None} for value in (0, 0.3, 0)]
    assert_matches(summary, {"coefficients": rows, "sigma": 0, "r_squared": 1, "aic": None, "f_test": None}, tiny=0)
    assert codes(summary) == ["perfect_fit"]


def test_no_relation_is_exactly_zero(api):
    summary = api.fit("y ~ x", {"x": [0.1, 0.2, 0.3, 0.4, 0.5], "y": [0.4, 0.1, 0, 0.1, 0.4]})
    assert_matches(summary, {"r_squared": 0, "coefficients": [{}, {"estimate": 0, "p_value": 1}]}, tiny=0)


def test_a_constant_response_has_no_r_squared(api):
    summary = api.fit("y ~ x", LINE | {"y": [0.3, 0.1 + 0.2, 0.3, 0.3, 0.3]})
    assert_matches(
        summary, {"r_squared": None, "f_test": None, "coefficients": [{"estimate": 0.3}, {"estimate": 0}]}, tiny=0
    )
    assert codes(summary) == ["constant_column"]


def test_more_columns_than_rows(api):
    summary = api.fit("y ~ x + z", {"x": [1, 2], "z": [5, 3], "y": [1, 3]})
    assert_matches(
        summary,
        {"sigma": None, "coefficients": [{"estimate": -1}, {"estimate": 2, "std_error": None}, {"estimate": None}]},
    )
    assert codes(summary) == ["aliased_terms", "no_residual_df"]


def test_an_offset_is_not_counted_as_explained(api):
    z = [10, 40, 20, 70, 30]
    table = {"x": LINE["x"], "z": z, "y": np.add(LINE["y"], z).tolist()}
    assert_matches(api.fit("y ~ x + offset(z)", table), {"r_squared": 0.64, "f_test": {"statistic": 6.4 / 1.2}})


def test_zero_weights_are_absent_rows_and_negative_ones_refused(api):
    table = {"x": [*LINE["x"], None, 99], "y": [*LINE["y"], 1, -1], "w": [1, 1, 1, 1, 1, 0, 0]}
    assert_matches(
        api.fit("y ~ x + 1", table, weights="w"), {"n": 5, "n_dropped": 0, "rss": 3.6, "variables": [{"max": 5}]}
    )
    assert assert_refused(api.try_fit("y ~ x", table, weights="y"), "invalid_weights")["rows"] == [7]


@pytest.mark.parametrize("options", [{"std_errors": "hc3"}, {"std_errors": "cluster", "cluster": "g"}])
def test_an_undefined_sandwich_is_null_and_told(api, options):
    summary = api.fit("y ~ g", LINE | {"g": list("aabbc")}, **options)
    assert [row["std_error"] for row in summary["coefficients"]] == [None] * 3
    assert (summary["f_test"], codes(summary)) == (None, ["undefined_statistic"])


def test_a_robust_fit_of_an_exact_line_with_one_wild_row(api):
    summary = api.fit(
        "y ~ x", {"x": list(range(12)), "y": [2 * x + 100 * (x == 5) for x in range(12)]}, method="bisquare"
    )
    assert_matches(summary, {"sigma": 0, "coefficients": [{"estimate": 0}, {"estimate": 2, "p_value": None}]}, tiny=0)
    assert [row["row"] for row in api.about(summary, "diagnostics")["rows"] if row["weight"] == 0] == [6]


def test_a_robust_fit_cut_short_says_so(start):
    assert codes(start(max_robust_iterations=1).fit("y ~ x + z", TABLE, method="huber")) == ["not_converged"]


def test_summary_at_another_level_and_as_text(api):
    model = api.fit("y ~ x", name="a\u009blabel")
    # t on 3 df has its 95% point at 2.353363; the slope's standard error is sqrt(1.2 / 10).
    assert api.about(model, "summary", conf_level=0.9)["coefficients"][1]["conf_high"] == pytest.approx(
        0.8 + 2.353363 * 0.12**0.5
    )
    text = api.get(f"/fit/{model['id']}/summary?format=text").text
    assert "R-squared: 0.64" in text
    assert "\u009b" not in text
