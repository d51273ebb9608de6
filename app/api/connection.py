"""uvicorn's HTTP protocol, with the two time limits that it lacks: on a request's head, and on reading an answer."""

import asyncio
from time import monotonic

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from app.api.service import Service

_WATCH_SECONDS = 0.25
_PATIENCE_AT_SHUTDOWN = 1


class Connection(HttpToolsProtocol):
    _head_timer: asyncio.TimerHandle | None = None
    _in_head = _watching_reader = False
    _unsent, _last_progress = 0, 0.0

    @property
    def _service(self) -> Service:
        service: Service = self.app_state["service"]
        return service

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._await_head(self.timeout_keep_alive)

    def connection_lost(self, exc: Exception | None) -> None:
        self._await_head(None)
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        was_in_head = self._in_head
        super().data_received(data)
        if self._in_head and not was_in_head:  # Nearly every head comes whole, and needs no timer.
            self._await_head(self._service.settings.upload_timeout_seconds)

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._in_head = True

    def on_headers_complete(self) -> None:
        self._in_head = False
        self._await_head(None)
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        super().on_message_complete()
        self.scope["state"]["has_arrived"] = True

    def pause_writing(self) -> None:
        super().pause_writing()
        self._start_watching_reader()

    def shutdown(self) -> None:
        self._service.capacity.begin_shutdown()
        super().shutdown()
        self._start_watching_reader()

    def _await_head(self, seconds: float | None) -> None:
        if self._head_timer:
            self._head_timer.cancel()
        self._head_timer = None if seconds is None else self.loop.call_later(seconds, self.transport.close)

    def _start_watching_reader(self) -> None:
        self._last_progress = monotonic()
        if not self._watching_reader:
            self._watch_reader()

    def _watch_reader(self) -> None:
        """Drops a client that has stopped reading, and with it the answer's memory or file."""
        if (unsent := self.transport.get_write_buffer_size()) != self._unsent:
            self._unsent, self._last_progress = unsent, monotonic()
        service = self._service
        patience = _PATIENCE_AT_SHUTDOWN if service.capacity.stopping_since else service.settings.upload_timeout_seconds
        self._watching_reader = unsent > 0 and monotonic() - self._last_progress < patience
        if self._watching_reader:
            self.loop.call_later(_WATCH_SECONDS, self._watch_reader)
        elif unsent:
            self.transport.abort()
