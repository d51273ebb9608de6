import io
import json

import pandas as pd
import pytest

from app.store import lifecycle
from app.tables.cells import numbers, reader
from tests.helpers import LINE, TABLE, answer, assert_matches, assert_refused, codes, estimates, oracle

on_each = pytest.mark.parametrize("database_url", ["memory", "sqlite", "postgresql"], indirect=True)
MESSY = (
    "Survey of 2024\n\nzip;dose;y;day;note;id;kind\n01002;1,10;2,5;13.01.2024;a;1234567890123456789;u\n"
    "01002;1,1;3;14.01.2024;;1234567890123456788;U\n02003;2,5;NA;01.02.2024;n/a;3;v\n03004;3;7,25;02.02.2024;c;4;v\n"
    "03004;4;6;03.03.2024;c;4;u\nTotal;11,7;18,75;;;;\n"
)


def store(api, table=TABLE, **fields):
    return answer(api.send_table("/datasets", table, **fields))


def without_ids(result):
    return {
        key: value
        for key, value in result.items()
        if key not in ("id", "created_at", "dataset_id", "request", "request_id", "source")
    }


@pytest.mark.parametrize("case", oracle("fits")[::3], ids=lambda case: case["request"]["formula"])
def test_a_data_set_gives_the_answers_of_r(api, case):
    model = api.fit(table=None, dataset_id=store(api)["id"], **case["request"])
    assert_matches(model, case["summary"], rel=1e-7)
    from_file = api.fit(table=TABLE, **case["request"])
    assert api.about(model, "diagnostics")["rows"] == api.about(from_file, "diagnostics")["rows"]


@pytest.mark.parametrize(
    "fields",
    [
        {"formula": "y ~ dose"},
        {"formula": "y ~ zip"},
        {"formula": "y ~ factor(zip)"},
        {"formula": "y ~ factor(dose)"},
        {"formula": "y ~ factor(id)"},
        {"formula": "y ~ kind"},
        {"formula": "y ~ day", "subset": "day > '2024-01-13'"},
        {"formula": "y ~ zip", "types": {"zip": "number"}},
        {"formula": "y ~ dose", "na_values": ["3", "NA"]},
        {"formula": "y ~ absent"},
    ],
)
def test_it_answers_and_refuses_as_its_file_does(api, fields):
    as_form = {name: json.dumps(value) if name == "types" else value for name, value in fields.items()}
    got = api.post("/fit", json={"dataset_id": store(api, MESSY)["id"], **fields})
    want = api.send_table("/fit", MESSY, **as_form).json()
    for warning in (own for own in want.get("warnings", []) if own["code"] == "total_row"):
        warning["suggestions"] = []  # A data set's totals were settled at its upload.
    assert without_ids(got.json()) == without_ids(want)


def test_a_fit_parses_nothing_again(api, monkeypatch):
    dataset = store(
        api, "y,x,k,day\n1.5,2.25,1,2024-01-01\n2,1,2,2024-01-03\n4,7,2,2024-02-01\n3,1,5,2024-02-02\n1,1,1,2024-03-01"
    )
    monkeypatch.setattr(numbers, "parse_numbers", None)
    monkeypatch.setattr(reader, "read_numbers", None)
    monkeypatch.setattr(reader, "read_dates", None)
    assert api.fit("y ~ x + k + day", None, dataset_id=dataset["id"])["n"] == 5


def test_columns_are_described(api):
    dataset = store(api, MESSY)
    columns = {column["name"]: column for column in dataset["columns"]}
    assert (dataset["rows"], codes(dataset), dataset["source"]["decimal"]) == (5, ["total_row"], ",")
    want = {"type": "number", "missing": 1, "distinct": 4, "mean": 4.6875, "q1": 2.875, "median": 4.5, "max": 7.25}
    assert_matches(columns["y"], want | {"levels": None, "problem": None})
    assert_matches(columns["day"], {"type": "date", "min": 19735})
    assert {name: column["problem"]["code"] for name, column in columns.items() if column["problem"]} == {
        "zip": "ambiguous_value",
        "kind": "ambiguous_value",
    }
    groups = answer(api.get(f"/datasets/{dataset['id']}?by=zip"))["groups"]
    assert [(group["group"], group["rows"], group["columns"][2]["mean"]) for group in groups] == [
        ("01002", 2, 2.75),
        ("02003", 1, None),
        ("03004", 2, 6.625),
    ]


def test_rows_come_back_as_they_were_sent(api):
    path = f"/datasets/{store(api, MESSY, skip_rows=['1'], totals='keep')['id']}/rows"
    page = answer(api.get(path, params={"limit": 1}))
    assert (page["total_rows"], page["rows"][0]["row"]) == (5, 2)
    assert_matches(
        page["rows"][0]["values"],
        {"zip": "01002", "y": 3, "day": "14.01.2024", "note": None, "id": "1234567890123456788"},
    )
    assert (
        api.get(path, params={"format": "csv", "offset": 2, "limit": 1}).text.splitlines()[1]
        == '03004,3,"7,25",02.02.2024,c,4,v'
    )
    assert answer(api.get(path, params={"offset": 5}))["rows"] == []


