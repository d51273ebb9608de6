"""Where the functions of a formula do otherwise than R's, on purpose."""

import pytest

from tests.helpers import LINE, assert_matches, assert_refused, estimates


@pytest.mark.parametrize(
    ("term", "code", "words"),
    [
        ("cut(x, quantile(x))", "non_finite_value", "row 1"),
        ("cut(x, c(0, 2, 2, 9))", "formula_syntax", "differ"),
        ("as.numeric(g)", "non_numeric_column", "position"),
        ("ns(pmax(x, 4), 3)", "too_few_rows", "knots"),
        ("I(x + 1:3)", "formula_syntax", "%in%"),
        ("quantile(x)", "formula_syntax", "list"),
        ("I(x %in% 1:1e9)", "limit_exceeded", "items"),
        ("month(x)", "non_numeric_column", "dates"),
        ("factor(g, labels = 1:3)", "unknown_level", "3 labels"),
        ("diff(x)", "unknown_function", "column"),
        ("os::log(x)", "unknown_function", "os::log"),
    ],
)
def test_refusals(api, term, code, words):
    assert_refused(api.try_fit(f"y ~ {term}", LINE | {"g": list("aabbb")}), code, words)


def test_as_numeric_reads_the_label(api):
    assert_matches(estimates(api.fit("y ~ as.numeric(factor(10 * x))")), [0.6, 0.08])


def test_a_new_value_takes_no_other_values_label_or_interval(api):
    table = {"y": [1, 3, 4, 6], "x": [0, 0, 1, 1]}
    for formula in ("y ~ factor(x, labels = 1:2)", "y ~ cut(x, 2)"):
        assert_refused(api.try_predict(api.fit(formula, table), {"x": [2]}), "unknown_level")


def test_a_dates_parts_are_those_of_its_own_zone(api):
    days = ["2024-01-31T23:00-05:00", "2024-01-02T12:00-05:00", "2024-02-01T00:30-05:00", "2024-02-29T23:59-05:00"]
    model = api.fit("y ~ factor(month(day))", {"y": [1, 3, 4, 6], "day": days})
    assert_matches(estimates(model), [2, 3])
    assert_matches(api.predict(model, {"day": ["2024-02-01"]})["predictions"], [{"fit": 5}])
