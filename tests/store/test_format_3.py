"""What release 0.2.0 stored and exported: every kind of model, every function that learns, data sets and jobs.

format-3.json.gz holds its exports, and the answers that it gave. Neither file must ever be written again.
"""

import gzip
import json
from pathlib import Path

import pytest

from tests.helpers import ORACLE, answer, assert_matches, assert_refused, estimates

on_both = pytest.mark.parametrize("database_url", ["sqlite", "postgresql"], indirect=True)
ANALYSIS = (ORACLE / "analysis.csv").read_bytes()
KEPT = json.loads(gzip.decompress(Path(__file__).with_name("format-3.json.gz").read_bytes()))


def assert_answers_as_it_did(api, model, kept):
    assert_matches(model, {"coefficients": kept["coefficients"], "aic": kept["aic"]})
    if "predictions" in kept:
        assert_matches(api.predict(model, ANALYSIS, on_unknown_level="null")["predictions"][:3], kept["predictions"])


@on_both
def test_models_answer_as_they_did(start, restore):
    api = start(database_url=restore("format-3"))
    for alias, kept in KEPT["models"].items():
        assert_answers_as_it_did(api, model := answer(api.get(f"/fit/{alias}")), kept)
        if "rows" in kept:
            assert_matches(api.about(model, "diagnostics", limit=3)["rows"], kept["rows"], path=alias)
        if model["keep_rows"] and alias != "absorbed-poisson":
            assert answer(api.post(f"/fit/{alias}/effects"))["effects"]
        assert_answers_as_it_did(api, answer(api.post("/fit/import", json=api.about(model, "export"))), kept)


@pytest.mark.parametrize("alias", sorted(KEPT["exports"].keys() & KEPT["models"].keys()))
def test_exports_import(api, alias):
    assert_answers_as_it_did(api, answer(api.post("/fit/import", json=KEPT["exports"][alias])), KEPT["models"][alias])


@on_both
def test_data_sets_and_jobs(start, restore):
    api = start(database_url=restore("format-3"))
    assert {own["name"] for own in answer(api.get("/datasets"))["datasets"]} == {
        "analysis",
        "coded",
        "labelled",
        "single",
    }
    ended = answer(api.get(f"/jobs/{KEPT['job']}"))["result"]
    assert_matches(ended["coefficients"], KEPT["models"]["from-job"]["coefficients"])
    retry = api.submit("/fit", ANALYSIS, {"Idempotency-Key": "job"}, formula="y ~ x + z", std_errors="classical")
    assert retry["id"] == KEPT["job"]
    assert_matches(estimates(api.finished({"id": KEPT["queued"]})["result"]), estimates(ended))
    assert api.finished({"id": KEPT["queued_validation"]})["result"]["seed"] == 1


@pytest.mark.parametrize("how", ["", "-in-set", "-no-rows"])
def test_terms_after_the_bar_learn_from_the_rows_or_refuse(start, tmp_path, how):
    (path := tmp_path / "old.db").write_bytes(gzip.decompress(Path(__file__).with_name("format-3.db.gz").read_bytes()))
    api, new = start(database_url=f"sqlite:///{path}"), {"x": [9], "z": [8.5], "firm": [1]}
    for alias, side in {"bar-median": "I(z > median(z))", "bar-factor": "factor(firm) + cut(z, c(0, 5, 10))"}.items():
        old = {"id": alias + how}
        if old["id"] == "bar-median-no-rows":
            assert_refused(api.try_predict(old, new), "rows_not_kept", "median(z)")
            assert_refused(api.get(f"/fit/{old['id']}/export"), "rows_not_kept")
            continue
        want = api.predict(api.fit(f"y ~ x + {side}", ANALYSIS), new)["predictions"][0]["fit"]
        for model in (old, answer(api.post("/fit/import", json=api.about(old, "export")))):
            assert_matches(api.predict(model, new)["predictions"][0]["fit"], want)


def test_an_export_that_learnt_from_a_prediction_is_refused(api):
    assert_refused(api.post("/fit/import", json=KEPT["exports"]["bar-median"]), "invalid_model", "median(z)")
    assert api.post("/fit/import", json=KEPT["exports"]["bar-factor"]).status_code == 201


@on_both
def test_old_models_follow_what_their_rows_stand_for(start, restore):
    api = start(database_url=restore("format-3"))
    for alias, of in {"trials": "g", "nested": "region"}.items():
        old = answer(api.get(f"/fit/{alias}"))
        fresh = api.fit(
            table=ANALYSIS, **{name: old[name] for name in ("formula", "family", "link", "subset") if old[name]}
        )
        assert_matches(*(answer(api.post(f"/fit/{one['id']}/means", json={"of": [of]})) for one in (old, fresh)))
    clustered = answer(api.get("/fit/logit"))
    assert (clustered["lr_test"], clustered["wald_test"]["df2"]) == (None, 19)