def test_declared_types_of_parquet_and_odd_columns(api):
    moments = pd.to_datetime(["2024-03-01T10:00:00.000001"] * 4).tz_localize("Europe/Paris")
    frame = pd.DataFrame(
        {"y": [1, 2, 4, 7], "g": pd.Categorical(list("bbaa"), ["b", "a"]), "at": moments, "list": [[1]] * 4}
    )
    dataset = store(api, frame.to_parquet())
    assert [column["problem"] and column["problem"]["code"] for column in dataset["columns"]] == [None] * 3 + [
        "invalid_table"
    ]
    model = api.fit("y ~ g", None, dataset_id=dataset["id"])
    assert_matches(estimates(model), [1.5, 4])
    echoed = api.post(
        "/predict?format=csv", json={"model_id": model["id"], "dataset_id": dataset["id"], "keep": ["at"]}
    )
    assert pd.read_csv(io.StringIO(echoed.text))["at"][0] == "2024-03-01T10:00:00.000001+0100"
    twice = store(api, "x,x,y\n1,2,3\n4,5,7\n")
    assert "both match" in twice["columns"][0]["problem"]["detail"]


def test_a_data_set_can_be_stored_again_with_other_options(api):
    first = store(api, MESSY)
    second = store(api, None, dataset_id=first["id"], types={"zip": "category"})
    assert second["columns"][0]["levels"] == [
        {"level": "01002", "count": 2},
        {"level": "02003", "count": 1},
        {"level": "03004", "count": 2},
    ]
    assert api.fit("y ~ zip", None, dataset_id=second["id"])["coefficients"][1]["term"] == "zip03004"
    assert_refused(api.try_fit("y ~ dose", None, dataset_id=first["id"], totals="keep"), "invalid_request", "settled")
    assert_refused(api.try_fit("y ~ x", LINE, dataset_id=first["id"]), "invalid_request", "not both")


def test_each_group_finds_its_rows_from_dataset(api):
    fields = {"formula": "y ~ x", "by": "g"}
    own, copied = (
        answer(api.send_table("/fit/groups", table, **fields, **more))["groups"]
        for table, more in [(None, {"dataset_id": store(api)["id"]}), (TABLE, {})]
    )
    for one, other in zip(own, copied, strict=True):
        assert api.about(one["model"], "diagnostics")["rows"] == api.about(other["model"], "diagnostics")["rows"]


@on_each
def test_it_outlives_its_time_while_a_model_uses_it(start, database_url, monkeypatch):
    api = start(database_url=database_url)
    dataset = store(api, LINE, name="line", ttl_seconds=100)
    path, model = f"/datasets/{dataset['id']}", api.fit("y ~ x", None, dataset_id=dataset["id"])
    free = api.fit("y ~ x", None, dataset_id=dataset["id"], keep_rows=False)
    later = lifecycle.now() + 10**9
    monkeypatch.setattr(lifecycle.time, "time_ns", lambda: 1000 * later)
    api.app.state.service.store.tidy()
    assert [(own["name"], own["expires_at"]) for own in answer(api.get("/datasets?name=line"))["datasets"]] == [
        ("line", None)
    ]
    assert_refused(api.delete(path), "dataset_in_use", model["id"])
    assert api.about(model, "diagnostics")["total_rows"] == 5
    assert api.delete(f"/fit/{model['id']}").status_code == 204
    assert_refused(api.get(path), "dataset_not_found")
    assert api.predict(free, {"x": [5]})["predictions"][0]["fit"] == pytest.approx(4.6)


@on_each
def test_a_retry_stores_it_once(start, database_url):
    api, key = start(database_url=database_url), {"Idempotency-Key": "k"}
    assert store(api, headers=key) == store(api, headers=key)
    assert_refused(api.send_table("/datasets", LINE, headers=key), "idempotency_conflict")
    assert len(answer(api.get("/datasets"))["datasets"]) == 1


def test_models_copy_no_rows_and_deleting_erases_them(start, tmp_path):
    api = start(database_url=f"sqlite:///{tmp_path / 'f.db'}")

    def stored():
        api.app.state.service.store.tidy()
        return b"".join(path.read_bytes() for path in tmp_path.glob("f.db*"))

    rows = range(50_000)
    dataset = store(api, {"x": list(rows), "y": [at % 7 for at in rows], "who": ["secret-a", "secret-b"] * 25_000})
    before = len(stored())
    models = [api.fit("y ~ x + who", None, dataset_id=dataset["id"]) for _ in range(5)]
    assert len(stored()) - before < 100_000
    assert b"secret-a" in stored()
    for path in [*(f"/fit/{model['id']}" for model in models), f"/datasets/{dataset['id']}"]:
        assert api.delete(path).status_code == 204
    assert b"secret-a" not in stored()
