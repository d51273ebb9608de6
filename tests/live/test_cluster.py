"""Jobs and data sets among real processes, some of which are killed."""

import os
import signal
from contextlib import closing

import boto3
import pytest

from tests.datasets.parts import CASES, assert_same_answers, sample_table, write_parts
from tests.helpers import answer, assert_matches, assert_refused, eventually
from tests.servers import Cluster, free_port, s3_server

pytestmark = pytest.mark.slow
SLOW = {"formula": "count ~ x + z + g", "family": "negative_binomial"}


@pytest.fixture
def bucket(tmp_path, monkeypatch):
    """The parts at s3://data/table. Every process started afterwards finds the server in its environment."""
    with s3_server() as environment:
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        s3 = boto3.client("s3", endpoint_url=environment["AWS_ENDPOINT_URL"], region_name="us-east-1")
        s3.create_bucket(Bucket="data")
        for file in write_parts(sample_table(), tmp_path / "table").iterdir():
            s3.put_object(Bucket="data", Key=f"table/{file.name}", Body=file.read_bytes())
        s3.put_object(Bucket="data", Key="table-2/other.parquet", Body=b"not a part")
        yield s3


def progress(server, job):
    return answer(server.get(f"/jobs/{job['id']}"))["progress"]


def test_a_bucket_on_a_cluster_that_loses_a_worker(serve, bucket, tmp_path):
    with closing(Cluster(tmp_path, workers=2)) as cluster:
        server = serve(data_roots="s3://data/table", dask_scheduler=cluster.address)
        assert_refused(server.post("/datasets", json={"uri": "s3://data/table-2"}), "forbidden_source")
        dataset = answer(server.post("/datasets", json={"uri": "s3://data/table/"}))["id"]
        for fields in (CASES[2], CASES[3], CASES[9]):
            assert_same_answers(server, dataset, fields)
        assert answer(server.post("/correlation-matrix", json={"dataset_id": dataset}))["n"][0][0] == 2400
        assert_refused(server.try_fit("y ~ log(2.9 - x)", None, dataset_id=dataset), "non_finite_value")
        on_two = server.fit(table=None, dataset_id=dataset, **SLOW)
        assert all(cluster.client.run(lambda dask_worker: dask_worker.state.executed_count).values())

        job = server.submit("/fit", None, dataset_id=dataset, **SLOW)
        eventually(lambda: progress(server, job) > 0.3)
        cluster.workers[0].kill()
        assert progress(server, job) < 1
        assert server.finished(job)["result"]["coefficients"] == on_two["coefficients"]
        assert server.fit(table=None, dataset_id=dataset, **SLOW)["coefficients"] == on_two["coefficients"]
        assert_matches(
            on_two["coefficients"], server.fit(table=sample_table().to_parquet(), **SLOW)["coefficients"], 1e-9
        )

        bucket.delete_object(Bucket="data", Key="table/part-3.parquet")
        assert_refused(server.try_fit("y ~ x", None, dataset_id=dataset), "dataset_changed", "part-3")


def test_a_cluster_that_is_away_is_a_503(serve, tmp_path):
    folder = write_parts(sample_table(), tmp_path / "table")
    server = serve(data_roots=folder.as_uri(), dask_scheduler=f"tcp://127.0.0.1:{free_port()}")
    assert_refused(server.post("/datasets", json={"uri": folder.as_uri()}), "source_unavailable", "cluster")


LONG = {"formula": "y ~ ns(x, 3) + z", "folds": 1500, "seed": 1}


@pytest.mark.parametrize("database_url", ["sqlite", "postgresql"], indirect=True)
def test_another_replica_takes_up_the_job_of_one_that_is_killed(serve, database_url):
    table, settings = sample_table(20_000), {"database_url": database_url, "job_lease_seconds": 2}
    first = serve(**settings)
    job = first.submit(
        "/fit/groups", table.assign(by=table.index % 400).to_parquet(), formula="count ~ x", family="poisson", by="by"
    )
    eventually(lambda: progress(first, job) > 0)
    first.kill()
    second, third = serve(**settings), serve(**settings)
    groups = third.finished(job)["result"]["groups"]
    assert sorted(second.ids()) == sorted(group["model"]["id"] for group in groups)
    assert len(groups) == 400


def test_a_job_that_ends_its_worker_every_time_fails(serve):
    server = serve(job_lease_seconds=0.5)
    job = server.submit("/fit/cross-validate", sample_table().to_parquet(), **LONG)
    for _ in range(3):
        eventually(lambda: 0 < progress(server, job) < 0.2)  # noqa: B023
        eventually(lambda: progress(server, job) > 0.2)  # noqa: B023
        server.kill()
        server = serve(job_lease_seconds=0.5)
    assert_matches(server.finished(job), {"status": "failed", "error": {"code": "worker_lost"}})


def test_a_worker_that_shuts_down_hands_its_job_back(serve):
    first = serve(job_lease_seconds=600)
    job = first.submit("/fit/cross-validate", sample_table().to_parquet(), **LONG)
    eventually(lambda: progress(first, job) > 0)
    os.kill(first.process.pid, signal.SIGTERM)
    first.process.wait(60)
    assert serve().finished(job)["result"]["n"] == 2400


def test_a_cluster_that_cannot_work_says_why(serve, tmp_path, monkeypatch):
    folder = write_parts(sample_table(), tmp_path / "table")
    with closing(Cluster(tmp_path, workers=1)) as cluster:
        server = serve(data_roots=folder.as_uri(), dask_scheduler=cluster.address, job_lease_seconds=1)
        dataset = answer(server.post("/datasets", json={"uri": folder.as_uri()}))["id"]

        cluster.scheduler.send_signal(signal.SIGSTOP)
        assert_refused(server.try_fit("y ~ x", None, dataset_id=dataset), "source_unavailable", "no answer")
        cluster.scheduler.send_signal(signal.SIGCONT)
        assert server.fit("y ~ x", None, dataset_id=dataset)["n"]

        job = server.submit("/fit", None, dataset_id=dataset, **SLOW)
        eventually(lambda: progress(server, job) > 0)
        cluster.workers[0].kill()
        assert "no worker" in server.finished(job)["error"]["detail"]

        (old := tmp_path / "fitline-0.0.1.dist-info").mkdir()
        (old / "METADATA").write_text("Metadata-Version: 2.1\nName: fitline\nVersion: 0.0.1\n")
        monkeypatch.setenv("PYTHONPATH", str(tmp_path))
        cluster.workers.append(cluster.start_worker())
        cluster.client.wait_for_workers(1, timeout=60)
        assert_refused(server.try_fit("y ~ x", None, dataset_id=dataset), "source_unavailable", "Fitline 0.0.1")


def test_a_bucket_with_markers_and_an_archived_object(serve, bucket):
    server = serve(data_roots="s3://data")
    for key, body in {"table": b"", "table/": b"", "table/manifest": b'{"entries": []}'}.items():
        bucket.put_object(Bucket="data", Key=key, Body=body)
    assert server.finished(server.submit("/datasets", None, uri="s3://data/table"))["result"]["rows"] == 2400
    bucket.put_object(Bucket="data", Key="table/old", Body=sample_table().to_parquet(), StorageClass="GLACIER")
    assert_refused(server.post("/datasets", json={"uri": "s3://data/table"}), "forbidden_source", "archived")
