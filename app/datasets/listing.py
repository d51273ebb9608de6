"""Finding the files of a table in a folder or a bucket."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
from pyarrow.fs import FileInfo, FileSelector, FileType

from app.datasets.roots import Place, Roots, filesystem
from app.engine.supervision import checkpoint
from app.errors import Problem, quote
from app.schemas.base import Notice

# These keep files that are no longer part of the table, which only their own logs can tell.
_TABLE_LOGS = {"_delta_log": "Delta", ".hoodie": "Hudi", "_spark_metadata": "Spark streaming"}
_ICEBERG_LOG = re.compile(r"(^|/)metadata/[^/]*\.metadata\.json(\.gz)?$")
_NOT_DATA = (".crc", ".md", "manifest")
_NULL_PARTITION = "_NULL_"  # Snowflake's folder for the rows whose partition has no value.

_LASTING_FAULTS = {
    "status 301|PermanentRedirect|AuthorizationHeaderMalformed|IllegalLocationConstraint|configured region": (
        "The bucket is in another region than the service's AWS_REGION."
    ),
    "ExpiredToken|InvalidToken|TokenRefreshRequired|REQUEST_EXPIRED": "The service's token has expired, or is invalid.",
    "INVALID_ACCESS_KEY_ID|SIGNATURE_DOES_NOT_MATCH|INVALID_SIGNATURE": "The service's credentials are wrong.",
    "InvalidObjectState|INVALID_OBJECT_STATE|object's storage class": "The object is archived. Restore it first.",
    "NO_SUCH_BUCKET": "There is no such bucket.",
    "REQUEST_TIME_TOO_SKEWED": "The service's clock is wrong.",
    "ACCESS_DENIED": "The service has no permission to read it, or it is archived.",
    # The answer to a HEAD request has no body to say more.
    "status 4(?!08|29)": "The service's token may have expired, or its AWS_REGION may be wrong.",
}


@dataclass(frozen=True)
class Listed:
    path: str
    name: str  # The file's path within the folder.
    size: int
    modified: int


def list_files(uri: str, roots: Roots) -> tuple[list[Listed], list[Notice]]:
    """The files of data by name, and a warning of any hidden Parquet file. Raises unless all may be read."""
    roots.require(place := Place.of(uri))
    with reaching(uri):
        top = filesystem(place.scheme).get_file_info(place.path or "/")
        if top.is_file and top.size:  # In a bucket, an empty object may mark a folder of the same name.
            return [Listed(top.path, top.base_name, top.size, top.mtime_ns)], []
        found = (
            _keys(place)
            if place.scheme == "s3"
            else _local_files(place, roots, set())
            if top.type == FileType.Directory
            else ()
        )
        files = [Listed(info.path, info.path[len(place.path) + 1 :], info.size, info.mtime_ns) for info in found]
    for file in files:
        _refuse_log(file.name)
    files = sorted(
        (file for file in files if file.size and not file.name.endswith(_NOT_DATA)), key=lambda file: file.name
    )
    hidden = [
        file.name for file in files if _is_hidden(file.name) and re.search(r"(^|/)(?!\._)[^/]*\.parq(uet)?$", file.name)
    ]
    message = f"Names that begin with _ or . mark what is no part of a table, so these were not read: {quote(*hidden)}."
    return [file for file in files if not _is_hidden(file.name)], [
        Notice(code="files_skipped", message=message)
    ] if hidden else []


def refuse_logs_above(uri: str) -> None:
    """Raises if the place lies inside a table with a log. Only the names of such logs are looked for."""
    place = Place.of(uri)
    system, folder = filesystem(place.scheme), place.path
    while folder := folder.rpartition("/")[0]:
        checkpoint()
        with suppress(OSError):  # The service may have no right to look there.
            logs = system.get_file_info([f"{folder}/{name}" for name in _TABLE_LOGS])
            logs += system.get_file_info(FileSelector(f"{folder}/metadata", allow_not_found=True))
            for info in (info for info in logs if info.type != FileType.NotFound):
                _refuse_log(info.path[len(folder) + 1 :])


@contextmanager
def reaching(name: str) -> Iterator[None]:
    """Turns a failure to get at a file into a problem that names it."""
    try:
        yield
    except FileNotFoundError:
        raise changed(name) from None
    except (pa.ArrowException, OSError, ValueError) as error:
        if isinstance(error, PermissionError):
            raise Problem("forbidden_source", f"The service has no permission to read {quote(name)}.") from None
        if "AWS Error" in str(error):
            raise _refused_by_s3(name, str(error).partition("AWS Error")[2]) from None
        raise damaged(name) from None


def _refused_by_s3(name: str, answer: str) -> Problem:
    """Only a fault of the network or of S3 itself may pass. Any other needs someone to act."""
    cause = answer.strip()[:200]
    for pattern, why in _LASTING_FAULTS.items():
        if re.search(pattern, answer):
            return Problem("forbidden_source", f"S3 refuses to give {quote(name)}. {why}", cause=cause)
    return Problem("source_unavailable", f"{quote(name)} is out of reach. Try again shortly.", cause=cause)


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
        _refuse_log(info.base_name)
        if _is_hidden(info.base_name):
            yield from _hidden_files(info)
        else:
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


def _hidden_files(hidden: FileInfo) -> Iterator[FileInfo]:
    """Only the names of these are needed, so no link among them is followed."""
    if hidden.is_file:
        yield hidden
    elif not (top := Path(hidden.path)).is_symlink():
        for folder, _, names in os.walk(top):
            checkpoint()
            yield from (FileInfo(f"{folder}/{name}", FileType.File, size=1, mtime_ns=0) for name in names)


def _keys(prefix: Place) -> Iterator[FileInfo]:
    found = filesystem("s3").get_file_info(FileSelector(prefix.path, recursive=True, allow_not_found=True))
    return (info for info in found if info.is_file and info.path != prefix.path)


def _refuse_log(name: str) -> None:
    """`name` is a path within the table's folder."""
    kinds = [_TABLE_LOGS[part] for part in name.split("/") if part in _TABLE_LOGS]
    if kind := "Iceberg" if _ICEBERG_LOG.search(name) else next(iter(kinds), None):
        detail = (
            f"These files belong to a table with a log ({kind}), whose folders also hold old rows. "
            "Export it as plain Parquet."
        )
        raise Problem("not_supported", detail)


def _is_hidden(name: str) -> bool:
    return any(part.startswith(("_", ".")) and "=" not in part and part != _NULL_PARTITION for part in name.split("/"))
