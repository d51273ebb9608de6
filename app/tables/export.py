"""Writing columns as CSV that is safe to open in a spreadsheet."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.arrays import Floats
from app.engine.threads import map_partitions
from app.settings import Limits
from app.tables.cells.numbers import NUMBER
from app.tables.cells.raw import Cells, mask, matches, plain_numbers, text_bytes, trimmed
from app.tables.column import LARGEST_EXACT, Column

# Each column's name, with its values or its text.
Named = Sequence[tuple[str, Column | pa.Array]]

_BYTES_AT_ONCE = 2**22


def write_csv(parts: Iterable[Named], file: IO[bytes], limits: Limits) -> None:
    """Each part holds the same columns, for the next rows. Only text is limited: the numbers' count is already."""
    size = 0
    for at, columns in enumerate(parts):
        size += sum(_size_of_text(column) for _, column in columns)
        limits.check("max_answer_bytes", size, "bytes of labels in the answer", "Ask for fewer rows.")
        if at == 0:
            names = _safe(pa.array([name for name, _ in columns], pa.string()), quote_all=True)
            file.write(",".join(names.to_pylist()).encode() + b"\n")
        first = columns[0][1]
        step = max(1, _BYTES_AT_ONCE // sum(_widest(column) for _, column in columns))
        starts = range(0, len(first.values if isinstance(first, Column) else first), step)
        for lines in map_partitions(partial(_lines, columns), [slice(start, start + step) for start in starts]):
            file.write(lines)


def cells_as_sent(cells: Cells) -> pa.Array:
    """The cells as text, with every digit that they arrived with."""
    if cells.numbers is None or cells.type.kind != "number":
        return trimmed(cells.as_text().as_written())
    return pc.coalesce(trimmed(cells.as_written()), _number_texts(cells.numbers, float32=cells.type.float32))


def _size_of_text(column: Column | pa.Array) -> int:
    """The characters in a category's labels, once written out. Text that was sent is only given back, and has met its
    own limit.
    """
    if not isinstance(column, Column) or not column.levels:
        return 0
    return int(np.nansum(column.look_up(list(map(len, column.levels)))))


def _widest(column: Column | pa.Array) -> int:
    """About the most bytes that one cell takes."""
    if isinstance(column, Column):
        return max(map(len, column.levels), default=24) + 1
    return int(pc.max(pc.binary_length(column)).as_py() or 0) + 1


def _fields(column: Column | pa.Array, rows: slice) -> pa.Array:
    if not isinstance(column, Column):
        return column[rows] if _is_plain_numbers(column[rows]) else _safe(column[rows])
    if column.kind == "number":
        return _number_texts(column.values[rows], float32=column.float32)
    return _safe(Cells(column.values[rows], type=column.type).as_text().as_written())


def _lines(columns: Named, rows: slice) -> memoryview:
    fields = [_fields(column, rows) for _, column in columns]
    lines = pc.binary_join_element_wise(*fields, ",", null_handling="replace")
    lines = pc.if_else(pc.equal(lines, ""), '""', lines)  # Readers skip an empty line.
    return text_bytes(pc.binary_join_element_wise(lines, "", "\n")).data


def _number_texts(values: Floats, *, float32: bool) -> pa.Array:
    """The shortest text that reads back as each number. A whole number is written in full."""
    gaps = ~np.isfinite(values)
    texts = pa.array(values.astype(np.float32) if float32 else values, mask=gaps).cast(pa.string())
    if (long := (np.abs(values) >= 1e10) & (np.abs(values) < LARGEST_EXACT) & (np.rint(values) == values)).any():
        return pc.replace_with_mask(texts, long, pa.array(values[long].astype(np.int64)).cast(pa.string()))
    return texts


def _is_plain_numbers(text: pa.Array) -> bool:
    """Such cells are safe as they stand, and this is far quicker to see."""
    return bool(text_bytes(text).max(initial=0) <= ord("9")) and plain_numbers(text) is not None


def _safe(text: pa.Array, *, quote_all: bool = False) -> pa.Array:
    """Quotes text where CSV needs that, and puts an apostrophe before what a spreadsheet would run as a formula."""
    active = matches(text, r"(?s)\s*[-=+@].*|[\t\r].*")
    if active.any() and (active := active & ~matches(text, f"{NUMBER['.']}|{NUMBER[',']}|-")).any():
        text = pc.if_else(active, pc.binary_join_element_wise("'", text, ""), text)
    # A semicolon or a tab is quoted too, or a spreadsheet that splits at it could find a formula behind it.
    if (special := mask(pc.match_substring_regex(text, '[",;\t\r\n]')) | quote_all).any():
        return pc.if_else(
            special, pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', ""), text
        )
    return text
