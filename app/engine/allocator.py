"""Having the C library reuse the memory of one block of rows for the next."""

import ctypes
import platform
from functools import cache

from app.settings import MIB

_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD = -1, -2, -3


@cache
def keep_freed_memory() -> None:
    """By default glibc hands each freed block back to the kernel, which must then map and clear its pages again."""
    if platform.libc_ver()[0] == "glibc":
        for option, size in ((_MMAP_THRESHOLD, 6 * MIB), (_TOP_PAD, 4 * MIB), (_TRIM_THRESHOLD, 24 * MIB)):
            ctypes.CDLL(None).mallopt(option, size)
