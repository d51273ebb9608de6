"""A table at a `uri` gives the answers of the same table in memory."""

import os

import cloudpickle
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from app.datasets import batches
from app.engine import stream
from app.engine.threads import run_task
from app.operations import context
from tests.datasets.parts import CASES, assert_same_answers, sample_table, write_parts
from tests.helpers import answer, assert_matches, assert_refused, codes


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_parts(sample_table(), tmp_path_factory.mktemp("root") / "table")


@pytest.fixture
def service(start, folder, monkeypatch):
    def as_on_a_cluster(task, partitions):
        """Tasks and results must survive the trip, and be small enough to send."""
        sent = cloudpickle.dumps(task)
        assert len(sent) < 100_000
        return (cloudpickle.loads(cloudpickle.dumps(run_task(cloudpickle.loads(sent), own))) for own in partitions)

    monkeypatch.setattr(batches, "_STRETCH_ROWS", 500)
    monkeypatch.setattr(context, "map_partitions", as_on_a_cluster)
    return start(data_roots=folder.parent.as_uri())


def register(api, folder, **options):
    return answer(api.post("/datasets", json={"uri": folder.as_uri(), **options}))


@pytest.mark.parametrize("fields", CASES, ids=lambda fields: " ".join(map(str, fields.values())))
def test_models_and_their_questions(service, folder, fields):
    assert_same_answers(service, register(service, folder)["id"], fields)


@pytest.mark.parametrize(
    ("path", "fields"),
    [
        ("/correlation", {"x": "x", "y": "gappy"}),
        ("/correlation", {"x": "x", "y": "y", "control": ["z", "k"], "subset": "g != 'b'"}),
        ("/correlation-matrix", {}),
        ("/correlation-matrix", {"columns": ["x", "copy", "gappy"], "missing": "complete"}),
        ("/correlation-matrix", {"columns": ["x", "y", "z"], "partial": True}),
    ],
)
def test_correlations(service, folder, path, fields):
    got = answer(service.post(path, json={"dataset_id": register(service, folder)["id"], **fields}))
    want = answer(service.send_table(path, sample_table().to_parquet(), **fields))
    assert_matches(got, want | {"source": {}}, rel=1e-9, tiny=1e-11)


def test_past_what_fits_in_memory_quantiles_come_from_a_sketch_and_say_so(start, tmp_path, monkeypatch):
    table = sample_table(60_000)
    api, fields = start(data_roots=tmp_path.as_uri()), {"formula": "flag ~ x + z", "family": "binomial"}
    whole = api.fit(table=table.to_parquet(), **fields)
    monkeypatch.setattr(stream, "_FEW_ROWS", 5_000)
    model = api.fit(table=None, dataset_id=register(api, write_parts(table, tmp_path / "t"))["id"], **fields)
    assert codes(model) == ["approximate_quantiles"]
    assert_matches(model["coefficients"], whole["coefficients"], rel=1e-9)
    assert_matches(model["residuals"], whole["residuals"], rel=2e-3)
    got, want = api.about(model, "diagnostics"), api.about(whole, "diagnostics")
    assert "approximate_quantiles" in codes(got)
    assert_matches(got["auc"], want["auc"], rel=1e-5)
    assert_matches(got["influential"], want["influential"], rel=1e-8)


@pytest.mark.parametrize(
    ("path", "fields"),
    [
        ("/fit", {"formula": "y ~ x", "method": "huber"}),
        ("/fit", {"formula": "y ~ x | g"}),
        ("/fit", {"formula": "y ~ x", "std_errors": "newey_west"}),
        ("/fit/groups", {"formula": "y ~ x", "by": "g"}),
        ("/fit/cross-validate", {"formula": "y ~ x"}),
        ("/correlation", {"x": "x", "y": "y", "method": "spearman"}),
        ("/correlation-matrix", {"method": "kendall"}),
        ("/correlation/plot", {"x": "x", "y": "y"}),
        ("/correlation-matrix/plot?kind=pairs", {"columns": ["x", "y"]}),
    ],
)
def test_the_rest_is_not_supported(service, folder, path, fields):
    assert_refused(service.post(path, json={"dataset_id": register(service, folder)["id"], **fields}), "not_supported")


@pytest.mark.parametrize("what", ["plots/fit", "plots/qq", "diagnostics?limit=5", "diagnostics?format=csv"])
def test_nor_is_anything_about_every_row(service, folder, what):
    model = service.fit("y ~ x", None, dataset_id=register(service, folder)["id"])
    assert_refused(service.get(f"/fit/{model['id']}/{what}"), "not_supported")


def test_rows_are_read_across_files(service, folder):
    page = answer(service.get(f"/datasets/{register(service, folder)['id']}/rows?offset=590&limit=700"))
    assert [row["row"] for row in page["rows"]] == list(range(591, 1291))
    assert [row["values"]["x"] for row in page["rows"]] == sample_table()["x"][590:1290].tolist()


@pytest.fixture
def own(start, tmp_path):
    """A service, and an empty folder that it may read."""
    (folder := tmp_path / "root" / "table").mkdir(parents=True)
    return start(data_roots=folder.parent.as_uri()), folder


def write(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)


def test_hive_folders_are_columns(own):
    api, folder = own
    for year, place, y in [
        (2023, "a%2Fb", [1, 2]),
        (2023, "c", [4, 7]),
        (2024, "c", [5, 8]),
        (2024, "__HIVE_DEFAULT_PARTITION__", [0]),
    ]:
        write(folder / f"year={year}" / f"place={place}" / "0.parquet", y=y)
    model = api.fit("y ~ factor(year) + place", None, dataset_id=register(api, folder)["id"])
    want = [
        {"term": "(Intercept)", "estimate": 1.5},
        {"term": "factor(year)2024", "estimate": 1},
        {"term": "placec", "estimate": 4},
    ]
    assert_matches(model, {"n_dropped": 1, "coefficients": want})


