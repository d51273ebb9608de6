"""Having the C library reuse the memory of one block of rows for the next."""

import ctypes
import platform
from functools import cache

import pyarrow as pa

from app.settings import MIB

_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -2, -3, -8


@cache
def keep_freed_memory(threads: int = 1) -> None:
    """By default glibc hands each freed block back to the kernel, which must then map and clear its pages again.

    What one step frees should also serve the next, so Arrow shares glibc's memory, and idle threads keep none apart.
    """
    if platform.libc_ver()[0] == "glibc":
        pa.set_memory_pool(pa.system_memory_pool())
        sizes = {_MMAP_THRESHOLD: 6 * MIB, _TOP_PAD: 4 * MIB, _TRIM_THRESHOLD: 64 * MIB, _ARENA_MAX: max(threads, 2)}
        for option, size in sizes.items():
            ctypes.CDLL(None).mallopt(option, size)
