"""Working on a large file while it arrives.

The request is begun with the fields that came before its file. That attempt counts only if no field follows, and what
it assumed of the file holds. Otherwise the request is begun again, so the answer never depends on the timing.
"""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import Response
from starlette.datastructures import FormData, UploadFile
from starlette.types import Message, Receive

from app.api.bodies import Body
from app.api.capacity import FairSemaphore
from app.api.work import Work
from app.settings import MIB
from app.tables.formats.shared_file import ArrivingFile

Respond = Callable[[FormData, Work, ArrivingFile | None], Coroutine[Any, Any, Response]]

# A smaller file has arrived before its first part could be parsed.
_SMALLEST_FILE = 16 * MIB


class HeadStart:
    def __init__(
        self, body: Body, receive: Receive, heavy: FairSemaphore, new_work: Callable[[Receive], Work], respond: Respond
    ) -> None:
        self._body, self._receive, self._heavy, self._new_work, self._respond = body, receive, heavy, new_work, respond
        self._early: _EarlyAttempt | None = None
        self._received = asyncio.Event()

    async def response(self) -> Response:
        """Receives the form, and answers it."""
        try:
            form = await self._body.form(self._on_progress)
            self._received.set()
            if self._early and (response := await self._early.response(form)):
                return response
        finally:
            if self._early:
                await self._early.stop()
        with self._new_work(self._receive) as work:
            return await self._respond(form, work, None)

    def _on_progress(self, so_far: FormData) -> None:
        if not isinstance(part := so_far.get("file"), UploadFile):
            return
        size, expected_size = part.size or 0, self._body.expected_size
        if self._early:
            self._early.file.grow(size)
        elif size > MIB and expected_size - size > _SMALLEST_FILE and self._heavy.is_free():
            file = ArrivingFile(part.file, expected_size, self._heavy.is_awaited)
            file.grow(size)
            self._early = _EarlyAttempt(so_far, file, self._new_work(self._receive_after_body), self._respond)

    async def _receive_after_body(self) -> Message:
        """Slow work listens for its client's leaving, and must not take a piece of the body."""
        await self._received.wait()
        return await self._receive()


class _EarlyAttempt:
    def __init__(self, form: FormData, file: ArrivingFile, work: Work, respond: Respond) -> None:
        self.file, self._form = file, form
        self._work: Work | None = work
        self._task = asyncio.create_task(self._run(work, respond))

    async def response(self, form: FormData) -> Response | None:
        """The attempt's answer or its refusal, now that the whole `form` has come. None if it does not count."""
        if not self._work or len(form.multi_items()) > len(self._form.multi_items()):
            return None
        self._work.restart_clock()
        self.file.grow(getattr(form["file"], "size", 0), is_complete=True)
        await asyncio.wait([self._task])
        return self._task.result() if self.file.is_confirmed else None

    async def stop(self) -> None:
        """Returns once the attempt has let go of the file."""
        self.file.abandon()
        await asyncio.gather(self._task, return_exceptions=True)

    async def _run(self, work: Work, respond: Respond) -> Response | None:
        try:
            with work:
                return await respond(self._form, work, self.file)
        except Exception:
            if self.file.is_confirmed:
                raise
            self._work = None  # The work's error holds what was parsed, and the rest of the file may be long in coming.
            return None
