"""A file that several threads read at once, perhaps while it is still being uploaded."""

import os
from collections.abc import Callable
from io import BytesIO
from threading import Condition, Lock
from typing import IO

from app.engine.supervision import checkpoint
from app.tables.formats.text import BLOCK

_POLL_SECONDS = 0.05


class SharedFile:
    """A complete file, which each thread reads at a place of its own."""

    has_arrived = True

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._lock = file, Lock()
        self.expected_size = file.seek(0, os.SEEK_END)

    def read_at(self, position: int, size: int) -> bytes:
        """Reads fewer than `size` bytes only at the end of the file."""
        with self._lock:
            self._file.seek(position)
            return self._file.read(size)

    def whole(self) -> IO[bytes]:
        """The file itself, for one thread's use."""
        return self._file


class TooEarly(Exception):
    """The work that began on part of a file cannot go on, and must begin again once all of it has arrived."""


class ArrivingFile(SharedFile):
    """A file on disk that is still being written. What is found from it counts only once it `is_confirmed`."""

    def __init__(self, file: IO[bytes], expected_size: int, must_give_way: Callable[[], bool]) -> None:
        """A reader that waits for bytes holds a slot, so it stops as soon as it `must_give_way` to other work."""
        self._file, self.expected_size, self._must_give_way = file, expected_size, must_give_way
        self._size, self._changed = 0, Condition()
        self._assumptions: list[Callable[[IO[bytes]], bool]] = []
        self.has_arrived = self.is_confirmed = self._is_abandoned = False

    def grow(self, size: int, *, is_complete: bool = False) -> None:
        """Tells the readers that this many bytes have been written."""
        self._file.flush()
        with self._changed:
            self._size, self.has_arrived = size, is_complete
            self._changed.notify_all()

    def abandon(self) -> None:
        """Stops the readers."""
        with self._changed:
            self._is_abandoned = True
            self._changed.notify_all()

    def assume(self, test: Callable[[IO[bytes]], bool]) -> bool:
        """Whether the first lines pass the test. If they do, the whole file must pass it too, to be confirmed."""
        head = self.read_at(0, BLOCK).rpartition(b"\n")[0]
        if passes := bool(head) and test(BytesIO(head)):
            self._assumptions.append(test)
        return passes

    def read_at(self, position: int, size: int) -> bytes:
        """Waits for the bytes. A read that meets the end of the file confirms it."""
        while not self._wait_for(position + size):
            checkpoint()
        if position + size > self._size:
            self.whole()
        return os.pread(self._file.fileno(), size, position)

    def whole(self) -> IO[bytes]:
        if not self.is_confirmed:
            if self._is_abandoned or not self.has_arrived or not all(test(self._file) for test in self._assumptions):
                raise TooEarly
            self.is_confirmed = True
        return self._file

    def _wait_for(self, size: int) -> bool:
        """Waits a moment at most, and returns whether the file has this size, or all that it will have."""

        def is_over() -> bool:
            return self._size >= size or self.has_arrived or self._is_abandoned

        with self._changed:
            if self._is_abandoned or (not is_over() and self._must_give_way()):
                raise TooEarly
            return self._changed.wait_for(is_over, _POLL_SECONDS) and not self._is_abandoned
