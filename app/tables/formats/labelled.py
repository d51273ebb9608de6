"""A Stata or SPSS file, whose codes may come with labels."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import IO, Any

import numpy as np

from app.arrays import Floats
from app.schemas.table import Source
from app.settings import Limits
from app.tables.cells.raw import Cells, cell_text
from app.tables.column import ColumnType
from app.tables.formats.isolated.parent import read_isolated
from app.tables.grid import Contents, Grid, no_rows


class LabelledGrid(Grid):
    def __init__(self, file: IO[bytes], source: Source, limits: Limits) -> None:
        # A code takes one byte in the file, where a workbook's cell takes twenty.
        answer = read_isolated("labelled", file, 4 * file.seek(0, 2), limits, format=source.format)
        described = next(answer)["columns"]
        super().__init__([column["name"] for column in described], source, limits)
        self._columns = [_cells(values, about) for about, values in zip(described, answer, strict=True)]
        if not self._columns:
            raise no_rows()
        self.check_height(len(self._columns[0]))

    def read(self, positions: Sequence[int], spelled: Collection[int]) -> Contents:
        texts = [cells for cells in self._columns if cells.text is not None]
        return Contents({at: self._columns[at] for at in positions}, texts)


def _cells(values: list[Any] | Floats, about: dict[str, Any]) -> Cells:
    """A category, in the order of its codes, if each value has a label. Labels on a few values leave them numbers."""
    labels: dict[Any, str] = dict(about["labels"])
    present = {value for value in set(values) if value == value and value not in (None, "")} if labels else set()
    if not present or not present <= labels.keys():
        cells = Cells.of(values) if isinstance(values, list) else Cells(values)
        return replace(cells, type=ColumnType("number", float32=True)) if about["float32"] else cells
    codes, counts = sorted(present), Counter(labels[code] for code in present)
    levels = (labels[code] if counts[labels[code]] == 1 else f"{labels[code]} ({cell_text(code)})" for code in codes)
    position = {code: at for at, code in enumerate(codes)}
    return Cells(np.array([position.get(value) for value in values], float), type=ColumnType("category", tuple(levels)))
