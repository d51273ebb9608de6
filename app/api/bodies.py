"""Receiving a request's body, within its size and time limits."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from tempfile import SpooledTemporaryFile
from time import monotonic
from typing import IO

from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect, Request

from app.errors import Problem
from app.settings import MIB, Settings

# Room for a form's other fields beside its file.
_FORM_ALLOWANCE = MIB
# A body must keep up this many bytes a second, once its first timeout's worth of time has passed.
_SLOWEST = 50_000


def is_form(request: Request, *, forms_allowed: bool) -> bool:
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type == "multipart/form-data" and forms_allowed:
        return True
    if media_type == "application/json" or media_type.endswith("+json") or declared_size(request) == 0:
        return False
    forms = ", or multipart/form-data with the table in the field `file`" * forms_allowed
    raise Problem("unsupported_media_type", f"Send the body as Content-Type application/json{forms}.")


def declared_size(request: Request) -> int | None:
    """None for a chunked body."""
    return None if "transfer-encoding" in request.headers else int(request.headers.get("content-length", 0))


async def receive_small(request: Request, settings: Settings) -> bytes:
    with _coded_failures():
        return b"".join([chunk async for chunk in _chunks(request, settings, "max_json_bytes")])


@asynccontextmanager
async def receive_json(request: Request, settings: Settings) -> AsyncIterator[IO[bytes]]:
    """On disk if it is large, so that waiting requests hold little memory."""
    with SpooledTemporaryFile(MIB) as file:
        with _coded_failures():
            async for chunk in _chunks(request, settings, "max_json_bytes"):
                file.write(chunk)
        file.seek(0)
        yield file


@asynccontextmanager
async def receive_form(request: Request, settings: Settings) -> AsyncIterator[FormData]:
    chunks = _chunks(request, settings, "max_file_bytes", _FORM_ALLOWANCE)
    with _coded_failures():
        form = await MultiPartParser(
            request.headers, chunks, max_files=1, max_fields=2 * settings.max_design_columns
        ).parse()
    try:
        if any(isinstance(part, UploadFile) and (part.size or 0) > settings.max_file_bytes for part in form.values()):
            raise _too_large(settings, "max_file_bytes")
        if sum(len(part) for _, part in form.multi_items() if isinstance(part, str)) > _FORM_ALLOWANCE:
            raise Problem("too_large", "The form's fields hold over 1 MiB. Send the table as the file `file`.")
        yield form
    finally:
        await form.close()


async def _chunks(request: Request, settings: Settings, limit: str, allowance: int = 0) -> AsyncGenerator[bytes]:
    most, patience = getattr(settings, limit) + allowance, settings.upload_timeout_seconds
    if (declared_size(request) or 0) > most:
        raise _too_large(settings, limit)
    size, start, more = 0, monotonic(), True
    while more:
        async with asyncio.timeout(min(patience, start + patience + size / _SLOWEST - monotonic())):
            message = await request.receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        chunk, more = message.get("body", b""), message.get("more_body", False)
        if (size := size + len(chunk)) > most:
            raise _too_large(settings, limit)
        yield chunk


@contextmanager
def _coded_failures() -> Iterator[None]:
    try:
        yield
    except (TimeoutError, ClientDisconnect):
        raise Problem("upload_timeout", "The body stalled or came too slowly. Send it again.") from None
    except MultiPartException as error:
        raise Problem("malformed_body", f"The multipart body cannot be read. {error.message}") from None


def _too_large(settings: Settings, limit: str) -> Problem:
    advice = "Upload the table as a file." if limit == "max_json_bytes" else "Send fewer columns, or use Parquet."
    size = f"{getattr(settings, limit):,} bytes (FITLINE_{limit.upper()})"
    return Problem("too_large", f"The body is over the limit of {size}. {advice}")
