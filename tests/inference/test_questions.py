"""Formulas, absorbed effects and questions against R; and what the data cannot answer, against arithmetic."""

import csv
import io
from math import exp, log

import numpy as np
import pytest
from scipy.stats import studentized_range

from app.stats.tests.multiplicity import range_critical, range_p_values
from app.stats.tests.tails import t_p_value
from tests.helpers import LINE, ORACLE, answer, assert_matches, assert_refused, codes, oracle, replay

TABLE = (ORACLE / "analysis.csv").read_bytes()
CASES = oracle("analysis")
# The cells' means are 2, 5 and 9, and the cell b, v is empty.
CELLS = {"y": [1, 3, 4, 6, 8, 10], "g": list("aabbaa"), "h": list("uuuuvv")}


def ask(api, model, what, **body):
    return api.post(f"/fit/{model['id']}/{what}", json=body)


@pytest.mark.parametrize("case", CASES, ids=[" ".join(case["request"].values()) for case in CASES])
def test_against_r(api, case):
    replay(api, case, TABLE)


@pytest.mark.parametrize("df", [1, 3, 40, 1e6, np.inf])
def test_the_range_of_two_is_t_far_into_the_tail(df):
    t = np.array([0.01, 1, 3, 12, 30])
    assert_matches(range_p_values(t * 2**0.5, 2, df).tolist(), t_p_value(t, df).tolist(), rel=1e-7, tiny=0)


@pytest.mark.parametrize(
    ("means", "df", "published"), [(3, 10, 3.877), (10, 20, 5.008), (20, 1, 59.56), (5, np.inf, 3.858)]
)
def test_the_range_against_harters_table(means, df, published):
    critical = range_critical(0.95, means, df)
    assert critical == pytest.approx(published, rel=2e-4)
    assert studentized_range.sf(critical, means, df) == pytest.approx(0.05, rel=1e-7)


def test_the_range_at_the_most_extreme_levels():
    assert range_critical(1e-300, 3, 29) == 0
    assert range_critical(1 - 2**-53, 2, 1) == pytest.approx(2**0.5 * 2**54 / np.pi, rel=1e-6)  # Cauchy's tail.


def test_an_empty_cell_nulls_only_what_rests_on_it(api):
    model = api.fit("y ~ g * h", CELLS)
    means = answer(ask(api, model, "means", of=["g"], by=["h"], compare="pairwise"))
    assert_matches([row["estimate"] for row in means["means"] + means["comparisons"]], [2, 5, 9, None, 3, None])
    effects = answer(ask(api, model, "effects", variables=["g"], by="h"))
    assert_matches([(row["estimate"], row["ratio"]) for row in effects["effects"]], [[3, 2.5], [None, None]])
    tests = answer(ask(api, model, "test", hypotheses=["(Intercept) + hv = 8", "gb:hv = 0"]))
    assert_matches([[row["estimate"] for row in tests["hypotheses"]], tests["joint"]["p_value"]], [[1, None], None])
    assert [codes(found) for found in (means, effects, tests)] == [["not_estimable"]] * 3
    assert api.about(model, "covariance")["covariance"][3] == [None] * 4


@pytest.mark.parametrize(
    "term",
    [
        "log(x, 3)",
        "sqrt(x) * exp(-x/9)",
        "x^x/50",
        "asinh(x) / tanh(x)",
        "pmax(x, 2.5)^2",
        "ifelse(x > 2.5, cos(x), -x)",
    ],
)
def test_slopes_are_those_of_the_predictions(api, term):
    model, step = api.fit(f"y ~ I({term}) + poly(scale(x), 2)"), 1e-5
    below, above = (
        np.mean([row["fit"] for row in api.predict(model, {"x": [x + shift for x in LINE["x"]]})["predictions"]])
        for shift in (-step, step)
    )
    assert_matches(answer(ask(api, model, "effects"))["effects"][0]["estimate"], (above - below) / 2 / step, rel=1e-6)


