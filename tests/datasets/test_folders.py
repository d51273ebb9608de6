"""Folders as warehouses and table formats write them."""

import numpy as np
import pandas as pd
import pytest

from tests.helpers import LINE, answer, assert_refused, codes

FRAME = pd.DataFrame(LINE)


@pytest.fixture
def folder(start, tmp_path):
    """Writes files, and registers a place among them."""
    api = start(data_roots=f"file://{tmp_path}")

    def register(files, place=""):
        for name, content in files.items():
            (path := tmp_path / "t" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.to_parquet() if isinstance(content, pd.DataFrame) else content)
        return api.post("/datasets", json={"uri": f"file://{tmp_path}/t/{place}"})

    register.api = api
    return register


def test_no_file_of_data_is_skipped_in_silence(folder):
    litter = {"_SUCCESS": b"{}", ".a.parquet.crc": b"x", "._a.parquet": b"x", "manifest": b"{}"}
    stored = answer(folder({"g=a/a.parquet": FRAME, "_NULL_/a.parquet": FRAME, **litter}))
    assert (stored["rows"], codes(stored)) == (10, [])
    stored = answer(folder({"_temporary/0/b.parquet": FRAME}))
    assert (stored["rows"], codes(folder.api.fit("y ~ x", None, dataset_id=stored["id"]))) == (10, ["files_skipped"])


@pytest.mark.parametrize("place", ["", "data", "data/g=a", "data/g=a/a.parquet"])
@pytest.mark.parametrize(
    ("log", "kind"),
    [
        ("metadata/00001-a.metadata.json", "Iceberg"),
        ("_delta_log/0.json", "Delta"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("_spark_metadata/0", "Spark"),
    ],
)
def test_a_table_with_a_log_is_refused_from_any_of_its_folders(folder, log, kind, place):
    assert_refused(folder({"data/g=a/a.parquet": FRAME, log: b"{}"}, place), "not_supported", kind)


@pytest.mark.parametrize("as_partition", [True, False])
def test_na_among_country_codes_past_the_first_rows(folder, as_partition):
    many = pd.concat([FRAME] * 2100)
    files = {
        f"country={code}/a.parquet" if as_partition else f"{code}.parquet": many
        if as_partition
        else many.assign(country=code)
        for code in ("DE", "NA")
    }
    stored = answer(folder(files))["id"]
    problem = assert_refused(folder.api.try_fit("y ~ x + country", None, dataset_id=stored), "ambiguous_value", "NA")
    assert (
        folder.api.fit("y ~ x + country", None, dataset_id=stored, **problem["suggestions"][0]["fields"])["n"] == 21_000
    )


def test_a_code_for_missing_that_each_file_has_once(folder):
    files = {
        f"{at}.parquet": pd.DataFrame({"x": np.append(np.linspace(0, 1, 5000), -200), "y": np.arange(5001.0)})
        for at in range(2)
    }
    stored = answer(folder(files))["id"]
    assert_refused(folder.api.try_fit("y ~ x", None, dataset_id=stored), "ambiguous_value", "-200")
    assert_refused(folder.api.send_table("/correlation", dataset_id=stored, x="x", y="y"), "ambiguous_value", "-200")
