"""A large file of JSON Lines that is regular enough for Arrow to parse, as programs write them."""

from collections.abc import Iterator
from typing import IO, Any, Self

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import json as arrow_json

from app.engine.threads import map_partitions
from app.schemas.table import Source
from app.settings import Limits
from app.tables.column import LARGEST_EXACT
from app.tables.formats.columnar import ColumnarGrid
from app.tables.formats.text import line_blocks
from app.tables.grid import check_cells

_TYPES = {int: pa.float64(), float: pa.float64(), str: pa.string()}


class RegularLinesGrid(ColumnarGrid):
    def __init__(self, table: pa.Table, source: Source, limits: Limits) -> None:
        super().__init__(table.schema, len(table), source, limits)
        self._table = table

    @classmethod
    def of(cls, file: IO[bytes], first: dict[str, list[Any]], source: Source, limits: Limits) -> Self | None:
        """None unless every line keeps to the `first` lines' columns, each of which is all numbers or all text."""
        kinds = {name: {_TYPES.get(kind) for kind in set(map(type, own)) - {type(None)}} for name, own in first.items()}
        if not kinds or any(len(own) != 1 or None in own for own in kinds.values()):
            return None
        schema = pa.schema({name: own.pop() for name, own in kinds.items()})
        options = arrow_json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error")

        def parse(block: bytes) -> pa.Table:
            reading = arrow_json.ReadOptions(use_threads=False, block_size=len(block) + 1)
            return arrow_json.read_json(pa.BufferReader(block), reading, options)

        tables, rows = [], 0
        try:
            for table in map_partitions(parse, line_blocks(file)):
                tables.append(table)
                rows += len(table)
                check_cells(rows * len(schema), limits)
        except pa.ArrowInvalid:
            return None
        whole = pa.concat_tables(tables)
        return None if any(map(_may_have_lost_digits, whole.columns)) else cls(whole, source, limits)

    def chunks(self, position: int) -> Iterator[pa.Array]:
        yield from self._table.column(position).chunks


def _may_have_lost_digits(column: pa.ChunkedArray) -> bool:
    return column.type == pa.float64() and bool(pc.any(pc.greater_equal(pc.abs(column), float(LARGEST_EXACT))).as_py())
