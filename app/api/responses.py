"""Answers in each media type."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from fastapi import Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from app.errors import Problem
from app.schemas.base import Notice
from app.schemas.problem import ProblemDetails
from app.settings import MIB
from app.tables.export import Named, write_csv
from app.tables.text import blocks

PROBLEM = "application/problem+json"
# Were a label ever to escape its escaping, a browser would still run and fetch nothing.
_INERT = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:"}
_BY_STATUS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


def to_json(result: BaseModel) -> bytes:
    return result.__pydantic_serializer__.to_json(result)


def json_response(result: BaseModel | bytes, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(result if isinstance(result, bytes) else to_json(result), status, headers, "application/json")


def problem_response(problem: Problem, request_id: str | None, headers: Mapping[str, str] | None = None) -> Response:
    details = ProblemDetails.of(problem, request_id)
    return Response(
        to_json(details), details.status, {**_BY_STATUS.get(details.status, {}), **(headers or {})}, PROBLEM
    )


def inert_response(content: bytes | str, media_type: str) -> Response:
    return Response(content, headers=_INERT, media_type=media_type)


def csv_response(parts: Iterable[Named], warnings: Sequence[Notice], seed: int | None = None) -> Response:
    """Written to a file first, so that a slow reader holds no memory and no place."""
    file = SpooledTemporaryFile(MIB)  # noqa: SIM115 (`_drain` closes it)
    write_csv(parts, file)
    headers = {"Content-Length": str(file.tell())}
    if warnings:
        headers["Fitline-Warnings"] = ", ".join(dict.fromkeys(warning.code for warning in warnings))
    if seed is not None:
        headers["Fitline-Seed"] = str(seed)
    return StreamingResponse(_drain(file), headers=headers, media_type="text/csv")


def also(*media_types: str) -> dict[int | str, dict[str, Any]]:
    """Documents the media types that an endpoint gives beside JSON, or in its place."""
    binary = {"type": "string", "format": "binary"}
    return {
        200: {
            "content": {kind: {"schema": binary if kind == "image/png" else {"type": "string"}} for kind in media_types}
        }
    }


def _drain(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        yield from blocks(file)
