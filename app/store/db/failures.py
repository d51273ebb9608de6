"""What a database's error means: that waiting may help, that it will not, or that the store is full."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import exc

from app.errors import Problem

_FULL = ("SQLITE_FULL", "53100")
_NOT_OURS = ("SQLITE_NOTADB", "SQLITE_CORRUPT")
# PostgreSQL's are for a missing right, a read-only server, and no schema to create tables in.
_LASTING = ("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_PERM", "42501", "25006", "3F000")
# A refused connection has no code, only words.
_REFUSED = re.compile(
    "authentication failed|no password supplied|does not exist|pg_hba|permission denied|not permitted to log in"
    "|no such (database|user)|invalid connection option"
)


class StoreError(Exception):
    """The store cannot be used, and waiting will not help."""


@contextmanager
def coded_failures() -> Iterator[None]:
    """Turns the database's errors into problems, each with its cause for the log."""
    try:
        yield
    except exc.IntegrityError:
        raise
    except (exc.DBAPIError, exc.TimeoutError, exc.InvalidRequestError) as error:
        if _code(error) in _FULL:
            raise store_full() from error
        raise unavailable(_cause(error)) from error


@contextmanager
def lasting_failures(location: str) -> Iterator[None]:
    """Turns the errors that will not pass by themselves into `StoreError`."""
    try:
        yield
    except exc.DBAPIError as error:
        if _code(error).startswith(_NOT_OURS):
            raise StoreError(f"{location} is not a Fitline database, or is damaged.") from None
        if _code(error).startswith(_LASTING) or (not _code(error) and _REFUSED.search(str(error.orig))):
            raise StoreError(f"The database {location} cannot be used: {_cause(error)}") from None
        raise


def unavailable(cause: str) -> Problem:
    return Problem("store_unavailable", "The database is locked or out of reach. Try again shortly.", cause=cause)


def too_new() -> Problem:
    detail = "A newer Fitline has migrated the database. Upgrade this replica, or ask another."
    return Problem("store_unavailable", detail, cause="the database has a newer format")


def store_full() -> Problem:
    return Problem(
        "store_full", "The store is full, and nothing was changed. Delete models or data sets, or add space."
    )


def _code(error: Exception) -> str:
    cause = getattr(error, "orig", None)
    return getattr(cause, "sqlite_errorname", None) or getattr(cause, "sqlstate", None) or ""


def _cause(error: Exception) -> str:
    """The driver's first line. An error about data may quote them, so of that only the code is told."""
    if isinstance(error, exc.DataError):
        return f"{type(error.orig).__name__} {_code(error)}"
    return str(getattr(error, "orig", error)).strip().partition("\n")[0][:300]
