"""What Parquet and Arrow files share: columns that come with their types."""

from abc import abstractmethod
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.arrays import Floats
from app.engine.supervision import checkpoint
from app.errors import ErrorCode, Problem
from app.schemas.table import Source
from app.settings import Limits
from app.tables.cells.labels import categories
from app.tables.cells.raw import Cells, floats, trimmed
from app.tables.column import LARGEST_EXACT, SECONDS_A_DAY, Column, ColumnType
from app.tables.export import cells_as_sent
from app.tables.grid import Contents, Grid

_TICKS_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


class ColumnarGrid(Grid):
    def __init__(self, schema: pa.Schema, rows: int, source: Source, limits: Limits) -> None:
        """In `schema`, a column has a dictionary type only if its sender declared it categorical."""
        super().__init__(schema.names, source, limits)
        self.check_height(rows)
        self._types, self._height, self._text_bytes = schema.types, rows, 0

    @abstractmethod
    def chunks(self, position: int) -> Iterator[pa.Array]:
        """One column, in pieces. Repeated text must come as a dictionary, or in pieces of a bounded size."""

    def read(self, positions: Sequence[int], spelled: Collection[int]) -> Contents:
        self._text_bytes = 0
        columns = {at: self._cells(at, spelled=at in spelled) for at in positions}
        texts = (columns.get(at) or self._cells(at) for at, kind in enumerate(self._types) if is_text(kind))
        return Contents(columns, list(texts))

    def as_sent(self, positions: Sequence[int]) -> dict[int, pa.Array]:
        self._text_bytes = 0
        return {at: self._as_sent(at) for at in positions if not self._types[at].num_fields}

    def check_text(self, size: int) -> None:
        self.limits.check("max_unzipped_bytes", size, "bytes of text in the unpacked file", "Send fewer columns.")

    def _as_sent(self, position: int) -> pa.Array:
        if not pa.types.is_timestamp(self._types[position]):
            return cells_as_sent(self._cells(position, spelled=True))
        with reading():
            text = pc.replace_substring_regex(self._column(position).cast(pa.string()), r"\.0+($|[-+Z])", r"\1")
        return pc.replace_substring(pc.replace_substring_regex(text, " 00:00:00$", ""), " ", "T")

    def _cells(self, position: int, *, spelled: bool = False) -> Cells:
        name, kind = self.names[position], self._types[position]
        if kind.num_fields:
            fault: tuple[ErrorCode, str] = "invalid_table", "holds lists or records. Send one value in each cell."
            return Cells(np.full(self._height, np.nan), faults={0: fault, self._height - 1: fault})
        with reading():
            column = self._column(position)
            if not pa.types.is_dictionary(kind):
                return _typed(column.dictionary_decode() if pa.types.is_dictionary(column.type) else column, spelled)
            declared = _declared_categories(name, column)
            return Cells(
                declared.values, type=replace(declared.type, sent=replace(declared.sent, is_ordered=kind.ordered))
            )

    def _column(self, position: int) -> pa.Array:
        chunks = []
        for chunk in self.chunks(position):
            checkpoint()
            chunks.append(chunk.storage if isinstance(chunk, pa.ExtensionArray) else chunk)
            chunks[-1].validate(full=True)
            self._text_bytes += _unpacked_size(chunks[-1])
            self.check_text(self._text_bytes)
        if len({chunk.type for chunk in chunks}) > 1:
            chunks = [chunk.dictionary_decode() if pa.types.is_dictionary(chunk.type) else chunk for chunk in chunks]
            chunks = [chunk.cast(pa.string()) for chunk in chunks]
        if len(chunks) == 1:
            return chunks[0]
        column = pa.chunked_array(chunks, None if chunks else self._types[position])
        return column.unify_dictionaries().combine_chunks()


@contextmanager
def reading() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError):
        raise Problem("invalid_table", "The file is damaged or cut short. Write it again.") from None


def is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind))


def _unpacked_size(chunk: pa.Array) -> int:
    """The bytes of text once each cell has its own."""
    if pa.types.is_dictionary(chunk.type):
        sizes = _sizes(chunk.dictionary)
        return 0 if sizes is None else pc.sum(pa.array(sizes).take(chunk.indices)).as_py() or 0
    return 0 if (sizes := _sizes(chunk)) is None else int(sizes.sum())


def _sizes(values: pa.Array) -> np.typing.NDArray[np.int64] | None:
    """Each cell's bytes; None unless they are text."""
    kind = values.type
    if pa.types.is_string_view(kind) or pa.types.is_binary_view(kind):  # A view is 16 bytes, its length first.
        return np.frombuffer(values.buffers()[1] or b"", "<u4")[::4].astype(np.int64)
    binary = pa.types.is_binary(kind) or pa.types.is_large_binary(kind) or pa.types.is_fixed_size_binary(kind)
    return np.asarray(pc.binary_length(values).fill_null(0), np.int64) if binary or is_text(kind) else None


def _typed(column: pa.Array, spelled: bool) -> Cells:
    kind = column.type
    if pa.types.is_timestamp(kind) or pa.types.is_duration(kind):
        days = _with_infinities(floats(column.cast(pa.int64())), 2**63 - 1) / _TICKS_A_SECOND[kind.unit] / SECONDS_A_DAY
        if pa.types.is_duration(kind):
            return Cells(days)
        return Cells(days, type=ColumnType("date", zones=(kind.tz,) if kind.tz else ()))
    if pa.types.is_date(kind):
        return Cells(
            _with_infinities(floats(column.cast(pa.date32()).cast(pa.int32())), 2**31 - 1), type=ColumnType("date")
        )
    if pa.types.is_boolean(kind):
        return Cells(floats(column), type=ColumnType("logical"))
    if pa.types.is_floating(kind) or pa.types.is_null(kind):
        return Cells(floats(column), type=ColumnType("number", float32=kind == pa.float32()))
    if pa.types.is_integer(kind) or pa.types.is_decimal(kind):
        # A decimal goes through text, which rounds correctly.
        numbers = floats(column if pa.types.is_integer(kind) else column.cast(pa.string()))
        loses_digits = spelled and (pa.types.is_decimal(kind) or (np.abs(numbers) >= LARGEST_EXACT).any())
        return Cells(text=column.cast(pa.string())) if loses_digits else Cells(numbers)
    try:
        return Cells(text=column.cast(pa.string()), quoted=True)
    except pa.ArrowInvalid:  # Bytes that are no text, such as a UUID's.
        return Cells(text=pa.array([cell and cell.hex() for cell in column.to_pylist()], pa.string()), quoted=True)


def _with_infinities(ticks: Floats, largest: int) -> Floats:
    """DuckDB and PostgreSQL write an infinite date as the largest number that its type can hold."""
    is_infinite = np.abs(ticks) >= largest
    return np.where(is_infinite, np.copysign(np.inf, ticks), ticks) if is_infinite.any() else ticks


def _declared_categories(name: str, column: pa.Array) -> Column:
    """Parquet keeps the order of text levels only. Others come as plain values, and sort by value."""
    if not pa.types.is_dictionary(column.type):
        cells = _typed(column, spelled=True)
        if cells.numbers is not None:
            return cells.type.holding(cells.numbers).as_category(name)
        column = column.dictionary_encode()
    labels = categories(trimmed(_typed(column.dictionary, spelled=True).as_text().as_written()))
    in_order = labels.with_levels([str(label) for label in dict.fromkeys(labels.cells()) if label is not None])
    return Column("category", floats(pa.array(in_order.values).take(column.indices)), in_order.levels, sent=labels.sent)
