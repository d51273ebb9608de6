import threading

import pytest

from app.engine import checkpoint
from app.errors import Problem
from app.operations import fitting
from app.operations.jobs import perform
from app.store import leases, lifecycle
from tests.helpers import LINE, TABLE, answer, assert_matches, assert_refused, estimates

on_each = pytest.mark.parametrize("database_url", ["memory", "sqlite", "postgresql"], indirect=True)


@pytest.mark.parametrize(
    ("path", "fields"),
    [
        ("/fit", {"formula": "y ~ x + g", "store": False}),
        ("/fit", {"formula": "flag ~ x", "family": "binomial", "delimiter": ","}),
        ("/fit/groups", {"formula": "y ~ x", "by": "g", "store": False}),
        ("/fit/cross-validate", {"formula": "y ~ x", "seed": 1}),
        ("/correlation-matrix", {}),
    ],
)
def test_the_result_is_what_the_request_would_have_answered(api, path, fields):
    def timeless(result):
        if isinstance(result, dict):
            return {key: timeless(value) for key, value in result.items() if key not in ("id", "created_at")}
        return list(map(timeless, result)) if isinstance(result, list) else result

    job = api.finished(api.submit(path, TABLE, **fields))
    assert (job["status"], job["progress"], job["error"]) == ("succeeded", 1, None)
    assert timeless(job["result"]) == timeless(answer(api.send_table(path, TABLE, **fields)))


def test_a_refusal_becomes_the_jobs_error(api):
    job = api.finished(api.submit("/fit", LINE | {"x": [1, 2, 3, 4, float("inf")]}, formula="y ~ x"))
    assert_matches(job, {"status": "failed", "result": None, "error": {"code": "non_finite_value", "rows": [5]}})
    later = {"Prefer": "wait=1, Respond-Async"}
    assert_refused(api.send_table("/fit", None, later, formula="y ~ x"), "invalid_request", "send a table")
    assert_refused(api.send_table("/fit", None, later, formula="y ~ x", dataset_id="d"), "dataset_not_found")


@on_each
def test_a_job_stores_its_model_once_and_goes_with_it(start, database_url):
    api, key = start(database_url=database_url), {"Idempotency-Key": "k"}
    job = api.finished(api.submit("/fit", LINE, key, formula="y ~ x"))
    assert api.submit("/fit", LINE, key, formula="y ~ x") == job
    assert api.ids() == [job["result"]["id"]]
    assert_matches(estimates(job["result"]), [0.6, 0.8])
    assert [own["id"] for own in answer(api.get("/jobs"))["jobs"]] == [job["id"]]
    api.delete(f"/fit/{job['result']['id']}")
    assert_refused(api.get(f"/jobs/{job['id']}"), "job_not_found")


@on_each
def test_the_queue_has_a_limit_and_ended_jobs_expire(start, database_url, monkeypatch):
    api = start(database_url=database_url, max_running_jobs=0, max_queued_jobs=2)
    first, second = (api.submit("/fit", LINE, formula="y ~ x") for _ in range(2))
    assert_refused(api.send_table("/fit", LINE, {"Prefer": "respond-async"}, formula="y ~ x"), "busy", "QUEUED_JOBS")
    assert answer(api.delete(f"/jobs/{first['id']}"))["status"] == "cancelled"
    third, later = api.submit("/fit", LINE, formula="y ~ x"), lifecycle.now() + 2 * 86_400 * 10**6
    monkeypatch.setattr(lifecycle.time, "time_ns", lambda: 1000 * later)
    api.app.state.service.store.tidy()
    assert [job["id"] for job in answer(api.get("/jobs"))["jobs"]] == [third["id"], second["id"]]


@pytest.fixture
def held(monkeypatch):
    """Makes each fit wait, at a checkpoint, until it is let go."""
    started, go, stopped, fit = threading.Event(), threading.Event(), threading.Event(), fitting.fit

    def slow(*arguments):
        started.set()
        try:
            while not go.wait(0.01):
                checkpoint()
        except Exception:
            stopped.set()
            raise
        return fit(*arguments)

    monkeypatch.setattr(fitting, "fit", slow)
    yield started, go, stopped
    go.set()


def test_a_running_job_stops_when_it_is_cancelled(start, held):
    api, (started, _, stopped) = start(), held
    job = api.submit("/fit", LINE, formula="y ~ x")
    assert started.wait(60)
    assert answer(api.delete(f"/jobs/{job['id']}"))["status"] == "cancelled"
    assert stopped.wait(60)
    assert (api.finished(job)["status"], api.ids()) == ("cancelled", [])


def test_a_job_has_a_time_limit(start, held):
    api = start(max_job_seconds=0.05)
    assert "MAX_JOB_SECONDS" in api.finished(api.submit("/fit", LINE, formula="y ~ x"))["error"]["detail"]


