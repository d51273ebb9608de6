"""How every endpoint runs: take a place, receive the body, then parse, work and serialise on a bounded thread.

FastAPI's own handler would read and parse a body of any size on the event loop before an endpoint could refuse it.
An endpoint is a plain function of `call`, and of `body`, `query` and path parameters where it has them. FastAPI
still routes to it, and documents it from that signature.
"""

from collections.abc import Callable, Coroutine
from contextlib import AsyncExitStack
from functools import cached_property
from typing import IO, Any, TypeVar, get_type_hints

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, create_model
from starlette.datastructures import FormData

from app.api.bodies import declared_size, is_form, receive_form, receive_json
from app.api.call import Context, Service
from app.api.parsing import fields_of, parse_form, parse_json, validate
from app.api.responses import json_response
from app.schemas.base import Options
from app.schemas.table import TableRequest
from app.settings import MIB

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])

_QUICK_BYTES = 16_384
_QUICK: set[Callable[..., Any]] = set()


def quick(endpoint: Endpoint) -> Endpoint:
    """Marks an endpoint whose work is slight whenever its JSON body is small."""
    _QUICK.add(endpoint)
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
        slight = self.endpoint in _QUICK and not form and size is not None and size <= _QUICK_BYTES
        lane = service.quick if slight else service.heavy
        async with AsyncExitStack() as held:
            held.enter_context(lane.places.one())
            if size is None or size > MIB:
                held.enter_context(service.uploads.one())
            received: FormData | IO[bytes] | None = None
            if self.body_shape:
                receive = receive_form if form else receive_json
                received = await held.enter_async_context(receive(request, service.settings))
            return await lane.run(lambda: self._work(request, service, received, arguments))

    def _work(
        self, request: Request, service: Service, received: FormData | IO[bytes] | None, arguments: dict[str, Any]
    ) -> Response:
        upload = None
        if self.body_shape and isinstance(received, FormData):
            arguments["body"], upload = parse_form(received, self.body_shape)
        elif self.body_shape and received is not None and not isinstance(received, FormData):
            arguments["body"] = parse_json(received.read(), self.body_shape)
        call = Context(request, service.settings, service.store, request.scope["owner"], upload)
        result: BaseModel | Response | None = self.endpoint(call=call, **arguments)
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
