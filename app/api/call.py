"""What an endpoint is given, to run its operation with."""

import re
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, Concatenate, ParamSpec, TypeVar

import numpy as np
from fastapi import Path, Request, Response
from pydantic import BaseModel
from starlette.datastructures import Headers, QueryParams

from app.api.responses import Result, to_response
from app.api.work import Work
from app.lazy import lazy
from app.operations.context import Context

Arguments = ParamSpec("Arguments")
T = TypeVar("T")


class Call(Request):
    """A request whose body has been received and parsed. FastAPI takes that body as if it had come as JSON."""

    def __init__(
        self,
        request: Request,
        query: QueryParams,
        body: BaseModel | None,
        context: Context,
        work: Work,
        *,
        is_small: bool,
    ) -> None:
        super().__init__(request.scope, request.receive)
        self._query, self._parsed = query, body
        self.context, self.work = context, work
        self.is_small = is_small  # Whether the body is a few kilobytes of JSON at most, with few strings.

    @lazy
    def headers(self) -> Headers:
        """The headers without the content type, which FastAPI would take for that of the parsed body."""
        return Headers(raw=[pair for pair in self.scope["headers"] if pair[0] != b"content-type"])

    @property
    def query_params(self) -> QueryParams:
        return self._query

    async def body(self) -> bytes:
        return b"{}"

    async def json(self) -> BaseModel | None:
        return self._parsed

    @property
    def key(self) -> str | None:
        key: str | None = self.scope["header_values"].get("idempotency-key")
        return key

    @property
    def wants_job(self) -> bool:
        if "prefer" not in self.scope["header_values"]:
            return False
        return "respond-async" in re.split(r"[\s,;]+", ",".join(self.headers.getlist("prefer")).lower())

    async def run(
        self, operation: Callable[Concatenate[Context, Arguments], T], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> T:
        """The operation's result, from a thread."""
        return await self.work.run(partial(operation, self.context, *args, **kwargs))

    async def answer(
        self,
        operation: Callable[Concatenate[Context, Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Response:
        """Runs the operation on a thread, and writes its response there too, as a result may be large."""
        context = self.context
        return await self.work.run(lambda: to_response(operation(context, *args, **kwargs), context.limits))

    def answer_now(
        self,
        operation: Callable[Concatenate[Context, Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Response:
        """On the event loop, for work so slight that handing it to a thread would take longer than doing it."""
        with np.errstate(all="ignore"):
            return to_response(operation(self.context, *args, **kwargs), self.context.limits)


def _taking(*headers: str) -> dict[str, Any]:
    """Documents the headers that an endpoint reads from its `Call`. As parameters they would slow each request."""
    about = {
        "Idempotency-Key": "A retry with the same key gets the first answer, and stores no more.",
        "Prefer": "`respond-async` answers at once, with a job.",
    }
    schema = {"in": "header", "required": False, "schema": {"type": "string"}}
    return {"parameters": [{"name": name, "description": about[name], **schema} for name in headers]}


ONCE, ONCE_OR_AS_JOB = _taking("Idempotency-Key"), _taking("Idempotency-Key", "Prefer")
ModelId = Annotated[str, Path(description="A model's id or alias.")]
