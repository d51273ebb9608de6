"""What surrounds every request: its id, access, problems, a log line and metrics."""

import asyncio
import errno
import logging
import re
import secrets
from contextlib import suppress
from time import perf_counter

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api import metrics
from app.api.access import Access
from app.api.responses import problem_response
from app.errors import Problem
from app.logs import describe, log_event
from app.settings import Settings

_REQUEST_ID = re.compile(r"[A-Za-z0-9._-]{1,64}")
_LINGER_SECONDS = 5


class Envelope:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._access = app, Access(settings)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        start, headers = perf_counter(), Headers(scope=scope)
        exchange = _Exchange(scope, headers, receive, send)
        failure: dict[str, object] = {}
        try:
            scope["owner"] = self._access.owner(scope, headers)
            await self._app(scope, exchange.receive, exchange.send)
        except Exception as error:
            problem = _as_problem(error)
            failure = {"code": problem.code, **(describe(error) if problem.code == "internal_error" else {})}
            if not exchange.status:
                await problem_response(problem, exchange.request_id)(scope, receive, exchange.send)
        seconds, route = perf_counter() - start, getattr(scope.get("route"), "path", "unmatched")
        metrics.record(scope["method"], route, exchange.status, seconds)
        log_event(
            logging.ERROR if exchange.status >= 500 else logging.INFO,
            "request",
            request_id=exchange.request_id,
            method=scope["method"],
            route=route,
            status=exchange.status,
            seconds=round(seconds, 6),
            caller=scope.get("owner") or None,
            **failure,
        )
        await exchange.finish()


class _Exchange:
    def __init__(self, scope: Scope, headers: Headers, receive: Receive, send: Send) -> None:
        given = headers.get("x-request-id", "")
        self.request_id = scope["request_id"] = given if _REQUEST_ID.fullmatch(given) else secrets.token_hex(12)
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
            message["headers"] = [*message["headers"], *extra, *[(b"connection", b"close")] * self._unread]
        elif self._unread:
            message["more_body"] = True
        await self._send(message)

    async def finish(self) -> None:
        """Many clients read no answer until they have sent everything. Closing on them would hide the refusal."""
        if self._unread and self.status:
            with suppress(TimeoutError):
                async with asyncio.timeout(0 if self.status == 408 else _LINGER_SECONDS):
                    while (await self._receive()).get("more_body"):
                        pass
            await self._send({"type": "http.response.body"})


async def routing_problem(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    problem = Problem("not_found", "There is no such path. /docs lists them.")
    if error.status_code == 405:
        problem = Problem("method_not_allowed", "This path does not take that method. See /docs.")
    return problem_response(problem, request.scope["request_id"], error.headers)


def _as_problem(error: Exception) -> Problem:
    match error:
        case Problem():
            return error
        case RecursionError():
            return Problem("limit_exceeded", "The formula is nested too deeply. Flatten it.")
        case MemoryError():
            return Problem("busy", "The service ran short of memory, and nothing was done. Try again, or send less.")
        case OSError(errno=errno.ENOSPC | errno.EDQUOT | errno.EFBIG):
            return Problem("store_full", "The disk for temporary files is full, and nothing was done. Add space.")
    return Problem("internal_error", "The service has a fault. Please report it with this request's id.")
