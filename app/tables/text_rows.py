"""The data rows of a text file, parsed by Arrow a block at a time."""

import io
from collections.abc import Callable, Sequence
from threading import Lock
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from app.schemas.table import Decimal
from app.tables.cells import Cells, floats
from app.tables.table import no_rows
from app.tables.text import BLOCK, blocks


class TextRows:
    def __init__(self, file: IO[bytes], start: int, delimiter: str, width: int) -> None:
        self._file, self._start, self._delimiter, self._width = file, start, delimiter, width
        self._lock = Lock()
        self.line_ends = self.quotes = 0
        for block in blocks(file, start):
            codes = np.frombuffer(block, np.uint8)
            ends = codes == ord("\n")
            if b"\r" in block:
                ends |= (codes == ord("\r")) & ~np.append(ends[1:], False)
            self.line_ends += int(np.count_nonzero(ends))
            self.quotes += int(np.count_nonzero(codes == ord('"'))) if b'"' in block else 0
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
        """The columns in `types`. Raises ArrowInvalid at the first row or cell that does not fit."""
        if self._size <= self._start:
            raise no_rows()
        reader = arrow_csv.open_csv(
            _Cursor(self._file, self._start, self._lock),
            arrow_csv.ReadOptions(
                column_names=[str(at) for at in range(self._width)],
                block_size=BLOCK * (1 + min(self._width // 100, 7)),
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
        texts: dict[int, list[pa.Array]] = {at: [] for at in types if at not in numbers}
        rows = 0
        for batch in reader:
            for at, column in zip(types, batch.columns, strict=True):
                if at in numbers:
                    numbers[at][rows : rows + len(batch)] = floats(column)
                else:
                    texts[at].append(column)
            rows += len(batch)
        return {at: Cells(numbers[at][:rows]) if at in numbers else _text(texts.pop(at)) for at in types}


class _Cursor(io.RawIOBase):
    """A reading position of its own. Arrow reads ahead on a thread, which goes on for a while after a failed parse."""

    def __init__(self, file: IO[bytes], position: int, lock: Lock) -> None:
        self._file, self._position, self._lock = file, position, lock

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        with self._lock:
            self._file.seek(self._position)
            data = self._file.read(size)
        self._position += len(data)
        return data


def _text(chunks: list[pa.Array]) -> Cells:
    text = pa.chunked_array(chunks, pa.string()).combine_chunks()
    # A blank before a quoted cell hides the quotes from the parser.
    if pc.any(pc.starts_with(text, ' "')).as_py():
        text = pc.replace_substring_regex(text, r'^ "(.*)" *$', r"\1")
    return Cells(text=text)
