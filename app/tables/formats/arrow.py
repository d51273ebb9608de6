"""An Arrow file or stream, which is also what Feather is."""

from collections.abc import Iterator
from typing import IO

import numpy as np
import pyarrow as pa

from app.schemas.table import Source
from app.settings import Limits
from app.tables.formats.columnar import ColumnarGrid, reading

FILE_SIGNATURE = b"ARROW1"
# How the frames of Zstandard and LZ4 begin, and the sixteen kinds of frame that both skip.
_FRAME_MARKS = [0xFD2FB528, 0x184D2204, *range(0x184D2A50, 0x184D2A60)]


class ArrowGrid(ColumnarGrid):
    def __init__(self, file: IO[bytes], source: Source, limits: Limits) -> None:
        file.seek(0)
        raw = file.read()
        # Beside its text, a table of the largest size holds up to a float64 and a flag for each cell.
        text_at_least = _unpacked_size(raw) - 9 * limits.max_cells
        limits.check("max_unzipped_bytes", text_at_least, "bytes of text in the unpacked file", "Send fewer columns.")
        with reading():
            self._table = (pa.ipc.open_file if raw.startswith(FILE_SIGNATURE) else pa.ipc.open_stream)(raw).read_all()
            super().__init__(self._table.schema, self._table.num_rows, source, limits)

    def chunks(self, position: int) -> Iterator[pa.Array]:
        yield from self._table.column(position).chunks


def _unpacked_size(raw: bytes) -> int:
    """Arrow has no way to ask before it unpacks. But a compressed buffer is aligned, and has its size before it."""
    sizes, marks = np.frombuffer(raw, "<i8", len(raw) // 8), np.frombuffer(raw, "<u4", len(raw) // 8 * 2)[::2]
    found = sizes[:-1][np.isin(marks[1:], _FRAME_MARKS, kind="sort")]
    return int(found[(found > 0) & (found < 2**40)].sum())
