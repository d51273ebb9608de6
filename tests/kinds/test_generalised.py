"""Generalised models against R, and against exact arithmetic where R misleads."""

from math import log

import numpy as np
import pytest
import scipy
from scipy.optimize import linprog

from app.stats.likelihood import separation
from tests.helpers import ORACLE, answer, assert_matches, assert_refused, codes, estimates, oracle, replay

TABLE = (ORACLE / "generalised.csv").read_bytes()
CASES = oracle("generalised")
# Events in 1 of 4, 3 of 4, and none of 3.
THREE_GROUPS = {"y": [1, 0, 0, 0, 1, 1, 1, 0, 0, 0, 0], "g": list("aaaabbbbccc")}


@pytest.mark.parametrize("case", CASES, ids=[" ".join(case["request"].values()) for case in CASES])
def test_against_r(api, case):
    replay(api, case, TABLE)


def test_a_two_by_two_table(api):
    model = api.fit("y ~ g", THREE_GROUPS, family="binomial", subset='g != "c"')
    want = {"estimate": log(9), "std_error": (1 + 1 / 3 + 1 / 3 + 1) ** 0.5, "ratio": 9}
    assert_matches(model["coefficients"][1], want)
    assert_matches(model["lr_test"], {"statistic": 4 * (log(1 / 2) + 3 * log(3 / 2)), "df": 1})
    assert model["equation"] == 'logit(P(y == 1)) = -1.098612 + 2.197225 * (g == "b")'
    assert_matches(api.about(model, "diagnostics")["auc"], 0.75)


@pytest.mark.parametrize(
    ("y", "event", "shown", "sign"),
    [
        (["no", "yes"], None, "yes", 1),
        (["no", "yes"], "no", "no", -1),
        ([False, True], None, "TRUE", 1),
        ([False, True], False, "FALSE", -1),
        ([0, 1], 0, "0", -1),
        ([1, 2], 2, "2", 1),
    ],
)
def test_the_event(api, y, event, shown, sign):
    model = api.fit("y ~ 1", {"y": [y[0], y[1], y[1], y[1]]}, family="binomial", event=event)
    assert_matches([model["event"], estimates(model)], [shown, [sign * log(3)]])
    assert shown in model["equation"]


@pytest.mark.parametrize(
    ("formula", "family", "words"),
    [
        ("g ~ x", "binomial", "I(g == "),
        ("count ~ x", "binomial", "outside 0 to 1"),
        ("share ~ x", "binomial", "weights"),
        ("cbind(events, events - trials) ~ x", "binomial", "negative"),
        ("amount ~ x", "poisson", "quasipoisson"),
        ("I(-count) ~ x", "quasipoisson", "negative"),
        ("label ~ x", "poisson", "binomial"),
        ("event ~ x", "gamma", "above zero"),
    ],
)
def test_a_response_that_the_family_cannot_have(api, formula, family, words):
    assert_refused(api.try_fit(formula, TABLE, family=family), "invalid_response", words)


@pytest.mark.parametrize(("family", "limits"), [("binomial", [1 / 3, 9]), ("poisson", [1 / 4, 3])])
def test_a_level_with_no_events(api, family, limits):
    model = api.fit("y ~ g", THREE_GROUPS, family=family)
    assert_matches(
        [codes(model), estimates(model), model["df_residual"]], [["separation"], [*map(log, limits), None], 8]
    )
    predicted = api.predict(model, {"g": ["b", "c"]})
    assert_matches(
        [[row["fit"] for row in predicted["predictions"]], codes(predicted)], [[0.75, None], ["not_estimable"]]
    )
    assert_matches(
        api.about(model, "anova")["terms"][0], {"df": 2, "deviance": model["null_deviance"] - model["deviance"]}
    )
    assert [row["fitted"] for row in api.about(model, "diagnostics")["rows"][8:]] == [0, 0, 0]


