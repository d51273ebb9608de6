"""The same behaviour on every kind of database."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import func, select

from app.store import lifecycle
from app.store.db import schema
from tests.helpers import LINE, TABLE, answer, assert_refused

pytestmark = pytest.mark.parametrize("database_url", ["memory", "sqlite", "postgresql"], indirect=True)
KEY = {"Idempotency-Key": "night-1"}


@pytest.fixture
def api(start, database_url):
    return start(database_url=database_url)


@pytest.fixture
def an_hour_passes(monkeypatch):
    real = lifecycle.time.time_ns
    return lambda: monkeypatch.setattr(lifecycle.time, "time_ns", lambda: real() + 3600 * 10**9)


def stored_rows(api):
    with api.app.state.service.store.database.reading() as connection:
        return sum(
            connection.scalar(select(func.count()).select_from(table))
            for table in (schema.models, schema.chunks, schema.answers)
        )


def at_once(work, items):
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(work, items))


def test_deleting_leaves_nothing(api):
    model = api.fit("y ~ x + g", TABLE, headers=KEY)
    assert api.about(model, "summary") == model
    assert api.delete(f"/fit/{model['id']}").status_code == 204
    assert_refused(api.try_predict(model, TABLE), "model_not_found")
    assert_refused(api.delete(f"/fit/{model['id']}"), "model_not_found")
    assert stored_rows(api) == 0


def test_a_refused_or_unstored_fit_stores_nothing(api):
    assert_refused(api.try_fit("y ~ nope", headers=KEY), "unknown_column")
    assert api.fit("y ~ x", store=False, headers=KEY)["id"] is None
    assert stored_rows(api) == 0


def test_paging_survives_changes_between_pages(api):
    ids = [api.fit("y ~ x", name="even" if at % 2 == 0 else None)["id"] for at in range(5)][::-1]
    first = answer(api.get("/fit?limit=2"))
    api.delete(f"/fit/{ids[1]}")
    api.fit("y ~ x")
    rest = answer(api.get("/fit", params={"limit": 3, "cursor": first["next_cursor"]}))
    assert ([model["id"] for model in first["models"] + rest["models"]], rest["next_cursor"]) == (ids, None)
    assert [model["id"] for model in answer(api.get("/fit?name=even"))["models"]] == ids[::2]
    assert_refused(api.get("/fit?cursor=x"), "invalid_request")


def test_expiry_waits_for_the_alias(api, an_hour_passes):
    plain, named = (api.fit("y ~ x", ttl_seconds=60) for _ in range(2))
    answer(api.put("/aliases/nightly", json={"model_id": named["id"]}))
    an_hour_passes()
    assert_refused(api.get(f"/fit/{plain['id']}"), "model_not_found")
    assert_refused(api.put("/aliases/late", json={"model_id": plain["id"]}), "model_not_found")
    api.app.state.service.store.tidy()
    assert (api.ids(), answer(api.get("/fit/nightly"))["expires_at"]) == ([named["id"]], None)
    assert_refused(api.delete("/fit/nightly"), "model_in_use", "nightly")
    assert api.delete("/aliases/nightly").status_code == 204
    api.app.state.service.store.tidy()
    assert stored_rows(api) == 0


def test_an_alias_always_resolves_while_it_moves_and_its_old_models_go(api):
    answer(api.put("/aliases/live", json={"model_id": api.fit("y ~ x")["id"]}))

    def retrain(_):
        for _ in range(15):
            old = answer(api.get("/aliases/live"))["model_id"]
            answer(api.put("/aliases/live", json={"model_id": api.fit("y ~ x")["id"]}))
            assert api.delete(f"/fit/{old}").status_code in (204, 404)

    def use(_):
        return [api.predict({"id": "live"}, {"x": [3]})["predictions"][0]["fit"] for _ in range(60)]

    *_, first, second = at_once(lambda job: job(None), [retrain, retrain, use, use])
    assert first + second == pytest.approx([3] * 120)


def test_an_alias_and_a_deletion_cannot_both_win(api):
    for at in range(15):
        model_id = api.fit("y ~ x")["id"]
        requests = [("PUT", f"/aliases/a{at}", {"model_id": model_id}), ("DELETE", f"/fit/{model_id}", None)]
        statuses = at_once(lambda request: api.request(*request[:2], json=request[2]).status_code, requests)
        assert statuses in ([200, 409], [404, 204])


def test_alias_names(api):
    model_id = api.fit("y ~ x")["id"]
    for alias in (model_id, "a b", "x" * 65):
        assert_refused(api.put(f"/aliases/{alias}", json={"model_id": model_id}), "invalid_request")


@pytest.mark.parametrize(("path", "fields", "count"), [("/fit", {}, 1), ("/fit/groups", {"by": "g"}, 3)])
def test_concurrent_retries_store_once(api, path, fields, count):
    responses = at_once(lambda _: api.send_table(path, TABLE, KEY, formula="y ~ x", **fields), range(8))
    assert len({(response.status_code, response.text, response.headers.get("Location")) for response in responses}) == 1
    assert len(api.ids()) == count
    assert_refused(api.send_table(path, TABLE + b"\n", KEY, formula="y ~ x", **fields), "idempotency_conflict")
    assert_refused(api.send_table(path, TABLE, KEY, formula="y ~ z", **fields), "idempotency_conflict")


def test_a_key_ends_with_its_model(api, an_hour_passes):
    first = api.fit("y ~ x", LINE, ttl_seconds=60, headers=KEY)
    an_hour_passes()
    assert api.fit("y ~ x", LINE, ttl_seconds=60, headers=KEY)["id"] != first["id"]
