"""Starting readers' processes, each of which reads one file and ends."""

import atexit
import json
import os
import socket
import subprocess
import sys
from contextlib import suppress
from threading import Lock
from typing import IO, Any

from app.engine.supervision import checkpoint

_PATIENCE_SECONDS = 0.05


class _Process:
    """A process that imports a reader, and then waits for its file."""

    def __init__(self, reader: str) -> None:
        self._channel, theirs = socket.socketpair()
        with theirs:
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.{reader}"],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            )

    def is_alive(self) -> bool:
        return self._child.poll() is None

    def run(self, settings: dict[str, Any], file: IO[bytes], output: IO[bytes]) -> tuple[int, bytes]:
        descriptor = file.fileno()
        file.flush()
        os.lseek(descriptor, 0, os.SEEK_SET)
        with self._channel, suppress(ConnectionError):  # A child that has died tells so by its status.
            socket.send_fds(self._channel, [b" "], [descriptor, output.fileno()])
            self._channel.sendall(json.dumps(settings).encode())
        while True:
            try:
                complaint = self._child.communicate(timeout=_PATIENCE_SECONDS)[1]
            except subprocess.TimeoutExpired:
                checkpoint()
            else:
                return self._child.returncode, complaint

    def stop(self) -> None:
        with self._channel, self._child:
            self._child.kill()


# A start takes longer than most files do. So once a reader has been used, one process of it is kept ready.
_spares: dict[str, _Process] = {}
_spares_lock = Lock()


def run_reader(reader: str, settings: dict[str, Any], file: IO[bytes], output: IO[bytes]) -> tuple[int, bytes]:
    """Has a module of this package read the file. Returns its exit status, and what it wrote to standard error."""
    with _spares_lock:
        spare = _spares.pop(reader, None)
    if spare and not spare.is_alive():
        spare.stop()
        spare = None
    process = spare or _Process(reader)
    try:
        return process.run(settings, file, output)
    finally:
        process.stop()
        with _spares_lock, suppress(OSError):  # The file has been read, even if no more processes can be started.
            if reader not in _spares:
                _spares[reader] = _Process(reader)


@atexit.register
def _stop_spares() -> None:
    while _spares:
        _spares.popitem()[1].stop()
