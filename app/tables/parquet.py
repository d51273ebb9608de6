"""A Parquet file."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from app.errors import Problem, quote
from app.schemas.table import Source, TableRequest
from app.settings import Limits
from app.tables.cells import Cells, floats
from app.tables.column import SECONDS_A_DAY
from app.tables.table import Table

_TICKS_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_SMALLER = "Send fewer rows or columns."


class ParquetTable(Table):
    def __init__(self, file: IO[bytes], request: TableRequest, limits: Limits) -> None:
        with _reading():
            metadata = pq.read_metadata(file)
            # Text stays a dictionary until its full size is known: a long label repeated is tiny on disk.
            paths = [metadata.schema.column(at).path for at in range(metadata.num_columns)]
            self._file = pq.ParquetFile(file, metadata=metadata, read_dictionary=paths)
            groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
            super().__init__(self._file.schema_arrow.names, request, limits, Source(format="parquet"))
        rows = max(metadata.num_rows, sum(group.num_rows for group in groups))
        limits.check("max_cells", rows * metadata.num_columns, "cells in the table", _SMALLER)
        self._check_bytes(sum(group.total_byte_size for group in groups) - 8 * rows * metadata.num_columns)
        self._text_bytes = 0

    @property
    def variables(self) -> list[str]:
        return [name for name in super().variables if not name.startswith("__index_level_")]

    def fetch(self, positions: Collection[int], as_text: Collection[int]) -> dict[int, Cells]:
        self._text_bytes = 0
        return {position: self._cells(position) for position in positions}

    def everything(self) -> Iterator[tuple[str, Cells]]:
        self._text_bytes = 0
        for position, field in enumerate(self._file.schema_arrow):
            if not field.type.num_fields:
                yield field.name, self._cells(position)

    def _cells(self, position: int) -> Cells:
        name, kind = self.header[position], self._file.schema_arrow.types[position]
        if kind.num_fields:
            detail = f"Column {quote(name)} holds lists or records. Send one value in each cell."
            raise Problem("invalid_table", detail, column=name)
        with _reading():
            column = self._file.read([name]).column(0)
            if pa.types.is_timestamp(kind):
                return Cells(floats(column.cast(pa.int64())) / _TICKS_A_SECOND[kind.unit] / SECONDS_A_DAY, kind="date")
            if pa.types.is_date32(kind):
                return Cells(floats(column.cast(pa.int32())), kind="date")
            if pa.types.is_boolean(kind):
                return Cells(floats(column), kind="logical")
            if pa.types.is_duration(kind):
                return Cells(floats(column.cast(pa.int64())) / _TICKS_A_SECOND[kind.unit] / SECONDS_A_DAY)
            if pa.types.is_decimal(kind):  # Through text, which rounds correctly.
                return Cells(floats(column.cast(pa.string())))
            if pa.types.is_integer(kind) or pa.types.is_floating(kind):
                return Cells(floats(column))
            if pa.types.is_dictionary(column.type):
                for chunk in column.chunks:
                    self._text_bytes += pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0
                    self._check_bytes(self._text_bytes)
            text = column.cast(pa.string()).combine_chunks()
            text.validate(full=True)
            return Cells(text=text)

    def _check_bytes(self, size: int) -> None:
        self.limits.check("max_unzipped_bytes", size, "bytes of text in the unpacked file", _SMALLER)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError):
        raise Problem("invalid_table", "The Parquet file is damaged or cut short. Write it again.") from None
