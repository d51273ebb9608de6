"""What happens to every request before FastAPI's own handler gets it.

Left to itself, that handler would read a body of any size, and parse it on the event loop; and it cannot take either
JSON or a form for one endpoint. So the body is received and parsed here, and handed on ready-made.
"""

from collections.abc import Callable, Coroutine
from contextlib import ExitStack
from functools import cached_property, partial
from typing import IO, Any, get_type_hints

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.datastructures import Headers, QueryParams

from app.api.bodies import Body
from app.api.call import Caller
from app.api.job import Job
from app.api.parsing import clean_query, parse_form, parse_json
from app.api.service import Service
from app.engine.supervision import checkpoint
from app.operations.context import Context
from app.schemas.base import Options
from app.schemas.table import TableRequest
from app.tables.formats.upload import Upload

_SMALL_BODY = 65_536
_JSON_HEADER = (b"content-type", b"application/json")


def new_router(tag: str) -> APIRouter:
    return APIRouter(route_class=Route, tags=[tag])


class Route(APIRoute):
    """An endpoint names its body `body`, and the model of its query parameters `query`."""

    @cached_property
    def takes_table(self) -> bool:
        return issubclass(self._shapes.get("body", Options), TableRequest)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        fastapi_handler = super().get_route_handler()

        async def handle(request: Request) -> Response:
            service: Service = request.app.state.service
            query = clean_query(request, self._shapes.get("query", Options))
            job = Job(service.capacity, request.receive, service.settings.max_request_seconds)
            with ExitStack() as resources:
                resources.callback(job.close)
                body, upload, is_small = await self._receive(Body(request, service, resources), job)
                context = Context(request.scope["owner"], service.store, service.settings, upload)
                request.scope["caller"] = Caller(context, job, is_small)
                return await fastapi_handler(_ParsedRequest(request, query, body))

        return handle

    async def _receive(self, body: Body, job: Job) -> tuple[BaseModel | None, Upload | None, bool]:
        """The parsed body, its file, and whether it is small JSON."""
        if (shape := self._shapes.get("body")) is None:
            return None, None, True
        if body.is_form(allowed=self.takes_table):
            return *parse_form(await body.form(), shape), False
        received = await body.json()
        if body.size <= _SMALL_BODY:
            return _parse(received, shape), None, True
        return await job.run(partial(_parse, received, shape)), None, False

    @cached_property
    def _shapes(self) -> dict[str, type[BaseModel]]:
        return {name: hint for name, hint in get_type_hints(self.endpoint).items() if name in ("body", "query")}


class _ParsedRequest(Request):
    """The request as if its body had been JSON, and had just been parsed."""

    def __init__(self, request: Request, query: QueryParams, body: BaseModel | None) -> None:
        super().__init__(request.scope, request.receive)
        self._headers = Headers(raw=[_JSON_HEADER, *request.scope["headers"]])
        self._query_params, self._body, self._json = query, b"{}", body


def _parse(received: bytes | IO[bytes], shape: type[BaseModel]) -> BaseModel:
    checkpoint(cells=(len(received) if isinstance(received, bytes) else received.tell()) / 4)
    if not isinstance(received, bytes):
        received.seek(0)
        received = received.read()
    return parse_json(received, shape)
