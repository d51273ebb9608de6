import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.helpers import TABLE, answer, assert_refused
from tests.servers import eventually


@pytest.mark.parametrize("database_url", ["sqlite", "postgresql"], indirect=True)
def test_two_replicas_started_at_once_share_everything(serve, database_url):
    one, other = [server.ready() for server in [serve(wait=False, database_url=database_url) for _ in range(2)]]
    with ThreadPoolExecutor(8) as pool:
        models = list(
            pool.map(lambda server: server.fit("y ~ x + g", TABLE, headers={"Idempotency-Key": "k"}), [one, other] * 4)
        )
    model = models[0]
    assert (models, other.ids()) == ([model] * 8, [model["id"]])
    assert one.predict(model, TABLE) == other.predict(model, TABLE)
    assert one.about(model, "diagnostics") == other.about(model, "diagnostics")
    answer(one.put("/aliases/live", json={"model_id": model["id"]}))
    assert_refused(other.delete("/fit/live"), "model_in_use")
    assert other.delete("/aliases/live").status_code == other.delete(f"/fit/{model['id']}").status_code == 204
    assert_refused(one.try_predict(model, TABLE), "model_not_found")
    assert "hidden" not in one.log.read_text()


def test_postgresql_may_go_and_come_back(serve, postgres):
    url, empty = postgres.new_database(), postgres.new_database()
    early = serve(database_url=url)
    model = early.fit("y ~ x")
    postgres.stop()
    try:
        late = serve(database_url=empty)
        for server in (early, late):
            assert_refused(server.get("/ready"), "store_unavailable")
            assert_refused(server.try_fit("y ~ x"), "store_unavailable")
    finally:
        postgres.start()
    assert (early.about(model, "summary"), late.fit("y ~ x")["n"]) == (model, 5)
    postgres.stop()
    postgres.start()
    assert early.ids() == [model["id"]]
    assert "hidden" not in early.log.read_text() + late.log.read_text()


def test_metrics_count_all_workers(serve):
    server = serve("--workers", "2")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: server.fit("y ~ x"), range(60)))
    counter = re.compile(r'fitline_requests_total\{method="POST",route="/fit",status="201"\} (\S+)')
    eventually(lambda: all(counter.findall(server.get("/metrics").text) == ["60.0"] for _ in range(10)))
