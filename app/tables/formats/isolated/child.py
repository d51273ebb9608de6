"""A reader's side. Its standard input is a socket, which hands it the file, a file for its output, and its settings.

The output is one line of JSON for each thing that it says. A column of float64 is written as bytes, after a line with
its length, which is far quicker than numerals.
"""

import gc
import json
import os
import socket
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import IO, Any

from pydantic_core import to_json

Settings = dict[str, Any]
# What there is to say of the table as a whole, and its columns.
Answer = tuple[dict[str, Any], Iterable[list[Any] | memoryview]]

OUT_OF_MEMORY = 3


class Refusal(Exception):
    """A child's refusal, whose one argument is what the parent needs to word it."""


def check(settings: Settings, limit: str, amount: int, what: str) -> None:
    if amount > settings["limits"][limit]:
        raise Refusal({"limit": limit, "amount": amount, "what": what})


def check_text(settings: Settings, lines: Iterable[Sequence[Any]]) -> None:
    """`lines` are rows or columns. Only the count is kept, so they may be made one at a time."""
    size = 0
    for cells in lines:
        size += sum(len(cell) for cell in cells if type(cell) is str) if str in map(type, cells) else 0
        check(settings, "max_unzipped_bytes", size, "bytes of text in the unpacked file")


def serve(read: Callable[[IO[bytes], Settings], Answer]) -> None:
    gc.disable()  # The cells hold no cycles, and the process is short-lived.
    channel = socket.socket(fileno=sys.stdin.fileno())
    if not (descriptors := socket.recv_fds(channel, 1, 2)[1]):  # The service has ended.
        return
    settings = json.load(channel.makefile("rb"))
    file, output = os.fdopen(descriptors[0], "rb"), os.fdopen(descriptors[1], "wb")
    if sys.platform == "linux":  # Elsewhere the cap is not honoured, but a failure still ends only this process.
        import resource

        inherited = resource.getrlimit(resource.RLIMIT_DATA)[1]
        cap = settings["memory"] if inherited == resource.RLIM_INFINITY else min(settings["memory"], inherited)
        resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        try:
            about, columns = read(file, settings)
        except Refusal as refusal:
            about, columns = refusal.args[0], []
        output.write(to_json(about) + b"\n")
        for column in columns:
            if isinstance(column, memoryview):
                output.writelines((b"%d\n" % len(column), column))
            else:
                output.writelines((to_json(column, fallback=str), b"\n"))
        output.flush()
    except MemoryError:
        sys.exit(OUT_OF_MEMORY)
    os._exit(0)  # Freeing millions of objects first would keep the service waiting.
