"""What one owner may store."""

import numpy as np
import pytest
from sqlalchemy import text

from app.settings import Settings
from tests.helpers import LINE, answer, assert_matches, assert_refused

on_each = pytest.mark.parametrize("database_url", ["memory", "sqlite", "postgresql"], indirect=True)
NOISE = dict(zip("xy", np.random.default_rng(1).normal(size=(2, 2000)).tolist(), strict=True))


def in_use(api):
    with api.app.state.service.store.database.reading() as connection:
        return connection.scalar(text("SELECT SUM(bytes) FROM fitline_owners"))


def test_only_a_service_with_keys_has_a_quota_by_default():
    assert (Settings().quota, Settings(api_keys="a:b").quota) == (None, 20 * 2**30)


@on_each
def test_an_owner_past_the_quota_is_refused_and_others_are_not(start, database_url):
    api = start(database_url=database_url, api_keys="a:a,b:b", max_owner_bytes=60_000)
    api.headers["Authorization"] = "Bearer a"
    model, used = api.fit("y ~ x", NOISE), in_use(api)
    assert 40_000 < used < 50_000  # 20 bytes for each row, and the record.
    for path, headers in [("/fit", {}), ("/datasets", {}), ("/fit", {"Prefer": "respond-async"})]:
        fields = {"formula": "y ~ x"} if path == "/fit" else {}
        assert_refused(api.send_table(path, NOISE, headers, **fields), "store_full", f"{used:,}", "MAX_OWNER_BYTES")
    assert (api.ids(), in_use(api)) == ([model["id"]], used)
    assert api.fit("y ~ x", NOISE, store=False)["n"] == 2000
    assert api.send_table("/fit", NOISE, {"Authorization": "Bearer b"}, formula="y ~ x").status_code == 201
    api.delete(f"/fit/{model['id']}")
    assert api.fit("y ~ x", NOISE)["id"]


@on_each
def test_every_byte_comes_back(start, database_url):
    api = start(database_url=database_url)
    dataset = answer(api.send_table("/datasets", NOISE, {"Idempotency-Key": "k"}))["id"]
    for fields in ({"formula": "y ~ x"}, {"formula": "y ~ x", "store": False}, {"formula": "y ~ absent"}):
        api.finished(api.submit("/fit", None, dataset_id=dataset, **fields))
    api.post("/fit/import", json=api.about(api.fit("y ~ x"), "export"))
    assert in_use(api) > 40_000
    for job in answer(api.get("/jobs"))["jobs"]:
        api.delete(f"/jobs/{job['id']}")
    for path in [*(f"/fit/{model}" for model in api.ids()), f"/datasets/{dataset}"]:
        api.delete(path)
    assert in_use(api) == 0


def test_a_row_with_a_frequency_is_stored_once(start):
    api, counts = start(), [3, 1, 50_000, 2, 7]
    model = api.fit("y ~ x", LINE | {"n": counts}, frequency="n")
    assert in_use(api) < 5000
    repeated = api.fit("y ~ x", {name: np.repeat(LINE[name], counts).tolist() for name in "xy"})
    ours, theirs = (api.about(own, "diagnostics") for own in (model, repeated))
    assert_matches(ours["tests"]["breusch_pagan"], theirs["tests"]["breusch_pagan"])


@pytest.mark.parametrize("database_url", ["sqlite", "postgresql"], indirect=True)
def test_what_an_earlier_release_stored_is_counted(start, restore):
    api = start(database_url=restore("format-3"), max_running_jobs=0)
    before = in_use(api)
    api.delete(f"/fit/{api.fit('y ~ x')['id']}")
    assert in_use(api) == before > 100_000
