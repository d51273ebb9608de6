"""Look-ups for the event loop, which must never wait for a lock, a pool or a network."""

import sqlite3
from pathlib import Path


class NoWaitReader:
    """A read-only connection to a SQLite file. With a write-ahead log, no writer holds up a reader."""

    def __init__(self, path: Path) -> None:
        self._path, self._inode = path, 0
        self._connection: sqlite3.Connection | None = None

    def first(self, sql: str, parameters: dict[str, object]) -> str | None:
        """The first cell of the answer. None for no row and for any trouble, which a thread will then tell apart."""
        try:
            inode = self._path.stat().st_ino
            if self._connection is None or inode != self._inode:
                self.close()
                uri, self._inode = f"{self._path.as_uri()}?mode=ro", inode
                self._connection = sqlite3.connect(uri, uri=True, timeout=0, check_same_thread=False)
            rows = self._connection.execute(sql, parameters).fetchall()
        except (OSError, sqlite3.Error):
            return None
        return str(rows[0][0]) if rows else None

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None
