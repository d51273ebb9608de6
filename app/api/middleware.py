"""What surrounds every request: its id, access, problems, a log line and metrics."""

import asyncio
import logging
import random
import re
from contextlib import suppress
from time import perf_counter

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Match
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.access import ANONYMOUS, Access
from app.api.parsing import invalid_request
from app.api.responses import problem_response
from app.api.service import Service
from app.errors import Problem, as_problem
from app.logs import log_event
from app.operations.failures import for_the_log

_REQUEST_ID = re.compile(r"[A-Za-z0-9._-]{1,64}")
_LINGER_SECONDS = 5
_CLIENT_LEFT = 499  # As nginx logs it. It is never sent.


class Envelope:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._access, self._metrics = app, Access(service.settings), service.metrics
        self._prefix = service.settings.path_prefix

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        start = perf_counter()
        # The first of each name, as a dict: asking Starlette's own for a header that is absent is slow.
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in reversed(scope["headers"])}
        scope["header_values"] = headers
        exchange = _Exchange(scope, headers, receive, send)
        failure: dict[str, object] = {}
        self._add_prefix(scope)
        try:
            scope["caller"] = self._access.caller(scope, headers)
            await self._app(scope, exchange.receive, exchange.send)
        except ClientDisconnect:
            exchange.status = exchange.status or _CLIENT_LEFT
        except Exception as error:
            problem = as_problem(error)
            failure = for_the_log(problem, error)
            if not exchange.status:
                await problem_response(problem, exchange.request_id)(scope, receive, exchange.send)
        seconds, route = perf_counter() - start, getattr(scope.get("route"), "path", "unmatched")
        self._metrics.record(scope["method"], route, exchange.status, seconds)
        log_event(
            logging.ERROR if exchange.status >= 500 else logging.INFO,
            "request",
            request_id=exchange.request_id,
            method=scope["method"],
            route=route,
            status=exchange.status,
            seconds=round(seconds, 6),
            caller=scope.get("caller", ANONYMOUS).name or None,
            **failure,
        )
        await exchange.finish()

    def _add_prefix(self, scope: Scope) -> None:
        """The proxy in front may or may not have taken it off."""
        scope["root_path"] = self._prefix or scope.get("root_path", "")
        if self._prefix and not f"{scope['path']}/".startswith(f"{self._prefix}/"):
            scope["path"] = self._prefix + scope["path"]


class _Exchange:
    def __init__(self, scope: Scope, headers: dict[str, str], receive: Receive, send: Send) -> None:
        given = headers.get("x-request-id", "")
        self.request_id = scope["request_id"] = given if _REQUEST_ID.fullmatch(given) else random.randbytes(12).hex()
        self.status = 0
        self._receive, self._send = receive, send
        self._unread = headers.get("content-length", "0") != "0" or "transfer-encoding" in headers

    async def receive(self) -> Message:
        message = await self._receive()
        self._unread = message.get("more_body", False)
        return message

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self.status = message["status"]
            self._unread &= self.status >= 400
            extra = [(b"x-request-id", self.request_id.encode()), (b"x-content-type-options", b"nosniff")]
            if self._unread:
                extra.append((b"connection", b"close"))
            message["headers"] = [*message["headers"], *extra]
        elif self._unread:
            message["more_body"] = True
        await self._send(message)

    async def finish(self) -> None:
        """Many clients read no answer until they have sent everything. Closing on them would hide the refusal."""
        if self._unread and self.status not in (0, _CLIENT_LEFT):
            with suppress(TimeoutError):
                async with asyncio.timeout(0 if self.status == 408 else _LINGER_SECONDS):
                    while (await self._receive()).get("more_body"):
                        pass
            await self._send({"type": "http.response.body"})


async def routing_problem(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    if error.status_code != 405:
        return problem_response(
            Problem("not_found", "There is no such path. /docs lists them."), request.scope["request_id"]
        )
    # Starlette names the methods of only the first route that has this path.
    routes = [route for route in request.app.routes if route.matches(request.scope)[0] != Match.NONE]
    allowed = ", ".join(sorted({method for route in routes for method in getattr(route, "methods", ["GET"])}))
    problem = Problem("method_not_allowed", f"This path takes only {allowed}. See /docs.")
    return problem_response(problem, request.scope["request_id"], {"Allow": allowed})


async def validation_problem(_request: Request, error: Exception) -> Response:
    """FastAPI's own complaints, about a path or a query, go the way of every other problem."""
    assert isinstance(error, RequestValidationError)
    raise invalid_request([fault | {"loc": fault["loc"][1:]} for fault in error.errors()])
