"""Self-starting curves on awkward data, and models read backwards. The expected values are exact, or R's."""

import math

import numpy as np
import pytest
from scipy import stats

from tests.helpers import LINE, answer, assert_matches, assert_refused, codes, estimates

DOSES = np.repeat([0, 0.1, 0.3, 1, 3, 10, 30, 100], 2)
# Each pair of readings lies evenly about the curve, so the least-squares curve is the true one.
WOBBLE = np.tile([-0.01, 0.01], 8)
FOUR = "y ~ SSfpl(log(dose), A, B, mid, scal)"


def plate(start, end, doses=DOSES, half=2.0):
    signal = start + (end - start) * doses**1.25 / (half**1.25 + doses**1.25)
    return {"dose": doses.tolist(), "y": (signal + WOBBLE).tolist()}


def solve(api, model, variable, responses, **fields):
    body = {"variable": variable, "responses": responses, **fields}
    return api.post(f"/fit/{model['id']}/inverse", json=body)


@pytest.mark.parametrize(("start", "end"), [(0.1, 2.5), (2.5, 0.1)])
def test_a_curve_may_rise_or_fall_from_a_dose_of_zero(api, start, end):
    model = api.fit(FOUR, plate(start, end))
    assert_matches(estimates(model), [start, end, math.log(2), 0.8], rel=1e-7)
    (found,) = answer(solve(api, model, "dose", [1.3]))["estimates"]
    assert_matches(found["estimate"], 2.0, rel=1e-7)
    assert found["conf_low"] < 2 < found["conf_high"]


def test_data_with_no_plateau_do_not_determine_one(api):
    doses = np.repeat(np.arange(1.0, 9), 2)
    table = {"dose": list(doses), "y": list(np.exp(doses / 2) + WOBBLE)}
    assert_refused(api.try_fit("y ~ SSlogis(dose, top, mid, scal)", table), "not_converged", "top")


def test_a_reading_beyond_the_standards_is_flagged_and_one_beyond_the_plateau_has_no_solution(api):
    found = answer(solve(api, api.fit(FOUR, plate(0.1, 2.5)), "dose", [2.49, 3, None]))
    assert found["estimates"][0]["extrapolation"] is True
    assert [own["estimate"] for own in found["estimates"]][1:] == [None, None]
    assert "no_solution" in codes(found)


def test_a_line_read_backwards_has_fiellers_interval(api):
    x = np.arange(1.0, 9)
    y = 1 + 2 * x + np.array([0.3, -0.2, 0.1, -0.4, 0.2, 0.3, -0.1, -0.2])
    slope, intercept = np.polyfit(x, y, 1)
    spread = stats.t.ppf(0.975, 6) ** 2 * np.sum((y - intercept - slope * x) ** 2) / 6
    squares, rise = np.sum((x - x.mean()) ** 2), 12 - y.mean()
    ends = x.mean() + np.sort(np.roots([slope**2 - spread / squares, -2 * slope * rise, rise**2 - spread * 9 / 8]))
    (found,) = answer(solve(api, api.fit("y ~ x", {"x": list(x), "y": list(y)}), "x", [12]))["estimates"]
    assert_matches([found["estimate"], found["conf_low"], found["conf_high"]], [(12 - intercept) / slope, *ends])


def test_a_log_response_is_read_in_its_own_units_and_a_logit_gives_the_median_dose(api):
    x = np.repeat([1.0, 2, 3, 4], 4)
    model = api.fit("log(y) ~ x", {"x": list(x), "y": list(np.exp(x / 2 + WOBBLE))})
    assert_matches(answer(solve(api, model, "x", [math.exp(1.25)]))["estimates"][0]["estimate"], 2.5)
    table = {"dose": [1, 2, 3], "dead": [10, 50, 90], "alive": [90, 50, 10]}
    model = api.fit("cbind(dead, alive) ~ dose", table, family="binomial")
    assert_matches([own["estimate"] for own in answer(solve(api, model, "dose", [0.5, 0.9]))["estimates"]], [2, 3])


def test_a_model_that_turns_is_not_read_backwards(api):
    model = api.fit("y ~ x + I(x^2)", {"x": [1, 2, 3, 4, 5, 6], "y": [1, 4, 6.1, 6, 3.9, 1]})
    found = answer(solve(api, model, "x", [3]))
    assert (found["estimates"][0]["estimate"], codes(found)) == (None, ["not_unique"])


@pytest.mark.parametrize(("start", "words"), [({"a": 1}, "'b'"), ({"a": 1, "b": 1, "x": 1}, "'x'")])
def test_each_name_is_a_column_or_a_parameter(api, start, words):
    response = api.try_fit("y ~ a * x^b", LINE, method="nonlinear", start=start)
    assert (response.status_code, words in response.json()["detail"]) == (422, True)


def test_nested_curves_are_compared_by_their_residuals(api):
    table = plate(0.1, 2.5)
    small, large = api.fit("y ~ SSmicmen(dose, top, half)", table), api.fit(FOUR, table)
    tested = answer(api.post("/fit/compare", json={"model_ids": [small["id"], large["id"]]}))["models"][1]
    assert_matches(tested["statistic"], (small["rss"] - 16e-4) / 2 / (16e-4 / 12), rel=1e-6)
