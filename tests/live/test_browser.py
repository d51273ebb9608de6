"""Swagger UI in a real browser."""

import json

import pytest
from playwright.sync_api import expect

from app.api.examples import FOLDER
from tests.helpers import MTCARS

KEY = {"Authorization": "Bearer secret"}


@pytest.fixture
def server(serve):
    server = serve(api_keys="ann:secret")
    server.headers.update(KEY)
    return server


@pytest.fixture
def page(server, browser):
    with browser.new_page() as page:
        requested = []
        page.on("request", lambda request: requested.append(request.url))
        page.goto(f"{server.url}/docs")
        page.locator("button.authorize").click()
        page.locator(".modal-ux input").fill("secret")
        page.locator(".modal-ux button.authorize").click()
        page.locator(".modal-ux button.btn-done").click()
        yield page
        assert [url for url in requested if not url.startswith((server.url, "blob:", "data:"))] == []


def execute(page, operation, ids=(), *, upload=False, **others):
    """Try it out, fill in nothing but ids and the file, and Execute."""
    block = page.locator(f".opblock[id$='-{operation}']")
    block.locator(".opblock-summary-control").click()
    block.locator(".try-out__btn").click()
    if upload:
        block.locator(".body-param-content-type select").select_option("multipart/form-data")
        block.locator("input[type=file]").set_input_files(FOLDER / "mtcars.csv")
    for field in block.locator("tr[data-param-name=id] input, tr[data-property-name=model_id] input").all():
        field.fill(ids[0])
    for name, value in others.items():
        for field in block.locator(f"tr[data-param-name={name}] input").all():
            field.fill(value)
    for editor in [] if upload else block.locator("textarea.body-param__text").all():
        if "MODEL_ID" in (text := editor.input_value()):
            editor.fill(text.replace("OTHER_MODEL_ID", ids[-1]).replace("MODEL_ID", ids[0]))
    page.wait_for_timeout(500)  # Swagger UI takes in typing after a pause of its own.
    with page.expect_response(lambda response: response.request.resource_type == "fetch") as answered:
        block.locator("button.execute").click()
    assert answered.value.ok, f"{operation}: {answered.value.text()}"
    return block


def shown_answer(block):
    return json.loads(block.locator(".live-responses-table .highlight-code pre").inner_text())


def test_upload_fit_picture_predict(page):
    model = shown_answer(execute(page, "fit", upload=True))
    # R: coef(lm(mpg ~ wt + hp, mtcars))
    assert [row["estimate"] for row in model["coefficients"]] == pytest.approx([37.22727012, -3.87783074, -0.03177295])
    assert model["name"] is None
    picture = execute(page, "plotModel", [model["id"]]).locator(".live-responses-table img")
    expect(picture).to_have_js_property("naturalWidth", 975)
    prediction = shown_answer(execute(page, "predict", [model["id"]]))["predictions"][0]
    assert prediction["fit"] == pytest.approx(37.22727012 - 3 * 3.87783074 - 120 * 0.03177295)


@pytest.mark.parametrize("upload", [False, True])
@pytest.mark.slow
def test_every_endpoint_executes_as_it_stands(page, server, upload):
    ids = [server.fit(formula, MTCARS)["id"] for formula in ("mpg ~ wt + hp", "mpg ~ wt")]
    specs = [spec for methods in server.get("/openapi.json").json()["paths"].values() for spec in methods.values()]
    others = {
        "dataset_id": server.send_table("/datasets", MTCARS).json()["id"],
        "job_id": server.submit("/correlation-matrix", MTCARS)["id"],
    }
    own_ids = {"getRandomEffects": [server.fit("mpg ~ wt + (1 | cyl)", MTCARS)["id"]]}
    for spec in sorted(specs, key=lambda spec: spec["operationId"] in ("deleteModel", "deleteDataset")):
        if not upload or "multipart/form-data" in spec.get("requestBody", {}).get("content", ()):
            done = execute(page, name := spec["operationId"], own_ids.get(name, ids), upload=upload, **others)
            done.locator(".opblock-summary-control").click()
