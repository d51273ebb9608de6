import json

import pytest

from app.operations import correlation
from tests.helpers import LINE, MTCARS, answer, assert_refused

JSON = {"Content-Type": "application/json"}


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (b'{"formula":', "malformed_body"),
        (b"\xff\xfe", "malformed_body"),
        (b'{"formula": "\\ud800"}', "malformed_body"),
        (b"[" * 100_000, "malformed_body"),
        (b"[]", "invalid_request"),
        (b"", "invalid_request"),
        (b'{"formula": NaN}', "invalid_request"),
        (b'{"conf_level": NaN}', "invalid_request"),
        (b'{"name": "a\\u0000"}', "invalid_request"),
        (b'{"formula": "y ~ x", "data": {"y": [1, 2], "x": [1, 2], "x": [2, 1]}}', "invalid_table"),
    ],
)
def test_bad_json(api, body, code):
    assert_refused(api.post("/fit", content=body, headers=JSON), code)


def test_bad_forms_and_media_types(api):
    assert_refused(
        api.post("/fit", content=MTCARS, headers={"Content-Type": "text/csv"}), "unsupported_media_type", "file"
    )
    assert_refused(api.post("/simulate", files={"file": MTCARS}), "unsupported_media_type")
    assert_refused(api.post("/fit", content=b"x", headers={"Content-Type": "multipart/form-data"}), "malformed_body")
    assert_refused(api.post("/fit", files={"file": (None, "cars.csv")}), "invalid_request", "@")
    assert_refused(api.try_fit(["mpg ~ wt", "mpg ~ hp"], MTCARS), "invalid_request", "twice")


@pytest.mark.parametrize("table", [LINE, "y,x\n1,2\n"])
def test_an_unknown_field_is_refused_with_the_nearest(api, table):
    problem = assert_refused(api.try_fit("y ~ x", table, weigths="x"), "invalid_request", "`weights`")
    assert [error["field"] for error in problem["errors"]] == ["weigths"]


def test_an_unknown_query_parameter_is_refused(api):
    assert_refused(api.get("/fit?limt=5"), "invalid_request", "`limit`")
    assert_refused(api.send_table("/fit?weights=x", LINE, formula="y ~ x"), "invalid_request")


def test_an_empty_form_field_is_not_sent(api):
    summary = api.fit("", MTCARS, response="mpg", predictors=["wt", "", "hp"], weights="", lags="", sheet="")
    assert summary["formula"] == "mpg ~ wt + hp"


def test_unknown_paths_and_methods_are_problems(api):
    assert_refused(api.get("/nowhere"), "not_found")
    assert_refused(api.put("/predict"), "method_not_allowed")
    assert_refused(api.get("/fit/%00"), "model_not_found")
    assert 'href="docs"' in api.get("/").text


def test_location_leads_to_the_same_summary(api):
    created = api.try_fit("y ~ x")
    assert (created.status_code, api.get(created.headers["Location"]).json()) == (201, created.json())


def test_request_ids(api):
    response = api.get("/fit/nothing")
    assert response.json()["request_id"] == response.headers["X-Request-Id"]
    assert api.get("/health", headers={"X-Request-Id": "mine-1"}).headers["X-Request-Id"] == "mine-1"
    assert "<" not in api.get("/health", headers={"X-Request-Id": "<b>"}).headers["X-Request-Id"]


def test_logs_hold_no_secret_and_no_data_even_for_a_fault(start, capsys, monkeypatch):
    def broken(*_):
        raise ValueError("private")

    monkeypatch.setattr(correlation, "correlate", broken)
    api = start(log_level="info", api_keys="ann:private-key")
    api.headers["Authorization"] = "Bearer private-key"
    api.try_fit("y ~ private", name="private")
    api.get("/fit/private?format=private")
    fault = assert_refused(api.post("/correlation", json=LINE), "internal_error")
    log = capsys.readouterr().err
    lines = [json.loads(line) for line in log.splitlines()]
    assert "private" not in log
    assert [(line["route"], line["status"], line["caller"]) for line in lines] == [
        ("/fit", 422, "ann"),
        ("/fit/{id}", 422, "ann"),
        ("/correlation", 500, "ann"),
    ]
    assert (lines[2]["request_id"], lines[2]["error"]) == (fault["request_id"], "ValueError")


def test_metrics_are_labelled_by_route_template(api):
    model = api.fit("y ~ x")
    answer(api.get(f"/fit/{model['id']}/anova"))
    text = api.get("/metrics").text
    assert 'route="/fit/{id}/anova"' in text
    assert model["id"] not in text
