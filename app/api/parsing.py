"""From a received body or query to a validated request."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import cache
from typing import Any, TypeVar, get_args

import jiter
from pydantic import BaseModel, ValidationError
from starlette.datastructures import FormData, ImmutableMultiDict, QueryParams, UploadFile
from starlette.requests import Request

from app.errors import FEW, Problem, invalid_field
from app.schemas.base import Options
from app.schemas.table import FileOptions
from app.tables.formats.shared_file import ArrivingFile, SharedFile
from app.tables.formats.upload import Upload

M = TypeVar("M", bound=BaseModel)

_NO_QUERY = QueryParams()


def parse_json(raw: bytes, shape: type[M]) -> M:
    fields = _decode(raw.removeprefix(b"\xef\xbb\xbf") or b"{}")
    if not isinstance(fields, dict) and issubclass(shape, Options):
        raise invalid_field("body", "send a JSON object, with the table in `data`.")
    # Strict, or `true` would pass for the number 1.
    return validate(fields, shape, strict=True)


def parse_form(form: FormData, shape: type[M], arriving: ArrivingFile | None) -> tuple[M, Upload | None]:
    """`arriving` stands for the form's file, if that is still being received."""
    file, fields = form.get("file"), fields_of(form, shape)
    fields.pop("file", None)
    if "data" in fields or (file and isinstance(file, str)):
        raise invalid_field("file", "in a form, send the table as a file part of this name (curl -F file=@table.csv).")
    options = validate({name: fields.pop(name) for name in FileOptions.model_fields if name in fields}, FileOptions)
    sent = isinstance(file, UploadFile) and (file.filename or file.size)
    if not sent and options.model_fields_set:
        raise invalid_field(min(options.model_fields_set), "it has no meaning without `file`.")
    upload = Upload(arriving or SharedFile(file.file), options) if sent and isinstance(file, UploadFile) else None
    return validate(fields, shape), upload


def clean_query(request: Request, accept: str, shape: type[BaseModel]) -> QueryParams:
    """The query without its empty parameters, and with the format that `Accept` asks for. Raises at an unknown one."""
    wants_csv = _prefers_csv(accept) and _has_csv(shape)
    if not request.scope["query_string"] and not wants_csv:
        return _NO_QUERY
    fields = ({"format": "csv"} if wants_csv else {}) | fields_of(request.query_params, shape)
    if unknown := [name for name in fields if name not in _containers(shape)]:
        raise invalid_request([{"loc": (name,), "type": "extra_forbidden"} for name in unknown], _containers(shape))
    return QueryParams(
        [(name, item) for name, value in fields.items() for item in (value if type(value) is list else [value])]
    )


def fields_of(pairs: ImmutableMultiDict[str, Any], shape: type[BaseModel]) -> dict[str, Any]:
    """A form's or a query's fields: a list is a repeated field, an object is JSON text, and empty is not sent."""
    kinds, fields = _containers(shape), dict[str, Any]()
    for name, value in pairs.multi_items():
        if value == "" or (value == "{}" and kinds.get(name) == "object"):  # Swagger UI sends the latter unasked.
            continue
        if kinds.get(name) == "array":
            fields.setdefault(name, []).append(value)
        elif name in fields:
            raise invalid_field(name, "it was sent twice.")
        else:
            fields[name] = _decode(value.encode()) if kinds.get(name) == "object" and isinstance(value, str) else value
    return fields


def validate(fields: dict[str, Any], shape: type[M], *, strict: bool = False) -> M:
    try:
        return shape.model_validate(fields, strict=strict)
    except ValidationError as error:
        faults = error.errors(include_url=False, include_input=False, include_context=False)
        raise invalid_request(faults, shape.model_fields) from None


def invalid_request(errors: Sequence[Any], known: Iterable[str] = ()) -> Problem:
    """Turns pydantic's errors into a problem. The input is never echoed: it may be large, private, or no valid JSON."""
    faults = [_fault(error["loc"], error["type"], error.get("msg", ""), known) for error in errors[:FEW]]
    return Problem("invalid_request", " ".join(map(": ".join, faults)), fields=faults)


def plain_schema(schema: dict[str, Any]) -> dict[str, Any]:
    """A field's JSON schema as a form takes it: its first alternative, never null."""
    alternatives = [option for option in schema.get("anyOf", ()) if option.get("type") != "null"]
    return {key: value for key, value in schema.items() if key != "anyOf"} | next(iter(alternatives), {})


@cache
def _containers(shape: type[BaseModel]) -> dict[str, str]:
    properties = shape.model_json_schema().get("properties", {})
    return {name: plain_schema(schema).get("type", "") for name, schema in properties.items() if name != "data"}


@cache
def _has_csv(shape: type[BaseModel]) -> bool:
    return "format" in shape.model_fields and "csv" in get_args(shape.model_fields["format"].annotation)


def _prefers_csv(accept: str) -> bool:
    """Whether the header names CSV, and gives it more weight than JSON."""
    if "text/csv" not in (accept := accept.lower()):
        return False
    entries = re.findall(r"([\w*/+.-]+)(?:[^,]*?;\s*q=([01](?:\.[0-9]*)?))?[^,]*", accept)
    weights = {kind: float(weight or 1) for kind, weight in entries}
    anything = max(weights.get("application/*", 0), weights.get("*/*", 0))
    return weights.get("text/csv", 0) > weights.get("application/json", max(0, anything - 1e-6))


def _decode(raw: bytes) -> Any:
    try:
        return jiter.from_json(raw, catch_duplicate_keys=True, cache_mode="keys")
    except ValueError as error:
        if "duplicate key" in str(error):
            raise Problem("invalid_table", f"A name stands twice in one object: {str(error)[:200]}.") from None
        raise Problem("malformed_body", f"The body is not valid JSON: {error}.") from None


def _fault(place: tuple[int | str, ...], kind: str, message: str, known: Iterable[str]) -> tuple[str, str]:
    # pydantic adds the name of each type that a union tried.
    field = ".".join(str(part)[:80] for at, part in enumerate(place) if at == 0 or isinstance(part, int)) or "body"
    if kind != "extra_forbidden":
        return field, f"{message}."
    if field in FileOptions.model_fields:
        return field, "this applies only to an uploaded file."
    near = get_close_matches(field, list(known), n=1)
    return field, "there is no such field." + (f" Did you mean `{near[0]}`?" if near else "")
