"""What earlier formats stored opens whole. The files here were written in them, and must never be written again."""

import gzip
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from app.settings import Settings
from app.store.db.database import Database
from tests.helpers import TABLE, answer, assert_matches, estimates, oracle

on_both = pytest.mark.parametrize("database_url", ["sqlite", "postgresql"], indirect=True)
KILLED_HALF_WAY = """
import os, sys
from app.settings import Settings
from app.store.db import database, migrations

step = migrations._STEPS[1]
migrations._STEPS[1] = lambda connection: (step(connection), os._exit(9))
database.Database(Settings(database_url=sys.argv[1]))
"""


def assert_whole(api):
    """The file holds every seventh fit of R's cases, each under an alias."""
    for at, case in list(enumerate(oracle("fits")))[::7]:
        model, fresh = answer(api.get(f"/fit/case-{at}")), answer(api.send_table("/fit", TABLE, **case["request"]))
        assert_matches(model, case["summary"], rel=1e-7)
        assert_matches(api.predict(model, case["new"])["predictions"], case["predictions"], rel=1e-7)
        assert_matches(api.about(model, "diagnostics")["rows"], api.about(fresh, "diagnostics")["rows"], rel=1e-6)


@on_both
@pytest.mark.parametrize("format", ["format-1", "format-2"])
def test_models_rows_and_aliases(start, restore, format):
    assert_whole(api := start(database_url=restore(format)))
    dataset = answer(api.send_table("/datasets", TABLE))["id"]
    assert api.finished(api.submit("/fit", None, dataset_id=dataset, formula="y ~ x"))["status"] == "succeeded"


@on_both
def test_a_retry_across_the_upgrade_gets_its_first_answer(start, restore):
    api = start(database_url=restore("format-1-retry"))
    stored = api.ids()
    again = api.fit("y ~ x", headers={"Idempotency-Key": "first"})
    assert [again["id"]] == stored == api.ids()
    assert_matches(estimates(again), [0.6, 0.8])


@on_both
def test_a_migration_killed_half_way_loses_nothing(start, restore):
    url = restore("format-1")
    assert subprocess.run([sys.executable, "-c", KILLED_HALF_WAY, url], check=False).returncode == 9
    assert_whole(start(database_url=url))


@on_both
def test_replicas_may_migrate_at_once(start, restore):
    url = restore("format-1")
    with ThreadPoolExecutor(4) as pool:
        for database in list(pool.map(Database, [Settings(database_url=url)] * 4)):
            database.check_writable()
            database.close()
    assert_whole(start(database_url=url))


def test_old_models_answer_the_newer_questions(start, tmp_path):
    (path := tmp_path / "old.db").write_bytes(gzip.decompress(Path(__file__).with_name("format-1.db.gz").read_bytes()))
    api = start(database_url=f"sqlite:///{path}")
    for at, case in list(enumerate(oracle("fits")))[::7]:
        old, fresh = answer(api.get(f"/fit/case-{at}")), answer(api.send_table("/fit", TABLE, **case["request"]))
        term = old["coefficients"][-1]["term"]
        for what, body in {
            "effects": {},
            "means": {"of": [old["variables"][0]["name"]]},
            "test": {"hypotheses": [f"`{term}` = 1"]},
        }.items():
            assert_matches(*(answer(api.post(f"/fit/{model['id']}/{what}", json=body)) for model in (old, fresh)), 1e-7)
        assert_matches(*(api.predict(model, case["new"])["predictions"] for model in (old, fresh)), 1e-7)
        imported = answer(api.post("/fit/import", json=answer(api.get(f"/fit/{old['id']}/export"))))
        assert api.predict(imported, case["new"])["predictions"] == api.predict(old, case["new"])["predictions"]
