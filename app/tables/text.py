"""An uploaded text file, as UTF-8."""

import codecs
import io
import math
import shutil
from collections.abc import Iterator
from tempfile import SpooledTemporaryFile
from typing import IO

import charset_normalizer

from app.errors import Problem, invalid_field

BLOCK = 2**20
_HEAD_LINES = 120
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def blocks(file: IO[bytes], start: int = 0) -> Iterator[bytes]:
    file.seek(start)
    while block := file.read(BLOCK):
        yield block


def detect_encoding(file: IO[bytes]) -> str:
    # Blocks of plain ASCII say nothing, and a large file need not be held in memory for them.
    telling = b"".join(block for at, block in enumerate(blocks(file)) if at == 0 or not block.isascii())
    matches = charset_normalizer.from_bytes(telling, cp_isolation=_ENCODINGS, threshold=math.inf)
    # In our order, not the library's: it ranks cp1252 over UTF-8 for a table with a lone € or − in it.
    encoding = next(
        (name for name in _ENCODINGS if any(name in match.could_be_from_charset for match in matches)), None
    )
    if encoding is None:
        detail = "The file is not xlsx, Parquet, or text in UTF-8, UTF-16 or cp1252. Save it as one, or set `encoding`."
        raise Problem("invalid_table", detail)
    return codecs.lookup(encoding).name


def to_utf8(file: IO[bytes], encoding: str) -> IO[bytes]:
    file.seek(0)
    copy = SpooledTemporaryFile(BLOCK)  # noqa: SIM115 (it lives as long as its table)
    try:
        reader = io.TextIOWrapper(file, encoding, newline="")
        shutil.copyfileobj(reader, codecs.getwriter("utf-8")(copy))
    except LookupError:
        raise invalid_field("encoding", f"'{encoding}' is not a known text encoding.") from None
    except UnicodeError:
        raise Problem("invalid_table", f"The file is not valid {encoding} text. Set `encoding` to its own.") from None
    reader.detach()
    return copy


def first_lines(file: IO[bytes], extra: int) -> list[bytes]:
    """Whole lines from the start, with their ends: enough to tell the layout."""
    file.seek(0)
    head = file.read(BLOCK)
    lines = head.splitlines(keepends=True)
    return (lines[:-1] if len(head) == BLOCK and len(lines) > 1 else lines)[: _HEAD_LINES + extra]


def squeeze_blanks(file: IO[bytes], start: int) -> IO[bytes]:
    """A copy from `start` on, with one blank between cells and none around a line."""
    file.seek(start)
    copy = SpooledTemporaryFile(BLOCK)  # noqa: SIM115 (it lives as long as its table)
    while chunk := b"".join(file.readlines(BLOCK)):
        copy.write(b"\n".join(b" ".join(line.split()) for line in chunk.splitlines()) + b"\n")
    return copy
