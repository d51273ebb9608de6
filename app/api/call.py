"""What an endpoint is given, to run its operation with."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Concatenate, ParamSpec, TypeVar

import numpy as np
from fastapi import Path, Request, Response
from pydantic import BaseModel
from starlette.datastructures import Headers, QueryParams

from app.api.job import Job
from app.api.responses import Result, to_response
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
        job: Job,
        *,
        is_small: bool,
    ) -> None:
        super().__init__(request.scope, request.receive)
        self._headers = Headers(raw=[pair for pair in request.scope["headers"] if pair[0] != b"content-type"])
        self._query_params, self._body, self._json = query, b"{}", body
        self.context, self.job = context, job
        self.is_small = is_small  # Whether the body is a few kilobytes of JSON at most, with few strings.

    async def run(
        self, operation: Callable[Concatenate[Context, Arguments], T], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> T:
        """The operation's result, from a thread."""
        return await self.job.run(partial(operation, self.context, *args, **kwargs))

    async def answer(
        self,
        operation: Callable[Concatenate[Context, Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Response:
        """The same, written out on that thread too, as a result may be large."""
        context = self.context
        return await self.job.run(lambda: to_response(operation(context, *args, **kwargs), context.limits))

    def answer_now(
        self,
        operation: Callable[Concatenate[Context, Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Response:
        """On the event loop, for work so slight that handing it to a thread would take longer than doing it."""
        with np.errstate(all="ignore"):
            return to_response(operation(self.context, *args, **kwargs), self.context.limits)


ModelId = Annotated[str, Path(description="A model's id or alias.")]
