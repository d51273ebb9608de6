"""Receiving a request's body, within its size and time limits."""

import asyncio
import zlib
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from contextlib import ExitStack
from tempfile import SpooledTemporaryFile
from time import monotonic
from typing import IO

from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect, Request

from app.api.service import Service
from app.errors import Problem
from app.settings import MIB

# Room for a form's other fields beside its file.
_FORM_ALLOWANCE = MIB
# A body must keep up this many bytes a second, once its first timeout's worth of time has passed.
_SLOWEST = 50_000


class Body:
    """What it takes, a temporary file and a place among the large uploads, is freed when `resources` is closed."""

    def __init__(self, request: Request, headers: Mapping[str, str], service: Service, resources: ExitStack) -> None:
        self._request, self._settings, self._resources = request, service.settings, resources
        self._uploads = service.capacity.uploads
        self._media_type = headers.get("content-type", "").partition(";")[0].strip().lower()
        self._declared_size = int(headers.get("content-length", 0))
        self._is_empty = not self._declared_size and "transfer-encoding" not in headers
        self._encoding = headers.get("content-encoding", "identity").strip().lower()
        self.size = 0  # So far, and once unpacked.

    def is_form(self, *, allowed: bool) -> bool:
        """Raises unless the body is JSON, or a form where one is `allowed`."""
        if self._encoding not in ("identity", "gzip", "x-gzip"):
            raise Problem("unsupported_media_type", "Send the body with Content-Encoding gzip, or with none.")
        if self._media_type == "multipart/form-data" and allowed:
            return True
        if self._media_type == "application/json" or self._media_type.endswith("+json") or self._is_empty:
            return False
        forms = ", or multipart/form-data with the table in the field `file`" if allowed else ""
        raise Problem("unsupported_media_type", f"Send the body as Content-Type application/json{forms}.")

    async def json(self) -> bytes | IO[bytes]:
        """The bytes if they came at once. Otherwise a file, so that waiting requests hold little memory."""
        if self._has_arrived():  # As small bodies have. No wait is then left to limit, and a timer would cost a tenth.
            raw: bytes = (await self._request.receive()).get("body", b"")
            self.size = len(raw)
            return raw
        chunks = self._chunks("max_json_bytes")
        first = await anext(chunks, b"")
        file = None
        async for chunk in chunks:
            if file is None:
                file = self._resources.enter_context(SpooledTemporaryFile(MIB))  # noqa: SIM115
                file.write(first)
            file.write(chunk)
        return file or first

    @property
    def expected_size(self) -> int:
        """The body's size once unpacked; 0 if that cannot be known ahead."""
        return self._declared_size if self._encoding == "identity" else 0

    async def form(self, on_progress: Callable[[FormData], None]) -> FormData:
        """`on_progress` is given the form so far, whenever a piece of its file has been written."""

        async def pieces() -> AsyncGenerator[bytes]:
            async for piece in _in_large_pieces(self._chunks("max_file_bytes", _FORM_ALLOWANCE)):
                yield piece
                if (part := parser._current_part).file:  # Starlette lists a part only at its end.
                    on_progress(FormData([*parser.items, (part.field_name, part.file)]))

        settings = self._settings
        parser = MultiPartParser(
            self._request.headers, pieces(), max_files=1, max_fields=2 * settings.max_design_columns
        )
        try:
            form = await parser.parse()
        except MultiPartException as error:
            raise Problem("malformed_body", f"The multipart body cannot be read. {error.message}") from None
        files = [part for _, part in form.multi_items() if isinstance(part, UploadFile)]
        for file in files:
            self._resources.callback(file.file.close)
        if any((file.size or 0) > settings.max_file_bytes for file in files):
            raise self._too_large("max_file_bytes")
        if sum(len(part) for _, part in form.multi_items() if isinstance(part, str)) > _FORM_ALLOWANCE:
            raise Problem("too_large", "The form's fields hold over 1 MiB. Send the table as the file `file`.")
        return form

    def _has_arrived(self) -> bool:
        fits = self._encoding == "identity" and 0 < self._declared_size <= min(MIB, self._settings.max_json_bytes)
        return fits and self._request.scope.get("state", {}).get("has_arrived", False)

    async def _chunks(self, limit: str, allowance: int = 0) -> AsyncGenerator[bytes]:
        most = getattr(self._settings, limit) + allowance
        if self._declared_size > most:
            raise self._too_large(limit)
        if self._declared_size > MIB:
            self._uploads.require_room()
        received = self._received(limit, most)
        async for chunk in received if self._encoding == "identity" else _gunzipped(received):
            # A place is taken for bytes that have come, not for those that are only promised.
            if self.size <= MIB < self.size + len(chunk):
                self._resources.enter_context(self._uploads.one())
            self.size += len(chunk)
            if self.size > most:
                raise self._too_large(limit)
            yield chunk

    async def _received(self, limit: str, most: int) -> AsyncIterator[bytes]:
        patience, size, start, more = self._settings.upload_timeout_seconds, 0, monotonic(), not self._is_empty
        while more:
            try:
                async with asyncio.timeout(min(patience, start + patience + size / _SLOWEST - monotonic())):
                    message = await self._request.receive()
            except TimeoutError:
                raise Problem("upload_timeout", "The body stalled or came too slowly. Send it again.") from None
            if message["type"] == "http.disconnect":
                raise ClientDisconnect
            chunk, more = message.get("body", b""), message.get("more_body", False)
            if (size := size + len(chunk)) > most:
                raise self._too_large(limit)
            yield chunk

    def _too_large(self, limit: str) -> Problem:
        advice = "Upload the table as a file." if limit == "max_json_bytes" else "Send fewer columns, or use Parquet."
        size = f"{getattr(self._settings, limit):,} bytes (FITLINE_{limit.upper()})"
        return Problem("too_large", f"The body is over the limit of {size}. {advice}")


async def _in_large_pieces(chunks: AsyncIterator[bytes]) -> AsyncGenerator[bytes]:
    """Starlette goes to a thread to write each piece of a file."""
    pieces, size = [], 0
    async for chunk in chunks:
        pieces.append(chunk)
        if (size := size + len(chunk)) >= MIB:
            yield b"".join(pieces)
            pieces, size = [], 0
    yield b"".join(pieces)


async def _gunzipped(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """Unpacks a gzip body in pieces of a bounded size, and lets other requests run after each."""
    unpacker = zlib.decompressobj(wbits=31)
    try:
        async for chunk in chunks:
            while chunk:
                if unpacker.eof:  # Another member follows.
                    unpacker = zlib.decompressobj(wbits=31)
                yield unpacker.decompress(chunk, MIB)
                chunk = unpacker.unconsumed_tail or unpacker.unused_data
                await asyncio.sleep(0)
        yield unpacker.flush()
    except zlib.error:
        raise Problem("malformed_body", "The body is not valid gzip.") from None
    if not unpacker.eof:
        raise Problem("malformed_body", "The gzip body is cut short.")
