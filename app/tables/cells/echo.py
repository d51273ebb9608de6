"""Giving cells back in JSON. Text stays text wherever a number or a logical would lose something of it."""

from math import isnan

import numpy as np

from app.arrays import Mask
from app.errors import Problem
from app.schemas.table import Cell, Declaration, SentCell
from app.tables.cells.raw import Cells, without
from app.tables.cells.reader import ColumnReader
from app.tables.cells.use import Use
from app.tables.column import LARGEST_EXACT


def json_values(cells: Cells, reader: ColumnReader, declared: Declaration | None) -> list[SentCell]:
    try:
        column = reader.read("", cells, Use.LABELS, declared)
    except Problem:
        return _as_they_came(cells, np.zeros(len(cells), dtype=bool))
    is_typed = cells.text is None or declared or (column.kind in ("number", "logical") and not cells.quoted)
    return (
        list(map(_plain, column.cells()))
        if is_typed
        else _as_they_came(cells, np.isnan(column.values) & reader.from_file)
    )


def _as_they_came(cells: Cells, gaps: Mask) -> list[SentCell]:
    texts: list[SentCell] = without(cells.as_written(), gaps).to_pylist()
    if cells.numbers is None:
        return texts
    return [
        _plain(number) if text is None else text for text, number in zip(texts, cells.numbers.tolist(), strict=True)
    ]


def _plain(cell: Cell) -> SentCell:
    """A whole number has no decimals, as it may be a key."""
    if type(cell) is not float:
        return cell
    return None if isnan(cell) else int(cell) if cell.is_integer() and abs(cell) < LARGEST_EXACT else cell
