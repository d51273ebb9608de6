"""What an endpoint is given, to run its operation with."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Concatenate, ParamSpec, TypeVar

import numpy as np
from fastapi import Depends, Path, Request, Response

from app.api.job import Job
from app.api.responses import Result, to_response
from app.operations.context import Context

Arguments = ParamSpec("Arguments")
T = TypeVar("T")


@dataclass(frozen=True)
class Caller:
    context: Context
    job: Job
    is_small: bool  # Whether the body is JSON of a few kilobytes at most.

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


async def current_caller(request: Request) -> Caller:
    caller: Caller = request.scope["caller"]
    return caller


Call = Annotated[Caller, Depends(current_caller)]
ModelId = Annotated[str, Path(description="A model's id or alias.")]