def test_a_treatment_of_0_and_1_has_two_means(api):
    model = api.fit("y ~ treated", {"y": [1, 3, 4, 6], "treated": [0, 0, 1, 1]})
    found = answer(ask(api, model, "means", of=["treated"], compare="pairwise"))
    assert_matches(found["comparisons"], [{"contrast": "1 - 0", "estimate": 3}])


def test_a_variable_in_steps_has_means_and_no_slope(api):
    model = api.fit("y ~ cut(x, c(0, 2, 5))")
    effects = answer(ask(api, model, "effects"))
    assert (effects["effects"][0]["estimate"], codes(effects)) == (None, ["not_estimable"])
    means = answer(ask(api, model, "means", of=["cut(x,c(0,2,5))"]))["means"]
    assert_matches([row["estimate"] for row in means], [2, 11 / 3])


@pytest.mark.parametrize("response", ["log(y)", "log10(y)", "log1p(y)", "sqrt(y)", "log(y + 2, 3)"])
def test_smearing_gives_a_lone_group_its_mean(api, response):
    model = api.fit(f"{response} ~ 1")
    assert_matches(api.predict(model, {"x": [0]})["predictions"][0]["back_transformed"]["mean"], 3)


def test_a_log_response_compares_geometric_means(api):
    found = answer(ask(api, api.fit("log2(y) ~ h", CELLS), "means", of=["h"], compare="reference"))
    geometric = [exp(log(72) / 4), 80**0.5]
    assert_matches([row["back_transformed"]["estimate"] for row in found["means"]], geometric)
    assert_matches(found["comparisons"][0]["ratio"], geometric[1] / geometric[0])


@pytest.mark.parametrize(
    ("what", "body", "code", "words"),
    [
        ("test", {"hypotheses": ["gc = 0"]}, "unknown_column", "`gb`"),
        ("test", {"hypotheses": ["gb = 1", "gb = 2"]}, "invalid_request", "contradict"),
        ("test", {"hypotheses": ["gb > 0"]}, "formula_syntax", "gb > 0"),
        ("test", {"hypotheses": ["1 = 1"]}, "invalid_request", "coefficient"),
        ("test", {"hypotheses": ["__import__('os') = 1"]}, "unknown_function", "__import__"),
        ("means", {"of": ["g"], "at": {"h": ["w"]}}, "unknown_level", "'w'"),
        ("means", {"of": ["g"], "by": ["g"]}, "invalid_request", "once"),
        ("means", {"of": ["g"], "compare": "reference", "adjust": "tukey"}, "invalid_request", "holm"),
        ("effects", {"by": "y"}, "unknown_column", "'g'"),
    ],
)
def test_questions_that_cannot_be_answered(api, what, body, code, words):
    assert_refused(ask(api, api.fit("y ~ g + h", CELLS), what, **body), code, words)


def test_the_grid_has_a_limit_but_what_is_averaged_over_has_none(api):
    random = np.random.default_rng(0)
    table = {f"g{at}": random.choice(list("abcde"), 400).tolist() for at in range(30)} | {"y": [7, 9] * 200}
    model = api.fit("y ~ .", table)
    assert len(answer(ask(api, model, "means", of=["g0"]))["means"]) == 5
    assert_refused(ask(api, model, "means", of=[f"g{at}" for at in range(6)]), "limit_exceeded", "MAX_GRID_ROWS")


def test_answers_as_csv_and_as_pictures(api):
    model = api.fit("y ~ g", {"y": [1, 3, 4, 6], "g": ["=a", "=a", "b", "b"]})
    rows = list(csv.DictReader(io.StringIO(ask(api, model, "means?format=csv", of=["g"], compare="pairwise").text)))
    assert_matches(
        [(row["g"], row["contrast"], float(row["estimate"])) for row in rows],
        [["'=a", "", 2], ["b", "", 5], ["", "b - =a", 3]],
    )
    assert api.get(f"/fit/{model['id']}?format=csv").text.splitlines()[2].startswith("gb,")
    assert "g = b" in ask(api, model, "means/plot?format=svg", of=["g"]).text
    assert "g: b - =a" in ask(api, model, "effects/plot?format=svg").text
