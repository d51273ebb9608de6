"""The rows of a text file, split into cells by Arrow, in parts that can be parsed side by side."""

import io
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import pairwise
from threading import Lock
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from app.engine.supervision import checkpoint
from app.errors import Problem
from app.tables.formats.text import BLOCK, blocks

_BLOCKS_A_PART = 4


class TextPart(NamedTuple):
    start: int  # In bytes.
    stop: int
    lines_before: int


class AsNumbers(NamedTuple):
    positions: Collection[int] = ()
    decimal: str = "."
    missing_marks: Sequence[str] = ()


class NotNumbers(Exception):
    def __init__(self, position: int) -> None:
        self.position = position


class TextRows:
    def __init__(self, file: IO[bytes], start: int, delimiter: str, width: int) -> None:
        self._file, self._delimiter, self._width, self._lock = file, delimiter, width, Lock()
        self.line_ends = self.quotes = 0
        self._is_ascii, has_line_in_quotes, cuts = True, False, [(start, 0)]
        for count, block in enumerate(blocks(file, start), 1):
            codes = np.frombuffer(block, np.uint8)
            ends = codes == ord("\n")
            if b"\r" in block:
                ends |= (codes == ord("\r")) & ~np.append(ends[1:], False)
            self.line_ends += int(np.count_nonzero(ends))
            self._is_ascii = self._is_ascii and block.isascii()
            if self.quotes % 2 or b'"' in block:
                quotes = np.flatnonzero(codes == ord('"'))
                has_line_in_quotes |= bool(((self.quotes + quotes.searchsorted(np.flatnonzero(ends))) % 2).any())
                self.quotes += len(quotes)
            if count % _BLOCKS_A_PART == 0 and (last := block.rfind(b"\n")) >= 0:
                cuts.append((file.tell() - len(block) + last + 1, self.line_ends))
        # Where a line may end inside quotes, only a parse from the start can tell where rows do.
        cuts = [*(cuts[:1] if has_line_in_quotes else cuts), (file.tell(), 0)]
        self.parts = [TextPart(start, stop, lines) for (start, lines), (stop, _) in pairwise(cuts) if start < stop]

    def text_of(self, part: TextPart) -> bytes:
        return _Cursor(self._file, part, self._lock).read(part.stop - part.start)

    def batches(
        self,
        part: TextPart,
        on_misfit: Callable[[int, int, str], None] | None = None,
        numbers: AsNumbers | None = None,
        only: Collection[int] | None = None,
    ) -> Iterator[dict[int, pa.Array]]:
        """The part's columns, or `only` some, by position and some rows at a time. An empty line is an empty row.

        They are text, but for the `numbers`.

        `on_misfit` gets each row of the wrong length: its number in the part from 1, its count of cells, and its text.
        """

        def skip(row: arrow_csv.InvalidRow) -> str:
            if on_misfit:
                on_misfit(row.number, row.actual_columns, row.text)
            return "skip"

        names, numbers = [str(at) for at in range(self._width)], numbers or AsNumbers()
        types = dict.fromkeys(names, pa.string()) | {names[at]: pa.float64() for at in numbers.positions}
        wanted = range(self._width) if only is None else sorted(only)
        block_size = BLOCK * (1 + min(self._width // 250, 7))
        try:
            for batch in arrow_csv.open_csv(
                _Cursor(self._file, part, self._lock),
                arrow_csv.ReadOptions(column_names=names, block_size=block_size, use_threads=False),
                arrow_csv.ParseOptions(
                    delimiter=self._delimiter,
                    newlines_in_values=self.quotes > 0,
                    ignore_empty_lines=False,
                    invalid_row_handler=skip,
                ),
                arrow_csv.ConvertOptions(
                    column_types=types,
                    include_columns=[names[at] for at in wanted],
                    decimal_point=numbers.decimal,
                    null_values=numbers.missing_marks,
                    check_utf8=not self._is_ascii,
                ),
            ):
                checkpoint()
                yield dict(zip(wanted, batch.columns, strict=True))
        except pa.ArrowInvalid as error:
            if (found := re.match(r"In CSV column #(\d+)", str(error))) and int(found[1]) in numbers.positions:
                raise NotNumbers(int(found[1])) from None
            too_long = "A row of the file is too long, at over 1 MiB. Look for a quote left open."
            no_table = "The file cannot be read as a table. If it is text, set `encoding`."
            raise Problem("invalid_table", too_long if "straddl" in str(error) else no_table) from None


class _Cursor(io.RawIOBase):
    """A stretch of a shared file. Arrow reads ahead on a thread, which goes on for a while after a failed parse."""

    def __init__(self, file: IO[bytes], part: TextPart, lock: Lock) -> None:
        self._file, self._position, self._stop, self._lock = file, part.start, part.stop, lock

    def readable(self) -> bool:
        return True

    def read(self, size: int = BLOCK) -> bytes:
        with self._lock:
            self._file.seek(self._position)
            data = self._file.read(min(size, self._stop - self._position))
        self._position += len(data)
        return data
