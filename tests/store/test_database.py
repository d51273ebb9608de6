import shutil
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from app.store.db.failures import StoreError
from tests.helpers import TABLE, assert_refused

LARGE = {"x": list(range(30_000)), "y": np.random.default_rng(0).normal(size=30_000).tolist()}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data" / "fitline.db"


@pytest.fixture
def api(start, path):
    return start(database_url=f"sqlite:///{path}", database_timeout_seconds=0.2)


def contents(path):
    return b"".join(file.read_bytes() for file in sorted(path.parent.iterdir()))


def test_a_newer_format_is_refused_untouched(start, tmp_path):
    path = tmp_path / "new.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript("CREATE TABLE fitline_format (version); INSERT INTO fitline_format VALUES (99)")
    before = contents(path)
    with pytest.raises(StoreError, match="newer Fitline"):
        start(database_url=f"sqlite:///{path}")
    assert contents(path) == before


def test_another_kind_of_file_is_refused_untouched(start, tmp_path):
    (path := tmp_path / "table.csv").write_bytes(TABLE)
    with pytest.raises(StoreError, match="not a Fitline database"):
        start(database_url=f"sqlite:///{path}")
    assert contents(path) == TABLE


def test_deleted_rows_leave_the_disk_and_their_space_is_reused(api, path):
    assert path.stat().st_mode & 0o077 == 0
    sizes = []
    for _ in range(3):
        model = api.fit("y ~ x", LARGE, name="confidential", headers={"Idempotency-Key": "k"})
        traces = [b"confidential", np.array(LARGE["y"][5000:5002]).tobytes()]
        assert all(trace in contents(path) for trace in traces)
        api.delete(f"/fit/{model['id']}")
        assert not any(trace in contents(path) for trace in traces)
        sizes.append(path.stat().st_size)
    assert sizes[0] == sizes[2]


def test_a_locked_database_is_503_until_it_is_free(api, path):
    model = api.fit("y ~ x")
    with closing(sqlite3.connect(path, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        response = api.try_fit("y ~ x")
        assert_refused(response, "store_unavailable")
        assert response.headers["Retry-After"]
        assert api.predict(model, {"x": [1]})
    assert [api.fit("y ~ x")["id"], model["id"]] == api.ids()


def test_a_missing_database_is_503_until_it_is_back(api, path):
    model = api.fit("y ~ x")
    away = path.parent.rename(path.parent.with_name("away"))
    for response in (api.try_fit("y ~ x"), api.get("/ready"), api.try_predict(model, {"x": [1]})):
        assert_refused(response, "store_unavailable")
    assert api.get("/health").status_code == 200
    away.rename(path.parent)
    assert api.ids() == [model["id"]]


def test_a_disk_is_full_while_it_still_has_room_to_delete(api, path, monkeypatch):
    def used():
        return sum(file.stat().st_size for file in path.parent.iterdir())

    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=6_000_000 - used()))
    kept = []
    while (response := api.try_fit("y ~ x", LARGE)).status_code == 201:
        kept.insert(0, response.json()["id"])
        api.app.state.service.store.tidy()
    assert_refused(response, "store_full")
    assert api.ids() == kept
    assert path.stat().st_size + 30_000 * 4 * 8 < 6_000_000
    assert api.delete(f"/fit/{kept[0]}").status_code == 204
    assert api.fit("y ~ x", LARGE)["n"] == 30_000


def test_a_full_memory_store_evicts_nothing(start):
    api = start(memory_store_bytes=900_000)
    kept = api.fit("y ~ x", LARGE)
    assert_refused(api.try_fit("y ~ x", LARGE), "store_full")
    assert api.ids() == [kept["id"]]
    assert api.about(kept, "diagnostics")["total_rows"] == 30_000
    api.delete(f"/fit/{kept['id']}")
    assert api.fit("y ~ x", LARGE)["n"] == 30_000
