"""Which places a caller may read, and the way to them."""

import os
import re
from dataclasses import dataclass
from functools import cache
from typing import Self
from urllib.parse import unquote

import pyarrow.fs

from app.errors import Problem
from app.lazy import lazy


@dataclass(frozen=True)
class Place:
    scheme: str
    path: str  # Absolute for a file, and from the bucket on for S3.

    @classmethod
    def of(cls, uri: str) -> Self:
        """Only the two plain forms pass: a host, a user or a query could choose another server."""
        found = re.fullmatch(r"file://(?:localhost)?(/[^?#]*)|s3://([a-z0-9][a-z0-9._-]*(?:/[^?#]*)?)", uri)
        if not found:
            raise _forbidden("Only file:///path and s3://bucket/path can be read.")
        path = (found[2] or unquote(found[1])).rstrip("/")
        if re.search(r"/\.\.?(/|$)|//|[\x00-\x1f\\]", path) or re.search(r"(?i)%2e|%2f|%5c", found[2] or ""):
            raise _forbidden("Write the path in full, with no . or .. and no doubled slash.")
        return cls("s3" if found[2] else "file", path)

    def resolved(self) -> "Place":
        """Where any symbolic links lead."""
        return Place(self.scheme, os.path.realpath(self.path or "/").rstrip("/")) if self.scheme == "file" else self

    def holds(self, other: "Place") -> bool:
        return self.scheme == other.scheme and f"{other.path}/".startswith(f"{self.path}/")


@dataclass(frozen=True)
class Roots:
    prefixes: tuple[str, ...]

    def require(self, place: Place) -> None:
        real = place.resolved()
        if not any(root.holds(real) for root in self._places):
            raise _forbidden("It does not lie under any of your FITLINE_DATA_ROOTS, or a link in it leads out of them.")

    @lazy
    def _places(self) -> list[Place]:
        return [Place.of(prefix).resolved() for prefix in self.prefixes]


@cache
def filesystem(scheme: str) -> pyarrow.fs.FileSystem:
    """S3's address and credentials are those of this process's environment, on a cluster's worker too."""
    if scheme == "file":
        return pyarrow.fs.LocalFileSystem()
    endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    return pyarrow.fs.S3FileSystem(endpoint_override=endpoint, connect_timeout=5, request_timeout=30)


def _forbidden(why: str) -> Problem:
    return Problem("forbidden_source", f"This `uri` may not be read. {why}")
