import csv
import io
import math

import pytest

from tests.helpers import LINE, TABLE, assert_matches, assert_refused, codes


@pytest.mark.parametrize(
    "terms", ["I(x - mean(x)) + I(scale(z)^2)", "poly(log(z), 3) * g", "factor(x > mean(x)) + I(sd(z) * z)"]
)
def test_a_prediction_does_not_depend_on_its_batch(api, terms):
    model = api.fit(f"y ~ {terms}", TABLE)
    rows = [{"x": 5 + step, "z": 1 + step, "g": "abc"[step % 3]} for step in range(8)]
    for row, together in zip(rows, api.predict(model, rows)["predictions"], strict=True):
        assert_matches(api.predict(model, [row])["predictions"], [together | {"row": 1}], rel=1e-13)


@pytest.mark.parametrize("terms", ["x + z + g", "poly(x, 5) * h", "g * h * flag * factor(k)", "x + I(2 * x) + z"])
def test_the_rows_fitted_are_estimable_and_no_extrapolation(api, terms):
    model = api.fit(f"y ~ {terms}", TABLE)
    result = api.predict(model, TABLE)
    assert codes(result) == []
    fitted = [{"fit": row["fitted"], "extrapolation": False} for row in api.about(model, "diagnostics")["rows"]]
    assert_matches(result["predictions"], fitted)


def test_extrapolation_by_range_and_by_combination(api):
    model = api.fit("y ~ x + gappy", TABLE)
    result = api.predict(model, {"x": [10, 99, 6, None], "gappy": [10, 99, 14, 1]})
    assert [row["extrapolation"] for row in result["predictions"]] == [False, True, True, None]
    assert {warning["code"]: warning["rows"] for warning in result["warnings"]} == {
        "rows_dropped": [4],
        "extrapolation": [2, 3],
    }


def test_an_aliased_fit_answers_only_what_it_can_estimate(api):
    model = api.fit("y ~ x + twice", LINE | {"twice": [2 * x for x in LINE["x"]]})
    result = api.predict(model, {"x": [2.5, 2.5], "twice": [5, 5.001]})
    assert_matches(result["predictions"], [{"fit": 2.6}, {"fit": None}])
    assert codes(result) == ["not_estimable"]


def test_unknown_levels(api):
    model = api.fit("y ~ g", LINE | {"g": list("aabbb")})
    assert assert_refused(api.try_predict(model, {"g": ["a", "A"]}), "unknown_level", "'A'", "'a', 'b'")["rows"] == [2]
    result = api.predict(model, {"g": ["a", "A"]}, on_unknown_level="null")
    assert_matches(result["predictions"], [{"fit": 2}, {"fit": None}])


@pytest.mark.parametrize(
    ("levels", "term", "new"),
    [
        (["NA", "DE"], "g", "g\nNA\n"),
        (["007", "x7"], "factor(g)", "g\n007\n"),
        ([1, 2], "factor(g)", {"g": ["1.0"]}),
        (["1", "two"], "factor(g)", {"g": [1]}),
        ([True, False], "g", "g\ntrue\n"),
        ([True, False], "g", {"g": [1]}),
        (["New York", "Oslo"], "g", "g\nNew York\n"),
        (["2024-01-31", "2024-03-01"], "g", "g\n31.01.2024\n"),
        ([1.5, 7], "g", "g\n1,5\n"),
    ],
)
def test_new_rows_take_the_models_types(api, levels, term, new):
    model = api.fit(f"y ~ {term}", LINE | {"g": [levels[at] for at in (0, 0, 1, 1, 1)]})
    assert_matches(api.predict(model, new)["predictions"], [{"fit": 2}])


@pytest.mark.parametrize("cell", ["three", True, "2024-01-31"])
def test_a_number_must_be_a_number(api, cell):
    assert_refused(api.try_predict(api.fit("y ~ x"), {"x": [cell]}), "mixed_column", "row 1")


@pytest.mark.parametrize(
    ("response", "back"),
    [
        ("log(y)", math.exp),
        ("log(y, 3)", lambda v: 3**v),
        ("log10(y)", lambda v: 10**v),
        ("log1p(y)", math.expm1),
        ("sqrt(y)", lambda v: max(v, 0) ** 2),
        ("log(y + 1)", math.exp),
    ],
)
def test_back_transformation(api, response, back):
    row = api.predict(api.fit(f"{response} ~ x"), {"x": [1]})["predictions"][0]
    own = (lambda value: back(value) - 1) if "+" in response else back
    assert_matches(row["back_transformed"], {key: own(row[key]) for key in ("fit", "pred_low", "pred_high")})


def test_a_weighted_prediction_interval_needs_a_weight(api):
    model = api.fit("y ~ x", LINE | {"w": [1] * 5}, weights="w")
    result = api.predict(model, {"x": [3, 3], "w": [1, None]})
    assert [row["pred_low"] is None for row in result["predictions"]] == [False, True]
    assert codes(result) == codes(api.predict(model, {"x": [3]})) == ["weights_needed"]


def test_csv_keeps_the_input_and_defuses_formulas(api):
    table = 'x,=note,fit,code\n-1,=1+1,a,007\n3,"@SUM(A1), -2",b,-3.5\n'
    response = api.send_table("/predict?format=csv", table, model_id=api.fit("y ~ x")["id"])
    rows = list(csv.DictReader(io.StringIO(response.text)))
    assert [(row["x"], row["'=note"], row["fit_input"], row["code"]) for row in rows] == [
        ("-1", "'=1+1", "a", "007"),
        ("3", "'@SUM(A1), -2", "b", "-3.5"),
    ]
    assert [float(row["fit"]) for row in rows] == pytest.approx([-0.2, 3])
    assert response.headers["Fitline-Warnings"] == "extrapolation"


def test_a_prediction_that_overflows_when_transformed_back_says_so(api):
    result = api.predict(api.fit("log(y) ~ x"), {"x": [3, 10_000]})
    assert result["predictions"][1]["back_transformed"]["fit"] is None
    assert [warning["rows"] for warning in result["warnings"] if warning["code"] == "undefined_statistic"] == [[2]]


def test_a_model_of_a_table_with_decimal_commas_does_not_take_one_for_thousands(api):
    model = api.fit("y ~ x", "y;x\n1;0,5\n3;1,5\n5;2,5\n")
    assert_refused(api.try_predict(model, "x\tg\n1,250\ta\n"), "ambiguous_value", "1,250")
    assert_matches(api.predict(model, "x\tg\n1.25\ta\n")["predictions"][0]["fit"], 2.5)
