"""Stata's and SPSS's labelled columns, dates and encodings. Expected fits are numpy's, on the table that was meant."""

import io
import json
import struct

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import scipy

from tests.helpers import answer, assert_matches, assert_refused, codes, estimates

X, Y = [1, 2, 3, 4, 5, 1, 2, 3, 4, 5], [2, 1, 5, 4, 9, 3, 4, 3, 8, 7]
LIKERT = {1: "Never", 2: "Seldom", 3: "At times", 4: "Often", 5: "Always"}
LINE = list(np.polyfit(X, Y, 1)[::-1])


@pytest.fixture
def saved(tmp_path):
    def save(x=X, labels=LIKERT, measure=None, display=None):
        """An SPSS file if there is a measurement level, and otherwise Stata's."""
        frame, path = pd.DataFrame({"x": x, "y": np.resize(Y, len(x)), "z": np.arange(len(x))}), str(tmp_path / "t")
        about = {"variable_value_labels": labels and {"x": labels}, "variable_format": display and {"x": display}}
        if measure:
            pyreadstat.write_sav(frame, path, variable_measure={"x": measure}, **about)
        else:
            pyreadstat.write_dta(frame, path, **about)
        return (tmp_path / "t").read_bytes()

    return save


def terms(model):
    return [row["term"] for row in model["coefficients"][1:]]


def test_the_measurement_level_decides_what_a_column_is(api, saved):
    assert_matches(estimates(api.fit("y ~ x", saved(measure="scale"))), LINE)
    for measure in ("nominal", "ordinal"):
        model = api.fit("y ~ x", saved(labels={1: "Never", 2: "Seldom", 5: "Always"}, measure=measure))
        assert terms(model) == ["xSeldom", "x3", "x4", "xAlways"]


@pytest.mark.parametrize("measure", [None, "ordinal", "scale"])
def test_either_side_can_be_reached(api, saved, measure):
    file = saved(measure=measure)
    assert_matches(estimates(api.fit("y ~ as.numeric(x)", file)), LINE)
    assert_matches(estimates(api.fit("y ~ x", file, types='{"x": "number"}')), LINE)
    assert terms(api.fit("y ~ factor(x)", file))[0] == "factor(x)Seldom"
    for listed in (["Always", "Never", "Seldom", "At times", "Often"], [5, 1, 2, 3, 4]):
        assert estimates(api.fit("y ~ x", file, types=json.dumps({"x": listed})))[0] == pytest.approx(8)
    for subset in ("x > 1", "x != 'Never'", "x %in% 2:5"):
        assert api.fit("y ~ z", file, subset=subset)["n"] == 8
    for mark in ("5", "Always"):
        assert api.fit("I(z + 0.5) ~ x", saved(x=[1, 2, 1, 2, 2, 5, 5], measure=measure), na_values=[mark])["n"] == 5


@pytest.mark.parametrize("formula", ["y ~ x", "y ~ factor(x)", "y ~ as.numeric(x)"])
@pytest.mark.parametrize("fitted", [{}, {"measure": "scale"}, {"labels": {1: "Never", 5: "Always"}}])
def test_a_prediction_takes_codes_or_labels(api, saved, formula, fitted):
    stored = answer(api.send_table("/datasets", saved(**fitted)))["id"]
    model = api.fit(formula, None, dataset_id=stored)
    want = [api.about(model, "diagnostics")["rows"][at]["fitted"] for at in (0, 4)]
    model = answer(api.post("/fit/import", json=api.about(model, "export")))
    for new in ({"x": [1, 5]}, {"x": ["Never", "Always"]}, "x\n1\n5\n", saved([1, 5]), saved([1, 5], measure="scale")):
        assert_matches([row["fit"] for row in api.predict(model, new)["predictions"]], want)


def test_a_code_that_another_file_labels_otherwise_is_unknown(api, saved):
    assert_refused(api.try_predict(api.fit("y ~ x", saved()), saved([1], {1: "Daily"})), "unknown_level", "Daily")


