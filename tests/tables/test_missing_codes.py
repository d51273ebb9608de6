"""Numbers that stand for a missing value."""

import numpy as np
import pandas as pd
import pytest

from tests.helpers import answer, assert_matches, assert_refused, codes, estimates

X, Y = [1.5, 2.5, 4, 3, 5, 2], [2, 1, 5, 4, 8.5, 3]
LINE = list(np.polyfit(X, Y, 1)[::-1])


def with_codes(*extra):
    return pd.DataFrame({"x": [*X, *extra], "y": np.resize(Y, len(X) + len(extra))})


@pytest.mark.parametrize(
    "extra", [[-200] * 2, [-9.99] * 2, [99.9] * 2, [9] * 2, [-9, -9, -8, -7], [-999, -999, 999, 999]], ids=str
)
@pytest.mark.parametrize("form", ["point", "comma", "float32"])
def test_a_code_is_refused_and_its_suggestion_gives_the_clean_fit(api, extra, form):
    frame = with_codes(*extra)
    file = {
        "point": frame.to_csv(index=False),
        "comma": frame.to_csv(index=False, sep=";", decimal=","),
        "float32": frame.astype("float32").to_parquet(),
    }[form]
    problem = assert_refused(api.try_fit("y ~ x", file), "ambiguous_value", str(extra[0]))
    assert_matches(estimates(api.fit("y ~ x", file, **problem["suggestions"][0]["fields"])), LINE)
    assert codes(api.fit("y ~ x", file, types='{"x": "number"}')) == []


@pytest.mark.parametrize(
    "x", [[-1, 1] * 4, [-1, 0, 1, 0] * 2, [*X, -200, 3], [*X, 200, 200], [-5, -5, -1, 3, 8, 0, 2, 1]], ids=str
)
def test_what_is_no_code(api, x):
    assert codes(api.fit("y ~ x", {"x": x, "y": [*Y, 1, 2]})) == []


def test_a_lesser_doubt_warns(api):
    assert codes(api.fit("y ~ x", {"x": [10, 50, 80, 30, 20, 70, -9, -9], "y": [*Y, 1, 2]})) == ["suspect_value"]


def test_only_an_amount_in_the_rows_used_is_refused(api):
    file = with_codes(-999, -999).to_csv(index=False)
    assert_matches(estimates(api.fit("y ~ x", file, subset="x != -999")), LINE)
    for formula in ("y ~ factor(x)", "y ~ ifelse(x < 0, 0, x) + I(x < 0)"):
        assert api.fit(formula, file)["n"] == 8
    assert codes(api.fit("y ~ 1", file, subset="x < 3")) == ["suspect_value"]


def test_every_analysis_refuses_it(api):
    file, model = (
        with_codes(-999, -999).assign(g=list("ab") * 4).to_csv(index=False),
        api.fit("y ~ x", {"x": X, "y": Y}),
    )
    for path, fields in {
        "/correlation": {"x": "x", "y": "y"},
        "/correlation/plot": {"x": "x", "y": "y"},
        "/correlation-matrix": {},
        "/fit/groups": {"formula": "y ~ x", "by": "g"},
        "/fit/cross-validate": {"formula": "x ~ y"},
        f"/fit/{model['id']}/evaluate": {},
    }.items():
        assert_refused(api.send_table(path, file, **fields), "ambiguous_value", "-999")
    assert answer(api.send_table("/datasets", file))["columns"][0]["problem"]["code"] == "ambiguous_value"


def test_a_code_that_is_a_true_value_elsewhere_is_left_out_by_a_subset(api):
    table = {"x": [*X, 99, 99], "y": [90, 99, 95, 120, 80, 70, 85, 75]}
    fields = api.try_fit("y ~ x", table, subset="y > 0").json()["suggestions"][0]["fields"]
    assert (fields, api.fit("y ~ x", table, **fields)["n"]) == ({"subset": "(y > 0) & !(x %in% c(99))"}, 6)


def test_a_json_number_matches_a_code_with_a_decimal_comma(api):
    file = with_codes(-99.9, -99.9).to_csv(index=False, sep=";", decimal=",")
    stored = answer(api.send_table("/datasets", file))["id"]
    assert_matches(estimates(api.fit("y ~ x", None, dataset_id=stored, na_values=[-99.9])), LINE)
