"""Keeping a SQLite file's log short, and its disk from filling so far that nothing could be deleted."""

import shutil
from pathlib import Path

from sqlalchemy import Connection, func, select

from app.settings import MIB
from app.store.schema import chunks, models

# With this much to spare, no model need be measured.
_PLENTY = 1024 * MIB
# For the pages that a transaction has not yet written.
_MARGIN = MIB // 4

_ROW_BYTES = select(func.coalesce(func.sum(func.length(chunks.c.data)), 0)).where(chunks.c.model_id == models.c.id)
_LARGEST = select(func.max(func.length(models.c.record) + _ROW_BYTES.scalar_subquery()))


def empty_log(connection: Connection, path: Path) -> None:
    """So that the log neither grows nor keeps deleted rows, or those of a refused fit."""
    if not _size(path.with_name(f"{path.name}-wal")):
        return
    # The slow part blocks no one. Truncating does, so it must not wait for readers; a later call will do it.
    connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").all()
    patience = connection.exec_driver_sql("PRAGMA busy_timeout").scalar_one()
    connection.exec_driver_sql("PRAGMA busy_timeout = 100")
    try:
        connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").all()
    finally:
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {patience}")


def is_short(path: Path) -> bool:
    return shutil.disk_usage(path.parent).free < _PLENTY


def leaves_room(connection: Connection, path: Path) -> bool:
    """Whether the open transaction leaves room to delete any model, whose erased pages pass through the log."""
    size = connection.exec_driver_sql("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
    spare: int = shutil.disk_usage(path.parent).free - (size.scalar_one() - _size(path))
    return spare > _PLENTY or spare > 1.1 * (connection.scalar(_LARGEST) or 0) + _MARGIN


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0
