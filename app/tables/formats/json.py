"""A table in JSON: a request's `data`, or a file of JSON or JSON Lines."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice, repeat
from typing import IO, Any

import jiter

from app.engine.supervision import checkpoint
from app.errors import Problem, quote
from app.schemas.table import Data, Source
from app.settings import Limits
from app.tables.cells.raw import Cells
from app.tables.formats.json_lines import RegularLinesGrid
from app.tables.formats.text import BLOCK, line_blocks
from app.tables.grid import Contents, Grid, check_cells, no_rows

Columns = dict[str, list[Any]]


class JsonGrid(Grid):
    def __init__(self, data: Data, limits: Limits, source: Source | None = None) -> None:
        data = _from_pandas(data) if isinstance(data, dict) else data
        names, rows = _shape_of_columns(data) if isinstance(data, dict) else _shape_of_records(data)
        super().__init__(names, source, limits)
        if not names or not rows:
            raise no_rows()
        self.check_height(rows)
        self._data = data

    def read(self, positions: Sequence[int], spelled: Collection[int]) -> Contents:
        columns = {at: Cells.of(self._values(at)) for at in positions}
        others = (
            Cells.of(self._values(at)) for at in range(len(self.names)) if at not in columns and self._is_text(at)
        )
        return Contents(columns, [cells for cells in chain(columns.values(), others) if cells.text is not None])

    def _is_text(self, position: int) -> bool:
        """Whether a column's first or last cell is text, where a label of totals would stand."""
        data, name = self._data, self.names[position]
        return any(isinstance(data[name][at] if isinstance(data, dict) else data[at].get(name), str) for at in (0, -1))

    def _values(self, position: int) -> list[Any]:
        checkpoint()
        data, name = self._data, self.names[position]
        return data[name] if isinstance(data, dict) else list(map(dict.get, data, repeat(name)))


def read_json_file(file: IO[bytes], source: Source, limits: Limits) -> Grid:
    """`file` is in UTF-8. It is JSON Lines if its first line is a whole object of single values."""
    file.seek(0)
    first = _decode(file.readline(limits.max_json_bytes), or_none=True)
    if isinstance(first, dict) and (file.read(1024).strip() or not any(map(_is_nested, first.values()))):
        source.format = "json_lines"
        if file.seek(0, 2) > BLOCK:
            start = _columns_of(islice(_record_batches(file, limits), 1), limits)
            if regular := RegularLinesGrid.of(file, start, source, limits):
                return regular
        return JsonGrid(_columns_of(_record_batches(file, limits), limits), limits, source)
    limits.check("max_json_bytes", file.seek(0, 2), "bytes of JSON", "Send JSON Lines, CSV or Parquet.")
    file.seek(0)
    return JsonGrid(_decode(file.read()) if first is None else first, limits, source)


def _columns_of(batches: Iterable[list[Any]], limits: Limits) -> Columns:
    columns: Columns = {}
    height = 0
    for records in batches:
        names, rows = _shape_of_records(records, first_row=height + 1)
        names = list(dict.fromkeys([*columns, *names]))
        check_cells((height + rows) * len(names), limits)
        for name in names:
            if name not in columns:
                columns[name] = [None] * height
            columns[name] += map(dict.get, records, repeat(name))
        height += rows
    return columns


def _record_batches(file: IO[bytes], limits: Limits) -> Iterator[list[Any]]:
    for block in line_blocks(file):
        limits.check("max_json_bytes", len(block), "bytes in a line of JSON", "Send one record on each line.")
        lines = list(filter(bytes.strip, block.splitlines()))
        records = _decode(b"[%s]" % b",".join(lines), or_none=True)
        # One line at a time is slower, but tells where a fault lies.
        yield records if records and len(records) == len(lines) else list(map(_decode, lines))


def _decode(raw: bytes, *, or_none: bool = False) -> Any:
    try:
        return jiter.from_json(raw.removeprefix(b"\xef\xbb\xbf"), catch_duplicate_keys=True, cache_mode="keys")
    except ValueError as error:
        if or_none:
            return None
        detail = f"The file is not valid JSON where it reads {quote(raw[:81].decode(errors='replace'))}: {error}."
        raise Problem("invalid_table", detail[:400]) from None


def _is_nested(value: object) -> bool:
    return isinstance(value, list | dict)


def _from_pandas(data: dict[str, Any]) -> Data:
    """Plain columns or records from the forms of `DataFrame.to_json`: the default, `split` and `table`."""
    if set(map(type, data.values())) == {dict}:
        index = list(next(iter(data.values())))
        for name, column in data.items():
            if len(column) != len(index) or any(key not in column for key in index):
                detail = (
                    f"Column {quote(name)} does not have the same rows as the first. Send null for a missing value."
                )
                raise Problem("invalid_table", detail, column=name)
        return {name: [column[key] for key in index] for name, column in data.items()}
    if not isinstance(rows := data.get("data"), list):
        return data
    names = data.get("columns")
    if data.keys() == {"schema", "data"} and isinstance(data["schema"], dict):
        return rows
    if not (data.keys() <= {"columns", "index", "data"} and isinstance(names, list)):
        return data
    if not any(isinstance(row, list) for row in rows[:1]):  # Columns that happen to have these names.
        return data
    for number, row in enumerate(rows, 1):
        if not isinstance(row, list) or len(row) != len(names):
            raise Problem("invalid_table", f"Row {number} does not have a value for each of `columns`.", rows=[number])
    if len(set(map(str, names))) < len(names):
        raise Problem("invalid_table", "A name stands twice in `columns`. Rename one.")
    return {str(name): [row[at] for row in rows] for at, name in enumerate(names)}


def _shape_of_columns(columns: dict[str, Any]) -> tuple[list[str], int]:
    header = list(columns)
    for name, values in columns.items():
        if not isinstance(values, list):
            detail = f"Column {quote(name)} is not an array. Send columns as arrays, or the table as a list of records."
            raise Problem("invalid_table", detail, column=name)
        if len(values) != len(columns[header[0]]):
            raise Problem(
                "invalid_table",
                f"{quote(name)} has {len(values)} values, but {quote(header[0])} has {len(columns[header[0]])}. "
                "Make them the same length, with null for a missing value.",
                column=name,
            )
    return header, len(columns[header[0]]) if header else 0


def _shape_of_records(records: list[Any], first_row: int = 1) -> tuple[list[str], int]:
    if set(map(type, records)) - {dict}:
        row = next(row for row, record in enumerate(records, first_row) if not isinstance(record, dict))
        detail = f'Row {row} of the table is not an object. Send records such as {{"x": 1}}, or an object of columns.'
        raise Problem("invalid_table", detail, rows=[row])
    return list(dict.fromkeys(chain.from_iterable(records))), len(records)