@on_each
def test_a_worker_that_has_lost_its_lease_stores_nothing(start, database_url):
    api = start(database_url=database_url, max_running_jobs=0, job_lease_seconds=1e-6)
    job, service = api.submit("/fit", LINE, formula="y ~ x"), api.app.state.service
    stale, fresh = (leases.take_job(service.store.database, service.settings) for _ in range(2))
    with pytest.raises(leases.LeaseLost):
        perform(service.resources, stale)
    assert api.ids() == []
    perform(service.resources, fresh)
    assert api.ids() == [api.finished(job)["result"]["id"]]


def test_a_passing_fault_is_tried_again(start, monkeypatch):
    api, faults, fit = start(job_lease_seconds=0.3), [Problem("source_unavailable", "Away.")], fitting.fit

    def flaky(*arguments):
        if faults:
            raise faults.pop()
        return fit(*arguments)

    monkeypatch.setattr(fitting, "fit", flaky)
    assert api.finished(api.submit("/fit", LINE, formula="y ~ x"))["status"] == "succeeded"


@on_each
def test_deleting_a_job_that_has_ended_erases_it_and_not_its_model(start, database_url):
    api = start(database_url=database_url)
    job = api.finished(api.submit("/fit", LINE, formula="y ~ x"))
    assert answer(api.delete(f"/jobs/{job['id']}")) == job
    assert_refused(api.get(f"/jobs/{job['id']}"), "job_not_found")
    assert api.ids() == [job["result"]["id"]]


@on_each
def test_owners_take_turns(start, database_url):
    api = start(database_url=database_url, max_running_jobs=0, api_keys="a:a,b:b,c:c")
    for owner in "aaaabbc":
        api.submit("/fit", LINE, {"Authorization": f"Bearer {owner}"}, formula="y ~ x")
    service, order = api.app.state.service, ""
    while lease := leases.take_job(service.store.database, service.settings):
        perform(service.resources, lease)
        order += lease.owner
    assert order == "abcabaa"


@on_each
def test_a_replica_whose_clock_is_ahead_takes_no_job_from_another(start, database_url, monkeypatch):
    api = start(database_url=database_url, max_running_jobs=0, job_lease_seconds=600)
    api.submit("/fit", LINE, formula="y ~ x")
    service, later = api.app.state.service, lifecycle.now() + 3600 * 10**6
    assert leases.take_job(service.store.database, service.settings)
    monkeypatch.setattr(lifecycle.time, "time_ns", lambda: 1000 * later)
    assert leases.take_job(service.store.database, service.settings) is None


@on_each
def test_an_unfinished_job_holds_its_data_set(start, database_url, monkeypatch):
    api = start(database_url=database_url, max_running_jobs=0)
    dataset, service = answer(api.send_table("/datasets", LINE, ttl_seconds=60))["id"], api.app.state.service
    job, later = api.submit("/fit", None, dataset_id=dataset, formula="y ~ x", store=False), lifecycle.now() + 10**8
    assert_refused(api.delete(f"/datasets/{dataset}"), "dataset_in_use", job["id"])
    monkeypatch.setattr(lifecycle.time, "time_ns", lambda: 1000 * later)
    service.store.tidy()
    perform(service.resources, leases.take_job(service.store.database, service.settings))
    assert_matches(estimates(api.finished(job)["result"]), [0.6, 0.8])
    assert_refused(api.get(f"/datasets/{dataset}"), "dataset_not_found")


@on_each
def test_a_data_set_is_made_by_a_job_which_goes_with_it(start, database_url):
    api = start(database_url=database_url)
    job = api.finished(api.submit("/datasets", "y,x\n1,2\n3,5\n4,4\n"))
    assert job["result"] == answer(api.get(f"/datasets/{job['result']['id']}"))
    api.delete(f"/datasets/{job['result']['id']}")
    assert_refused(api.get(f"/jobs/{job['id']}"), "job_not_found")
    assert_refused(api.send_table("/datasets", None, {"Prefer": "respond-async"}, uri="file:///"), "forbidden_source")


@on_each
@pytest.mark.parametrize("later", [{}, {"Prefer": "respond-async"}])
def test_a_retry_stores_nothing_until_the_last_group_is_deleted(start, database_url, later):
    api = start(database_url=database_url)

    def send():
        sent = api.send_table("/fit/groups", TABLE, {"Idempotency-Key": "k"} | later, formula="y ~ x", by="g").json()
        return [group["model"]["id"] for group in (api.finished(sent)["result"] if later else sent)["groups"]]

    first = send()
    for gone, model in enumerate(first):
        assert (send(), len(api.ids())) == (first, len(first) - gone)
        api.delete(f"/fit/{model}")
    assert not set(send()) & set(first)


def test_any_prefer_line_counts(api):
    headers = [("Prefer", "return=minimal"), ("Prefer", "respond-async")]
    assert api.post("/fit", json={"formula": "y ~ x", "data": LINE}, headers=headers).status_code == 202
