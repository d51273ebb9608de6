"""Registering a folder takes time and memory in proportion to what must be read."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from fastapi.testclient import TestClient

from app.datasets import batches, parts
from app.datasets.listing import reaching
from app.errors import Problem
from tests.helpers import answer, assert_refused


@pytest.fixture
def own(start, tmp_path):
    return start(data_roots=tmp_path.as_uri()), {"uri": tmp_path.as_uri()}


def spy(monkeypatch, name, *modules):
    """The results of each call, as they come."""
    results, real = [], getattr(modules[0], name)
    for module in modules:
        monkeypatch.setattr(module, name, lambda *given: results.append(real(*given)) or results[-1])
    return results


def test_a_file_is_not_opened_again_for_each_column(own, tmp_path, monkeypatch):
    (api, place), footers = own, spy(monkeypatch, "read_footer", parts, batches)
    for part in range(3):
        pd.DataFrame(np.eye(300)).add_prefix("c").to_parquet(tmp_path / f"{part}.parquet")
    assert {column["type"] for column in answer(api.post("/datasets", json=place))["columns"]} == {"number"}
    assert len(footers) == 6  # For its schema, and with its first rows.


@pytest.mark.parametrize("encoding", [None, "PLAIN", "DELTA_BYTE_ARRAY"])
def test_batches_of_long_text_are_short(own, tmp_path, monkeypatch, encoding):
    (api, place), columns = own, spy(monkeypatch, "_as_type", batches)
    table = pa.table({"y": np.arange(2000.0), "text": ["a" * 60_000] * 2000})
    how = {"use_dictionary": False, "column_encoding": {"text": encoding}} if encoding else {}
    pq.write_table(table, tmp_path / "t.parquet", compression="zstd", **how)
    dataset = answer(api.post("/datasets", json=place))
    assert [column["type"] for column in dataset["columns"]] == ["number", "category"]
    assert max(column.nbytes for column in columns) <= 2**25


def test_a_fit_that_cannot_converge_reads_its_files_a_bounded_number_of_times(own, tmp_path, monkeypatch):
    (api, place), x = own, np.arange(40.0)
    pd.DataFrame({"x": x, "y": np.maximum(x - 20, 0) ** 2}).to_parquet(tmp_path / "t.parquet")
    dataset, footers = answer(api.post("/datasets", json=place))["id"], spy(monkeypatch, "read_footer", batches)
    request = {"formula": "y ~ x", "dataset_id": dataset, "family": "poisson", "link": "identity"}
    assert_refused(TestClient.request(api, "POST", "/fit", json=request), "not_converged")
    assert len(footers) < 200


@pytest.mark.parametrize(
    ("said", "code", "words"),
    [
        ("UNKNOWN (HTTP status 301) during HeadObject operation: No response body.", "forbidden_source", "region"),
        (
            "UNKNOWN (HTTP status 400) ExceptionName: ExpiredToken",
            "forbidden_source",
            "expired",
        ),
        ("UNKNOWN (HTTP status 400) during HeadObject operation: No response body.", "forbidden_source", "expired"),
        ("INVALID_OBJECT_STATE during GetObject operation", "forbidden_source", "archived"),
        ("SLOW_DOWN during GetObject operation", "source_unavailable", "Try again"),
        ("NETWORK_CONNECTION during HeadObject operation: curlCode: 7", "source_unavailable", "Try again"),
    ],
)
def test_only_a_fault_of_s3_that_may_pass_is_a_503(said, code, words):
    with pytest.raises(Problem, match=words) as refusal, reaching("part"):
        raise OSError(f"When reading: AWS Error {said}")
    assert refusal.value.code == code
