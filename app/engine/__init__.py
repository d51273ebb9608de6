"""Running a computation over partitions, where it can be watched and stopped. Nothing here knows what is computed."""

from app.engine.progress import expect_passes, tracked
from app.engine.supervision import checkpoint, declare_heavy, supervised
from app.engine.threads import map_partitions

__all__ = [
    "Stream",
    "Whole",
    "checkpoint",
    "declare_heavy",
    "expect_passes",
    "map_partitions",
    "supervised",
    "tracked",
]