def test_a_declared_order_holds_and_a_column_may_be_absent_from_a_part(own):
    api, folder = own
    pd.DataFrame({"y": [1, 2, 4], "g": pd.Categorical(["low", "low", "high"], ["low", "high"])}).to_parquet(
        folder / "a"
    )
    write(folder / "b", y=[9.0])
    write(folder / "c", y=[9.0], g=pa.nulls(1, pa.float64()))
    model = api.fit("y ~ g", None, dataset_id=register(api, folder)["id"])
    assert_matches(model, {"n_dropped": 2, "coefficients": [{"estimate": 1.5}, {"term": "ghigh", "estimate": 2.5}]})


def test_parts_whose_types_cannot_be_reconciled_are_named(own):
    api, folder = own
    write(folder / "a.parquet", y=[1, 2, 4], x=[1, 2, 3])
    write(folder / "b.parquet", y=[3], x=["four"])
    dataset = register(api, folder)
    assert dataset["columns"][1]["problem"]["code"] == "mixed_column"
    assert_refused(api.try_fit("y ~ x", None, dataset_id=dataset["id"]), "mixed_column", "a.parquet", "b.parquet")


def test_doubts_that_only_later_parts_show(own):
    api, folder = own
    write(folder / "a", y=[1.0, 2, 4] * 4000, x=[1.0, 2, 3] * 4000, g=["a", "b", "b"] * 4000)
    write(folder / "b", y=[3.0, 1, 2], x=[-999.0, -999, 2], g=["A", "b", "b"])
    dataset = register(api, folder)["id"]
    assert_refused(api.try_fit("y ~ x", None, dataset_id=dataset), "ambiguous_value", "-999")
    assert_refused(api.try_fit("y ~ g", None, dataset_id=dataset), "ambiguous_value", "letter case")
    assert_refused(api.try_fit("y ~ cut(x, c(0, 2, 9))", None, dataset_id=dataset), "non_finite_value", "12001")


@pytest.mark.parametrize(
    "damage", [lambda raw: raw[:-20], lambda raw: raw[:4] + bytes(60) + raw[64:], lambda raw: b"y\n1"]
)
def test_a_damaged_part_is_named(own, damage):
    api, folder = own
    for name in ("good.parquet", "bad.parquet"):
        write(folder / name, y=[1.0, 3, 2, 5], x=[1, 2, 3, 4])
    (folder / "bad.parquet").write_bytes(damage((folder / "bad.parquet").read_bytes()))
    assert_refused(api.post("/datasets", json={"uri": folder.as_uri()}), "invalid_table", "bad.parquet")


@pytest.mark.parametrize("change", ["rewritten", "added", "removed", "disguised"])
def test_files_that_have_changed(own, change):
    api, folder = own
    for name in "ab":
        write(folder / name, y=[1.0, 3, 2, 5], x=[1, 2, 3, 4])
    dataset, before = register(api, folder)["id"], (folder / "b").stat()
    model = api.fit("y ~ x", None, dataset_id=dataset)
    if change == "removed":
        (folder / "b").unlink()
    else:
        write(folder / ("c" if change == "added" else "b"), y=[1.0, 3, 2, 6], x=[1, 2, 3, 4])
    if change == "disguised":
        os.utime(folder / "b", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert_refused(api.try_fit("y ~ x", None, dataset_id=dataset), "dataset_changed")
    assert_refused(api.get(f"/fit/{model['id']}/diagnostics"), "dataset_changed")
    assert api.predict(model, {"x": [1]})["predictions"][0]["fit"] == pytest.approx(1.1)


def test_no_way_leads_out_of_the_roots(own, tmp_path, api):
    service, folder = own
    for place in (folder, tmp_path / "secret", tmp_path / "root-2"):
        write(place / "0.parquet", y=[1.0, 2])
    assert_refused(api.post("/datasets", json={"uri": folder.as_uri()}), "forbidden_source")
    root, good = folder.parent, register(service, folder)["id"]
    (root / "link").symlink_to(tmp_path / "secret")
    (folder / "1.parquet").symlink_to(tmp_path / "secret" / "0.parquet")
    for uri in [
        f"file://{tmp_path}/secret",
        f"file://{tmp_path}/absent",
        f"file://{root}-2",
        f"file://{root}/../secret",
        f"file://{root}/%2e%2e/secret",
        f"file://{root}/link",
        f"file://{folder}",
        f"file://localhost:1{root}",
        f"{root}",
        f"s3:/{root}",
        f"gs:/{root}",
        f"file://{root}/\0",
    ]:
        assert_refused(service.post("/datasets", json={"uri": uri}), "forbidden_source")
    assert_refused(service.try_fit("y ~ 1", None, dataset_id=good), "forbidden_source")


def test_each_key_has_its_own_roots(start, folder):
    api = start(api_keys="ann:a,bob:b", data_roots=f"ann={folder.as_uri()},bob=s3://bucket/bob")
    assert answer(api.post("/datasets", json={"uri": folder.as_uri()}, headers={"Authorization": "Bearer a"}))["rows"]
    for uri in (
        folder.as_uri(),
        "s3://bucket/bobby",
        "s3://bucket/bob/../ann",
        "s3://bucket/bob?region=x",
        "s3://u:p@bucket/bob",
    ):
        assert_refused(
            api.post("/datasets", json={"uri": uri}, headers={"Authorization": "Bearer b"}), "forbidden_source"
        )
