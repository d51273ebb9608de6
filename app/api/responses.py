"""An operation's result as an answer, in each media type."""

from collections.abc import Mapping
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel
from starlette.types import Receive, Scope, Send

from app.errors import Problem
from app.operations.results import Answer, Columns, Document
from app.schemas.problem import ProblemDetails
from app.settings import MIB, Limits
from app.tables.export import write_csv
from app.tables.formats.text import blocks

Result = BaseModel | Answer | Columns | Document

PROBLEM = "application/problem+json"
# Were a label ever to escape its escaping, a browser would still run and fetch nothing.
_INERT = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:"}
_BY_STATUS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


def to_response(result: Result, limits: Limits) -> Response:
    match result:
        case Answer():
            return Response(result.json, media_type="application/json")
        case Columns():
            return _csv_response(result, limits)
        case Document():
            named = {"Content-Disposition": f'inline; filename="{result.file_name}"'} if result.file_name else {}
            if result.file_name and result.media_type == "text/html":
                named["Content-Description"] = "File Transfer"  # Or Swagger UI would save the page as a .txt file.
            return Response(result.content, headers=_INERT | named, media_type=result.media_type)
    return Response(Answer.of(result, limits).json, media_type="application/json")


def created(request: Request, collection: str, answer: Answer, status: int = 201) -> Response:
    """A response that gives the address of what was stored."""
    location = f"{request.scope['root_path']}{collection}/{answer.id}"
    return Response(answer.json, status, {"Location": location}, "application/json")


def located(status: int, model: type[BaseModel] | None, description: str) -> dict[int | str, dict[str, Any]]:
    """Documents such an answer."""
    headers = {"Location": {"description": "Where it is.", "schema": {"type": "string"}}}
    return {status: {"model": model, "description": description, "headers": headers}}


def problem_response(problem: Problem, request_id: str | None, headers: Mapping[str, str] | None = None) -> Response:
    details = ProblemDetails.of(problem, request_id)
    headers = {**_BY_STATUS.get(details.status, {}), **(headers or {})}
    return Response(details.model_dump_json(), details.status, headers, PROBLEM)


def also(*media_types: str) -> dict[int | str, dict[str, Any]]:
    """Documents the media types that an endpoint gives beside JSON, or in its place."""
    binary = {"type": "string", "format": "binary"}
    content = {kind: {"schema": binary if kind == "image/png" else {"type": "string"}} for kind in media_types}
    return {200: {"content": content}}


class _TemporaryFileResponse(StreamingResponse):
    def __init__(self, file: IO[bytes], headers: Mapping[str, str]) -> None:
        super().__init__(blocks(file), headers=headers, media_type="text/csv")
        self._file = file

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._file:
            await super().__call__(scope, receive, send)


def _csv_response(result: Columns, limits: Limits) -> Response:
    """Written to a file first, so that a slow reader holds no memory and no slot."""
    file = SpooledTemporaryFile(MIB)  # noqa: SIM115 (the response closes it)
    try:
        write_csv(result.parts, file, limits)
    except BaseException:
        file.close()
        raise
    headers = {"Content-Length": str(file.tell()), "Vary": "Accept"}
    if result.warnings:
        headers["Fitline-Warnings"] = ", ".join(dict.fromkeys(warning.code for warning in result.warnings))
    if result.seed is not None:
        headers["Fitline-Seed"] = str(result.seed)
    return _TemporaryFileResponse(file, headers)