def test_firth_adds_a_half_to_each_cell(api):
    model = api.fit("y ~ 0 + g", THREE_GROUPS, family="binomial", method="firth")
    assert_matches(estimates(model), [log(1.5 / 3.5), log(3.5 / 1.5), log(0.5 / 3.5)])
    assert_refused(api.get(f"/fit/{model['id']}/anova"), "not_supported")


@pytest.mark.parametrize("seed", range(60))
def test_the_separated_rows_are_those_of_the_whole_linear_programme(api, seed):
    random, n = np.random.default_rng(seed), 14
    x, b = np.round(random.normal(size=n) * 3), np.arange(n) % 2
    y = (random.logistic(size=n) < x - 2 * b).astype(int)
    signed = np.column_stack([np.ones(n), x, b, x * b]) * (2 * y - 1)[:, None]
    bounds = [(None, None)] * 4 + [(0, 1)] * n
    margins = linprog([0] * 4 + [-1] * n, np.column_stack([-signed, np.eye(n)]), np.zeros(n), bounds=bounds).x[4:]
    table = {"y": y.tolist(), "x": (1000 * x + 5).tolist(), "b": b.tolist()}
    found = api.try_fit("y ~ x * b", table, family="binomial", link=["logit", "probit", "cloglog"][seed % 3]).json()
    notices = [notice for notice in found.get("warnings", [found]) if notice["code"] != "aliased_terms"]
    rows = (np.flatnonzero(margins > 0.5) + 1).tolist()[:10]
    assert [(notice["code"], notice["rows"]) for notice in notices] == ([("separation", rows)] if rows else [])


def test_a_far_row_is_not_separation(api):
    table = {"y": [0, 1, 0, 0, 1, 1, 0, 1, 1], "x": [0, 0, 0, 0, 1, 1, 1, 1, 10**6]}
    model = api.fit("y ~ x", table, family="binomial")
    assert_matches([codes(model), estimates(model)], [[], [-log(3), log(9)]])


def test_a_fit_on_the_edge_of_its_range_is_refused(api):
    assert_refused(api.try_fit("y ~ g", THREE_GROUPS, family="poisson", link="identity"), "not_converged", "log")


def test_overdispersion_and_its_remedies(api):
    model = api.fit("wide ~ x", TABLE, family="poisson")
    assert codes(model) == ["overdispersion"]
    for family in ("quasipoisson", "negative_binomial"):
        assert f'`family: "{family}"`' in model["warnings"][0]["message"]
        assert codes(api.fit("wide ~ x", TABLE, family=family)) == []
    assert codes(api.fit("count ~ x", TABLE, family="poisson", weights="trials")) == []
    even = {"y": [3, 4, 5, 4, 3, 5, 4, 4]}
    assert_refused(api.try_fit("y ~ 1", even, family="negative_binomial"), "not_converged", '"poisson"')


def test_counts_that_are_fitted_exactly_leave_nothing_to_diagnose(api):
    model = api.fit("y ~ x", {"y": [1, 2, 4, 8, 16], "x": [0, 1, 2, 3, 4]}, family="poisson")
    assert {finding["status"] for finding in api.about(model, "diagnostics")["findings"]} == {"not_available"}


@pytest.mark.parametrize("unit", [1e-15, 1e15])
@pytest.mark.parametrize("family", ["quasipoisson", "gamma"])
def test_the_responses_unit_moves_only_the_intercept(api, family, unit):
    model = api.fit("y ~ g", {"y": [unit * y for y in (1, 3, 50, 70)], "g": list("aabb")}, family=family, link="log")
    assert_matches(estimates(model), [log(2 * unit), log(30)], rel=1e-10)


@pytest.mark.parametrize(
    ("x", "y", "family", "code"),
    [([0, 0], [1, 2], "poisson", "too_few_rows"), ([-1, 1], [0, 0], "negative_binomial", "not_converged")],
)
def test_tables_with_nothing_to_estimate(api, x, y, family, code):
    assert_refused(api.try_fit("y ~ 0 + x", {"x": x, "y": y}, family=family), code)


