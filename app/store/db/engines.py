"""What differs between the databases: how to connect, and how each is kept durable."""

import os
import sqlite3
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Engine, QueuePool, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DisconnectionError

from app.settings import Settings
from app.store.db.failures import StoreError

_PAGE = 16_384
_OLDEST_SQLITE = (3, 35)  # For RETURNING.
_FORMS = "FITLINE_DATABASE_URL takes sqlite:///PATH, postgresql://USER:PASSWORD@HOST/NAME or memory."


def open_engine(settings: Settings) -> Engine:
    if settings.database_url.startswith(("memory", "sqlite")) and sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise StoreError(f"This Python has SQLite {sqlite3.sqlite_version}, and 3.35 or later is needed.")
    if settings.database_url == "memory":
        return _memory(settings)
    try:
        url = make_url(settings.database_url)
    except (ArgumentError, ValueError):
        raise StoreError(_FORMS) from None
    if url.drivername in ("postgresql", "postgres", "postgresql+psycopg"):
        if "@" in (url.host or ""):
            raise StoreError("In FITLINE_DATABASE_URL, write a password's @ as %40, or give it in PGPASSWORD.")
        return _postgresql(url, settings)
    if url.drivername == "sqlite" and url.database and url.database != ":memory:":
        return _sqlite(Path(url.database).expanduser().resolve(), settings)
    raise StoreError(_FORMS)


def _memory(settings: Settings) -> Engine:
    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(":memory:", check_same_thread=False, isolation_level=None)
        connection.executescript(
            f"PRAGMA page_size = 4096; PRAGMA max_page_count = {settings.memory_store_bytes // 4096};"
            "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON"
        )
        return connection

    # The one connection is the database, and the pool is its lock.
    return _engine("sqlite://", settings, creator=connect, pool_size=1, max_overflow=0)


def _sqlite(path: Path, settings: Settings) -> Engine:
    try:
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        if not path.exists():
            path.touch(mode=0o600)
    except OSError as error:
        raise StoreError(f"Cannot create the database {path}: {error.strerror}.") from None

    def connect() -> sqlite3.Connection:
        # mode=rw: a file that has gone missing must not be replaced by an empty one.
        connection = sqlite3.connect(
            f"{path.as_uri()}?mode=rw",
            uri=True,
            timeout=settings.database_timeout_seconds,
            check_same_thread=False,
            isolation_level=None,
        )
        # Checkpoints are left to housekeeping: a commit is durable once the log is synced.
        connection.executescript(
            f"PRAGMA page_size = {_PAGE}; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON;"
            "PRAGMA secure_delete = ON; PRAGMA wal_autocheckpoint = 0"
        )
        return connection

    engine = _engine(URL.create("sqlite", database=str(path)), settings, creator=connect)

    @event.listens_for(engine, "checkout")
    def refuse_a_moved_file(_connection: Any, record: Any, _proxy: Any) -> None:
        """SQLite would go on writing to a file that was deleted or replaced."""
        try:
            inode = os.stat(path).st_ino  # noqa: PTH116 (on every request's path)
        except OSError:
            raise DisconnectionError from None
        if record.info.setdefault("inode", inode) != inode:
            raise DisconnectionError

    return engine


def _postgresql(url: URL, settings: Settings) -> Engine:
    try:
        from app.store.db.postgresql import ImpatientConnection
    except ImportError:
        raise StoreError('PostgreSQL needs the extra `postgres`: pip install ".[postgres]" in the source.') from None
    seconds = settings.database_timeout_seconds
    options = {
        "connect_timeout": max(2, round(seconds)),
        "tcp_user_timeout": round(4000 * seconds),
        "keepalives_idle": max(1, round(seconds)),
        "prepare_threshold": None,  # Behind a pooler, the next transaction may be on another connection.
    }
    # The locks here are explicit, and need each statement to see what others have committed, whatever the default.
    url, level = url.set(drivername="postgresql+psycopg"), "READ COMMITTED"
    engine = _engine(url, settings, pool_pre_ping=True, connect_args=options, isolation_level=level)

    @event.listens_for(engine, "do_connect")
    def connect(_dialect: Any, _record: Any, arguments: Any, keywords: Any) -> ImpatientConnection:
        connection = ImpatientConnection.connect(*arguments, **keywords)
        connection.patience = 4 * seconds
        return connection

    return engine


def _engine(url: URL | str, settings: Settings, **options: Any) -> Engine:
    pool = {"pool_size": 8, "max_overflow": settings.max_running, "pool_timeout": settings.database_timeout_seconds}
    # hide_parameters keeps users' data out of error messages.
    return create_engine(url, poolclass=QueuePool, hide_parameters=True, **pool | options)
