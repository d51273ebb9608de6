import csv
import io
import json
import re

import numpy as np
import pytest

from tests.helpers import LINE, TABLE, answer, assert_matches, codes, oracle


@pytest.mark.parametrize("case", oracle("diagnostics"), ids=lambda case: case["request"]["formula"])
def test_diagnostics_are_rs(api, case):
    model = answer(api.send_table("/fit", TABLE, **case["request"]))
    assert_matches(api.about(model, "diagnostics", sort="cooks_distance", limit=4), case["diagnostics"], rel=1e-6)


def test_unused_rows_keep_their_place(api):
    model = api.fit("y ~ x", {"x": [None, *LINE["x"], 9], "y": [1, *LINE["y"], 9]}, subset="y < 9")
    result = api.about(model, "diagnostics")
    assert_matches([row["fitted"] for row in result["rows"]], [None, 1.4, 2.2, 3, 3.8, 4.6, None])
    assert [row["values"] for row in result["rows"][:2]] == [None, {"y": 1, "x": 1}]
    assert [row["row"] for row in api.about(model, "diagnostics", sort="abs_residual", offset=4)["rows"]] == [2, 1, 7]
    rows = list(csv.DictReader(io.StringIO(api.get(f"/fit/{model['id']}/diagnostics?format=csv").text)))
    assert [(row["row"], row["observed"], row["x"]) for row in rows[:2]] == [("1", "", ""), ("2", "1", "1")]


def test_leverage_one(api):
    result = api.about(api.fit("y ~ g", LINE | {"g": list("aabbc")}), "diagnostics")
    assert_matches(
        result["rows"][4], {"leverage": 1, "residual": 0, "standardized": None, "cooks_distance": None}, tiny=0
    )
    assert "undefined_statistic" in codes(result)
    assert result["findings"][4]["status"] == "concern"


def test_a_gross_outlier_is_studentized_without_cancellation(api):
    # Without the last row the mean is 0 and the variance 4/3, so t = 1e9 / sqrt(4/3 * 5/4).
    result = api.about(api.fit("y ~ 1", {"y": [-1, 1, -1, 1, 1e9]}), "diagnostics")
    assert result["tests"]["outlier"]["statistic"] == pytest.approx(1e9 / (5 / 3) ** 0.5, rel=1e-6)


@pytest.mark.parametrize("y", [[2, 4, 6, 8, 10], [7] * 5])
def test_without_residuals_there_are_no_tests(api, y):
    result = api.about(api.fit("y ~ x", LINE | {"y": y}), "diagnostics")
    assert set(result["tests"].values()) == {None}
    assert {finding["status"] for finding in result["findings"]} == {"not_available"}


def planted(fault, rows=200):
    random = np.random.default_rng(3)
    x, z, noise = random.uniform(1, 5, rows), random.normal(size=rows), random.normal(size=rows)
    if fault == "constant_variance":
        noise *= x
    if fault == "normality":
        noise = random.standard_t(2, rows)
    if fault == "independence":
        noise = np.convolve(noise, [1, 0.8, 0.6], "same")
    if fault == "influence":
        x[7], noise[7] = 15, -30
    if fault == "collinearity":
        z = x + 0.05 * z
    y = 20 + x + z + noise + (fault == "linearity") * x**2
    return {"x": x.tolist(), "z": z.tolist(), "y": y.tolist()}


@pytest.mark.parametrize(
    "fault", ["linearity", "normality", "constant_variance", "independence", "influence", "collinearity"]
)
def test_a_planted_fault_is_found_and_its_remedies_can_be_sent(api, fault):
    table = planted(fault)
    findings = api.about(api.fit("y ~ x + z", table), "diagnostics")["findings"]
    finding = next(finding for finding in findings if finding["check"] == fault)
    assert finding["status"] == "concern"
    requests = []
    for snippet in re.findall("`([^`]+)`", finding["remedy"]):
        field, _, value = snippet.partition(": ")
        if "~" in snippet:
            requests.append({"formula": snippet})
        elif value and value != '"cluster"':
            requests.append({"formula": "y ~ x + z", field: value if field == "subset" else json.loads(value)})
    models = [answer(api.send_table("/fit", table, **request)) for request in requests]
    assert models
    if fault in ("linearity", "influence", "collinearity"):
        after = api.about(models[0], "diagnostics")["findings"]
        assert next(finding for finding in after if finding["check"] == fault)["status"] != "concern"


def test_csv_is_the_same_however_it_is_cut(api, monkeypatch):
    url = f"/fit/{api.fit('y ~ x + z + g', TABLE)['id']}/diagnostics?format=csv&sort=leverage"
    whole = api.get(url).text
    monkeypatch.setattr("app.diagnostics.diagnose._ROWS_AT_ONCE", 7)
    assert (api.get(url).text, whole.count("\n")) == (whole, TABLE.count(b"\n"))


def test_a_slight_departure_in_many_rows_is_no_concern(api):
    x, noise = np.random.default_rng(0).normal(size=(2, 100_000))
    result = api.about(
        api.fit("y ~ x", {"x": x.tolist(), "y": (x + 0.02 * x**2 + noise).tolist()}), "diagnostics", limit=0
    )
    assert result["tests"]["reset"]["p_value"] < 1e-6
    assert result["findings"][0]["status"] == "ok"


def test_powers_and_interactions_are_not_collinearity(api):
    assert api.about(api.fit("y ~ x + I(x^2) + z * g", TABLE), "diagnostics")["findings"][5]["status"] == "ok"
