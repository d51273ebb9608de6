"""The data rows of a text file, parsed by Arrow a block at a time."""

import io
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import Lock
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from app.arrays import Floats
from app.schemas.table import Decimal
from app.tables.cells import Cells, floats
from app.tables.table import no_rows
from app.tables.text import BLOCK, blocks

_MOST_PARTS = min(4, os.cpu_count() or 1)
_FEWEST_BLOCKS_A_PART = 4


class _Cut(NamedTuple):
    """The start of a line."""

    position: int
    lines_before: int


class TextRows:
    def __init__(self, file: IO[bytes], start: int, delimiter: str, width: int) -> None:
        self._file, self._delimiter, self._width, self._lock = file, delimiter, width, Lock()
        self._cuts = [_Cut(start, 0)]
        self.line_ends = self.quotes = 0
        for block in blocks(file, start):
            codes = np.frombuffer(block, np.uint8)
            ends = codes == ord("\n")
            if b"\r" in block:
                ends |= (codes == ord("\r")) & ~np.append(ends[1:], False)
            self.line_ends += int(np.count_nonzero(ends))
            self.quotes += int(np.count_nonzero(codes == ord('"'))) if b'"' in block else 0
            if (last := block.rfind(b"\n")) >= 0:
                self._cuts.append(_Cut(file.tell() - len(block) + last + 1, self.line_ends))
        self._size = file.tell()
        file.seek(max(start, self._size - 4096 - 32 * width))
        self.tail = file.read()

    def parse(
        self,
        types: dict[int, pa.DataType],
        decimal: Decimal = ".",
        missing: Sequence[str] = (),
        on_misfit: Callable[[arrow_csv.InvalidRow], str] | None = None,
    ) -> dict[int, Cells]:
        """The columns in `types`. Raises ArrowInvalid at a row or cell that does not fit."""
        if self._size <= self._cuts[0].position:
            raise no_rows()
        options = (
            arrow_csv.ReadOptions(
                column_names=[str(at) for at in range(self._width)],
                block_size=BLOCK * (1 + min(self._width // 250, 7)),
                use_threads=False,
            ),
            arrow_csv.ParseOptions(
                delimiter=self._delimiter, newlines_in_values=self.quotes > 0, invalid_row_handler=on_misfit
            ),
            arrow_csv.ConvertOptions(
                column_types={str(at): kind for at, kind in types.items()},
                include_columns=[str(at) for at in types],
                null_values=["", *missing],
                decimal_point=decimal,
            ),
        )
        # Numbers go straight to their final place, so the table is never in memory twice.
        numeric = [at for at, kind in types.items() if kind != pa.string()]
        numbers = dict(zip(numeric, np.empty((len(numeric), self.line_ends + 1)), strict=True))
        texts: dict[int, dict[int, pa.Array]] = {at: {} for at in types if at not in numbers}

        def parse_part(start: _Cut, stop: int) -> range:
            row = start.lines_before
            for batch in arrow_csv.open_csv(_Cursor(self._file, start.position, stop, self._lock), *options):
                for at, column in zip(types, batch.columns, strict=True) if len(batch) else ():
                    if at in numbers:
                        numbers[at][row : row + len(batch)] = floats(column)
                    else:
                        texts[at][row] = column
                row += len(batch)
            return range(start.lines_before, row)

        # A line may end inside quotes, and a misfit must be told by its number, so such files are one part.
        starts = self._starts(1 if self.quotes or on_misfit else _MOST_PARTS)
        with ThreadPoolExecutor(len(starts)) as threads:
            parts = list(threads.map(parse_part, starts, [*(start.position for start in starts[1:]), self._size]))
        return {at: Cells(_closed_up(numbers[at], parts)) if at in numbers else _text(texts.pop(at)) for at in types}

    def _starts(self, most: int) -> list[_Cut]:
        count = max(1, min(most, len(self._cuts) // _FEWEST_BLOCKS_A_PART))
        return [self._cuts[part * len(self._cuts) // count] for part in range(count)]


class _Cursor(io.RawIOBase):
    """A stretch of a shared file. Arrow reads ahead on a thread, which goes on for a while after a failed parse."""

    def __init__(self, file: IO[bytes], position: int, stop: int, lock: Lock) -> None:
        self._file, self._position, self._stop, self._lock = file, position, stop, lock

    def readable(self) -> bool:
        return True

    def read(self, size: int = BLOCK) -> bytes:
        with self._lock:
            self._file.seek(self._position)
            data = self._file.read(min(size, self._stop - self._position))
        self._position += len(data)
        return data


def _closed_up(values: Floats, parts: list[range]) -> Floats:
    """An empty line is no row, so it leaves a gap after its part."""
    end = 0
    for rows in parts:
        if rows.start > end:
            values[end : end + len(rows)] = values[rows.start : rows.stop]
        end += len(rows)
    return values[:end]


def _text(by_first_row: dict[int, pa.Array]) -> Cells:
    text = pa.chunked_array([by_first_row[row] for row in sorted(by_first_row)], pa.string()).combine_chunks()
    # A blank before a quoted cell hides the quotes from the parser.
    if pc.any(pc.starts_with(text, ' "')).as_py():
        text = pc.replace_substring_regex(text, r'^ "(.*)" *$', r"\1")
    return Cells(text=text)
