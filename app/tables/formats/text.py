"""An uploaded text file, as UTF-8 with CSV's own quoting."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from tempfile import SpooledTemporaryFile
from typing import IO

import chardet
import pyarrow as pa

from app.engine.supervision import checkpoint
from app.errors import Problem, invalid_field

BLOCK = 2**20
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
_CONTROLS = bytes(code for code in range(32) if code not in b"\t\n\r")
_MOST_HEAD_LINES = 5_000


def blocks(file: IO[bytes], start: int = 0, *, holds_lock: bool = False) -> Iterator[bytes]:
    file.seek(start)
    while block := file.read(BLOCK):
        checkpoint(holds_lock=holds_lock)
        yield block


def line_blocks(file: IO[bytes], start: int = 0) -> Iterator[bytes]:
    """Blocks that end at the end of a line."""
    return (block + file.readline() for block in blocks(file, start))


def spooled(pieces: Iterable[bytes]) -> IO[bytes]:
    """The pieces in a temporary file, which lasts as long as it is referred to."""
    file = SpooledTemporaryFile(BLOCK)  # noqa: SIM115
    for piece in pieces:
        file.write(piece)
    file.seek(0)
    return file


def detect_encoding(file: IO[bytes]) -> str:
    """Python's name for the file's encoding."""
    # The detector would take longer over a large file than the fit does, so it sees no more than it needs.
    is_valid = all(map(bytes.isascii, blocks(file))) or all(map(_is_utf8, line_blocks(file)))
    size = 2**14 if is_valid else file.tell()
    file.seek(0)
    raw = file.read(size)
    # Text has a line of names that is clean, whatever its notes hold. In binary files and UTF-16 no line is.
    if (names := raw.partition(b"\n")[0]).translate(None, _CONTROLS) == names:
        if is_valid:
            return "utf-8"
        raw = raw.translate(None, _CONTROLS)
    encoding = chardet.detect(raw, include_encodings=_ENCODINGS, max_bytes=len(raw) + 1)["encoding"]
    if encoding is None:
        detail = "The file is in no format that is read here. If it is text, set `encoding`, such as to utf-16-le."
        raise Problem("invalid_table", detail)
    name = codecs.lookup(encoding).name.removesuffix("-sig")
    return "utf-8" if is_valid and name == "cp1252" else name  # The detector takes plain ASCII for either.


def _is_utf8(text: bytes) -> bool:
    try:
        pa.array([text], pa.large_binary()).cast(pa.large_string())  # Several times as quick as decoding.
    except pa.ArrowInvalid:
        return False
    return True


def to_utf8(file: IO[bytes], encoding: str) -> IO[bytes]:
    """A copy of the file in UTF-8."""
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)  # Unlike `codecs`, this knows text encodings from others.
        return spooled(text.encode() for text in codecs.iterdecode(blocks(file), encoding))
    except LookupError:
        raise invalid_field("encoding", f"'{encoding}' is not a known text encoding.") from None
    except UnicodeError:
        raise Problem("invalid_table", f"The file is not valid {encoding} text. Set `encoding` to its own.") from None


def first_lines(head: bytes) -> list[bytes]:
    """The whole lines of a file's first block, with their ends: enough to tell the layout."""
    lines = head.splitlines(keepends=True)
    return (lines[:-1] if len(head) == BLOCK and len(lines) > 1 else lines)[:_MOST_HEAD_LINES]


def has_escaped_quotes(file: IO[bytes]) -> bool:
    r"""Whether a quote inside a cell is written `\"`, as R's `write.table` has it."""
    if not any(b"\\" in block for block in blocks(file)):
        return False
    escaped = False
    for block in line_blocks(file):
        if re.search(rb'(?<!\\)\\""(?![,;|\t \r\n]|\Z)', block):  # A backslash before a doubled quote.
            return False
        escaped = escaped or re.search(rb'\\"(?![,;|\t\r\n]|\Z| ["\d-])', block) is not None
    return escaped


def with_doubled_quotes(file: IO[bytes]) -> IO[bytes]:
    r"""The file, or a copy with `""` for each `\"`."""
    return spooled(block.replace(b'\\"', b'""') for block in line_blocks(file)) if has_escaped_quotes(file) else file


def squeeze_blanks(file: IO[bytes], start: int) -> IO[bytes]:
    """A copy from `start` on, with one blank between cells and none around a line."""
    return spooled(
        b"".join(b" ".join(line.split()) + b"\n" for line in block.splitlines()) for block in line_blocks(file, start)
    )
