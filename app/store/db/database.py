"""Transactions on a database whose format has been checked, with its failures as coded problems."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from sqlalchemy import BigInteger, Connection, false, literal_column, select, text

from app.errors import Problem
from app.logs import log_event
from app.settings import Settings
from app.store.db import migrations, schema
from app.store.db.disk import SqliteFile
from app.store.db.engines import open_engine
from app.store.db.failures import StoreError, coded_failures, lasting_failures, store_full, too_new, unavailable
from app.store.db.no_wait import NoWaitReader
from app.version import FORMAT

_SCHEMA_LOCK = 0x4669746C696E65
_SQLITE_NOW = "CAST((julianday('now') - 2440587.5) * 86400e6 AS INTEGER)"
_POSTGRESQL_NOW = "CAST(EXTRACT(EPOCH FROM statement_timestamp()) * 1e6 AS BIGINT)"


class Database:
    def __init__(self, settings: Settings) -> None:
        """Raises `StoreError` on a fault that will not pass."""
        self.engine, self._timeout = open_engine(settings), settings.database_timeout_seconds
        self.is_sqlite, self.quota = self.engine.dialect.name == "sqlite", settings.quota
        # Microseconds since 1970 by the database's own clock, on which all replicas agree.
        self.now = literal_column(_SQLITE_NOW if self.is_sqlite else _POSTGRESQL_NOW, BigInteger)
        path = self.engine.url.database if self.is_sqlite else None
        self.file = SqliteFile(Path(path), self._timeout) if path else None
        self.no_wait = NoWaitReader(Path(path)) if path else None
        self._prepared = False
        try:
            with coded_failures():
                self._prepare()
        except Problem as problem:  # A database that is merely away may come back; until then requests get 503.
            log_event(logging.WARNING, "the database is not ready", code=problem.code, cause=problem.cause)

    @property
    def location(self) -> str:
        """The database's address for people to read, and so without a password."""
        url = self.engine.url
        if self.is_sqlite:
            return url.database or "memory (lost when the service stops)"
        return url.set(drivername="postgresql", query={}).render_as_string(hide_password=True)

    def close(self) -> None:
        if self.no_wait and self.file:
            self.no_wait.close()
            self.file.close()
        self.engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with coded_failures():
            if not self._prepared:
                try:
                    self._prepare()
                except StoreError as error:
                    raise Problem("store_unavailable", str(error)) from None
            with self.engine.connect() as connection:
                yield connection

    @contextmanager
    def writing(self, *, adds_bytes: int = 0, frees_space: bool = False) -> Iterator[Connection]:
        """Commits at the end, or keeps nothing.

        A transaction that `adds_bytes` must leave room on the disk. One that `frees_space` may use its reserve.
        """
        with self.reading() as connection, self._transaction(connection, adds_bytes, frees_space=frees_space):
            yield connection

    def lock(self, connection: Connection, key: int) -> None:
        """Until the commit. `key` is any number that other programs are unlikely to lock. SQLite has one writer."""
        if not self.is_sqlite:
            connection.execute(text(f"SELECT pg_advisory_xact_lock({key})"))

    def check_format(self) -> None:
        """Raises if a newer release has migrated the database since the start. Every later use then does too."""
        with self.reading() as connection:
            self._prepared = connection.scalar(select(schema.version.c.version)) == FORMAT
        if not self._prepared:
            raise too_new()

    def check_writable(self) -> None:
        """Raises unless something could be stored now."""
        self.check_format()
        with self.writing() as connection:
            _try_writes(connection)
            if self.file and not self.file.leaves_room(connection):
                raise unavailable("the database's disk is full")

    def checkpoint(self) -> None:
        if self.file and self.file.has_log():
            with self.reading() as connection, self.file.exclusively():
                self.file.empty_log(connection)

    @contextmanager
    def _transaction(self, connection: Connection, adds_bytes: int = 0, *, frees_space: bool = False) -> Iterator[None]:
        is_short = self.file and self.file.is_short(adds_bytes)
        with self.file.exclusively() if self.file else nullcontext():
            if self.file and is_short:
                if frees_space:
                    self.file.release_reserve()
                self.file.empty_log(connection)
            # SQLite must take its lock at once: a reader that turns writer cannot wait for it. PostgreSQL's limit is
            # set for this transaction alone, as a pooler may hand the connection to others afterwards.
            begin = "BEGIN IMMEDIATE" if self.is_sqlite else f"SET LOCAL lock_timeout = {round(1000 * self._timeout)}"
            connection.exec_driver_sql(begin)
            try:
                yield
                if self.file and is_short and adds_bytes and not self.file.leaves_room(connection):
                    raise store_full()
                connection.commit()
            except BaseException:
                connection.rollback()
                raise

    def _prepare(self) -> None:
        with lasting_failures(self.location), self.engine.connect() as connection:
            self._check_version(connection)
            if self.is_sqlite:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL").all()
            connection.rollback()
            with self._transaction(connection):
                self.lock(connection, _SCHEMA_LOCK)
                if (found := self._check_version(connection)) != FORMAT:
                    migrations.migrate(connection, found)
                _try_writes(connection)
        if self.file:
            self.file.keep_reserve()
        self._prepared = True

    def _check_version(self, connection: Connection) -> int | None:
        if (found := migrations.stored_version(connection)) is not None and found > FORMAT:
            raise StoreError(
                f"The database {self.location} has format {found}, from a newer Fitline; this one reads up to format "
                f"{FORMAT}. It was left untouched. Upgrade Fitline, or set FITLINE_DATABASE_URL."
            )
        return found


def _try_writes(connection: Connection) -> None:
    """Runs statements that change no row, but are refused wherever a real write would be."""
    for table in schema.metadata.sorted_tables:
        if table is not schema.version:
            connection.execute(table.insert().from_select(list(table.c), table.select().where(false())))
            connection.execute(table.delete().where(false()))
