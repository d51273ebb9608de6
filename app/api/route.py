"""What happens to every request before FastAPI's own handler gets it.

Left to itself, that handler would read a body of any size, and parse it on the event loop; and it cannot take either
JSON or a form for one endpoint. So the body is received and parsed here, and handed on ready-made.
"""

from collections.abc import Callable, Coroutine
from contextlib import ExitStack
from functools import partial
from typing import IO, Any, get_type_hints

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, create_model
from starlette.datastructures import FormData
from starlette.types import Receive

from app.api.bodies import Body
from app.api.call import Call
from app.api.head_start import HeadStart
from app.api.parsing import clean_query, parse_form, parse_json
from app.api.service import Service
from app.api.work import Work
from app.engine.supervision import checkpoint
from app.formula.rewriting import suggesting
from app.lazy import lazy
from app.operations.context import Context
from app.schemas.base import Options
from app.schemas.table import FileOptions, TableRequest
from app.tables.formats.shared_file import ArrivingFile
from app.tables.formats.upload import Upload

# Each string in a body may become a level, and so a column of a design.
_SMALL_BODY, _FEW_STRINGS = 65_536, 100
_FILE_FIELDS = tuple(FileOptions.model_fields)


def new_router(tag: str) -> APIRouter:
    # `Body` checks the media type, so FastAPI need not.
    return APIRouter(route_class=Route, tags=[tag], strict_content_type=False)


class Route(APIRoute):
    """An endpoint names its body `body`, and its query either `query`, for a model of it, or `format`."""

    @lazy
    def takes_table(self) -> bool:
        return issubclass(self._shapes.get("body", Options), TableRequest)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        fastapi_handler = super().get_route_handler()

        async def handle(request: Request) -> Response:
            service: Service = request.app.state.service
            headers: dict[str, str] = request.scope["header_values"]
            query = clean_query(request, headers.get("accept", ""), self._query_shape)

            def new_work(receive: Receive) -> Work:
                return Work(
                    service.capacity, receive, service.settings.max_request_seconds, takes_jobs=self._takes_jobs
                )

            async def respond(body: BaseModel | None, upload: Upload | None, work: Work, *, is_small: bool) -> Response:
                context = Context(request.scope["caller"], service.resources, upload)
                with suggesting(body, self._query_fields + (_FILE_FIELDS if upload else ())):
                    call = Call(request, query, body, context, work, is_small=is_small)
                    if self._needs_only_its_body and not query:
                        response: Response = await self.endpoint(call, body)
                        return response
                    return await fastapi_handler(call)

            async def respond_to_form(form: FormData, work: Work, arriving: ArrivingFile | None) -> Response:
                return await respond(*parse_form(form, self._shapes["body"], arriving), work, is_small=False)

            with ExitStack() as resources:
                body = Body(request, headers, service, resources)
                if "body" in self._shapes and body.is_form(allowed=self.takes_table):
                    heavy = service.capacity.heavy
                    return await HeadStart(body, request.receive, heavy, new_work, respond_to_form).response()
                with new_work(request.receive) as work:
                    parsed, is_small = await self._receive_json(body, work)
                    return await respond(parsed, None, work, is_small=is_small)

        return handle

    async def _receive_json(self, body: Body, work: Work) -> tuple[BaseModel | None, bool]:
        """The parsed body, and whether it is small."""
        if (shape := self._shapes.get("body")) is None:
            return None, True
        received = await body.json()
        if body.size <= _SMALL_BODY:
            raw = _whole(received)
            return parse_json(raw, shape), raw.count(b'"') <= 2 * _FEW_STRINGS
        return await work.run(partial(_parse_large, received, body.size, shape)), False

    @lazy
    def _needs_only_its_body(self) -> bool:
        """Whether, without a query, FastAPI has nothing to parse or write. It would take a tenth of a small request."""
        return self._shapes.keys() - {"format"} == {"call", "body", "return"} and self._shapes["return"] is Response

    @lazy
    def _takes_jobs(self) -> bool:
        return 202 in self.responses

    @lazy
    def _shapes(self) -> dict[str, Any]:
        return get_type_hints(self.endpoint)

    @lazy
    def _query_fields(self) -> tuple[str, ...]:
        return tuple(self._query_shape.model_fields)

    @lazy
    def _query_shape(self) -> type[BaseModel]:
        fields: dict[str, Any] = {"format": self._shapes["format"]} if "format" in self._shapes else {}
        return self._shapes.get("query") or create_model("Query", **fields)


def _whole(received: bytes | IO[bytes]) -> bytes:
    if isinstance(received, bytes):
        return received
    received.seek(0)
    return received.read()


def _parse_large(received: bytes | IO[bytes], size: int, shape: type[BaseModel]) -> BaseModel:
    checkpoint(cells=size / 4)
    return parse_json(_whole(received), shape)
