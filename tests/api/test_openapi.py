import json
import re

import pytest

from app.api.examples import FOLDER, load_examples
from tests.helpers import MTCARS

EXAMPLES = [(name, example) for name, examples in load_examples().items() for example in examples]


@pytest.fixture(scope="module")
def document(api):
    return api.get("/openapi.json").json()


@pytest.fixture(scope="module")
def operations(document):
    return {
        spec["operationId"]: (method, path, spec)
        for path, methods in document["paths"].items()
        for method, spec in methods.items()
    }


@pytest.mark.parametrize(
    ("name", "example"), EXAMPLES, ids=[f"{name}: {example['summary']}" for name, example in EXAMPLES]
)
def test_each_example_works(api, operations, name, example):
    model, other = (api.fit(formula, MTCARS)["id"] for formula in ("mpg ~ wt + hp", "mpg ~ wt"))
    example = json.loads(json.dumps(example).replace("OTHER_MODEL_ID", other).replace("MODEL_ID", model))
    method, path, _ = operations[name]
    body = (
        {"json": example["json"]}
        if "json" in example
        else {"data": example["form"], "files": {"file": (FOLDER / example["file"]).read_bytes()}}
    )
    response = api.request(method, path.format(id=model, alias="nightly"), **body)
    assert response.status_code in (200, 201), response.text


def test_every_body_has_an_example_and_every_field_a_description(document, operations):
    schemas = list(document["components"]["schemas"].values())
    for _, _, spec in operations.values():
        assert spec["description"]
        assert all(parameter["description"] for parameter in spec.get("parameters", ()))
        if content := spec.get("requestBody", {}).get("content"):
            assert content["application/json"]["examples"]
            schemas.append(content.get("multipart/form-data", {}).get("schema", {}))
    assert [
        name
        for schema in schemas
        for name, field in schema.get("properties", {}).items()
        if not field.get("description")
    ] == []


def test_the_docs_page_needs_no_other_host(api):
    page = api.get("/docs").text
    assets = re.findall('(?:src|href)="([^"]+)"', page)
    assert "://" not in page
    assert [api.get(asset).status_code for asset in assets] == [200] * 3
