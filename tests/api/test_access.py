import pytest

from tests.helpers import LINE, answer, assert_refused

KEYS = "ann:old, ann:new, bob:a:b"


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


def operations(api):
    paths = api.get("/openapi.json").json()["paths"]
    return [(method, path, spec) for path, methods in paths.items() for method, spec in methods.items()]


@pytest.mark.parametrize(
    "headers", [{}, bearer("wrong"), bearer(""), {"Authorization": "Basic old"}, {"Authorization": b"Bearer \xe9"}]
)
def test_every_path_but_probes_and_docs_needs_a_key(start, headers):
    api = start(api_keys=KEYS)
    for method, path, spec in operations(api):
        response = api.request(method, path, headers=headers)
        if path in ("/health", "/ready"):
            assert response.status_code == 200
        else:
            assert_refused(response, "unauthorized")
            assert (response.headers["WWW-Authenticate"], spec["security"]) == ("Bearer", [{"apiKey": []}])
    assert api.get("/docs").status_code == api.get("/docs/assets/swagger-ui.css").status_code == 200


def test_models_belong_to_the_name_and_are_404_to_others(start):
    api = start(api_keys=KEYS)
    api.headers.update(bearer("old"))
    theirs = api.fit("y ~ x", headers={"Idempotency-Key": "k"})["id"]
    answer(api.put("/aliases/nightly", json={"model_id": theirs}))
    api.headers.update(bearer("a:b"))
    assert (api.ids(), answer(api.get("/aliases"))["aliases"]) == ([], [])
    own = api.fit("y ~ x", headers={"Idempotency-Key": "k"})["id"]
    means = {path: {"of": ["x"]} for path in ("/fit/{id}/means", "/fit/{id}/means/plot")}
    bodies = means | {
        "/fit/{id}/test": {"hypotheses": ["x = 0"]},
        "/fit/{id}/inverse": {"variable": "x", "responses": [1]},
    }
    for reference in (theirs, "nightly"):
        responses = [
            api.request(method, path.format(id=reference, kind="fit", alias=reference), json=bodies.get(path))
            for method, path, _ in operations(api)
            if ("{id}" in path or "{alias}" in path) and method != "put"
        ]
        responses += [
            api.post("/predict", json={"model_id": reference, "data": LINE}),
            api.post("/fit/compare", json={"model_ids": [own, reference]}),
            api.post("/fit/table", json={"model_ids": [own, reference]}),
            api.put("/aliases/mine", json={"model_id": reference}),
            api.get(f"/fit/{own}/plots/fit?with={reference}"),
        ]
        for response in responses:
            assert_refused(response, "model_not_found")
    api.headers.update(bearer("new"))
    assert answer(api.get("/fit/nightly"))["id"] == theirs


def test_data_sets_and_jobs_are_private_too(start):
    api = start(api_keys=KEYS)
    api.headers.update(bearer("old"))
    ids = {
        "dataset_id": answer(api.send_table("/datasets", LINE))["id"],
        "job_id": api.submit("/fit", LINE, formula="y ~ x")["id"],
    }
    api.headers.update(bearer("a:b"))
    assert answer(api.get("/datasets"))["datasets"] == answer(api.get("/jobs"))["jobs"] == []
    for method, path, _ in operations(api):
        if "_id}" in path:
            assert_refused(
                api.request(method, path.format(**ids)), "job_not_found" if "job" in path else "dataset_not_found"
            )
    for path, fields in [("/fit", {"formula": "y ~ x"}), ("/datasets", {}), ("/correlation-matrix", {})]:
        assert_refused(api.post(path, json={"dataset_id": ids["dataset_id"], **fields}), "dataset_not_found")


def test_a_key_for_predictions_reaches_no_rows(start):
    api = start(api_keys="ann:all, ann:shop:predict")
    api.headers.update(bearer("all"))
    dataset = answer(api.send_table("/datasets", LINE))["id"]
    model, job = api.fit("y ~ x", None, dataset_id=dataset), api.submit("/fit", LINE, formula="y ~ x")["id"]
    api.headers.update(bearer("shop"))
    assert api.predict(model, {"x": [5]})["predictions"][0]["fit"] == pytest.approx(4.6)
    assert_refused(api.try_predict(model, None, dataset_id=dataset, keep=["y"]), "forbidden")
    allowed = []
    for method, path, spec in operations(api):
        response = api.request(
            method, path.format(id=model["id"], kind="fit", alias="a", dataset_id=dataset, job_id=job)
        )
        allowed += [] if response.status_code == 403 else [spec["operationId"]]
    assert sorted(allowed) == ["getModel", "getSummary", "health", "listKinds", "predict", "ready"]
    assert_refused(api.get(f"/fit/{model['id']}%2Fdiagnostics"), "forbidden")


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:8000", 200),
        ("[::1]:8000", 200),
        ("[::1]", 200),
        ("Fitline:80", 200),
        ("example.org", 403),
        ("localhost.example.org", 403),
        ("127.0.0.1.example.org", 403),
    ],
)
def test_without_keys_only_known_hosts(start, host, status):
    assert start(allowed_hosts="fitline").get("/fit", headers={"Host": host}).status_code == status


def test_with_keys_any_host(start):
    assert start(api_keys=KEYS).get("/fit", headers={"Host": "example.org", **bearer("new")}).status_code == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://example.org"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:3000"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_without_keys_no_posts_from_other_sites(api, headers):
    assert_refused(api.try_fit("y ~ x", "y,x\n1,2\n", headers=headers), "cross_site_request")
    assert api.fit("y ~ x", headers={"Origin": "http://127.0.0.1", "Sec-Fetch-Site": "same-origin"})["n"] == 5
