"""The OpenAPI document: FastAPI's, with forms, examples, problems and keys added."""

from collections.abc import Iterator, Sequence
from http import HTTPStatus
from typing import Any, get_args

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from starlette.routing import BaseRoute

from app.api.access import PUBLIC_PATHS
from app.api.examples import Example, load_examples
from app.api.parsing import plain_schema
from app.api.responses import PROBLEM
from app.api.route import Route
from app.errors import ErrorCode
from app.schemas.problem import status_of
from app.schemas.table import FileOptions, TableRequest

Json = dict[str, Any]

_EMPTY: Json = {"array": [], "object": {}}
_KEY = "Paste the secret alone. Of `etl:SECRET` in FITLINE_API_KEYS that is `SECRET`, with no `Bearer` before it."
_TEXT = {"schema": {"type": "string"}}


def build_document(app: FastAPI, routes: Sequence[BaseRoute], *, keys: bool) -> Json:
    document = get_openapi(title=app.title, version=app.version, description=app.description, routes=routes)
    schemas, examples = document["components"]["schemas"], load_examples()
    del schemas["HTTPValidationError"], schemas["ValidationError"]
    with_table = {route.operation_id for route in routes if isinstance(route, Route) and route.takes_table}
    for path, method, operation in _operations(document):
        own = examples.get(operation["operationId"], [])
        if body := operation.get("requestBody"):
            json = body["content"]["application/json"]
            json["examples"] = {
                f"example{at}": {"summary": example["summary"], "value": example["json"]}
                for at, example in enumerate(own, 1)
                if "json" in example
            }
            schema = schemas[json["schema"]["$ref"].rpartition("/")[2]]
            if operation["operationId"] in with_table:
                body["content"]["multipart/form-data"] = _form(schema, next(one for one in own if "form" in one))
            _describe_defaults(schema)
        for parameter in operation.get("parameters", ()):
            parameter["schema"] = plain_schema(parameter["schema"])
            if parameter["name"] == "alias":
                parameter["example"] = "nightly"
            elif parameter["name"] == "limit":  # Swagger UI takes many seconds to colour a thousand rows.
                parameter["example"] = 10
        operation["responses"] |= {str(status): _problem(status) for status in _statuses(path, method, keys)}
        if keys and path not in PUBLIC_PATHS:
            operation["security"] = [{"apiKey": []}]
    if keys:
        document["components"]["securitySchemes"] = {
            "apiKey": {"type": "http", "scheme": "bearer", "description": _KEY}
        }
    return document


def _operations(document: Json) -> Iterator[tuple[str, str, Json]]:
    for path, methods in document["paths"].items():
        yield from ((path, method, operation) for method, operation in methods.items())


def _form(schema: Json, example: Example) -> Json:
    """The JSON body's fields, with a file and its options in the place of `data`."""
    about = (
        "Delimited text, a workbook, Parquet, Arrow, JSON, Stata or SPSS, perhaps in gzip or zip. "
        f"The values filled in suit openapi-examples/{example['file']}."
    )
    fields: Json = {"file": {"type": "string", "format": "binary", "description": about}}
    reading = {name: schema["properties"][name] for name in TableRequest.model_fields if name != "data"}
    own = {name: field for name, field in schema["properties"].items() if name not in ("data", *reading)}
    for name, field in (own | FileOptions.model_json_schema()["properties"] | reading).items():
        fields[name] = field = plain_schema(field)
        default = field.pop("default", None)
        if field["type"] == "array":
            field["items"] = {"type": "string"}
        # Without an example, Swagger UI would send the word "string".
        blank = _EMPTY.get(field["type"], "") if default is None else default
        field["example"] = example["form"].get(name, blank)
    repeated = {name: {"style": "form", "explode": True} for name, field in fields.items() if field["type"] == "array"}
    return {
        "schema": {"type": "object", "properties": fields, "required": schema.get("required", [])},
        "encoding": repeated,
    }


def _describe_defaults(schema: Json) -> None:
    """openapi-typescript takes a field with a default to be required, so the default goes into words."""
    for field in schema["properties"].values():
        if (default := field.pop("default", None)) is not None:
            field["description"] += f" Default: `{str(default).lower()}`."


def _statuses(path: str, method: str, keys: bool) -> list[int]:
    statuses = {403, 500} | ({401} if keys and path not in PUBLIC_PATHS else set())
    if path != "/health":
        statuses |= {404, 409, 422, 503}
    if method != "get":
        statuses.add(507)
    if path.startswith("/aliases/") and method != "get":
        statuses.add(412)
    if method in ("post", "put"):
        statuses |= {400, 408, 413, 415}
    return sorted(statuses)


def _problem(status: int) -> Json:
    codes = ", ".join(f"`{code}`" for code in get_args(ErrorCode) if status_of(code) == status)
    retry = {"headers": {"Retry-After": {"description": "Seconds to wait.", **_TEXT}}} if status == 503 else {}
    return {
        "description": f"{HTTPStatus(status).phrase}: {codes}.",
        "content": {PROBLEM: {"schema": {"$ref": "#/components/schemas/ProblemDetails"}}},
        **retry,
    }
