"""Writing columns as CSV that is safe to open in a spreadsheet."""

from collections.abc import Iterable, Sequence
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from app.tables.cells import Cells, matches
from app.tables.column import Column
from app.tables.numbers import NUMBER

Named = Sequence[tuple[str, Column | Cells]]


def write_csv(parts: Iterable[Named], file: IO[bytes]) -> None:
    """Each part holds the same columns, for the next rows."""
    for at, columns in enumerate(parts):
        names = _defused(pa.array([name for name, _ in columns], pa.string())).to_pylist()
        table = pa.table([_array(column) for _, column in columns], names=names)
        arrow_csv.write_csv(table, file, arrow_csv.WriteOptions(include_header=at == 0))


def _array(column: Column | Cells) -> pa.Array:
    if isinstance(column, Cells):
        if column.text is not None:
            return _defused(column.as_text())
        assert column.numbers is not None
        column = Column(column.kind, column.numbers)
    if column.kind == "number":
        return pa.array(column.values, mask=~np.isfinite(column.values))
    labels = column.as_category("")
    codes = pa.array(np.nan_to_num(labels.values).astype(np.int32), mask=np.isnan(labels.values))
    return _defused(pa.array(labels.levels, pa.string())).take(codes)


def _defused(text: pa.Array) -> pa.Array:
    """An apostrophe before any text that a spreadsheet would run as a formula. Negative numbers are left alone."""
    active = matches(text, r"(?s)\s*[-=+@].*|[\t\r].*") & ~matches(text, f"{NUMBER['.']}|{NUMBER[',']}|-")
    return pc.if_else(active, pc.binary_join_element_wise("'", text, ""), text) if active.any() else text
