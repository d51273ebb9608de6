"""An uploaded data set as a grid. It has every cell as it was sent, and numbers and dates already parsed."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from app.datasets.arrays import Fetch, read_arrays
from app.engine.supervision import checkpoint
from app.errors import ErrorCode
from app.schemas.table import Decimal, Source
from app.settings import Limits
from app.tables.cells.raw import NUMBERS, Cells, floats
from app.tables.column import ColumnType
from app.tables.grid import Contents, Grid

# The array that counts, for each row, the totals and skipped rows above it.
ROWS_LEFT_OUT = "left out"


@dataclass(frozen=True)
class StoredColumn:
    """A stored column, whose arrays are named by its position and their kind: `numbers`, `text`, `parsed` or `sent`."""

    name: str
    arrays: tuple[str, ...]
    type: ColumnType  # The type of the array `parsed` if there is one, and otherwise that of `numbers`.
    quoted: bool
    faults: dict[int, tuple[ErrorCode, str]]
    decimal: Decimal | None  # The mark that its cells show.


class StoredGrid(Grid):
    def __init__(
        self,
        columns: list[StoredColumn],
        source: Source | None,
        limits: Limits,
        fetch: Fetch,
        rows: range,
        *,
        reparse: bool,
    ) -> None:
        """With `reparse`, the reading options are not the ones that the columns were parsed with."""
        super().__init__([column.name for column in columns], source, limits)
        self._columns, self._fetch, self._rows, self._reparse = columns, fetch, rows, reparse

    def read(self, positions: Sequence[int], spelled: Collection[int]) -> Contents:
        checkpoint(cells=len(self._rows) * len(positions))
        columns = {at: self._columns[at] for at in positions}
        decimal = (
            None if self._reparse else next((column.decimal for column in columns.values() if column.decimal), None)
        )
        kinds = {}
        for at, column in columns.items():
            is_ready = "parsed" in column.arrays and column.decimal in (None, decimal) and not self._reparse
            kinds[at] = (
                ["parsed"] if is_ready and at not in spelled else [k for k in ("numbers", "text") if k in column.arrays]
            )
        arrays = read_arrays(
            self._fetch, [ROWS_LEFT_OUT, *(f"{at}.{kind}" for at in kinds for kind in kinds[at])], self._rows
        )
        cells = {at: self._cells(columns[at], {kind: arrays[f"{at}.{kind}"] for kind in kinds[at]}) for at in kinds}
        numbers = np.arange(self._rows.start + 1, self._rows.stop + 1) + arrays[ROWS_LEFT_OUT].to_numpy()
        return Contents(cells, numbers=numbers, decimal=decimal)

    def as_sent(self, positions: Sequence[int]) -> dict[int, pa.Array]:
        names = {at: f"{at}.sent" for at in positions if "sent" in self._columns[at].arrays}
        kept = read_arrays(self._fetch, names.values(), self._rows)
        others = super().as_sent([at for at in positions if at not in names])
        return {at: kept[names[at]] if at in names else others[at] for at in positions}

    def _cells(self, column: StoredColumn, arrays: dict[str, pa.Array]) -> Cells:
        if "parsed" in arrays:
            return Cells(floats(arrays["parsed"]), type=column.type)
        faults = {at - self._rows.start: fault for at, fault in column.faults.items() if at in self._rows}
        numbers, text = floats(arrays["numbers"]) if "numbers" in arrays else None, arrays.get("text")
        return Cells(numbers, text, column.type if text is None else NUMBERS, column.quoted, faults)
