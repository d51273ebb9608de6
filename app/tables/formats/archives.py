"""Files that hold other files: gzip and zip."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO
from zipfile import BadZipFile, ZipFile, ZipInfo

from app.engine.supervision import checkpoint
from app.errors import Problem
from app.settings import Limits
from app.tables.formats.text import BLOCK, spooled


def gunzip(file: IO[bytes], limits: Limits) -> IO[bytes]:
    """The file unpacked."""
    with _unpacking(), gzip.GzipFile(fileobj=file, mode="rb") as packed:
        return spooled(_within_limit(packed, limits))


def zip_members(file: IO[bytes], limits: Limits) -> list[ZipInfo]:
    """The files in an archive, without folders and without what macOS and Windows add."""
    with _unpacking(), ZipFile(file) as archive:
        members = archive.infolist()
    _check_size(sum(member.file_size for member in members), limits)
    litter = ("__MACOSX/", ".DS_Store", "Thumbs.db")
    return [
        member
        for member in members
        if not member.filename.endswith("/") and not any(name in member.filename for name in litter)
    ]


def unzip(file: IO[bytes], member: ZipInfo, limits: Limits) -> IO[bytes]:
    """One file of the archive, unpacked."""
    with _unpacking(), ZipFile(file) as archive, archive.open(member) as packed:
        return spooled(_within_limit(packed, limits))


def _check_size(size: int, limits: Limits) -> None:
    limits.check("max_unzipped_bytes", size, "bytes in the unpacked file", "Send fewer rows or columns.")


def _within_limit(packed: IO[bytes] | gzip.GzipFile, limits: Limits) -> Iterator[bytes]:
    size = 0
    while block := packed.read(BLOCK):
        checkpoint()
        _check_size(size := size + len(block), limits)
        yield block


@contextmanager
def _unpacking() -> Iterator[None]:
    try:
        yield
    except (BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError, ValueError):
        raise Problem("invalid_table", "The archive or workbook is damaged, encrypted or cut short.") from None
