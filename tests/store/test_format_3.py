"""What release 0.2.0 stored and exported: every kind of model, every function that learns, data sets and jobs.

format-3.json.gz holds its exports, and the answers that it gave. Neither file must ever be written again.
"""

import gzip
import json
from pathlib import Path

import pytest

from tests.helpers import ORACLE, answer, assert_matches, estimates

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
