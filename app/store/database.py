"""Transactions on a database whose format has been checked, with its failures as coded problems."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sqlalchemy import Connection, exc, inspect, select, text

from app.errors import Problem
from app.settings import Settings
from app.store import disk, schema
from app.store.engines import StoreError, open_engine
from app.store.glance import Glance

_FULL = {"SQLITE_FULL", "53100"}
_NOT_OURS = {"SQLITE_NOTADB", "SQLITE_CORRUPT"}
# Any number that other programs in the same database are unlikely to lock.
_SCHEMA_LOCK = 0x4669746C696E65


class Database:
    def __init__(self, settings: Settings) -> None:
        self.engine = open_engine(settings)
        self.is_sqlite = self.engine.dialect.name == "sqlite"
        self._path = Path(path) if self.is_sqlite and (path := self.engine.url.database) else None
        self.glance = Glance(self._path) if self._path else None
        self._prepared = False
        # A database that is merely away may come back; until then requests get 503.
        with suppress(Problem), _coded_failures():
            self._prepare()

    @property
    def location(self) -> str:
        """For people, so without a password."""
        url = self.engine.url
        if self.is_sqlite:
            return url.database or "memory (lost when the service stops)"
        return url.set(drivername="postgresql", query={}).render_as_string(hide_password=True)

    def close(self) -> None:
        if self.glance:
            self.glance.close()
        self.engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with _coded_failures():
            if not self._prepared:
                try:
                    self._prepare()
                except StoreError as error:
                    raise Problem("store_unavailable", str(error)) from None
            with self.engine.connect() as connection:
                yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """Commits at the end, or keeps nothing."""
        with self.reading() as connection:
            if self._path and disk.is_short(self._path):
                disk.empty_log(connection, self._path)
            self._begin(connection)
            yield connection
            connection.commit()

    def require_room(self, connection: Connection) -> None:
        """Call before committing a model."""
        if self._path and not disk.leaves_room(connection, self._path):
            raise _store_full()

    def checkpoint(self) -> None:
        if self._path:
            with self.reading() as connection:
                disk.empty_log(connection, self._path)

    def _begin(self, connection: Connection) -> None:
        if self.is_sqlite:  # Take the lock at once: a reader that turns writer cannot wait for it.
            connection.exec_driver_sql("BEGIN IMMEDIATE")

    def _prepare(self) -> None:
        try:
            with self.engine.connect() as connection:
                exists = self._check_version(connection)
                if self.is_sqlite:
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL").all()
                if not exists:
                    self._create(connection)
        except exc.DBAPIError as error:
            if _failure_code(error) in _NOT_OURS:
                raise StoreError(f"{self.location} is not a Fitline database, or is damaged.") from None
            raise
        self._prepared = True

    def _create(self, connection: Connection) -> None:
        """Under a lock, as replicas may start at once."""
        connection.rollback()
        self._begin(connection)
        if not self.is_sqlite:
            connection.execute(text(f"SELECT pg_advisory_xact_lock({_SCHEMA_LOCK})"))
        if not self._check_version(connection):
            schema.metadata.create_all(connection)
            connection.execute(schema.version.insert(), {"version": schema.FORMAT_VERSION})
        connection.commit()

    def _check_version(self, connection: Connection) -> bool:
        """Whether our tables exist."""
        if not inspect(connection).has_table(schema.version.name):
            return False
        if (found := connection.scalar(select(schema.version.c.version))) != schema.FORMAT_VERSION:
            raise StoreError(
                f"The database {self.location} has format {found}, from a newer Fitline; this one reads format "
                f"{schema.FORMAT_VERSION}. It was left untouched. Upgrade Fitline, or set FITLINE_DATABASE_URL."
            )
        return True


@contextmanager
def _coded_failures() -> Iterator[None]:
    try:
        yield
    except exc.IntegrityError:
        raise
    except (exc.DBAPIError, exc.TimeoutError, exc.InvalidRequestError) as error:
        if _failure_code(error) in _FULL:
            raise _store_full() from error
        raise Problem("store_unavailable", "The database is locked or out of reach. Try again shortly.") from error


def _store_full() -> Problem:
    return Problem("store_full", "The store is full, and nothing was changed. Delete models or add space.")


def _failure_code(error: Exception) -> str | None:
    cause = getattr(error, "orig", None)
    return getattr(cause, "sqlite_errorname", None) or getattr(cause, "sqlstate", None)
