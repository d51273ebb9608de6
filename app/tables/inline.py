"""A table sent as JSON, in columns or in records."""

from collections.abc import Collection, Iterator
from itertools import chain
from json import dumps
from typing import Any

from app.errors import Problem, quote
from app.schemas.table import Data, TableRequest
from app.settings import Limits
from app.tables.cells import Cells
from app.tables.table import Table, no_rows


class InlineTable(Table):
    def __init__(self, data: Data, request: TableRequest, limits: Limits) -> None:
        header, rows = _shape_of_columns(data) if isinstance(data, dict) else _shape_of_records(data)
        super().__init__(header, request, limits, source=None)
        if not header or not rows:
            raise no_rows()
        limits.check("max_cells", rows * len(header), "cells in the table", "Send fewer rows or columns.")
        self._data = data

    def fetch(self, positions: Collection[int], as_text: Collection[int]) -> dict[int, Cells]:
        return {position: self._cells(self.header[position]) for position in positions}

    def everything(self) -> Iterator[tuple[str, Cells]]:
        # A nested value in a column that no one uses is shown, not judged.
        for name in self.header:
            try:
                yield name, self._cells(name)
            except Problem:
                yield name, Cells.of([None if value is None else dumps(value) for value in self._values(name)])

    def _values(self, name: str) -> list[Any]:
        data = self._data
        return data[name] if isinstance(data, dict) else [record.get(name) for record in data]

    def _cells(self, name: str) -> Cells:
        values = self._values(name)
        try:
            return Cells.of(values)
        except OverflowError:
            detail = f"Column {quote(name)} holds a number past 1e308. Use larger units."
            raise Problem("non_finite_value", detail, column=name) from None
        except TypeError:
            row = next(row for row, value in enumerate(values, 1) if isinstance(value, list | dict))
            detail = f"Column {quote(name)} holds a list or an object in row {row}. Send one value in each cell."
            raise Problem("invalid_table", detail, column=name, rows=[row]) from None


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


def _shape_of_records(records: list[Any]) -> tuple[list[str], int]:
    if set(map(type, records)) - {dict}:
        row = next(row for row, record in enumerate(records, 1) if not isinstance(record, dict))
        detail = f'Row {row} of `data` is not an object. Send records such as {{"x": 1}}, or an object of columns.'
        raise Problem("invalid_table", detail, rows=[row])
    return list(dict.fromkeys(chain.from_iterable(records))), len(records)
