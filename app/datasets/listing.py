"""Finding the files of a table in a folder or a bucket."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import pyarrow as pa
from pyarrow.fs import FileInfo, FileSelector, FileType

from app.datasets.roots import Place, Roots, filesystem
from app.engine.supervision import checkpoint
from app.errors import Problem, quote

# These keep files that are no longer part of the table, which only their own logs can tell.
_TABLE_LOGS = {"_delta_log": "Delta", ".hoodie": "Hudi"}
_NOT_DATA = (".crc", ".md")


@dataclass(frozen=True)
class Listed:
    path: str
    name: str  # Its path within the folder.
    size: int
    modified: int


def list_files(uri: str, roots: Roots) -> list[Listed]:
    """In order of name, without empty and hidden ones such as _SUCCESS. Raises unless all may be read."""
    roots.require(place := Place.of(uri))
    with reaching(uri):
        top = filesystem(place.scheme).get_file_info(place.path or "/")
        if top.type != FileType.Directory:
            return [Listed(top.path, top.base_name, top.size, top.mtime_ns)] if top.is_file else []
        found = _local_files(place, roots, set()) if place.scheme == "file" else _keys(place)
        files = [Listed(info.path, info.path[len(place.path) + 1 :], info.size, info.mtime_ns) for info in found]
    return sorted(
        (file for file in files if file.size and not file.name.endswith(_NOT_DATA)), key=lambda file: file.name
    )


@contextmanager
def reaching(name: str) -> Iterator[None]:
    """Turns a failure to get at a file into a problem that names it."""
    try:
        yield
    except FileNotFoundError:
        raise changed(name) from None
    except (pa.ArrowException, OSError, ValueError) as error:
        if isinstance(error, PermissionError) or "ACCESS_DENIED" in str(error):
            raise Problem("forbidden_source", f"The service has no permission to read {quote(name)}.") from None
        if "AWS Error" in str(error):
            detail = f"{quote(name)} is out of reach. Try again shortly."
            raise Problem("source_unavailable", detail, cause=str(error).partition("AWS Error")[2][:200]) from None
        raise damaged(name) from None


def damaged(name: str) -> Problem:
    detail = f"The file '{name[-300:]}' is damaged, cut short, or not Parquet. Write it again, or move it away."
    return Problem("invalid_table", detail)


def changed(name: str) -> Problem:
    detail = f"The files have changed since the data set was registered, as '{name[-300:]}' shows. Register it again."
    return Problem("dataset_changed", detail)


def _local_files(folder: Place, roots: Roots, seen: set[Place]) -> Iterator[FileInfo]:
    """A level at a time, so that no link is followed before it has been checked."""
    for info in filesystem("file").get_file_info(FileSelector(folder.path or "/")):
        checkpoint()
        if not _is_hidden(info.base_name):
            roots.require(place := Place("file", info.path))
            if (real := place.resolved()) in seen:
                raise Problem(
                    "invalid_table", f"A link leads to {quote(info.base_name)} again, so it would count twice."
                )
            seen.add(real)
            if info.type == FileType.Directory:
                yield from _local_files(place, roots, seen)
            elif info.is_file:
                yield info
            else:
                raise damaged(info.base_name)


def _keys(prefix: Place) -> Iterator[FileInfo]:
    for info in filesystem("s3").get_file_info(FileSelector(prefix.path, recursive=True)):
        if not any(map(_is_hidden, info.path[len(prefix.path) + 1 :].split("/"))) and info.is_file:
            yield info


def _is_hidden(name: str) -> bool:
    if name in _TABLE_LOGS:
        detail = f"This is a {_TABLE_LOGS[name]} table, whose folder also holds old rows. Export it as plain Parquet."
        raise Problem("not_supported", detail)
    return name.startswith(("_", ".")) and "=" not in name
