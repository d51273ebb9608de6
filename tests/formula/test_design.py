import io

import numpy as np
import pytest

from app.fitting.fit import fit
from app.schemas.fit import FitRequest
from app.schemas.table import FileOptions
from app.settings import Limits
from app.tables.formats.shared_file import SharedFile
from app.tables.formats.upload import Upload
from app.tables.source import TableSource
from tests.helpers import LINE, TABLE, assert_matches, assert_refused, codes, estimates, oracle

LIMITS = Limits()


@pytest.mark.parametrize("case", oracle("formulas"), ids=lambda case: case["formula"])
def test_columns_are_those_of_model_matrix(case):
    request = FitRequest(formula=case["formula"])
    with np.errstate(all="ignore"):
        fitted = fit(TableSource(request, LIMITS, Upload(SharedFile(io.BytesIO(TABLE)), FileOptions())), request)
    matrix = fitted.rows.blocks.first().x
    assert fitted.model.design.names == case["names"]
    assert_matches((np.sqrt(np.arange(1, len(matrix) + 1)) @ matrix).tolist(), case["sums"])


def test_levels_sort_by_folded_text_and_numbers_by_value(api):
    table = {"y": [1, 2, 4, 3, 6, 5], "g": ["b", "Z", "a"] * 2, "k": [10, 9, 100000] * 2}
    assert api.fit("y ~ g", table)["variables"][0]["levels"] == ["a", "b", "Z"]
    assert api.fit("y ~ factor(k)", table)["variables"][0] == {
        "name": "k",
        "type": "category",
        "min": None,
        "max": None,
        "levels": ["9", "10", "100000"],
    }
    assert api.fit("y ~ relevel(g, 'Z')", table)["variables"][0]["levels"] == ["Z", "a", "b"]


def test_dot_leaves_out_the_columns_with_other_roles(api):
    table = LINE | {"w": [1, 2, 1, 2, 1], "c": [1, 1, 2, 2, 3]}
    summary = api.fit("log(Y) ~ .", table, weights="W", std_errors="cluster", cluster="c")
    assert [row["term"] for row in summary["coefficients"]] == ["(Intercept)", "x"]


def test_a_removed_column_is_not_judged_but_must_exist(api):
    table = LINE | {"Notes": [None, "a", 1, [], "?"]}
    assert_matches(estimates(api.fit("y ~ . - notes", table)), [0.6, 0.8])
    assert_refused(api.try_fit("y ~ . - ntoes", table), "unknown_column", "Notes")


def test_the_response_is_no_predictor(api):
    summary = api.fit("y ~ x + y")
    assert_matches(estimates(summary), [0.6, 0.8])
    assert codes(summary) == ["response_as_predictor"]


def test_a_lone_level_is_aliased(api):
    summary = api.fit("y ~ x + g", LINE | {"g": ["a"] * 5})
    assert_matches(estimates(summary), [0.6, 0.8, None])
    assert codes(summary) == ["aliased_terms"]


def test_names_of_any_script_and_any_characters(api):
    table = {"y": LINE["y"], "मूल्य": LINE["x"], "a`b\\": LINE["x"], "pi": LINE["x"]}
    assert_matches(estimates(api.fit("y ~ मूल्य", table)), [0.6, 0.8])
    assert_matches(estimates(api.fit("y ~ I(2 * pi)", table)), [0.6, 0.4])
    assert_matches(estimates(api.fit(None, table, response="y", predictors=["a`b\\"])), [0.6, 0.8])


@pytest.mark.parametrize("term", ["log(x - 1)", "sqrt(x - 2)", "I(1/(x - 1))", "exp(1000/x)"])
def test_a_term_without_a_finite_value_is_refused_by_row(api, term):
    problem = assert_refused(api.try_fit(f"y ~ {term}"), "non_finite_value", "row 1")
    assert (problem["term"], problem["rows"]) == (term, [1])


@pytest.mark.parametrize(
    ("subset", "n"),
    [
        ("day >= '2024-01-03'", 3),
        ("g != 'a'", 3),
        ("g %in% c('a', 'c')", 4),
        ("x > mean(x) - 1", 3),
        ("!is.na(z)", 4),
        ("z > 1 | x > 0", 5),
    ],
)
def test_subsets(api, subset, n):
    table = LINE | {"day": [f"2024-01-0{day}" for day in range(1, 6)], "g": list("aabcc"), "z": [1, None, 2, 3, 4]}
    assert api.fit("y ~ x", table, subset=subset)["n"] == n


@pytest.mark.parametrize(
    ("subset", "word"),
    [
        ("x", "not a condition"),
        ("x = 1", "=="),
        ("x == c(1, 2)", "%in%"),
        ("1 < x < 4", "chain"),
        ("day > 2024-01-03", "quotes"),
        ("g > 'a'", "no order"),
    ],
)
def test_subsets_that_r_would_misread_are_refused(api, subset, word):
    table = LINE | {"day": [f"2024-01-0{day}" for day in range(1, 6)], "g": list("aabcc")}
    assert_refused(api.try_fit("y ~ x", table, subset=subset), "formula_syntax", "`subset`", word)
