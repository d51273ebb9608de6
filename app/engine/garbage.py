"""Freeing the tables that finished work leaves in reference cycles.

An error's traceback makes such cycles, and so do scipy and matplotlib. Python's collector counts objects and not bytes,
so it would let gigabytes pile up.
"""

import gc
from threading import Timer

# A collection stops every thread for some milliseconds, so there is one for this much heavy work.
_WORK_SECONDS = 0.25
# The work's answer or its error is sent first, and until then its tables are still in use.
_DELAY_SECONDS = 0.1
_seconds_since_collection = 0.0


def collect_after(seconds: float) -> None:
    """Notes that heavy work of this length has ended, and has the collector run soon if it is due."""
    global _seconds_since_collection
    _seconds_since_collection += seconds
    if _seconds_since_collection >= _WORK_SECONDS:
        _seconds_since_collection = 0.0
        timer = Timer(_DELAY_SECONDS, gc.collect)
        timer.daemon = True
        timer.start()
