"""What every format gives: named columns of raw cells."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import pyarrow as pa

from app.arrays import Ints
from app.errors import Problem
from app.schemas.base import Notice
from app.schemas.table import Decimal, Source
from app.settings import Limits
from app.tables.cells.raw import Cells
from app.tables.export import cells_as_sent


@dataclass(frozen=True)
class Misfit:
    """A line of a text file with more or fewer cells than the header."""

    position: int  # How many of the rows that do fit stand above it.
    text: str
    cells: int
    is_prose: bool


@dataclass(frozen=True)
class Contents:
    """All the rows below the header, whether they are data or not."""

    columns: dict[int, Cells]  # By position.
    # The first column and any with words in them, asked for or not. They tell notes and totals from data.
    labels: Sequence[Cells] = ()
    # How many cells each row fills, counted up to two. None in a format that has no empty rows or notes.
    filled: Ints | None = None
    misfits: Sequence[Misfit] = ()
    numbers: Ints | None = None  # The rows' own, if some of the table's have been left out already.
    decimal: Decimal | None = None  # The mark, if numbers have already been read with it.


class Grid(ABC):
    def __init__(self, names: list[str], source: Source | None, limits: Limits) -> None:
        limits.check("max_table_columns", len(names), "columns in the table", "Send only the columns needed.")
        longest = max(map(len, names), default=0)
        limits.check("max_name_length", longest, "characters in a column's name", "Shorten it, or set `header_row`.")
        self.names, self.source, self.limits = names, source, limits
        self.warnings: list[Notice] = []
        self.sheets_with: dict[str, list[str]] = {}  # The other sheets that hold a name which this one lacks.

    @abstractmethod
    def read(self, positions: Sequence[int], spelled: Collection[int]) -> Contents:
        """Reads the columns at these positions. The `spelled` ones keep their text even if it is plain numbers."""

    def as_sent(self, positions: Sequence[int]) -> dict[int, pa.Array]:
        """Gives the columns at these positions as text, digit for digit."""
        return {at: cells_as_sent(cells) for at, cells in self.read(positions, positions).columns.items()}

    def check_height(self, rows: int) -> None:
        check_cells(rows * len(self.names), self.limits)


def check_cells(count: int, limits: Limits) -> None:
    limits.check("max_cells", count, "cells in the table", "Send fewer rows or columns.")


def no_rows() -> Problem:
    return Problem("invalid_table", "The table has no data rows. Send column names and at least one row.")