def test_rows_with_no_trials_are_absent(api):
    model = api.fit("cbind(yes, no) ~ 1", {"yes": [1, 0, 2], "no": [4, 0, 2]}, family="binomial")
    assert_matches([model["n"], estimates(model)], [2, [log(3 / 6)]])


@pytest.mark.parametrize(
    ("formula", "fields"),
    [
        ("label ~ x", {"family": "binomial", "event": "no"}),
        ("cbind(events, trials - events) ~ x", {"family": "binomial"}),
        ("share ~ x", {"family": "binomial", "weights": "trials"}),
        ("count ~ x", {"family": "poisson"}),
        ("wide ~ x", {"family": "negative_binomial"}),
        ("amount ~ x", {"family": "gamma"}),
    ],
)
def test_a_simulation_gives_back_its_model(api, formula, fields):
    model = api.fit(formula, TABLE, **fields)
    new = {"x": [6, 10, 14] * 4000, "events": [0] * 12_000, "trials": [5] * 12_000}
    drawn = answer(api.send_table(f"/fit/{model['id']}/simulate", new, seed=1))["data"]
    again = api.fit(formula, drawn, **fields)
    for truth, found in zip(model["coefficients"], again["coefficients"], strict=True):
        assert abs(found["estimate"] - truth["estimate"]) < 4 * found["std_error"]
    assert_matches([again["dispersion"], again["theta"]], [model["dispersion"], model["theta"]], rel=0.1)


@pytest.mark.parametrize(
    ("formula", "family", "checks", "ratio"),
    [
        ("label ~ x + g", "binomial", ["calibration"], "Odds ratio"),
        ("cbind(events, trials - events) ~ x", "binomial", ["dispersion", "distribution"], "Odds ratio"),
        ("wide ~ x", "quasipoisson", ["distribution"], "Rate ratio"),
    ],
)
def test_findings_and_the_report_suit_the_family(api, formula, family, checks, ratio):
    model = api.fit(formula, TABLE, family=family)
    found = [finding["check"] for finding in api.about(model, "diagnostics")["findings"]]
    assert found == ["linearity", *checks, "independence", "influence", "collinearity"]
    report = api.get(f"/fit/{model['id']}/report").text
    assert (ratio in report, "No picture" in report) == (True, False)
    assert ratio in api.get(f"/fit/{model['id']}?format=text").text


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"family": "poisson", "link": "logit"}, "invalid_request"),
        ({"family": "poisson", "event": "1"}, "invalid_request"),
        ({"family": "gamma", "method": "firth"}, "not_supported"),
        ({"family": "poisson", "method": "huber"}, "not_supported"),
    ],
)
def test_options_that_do_not_go_together(api, fields, code):
    assert_refused(api.try_fit("count ~ x", TABLE, **fields), code)


@pytest.mark.parametrize("link", ["probit", "logit"])
@pytest.mark.parametrize("trials", [1e9, 1e12, 1e15])
def test_very_many_trials_that_lie_on_the_curve(api, link, trials):
    x = np.array([-2.1, -0.7, 0.2, 0.9, 1.6, 2.4])
    events = np.round(trials * (scipy.special.ndtr if link == "probit" else scipy.special.expit)(0.5 + x))
    table = {"x": x.tolist(), "a": events.tolist(), "b": (trials - events).tolist()}
    model = api.fit("cbind(a, b) ~ x", table, family="binomial", link=link)
    assert estimates(model) == pytest.approx([0.5, 1], abs=1e-7)
    assert 0 <= model["deviance"] < 1e-5


def test_the_linear_programme_can_be_stopped(monkeypatch):
    rows = np.random.default_rng(1).normal(size=(200, 60))
    programme = separation._Programme(rows.mean(axis=0))
    programme.require(rows)
    monkeypatch.setattr(separation, "checkpoint", lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        programme.solve()
    assert programme._solver.getModelStatus().name == "kInterrupt"
