"""How every endpoint runs: take a place, receive the body, then do the work on one of a few threads.

FastAPI's own handler would read and parse a body of any size on the event loop before an endpoint could refuse it.
An endpoint is a plain function of `call`, and of `body`, `query` and path parameters where it has them. FastAPI
still routes to it, and documents it from that signature.
"""

from collections.abc import Callable, Coroutine
from contextlib import nullcontext
from functools import cached_property, partial
from typing import IO, Any, TypeVar, get_type_hints

import numpy as np
from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, create_model
from starlette.datastructures import FormData

from app.api.bodies import declared_size, is_form, receive_form, receive_json, receive_small
from app.api.call import Context
from app.api.parsing import fields_of, parse_form, parse_json, validate
from app.api.responses import json_response
from app.api.service import Service
from app.errors import Problem
from app.schemas.base import Options
from app.schemas.table import TableRequest
from app.settings import MIB

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])

_SMALL_BODY = 65_536
_QUICK: set[Callable[..., Any]] = set()
_INSTANT: set[Callable[..., Any]] = set()


def quick(endpoint: Endpoint) -> Endpoint:
    """With a small body, this endpoint does not queue behind heavy work."""
    _QUICK.add(endpoint)
    return endpoint


def instant(endpoint: Endpoint) -> Endpoint:
    """With a small body, this endpoint is first tried on the event loop, under limits that keep it to milliseconds.

    Handing such work to a thread would take longer than the work. Past those limits it starts again on a thread.
    """
    _INSTANT.add(endpoint)
    return endpoint


def new_router(tag: str) -> APIRouter:
    return APIRouter(route_class=Route, tags=[tag])


class Route(APIRoute):
    @cached_property
    def body_shape(self) -> type[BaseModel] | None:
        return self._hints.get("body")

    @cached_property
    def takes_table(self) -> bool:
        return self.body_shape is not None and issubclass(self.body_shape, TableRequest)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        return self._handle

    async def _handle(self, request: Request) -> Response:
        service: Service = request.app.state.service
        arguments = self._url_arguments(request)
        form = self.body_shape is not None and is_form(request, forms_allowed=self.takes_table)
        size = declared_size(request) if self.body_shape else 0
        if form or size is None or size > _SMALL_BODY:
            return await self._handle_large(request, service, arguments, form=form, size=size)
        lane = service.quick if self.endpoint in _QUICK else service.heavy
        with lane.places.one():
            raw = await receive_small(request, service.settings) if size else b""
            body = parse_json(raw, self.body_shape) if self.body_shape else None
            work = partial(self._work, arguments=arguments, body=body)
            if self.endpoint in _INSTANT and not request.scope["query_string"]:
                try:
                    with np.errstate(all="ignore"):
                        return work(Context(request, service.slight, service.store, on_loop=True))
                except Problem as problem:
                    if problem.code != "limit_exceeded":
                        raise
            return await lane.run(partial(work, Context(request, service.settings, service.store)))

    async def _handle_large(
        self, request: Request, service: Service, arguments: dict[str, Any], *, form: bool, size: int | None
    ) -> Response:
        shape, settings = self._hints["body"], service.settings

        def work(received: FormData | IO[bytes]) -> Response:
            if isinstance(received, FormData):
                body, upload = parse_form(received, shape)
            else:
                body, upload = parse_json(received.read(), shape), None
            return self._work(Context(request, settings, service.store, upload), arguments, body)

        with service.heavy.places.one(), service.uploads.one() if size is None or size > MIB else nullcontext():
            async with (receive_form if form else receive_json)(request, settings) as received:
                return await service.heavy.run(partial(work, received))

    def _work(self, call: Context, arguments: dict[str, Any], body: BaseModel | None) -> Response:
        result: BaseModel | Response | None = self.endpoint(call=call, **arguments, **{"body": body} if body else {})
        if result is None:
            return Response(status_code=204)
        return result if isinstance(result, Response) else json_response(result)

    def _url_arguments(self, request: Request) -> dict[str, Any]:
        arguments = dict(validate(request.path_params, self._path_shape)) if request.path_params else {}
        shape = self._hints.get("query", Options)
        query = validate(fields_of(request.query_params, shape) if request.scope["query_string"] else {}, shape)
        return arguments | {"query": query} if "query" in self._hints else arguments

    @cached_property
    def _hints(self) -> dict[str, Any]:
        return get_type_hints(self.endpoint)

    @cached_property
    def _path_shape(self) -> type[BaseModel]:
        return create_model("Path", **{name: self._hints[name] for name in self.param_convertors})
