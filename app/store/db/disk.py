"""Looking after a SQLite file: its log, who may write to it, and the room left on its disk."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Lock

from sqlalchemy import Connection

from app.settings import MIB
from app.store.db.failures import unavailable

_PLENTY = 1024 * MIB
# Erased pages pass through the log, so deleting needs room too: this much for one chunk of rows.
_ROOM_TO_DELETE = 3 * MIB


class SqliteFile:
    def __init__(self, path: Path, timeout: float) -> None:
        self.path, self._timeout, self._thread_lock = path, timeout, Lock()
        self._lock_database: sqlite3.Connection | None = None

    @contextmanager
    def exclusively(self) -> Iterator[None]:
        """Every write and every checkpoint, in any worker, takes turns under this lock.

        Before SQLite 3.51.3 a checkpoint that overlaps a commit can lose committed writes: the WAL-reset bug. The lock
        is an empty database, as SQLite's own file locks work on every system and go with a process that dies.
        """
        if not self._thread_lock.acquire(timeout=self._timeout):
            raise unavailable("another write held the database for too long")
        try:
            lock = self._take_file_lock()
            try:
                yield
            finally:
                lock.rollback()
        finally:
            self._thread_lock.release()

    def close(self) -> None:
        if self._lock_database:
            self._lock_database.close()

    def has_log(self) -> bool:
        return _size(self._beside("wal")) > 0

    def empty_log(self, connection: Connection) -> None:
        """Empties the write-ahead log, so that it neither grows nor keeps deleted rows. Call it only under
        `exclusively`.
        """
        # It must not wait for readers while writers wait for it. What it leaves, a later call will do.
        connection.exec_driver_sql("PRAGMA busy_timeout = 100")
        try:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").all()
        finally:
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {round(1000 * self._timeout)}")

    def is_short(self, adds_bytes: int = 0) -> bool:
        """Whether the disk needs watching. What is added stands twice for a while, in the log and in the file."""
        return self._free() < _PLENTY + 2 * adds_bytes

    def leaves_room(self, connection: Connection) -> bool:
        """Whether the open transaction leaves room to empty the log into the file, and then to delete."""
        size = connection.exec_driver_sql("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
        return bool(self._free() - (size.scalar_one() - _size(self.path)) > MIB // 4)

    def keep_reserve(self) -> None:
        """Holds back room to delete, in case something else fills the disk."""
        if _size(reserve := self._beside("reserve")) < _ROOM_TO_DELETE and self._free() > 2 * _ROOM_TO_DELETE:
            with suppress(OSError):
                reserve.touch(mode=0o600)
                reserve.write_bytes(bytes(_ROOM_TO_DELETE))

    def release_reserve(self) -> None:
        """Frees the reserve, if a deletion needs it."""
        if self._free() < _ROOM_TO_DELETE:
            self._beside("reserve").unlink(missing_ok=True)

    def _take_file_lock(self) -> sqlite3.Connection:
        try:
            if self._lock_database is None:
                lock = sqlite3.connect(
                    self._beside("lock"), self._timeout, isolation_level=None, check_same_thread=False
                )
                lock.execute("PRAGMA journal_mode = MEMORY")
                self._lock_database = lock
            self._lock_database.execute("BEGIN IMMEDIATE")
        except sqlite3.Error as error:
            raise unavailable(f"the database's lock file: {error}") from error
        return self._lock_database

    def _beside(self, suffix: str) -> Path:
        return self.path.with_name(f"{self.path.name}-{suffix}")

    def _free(self) -> int:
        try:
            return shutil.disk_usage(self.path.parent).free
        except OSError as error:
            raise unavailable(f"the database's folder: {error.strerror}") from error


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0