def test_ranks_take_a_declared_order(api, saved):
    want, words = scipy.stats.spearmanr(X, Y).statistic, [LIKERT[code] for code in X]
    ordered = pd.DataFrame({"x": pd.Categorical(words, list(LIKERT.values()), ordered=True), "y": Y})
    listed = {"types": {"x": list(LIKERT.values())}}
    for table, fields in [(saved(), {}), (ordered.to_parquet(), {}), ({"x": words, "y": Y}, listed)]:
        found = answer(api.send_table("/correlation", table, x="x", y="y", method="spearman", **fields))
        assert_matches(found["estimate"], want)
    for table in (saved(measure="nominal"), ordered.assign(x=pd.Categorical(words)).to_parquet()):
        assert_refused(api.send_table("/correlation", table, x="x", y="y", method="kendall"), "non_numeric_column")


def test_a_matrix_says_that_it_left_out_a_labelled_column(api, saved):
    found = answer(api.send_table("/correlation-matrix", saved()))
    assert (found["columns"], codes(found)) == (["y", "z"], ["column_skipped"])


@pytest.mark.parametrize("others", [{}, LIKERT])
def test_a_labelled_negative_code_is_no_amount(api, saved, others):
    file = saved([*X, -1], {-1: "No answer", **others})
    assert_refused(api.try_fit("y ~ as.numeric(x)", file), "ambiguous_value", "No answer")
    assert_matches(estimates(api.fit("y ~ as.numeric(x)", file, na_values=["-1"])), LINE)
    assert codes(api.fit("y ~ x", file, types='{"x": "number"}')) == ["suspect_value"]
    assert api.fit("y ~ factor(x)", file)["n"] == 11


def test_a_labelled_scale_about_zero_is_fine(api, saved):
    for labels in ({-2: "Left", 2: "Right"}, {code - 3: label for code, label in LIKERT.items()}):
        assert codes(api.fit("y ~ as.numeric(x)", saved([code - 3 for code in X], labels))) == []


@pytest.mark.parametrize(
    ("measure", "display", "value", "shown"),
    [
        (None, "%tdDD/NN/CCYY", 21_915, "2020-01-01"),
        (None, "%dM_d,_CY", 21_915, "2020-01-01"),
        (None, "%tcDDmonCCYY_HH:MM", 21_915.5 * 86_400_000, "2020-01-01T12:00"),
        (None, "%tm", 722, "2020-03-01"),
        (None, "%tq", 241, "2020-04-01"),
        (None, "%tw", 3121, "2020-01-08"),
        (None, "%ty", 2020, 2020),
        ("scale", "MOYR8", 13_797_216_000, "2020-01-01"),
        ("scale", "TIME8", 97_200, 97_200),
    ],
)
def test_a_date_is_told_by_the_kind_of_its_format(api, saved, measure, display, value, shown):
    stored = answer(api.send_table("/datasets", saved([float(value)], None, measure, display)))["id"]
    assert answer(api.get(f"/datasets/{stored}/rows"))["rows"][0]["values"]["x"] == shown


@pytest.mark.parametrize(("measure", "value"), [(None, 21_915), ("scale", 13_797_216_000)])
def test_a_number_declared_a_date_counts_from_its_files_epoch(api, saved, measure, value):
    stored = answer(api.send_table("/datasets", saved([float(value)], None, measure), types='{"x": "date"}'))
    assert stored["columns"][0]["min"] == 18_262  # 2020-01-01


@pytest.mark.parametrize(
    ("word", "encoding"), [("Москва", "cp1251"), ("北京", "gbk"), ("Köln", "utf-8"), ("Köln", "cp1252")]
)
def test_stata_13_in_any_encoding(api, word, encoding):
    raw, buffer = word.encode(encoding), io.BytesIO()
    pd.DataFrame({"g": ["#" * len(raw), "a"] * 5, "y": Y}).to_stata(buffer, version=117, write_index=False)
    file = buffer.getvalue().replace(struct.pack(f"{len(raw)}s", b"#" * len(raw)), raw)
    model = api.fit("y ~ g", file, **({} if word == "Köln" else {"encoding": encoding}))
    assert (terms(model), model["source"]["encoding"]) == ([f"g{word}"], encoding)
    assert_refused(api.try_fit("y ~ g", file, encoding="ascii"), "invalid_request", "encoding")


@pytest.mark.parametrize("measure", [None, "scale"])
def test_columns_that_the_request_does_not_name_are_read_when_needed(api, saved, measure):
    file = saved(labels=None, measure=measure)
    assert terms(api.fit("y ~ .", file)) == ["x", "z"]
    assert_matches(estimates(api.fit("Y ~ X", file)), LINE)
