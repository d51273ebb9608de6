"""Cutting a text file, at the ends of rows, into parts that can be parsed side by side."""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from app.engine.supervision import checkpoint
from app.tables.formats.shared_file import SharedFile
from app.tables.formats.text import BLOCK

_BLOCKS_A_PART = 4


class TextPart(NamedTuple):
    start: int  # In bytes.
    stop: int
    lines: range  # A place for each of its rows, and perhaps a few more.
    is_near_an_end: bool
    text: bytes | None = None  # Its bytes, while they are in memory.


class TextSurvey:
    """What the bytes show before they are parsed. The counts are of as much as `parts` has read."""

    def __init__(self, file: SharedFile, start: int) -> None:
        self._file, self._start = file, start
        self.size = self.line_ends = self.quotes = 0
        self.is_ascii, self._has_line_in_quotes = True, False

    def parts(self) -> Iterator[TextPart]:
        """Each part is given once two more are known, as the last two may hold the table's closing rows."""
        cuts = [(self._start, 0)]  # The byte and the line at which each part that is held back begins.

        def first_part(*, is_near_the_end: bool) -> TextPart:
            (start, first_line), (stop, next_line) = cuts.pop(0), cuts[0]
            return TextPart(start, stop, range(first_line, next_line), is_near_the_end or start == self._start)

        for number in count(1):
            checkpoint()
            if not (block := self._file.read_at(position := self._start + self.size, BLOCK)):
                break
            if len(cuts) > 2 and not self._has_line_in_quotes:
                yield first_part(is_near_the_end=False)
            self._take_in(block)
            if self._has_line_in_quotes:  # From here on, only one parse can tell where the rows end.
                del cuts[1:]
            elif number % _BLOCKS_A_PART == 0 and (after := block.rfind(b"\n") + 1):
                cuts.append((position + after, self.line_ends - block.count(b"\r", after)))
        if cuts[-1][0] < position:
            cuts.append((position, self.line_ends + 1))
        while len(cuts) > 1:
            yield first_part(is_near_the_end=True)

    def _take_in(self, block: bytes) -> None:
        codes = np.frombuffer(block, np.uint8)
        ends = codes == ord("\n")
        if b"\r" in block:
            ends |= (codes == ord("\r")) & ~np.append(ends[1:], False)
        self.size += len(block)
        self.line_ends += int(np.count_nonzero(ends))
        self.is_ascii = self.is_ascii and block.isascii()
        if self.quotes % 2 or b'"' in block:
            is_quote = codes[np.flatnonzero(ends | (codes == ord('"')))] == ord('"')  # Of the quotes and line ends.
            self._has_line_in_quotes |= bool(((self.quotes + is_quote.cumsum()[~is_quote]) % 2).any())
            self.quotes += int(np.count_nonzero(is_quote))
