"""A reader's side: the file is its standard input, and its output is one line of JSON for each thing that it says.

A column that is given as the bytes of float64 follows a line with their count, which is far quicker than numerals.
"""

import json
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import IO, Any

from pydantic_core import to_json

Settings = dict[str, Any]
# What there is to say of the table as a whole, and its columns.
Answer = tuple[dict[str, Any], Iterable[Sequence[Any]]]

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
    settings = json.loads(os.environ["READER_SETTINGS"])
    if sys.platform == "linux":  # Elsewhere the cap is not honoured, but a failure still ends only this process.
        import resource

        inherited = resource.getrlimit(resource.RLIMIT_DATA)[1]
        cap = settings["memory"] if inherited == resource.RLIM_INFINITY else min(settings["memory"], inherited)
        resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        try:
            about, columns = read(sys.stdin.buffer, settings)
        except Refusal as refusal:
            about, columns = refusal.args[0], []
        sys.stdout.buffer.write(to_json(about) + b"\n")
        for column in columns:
            lines = (b"%d\n" % len(column), column) if type(column) is bytes else (to_json(column, fallback=str), b"\n")
            sys.stdout.buffer.writelines(lines)
    except MemoryError:
        sys.exit(OUT_OF_MEMORY)
