"""Deciding what a column holds: numbers, dates, logicals or categories."""

from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.arrays import Floats, Mask
from app.errors import Problem, name_rows, quote
from app.schemas.table import DateOrder, Decimal, Kind
from app.tables.cells import MISSING_MARKS, Cells, floats, mask, matches, without
from app.tables.column import Column, ColumnType, number_label
from app.tables.dates import DATE, TIME_OF_DAY, read_dates
from app.tables.labels import categories
from app.tables.numbers import NUMBER_LIKE, plain_numbers, read_numbers

_LOGICAL = "(?i:true|false)"
_WANTED = {"number": "a number", "date": "a date", "logical": "TRUE or FALSE"}


@dataclass
class Judge:
    """Types the columns of one table."""

    decimal: Decimal
    date_order: DateOrder | None
    na_values: list[str] | None
    from_file: bool
    date_order_used: DateOrder | None = field(default=None, init=False)

    def column(self, name: str, cells: Cells) -> Column:
        """The column as its cells suggest."""
        if cells.text is None:
            return self._native(name, cells)
        text = self._without_marks(cells)
        kind = self._kind(text, cells.has_number())
        try:
            if kind != "category":
                return self._read(name, cells, text, kind)
            _refuse_times(name, text)
        except Problem as doubt:
            if doubt.code == "non_finite_value":
                raise
            return replace(self._labels(cells)[0], doubt=doubt, nearly=kind)
        return self._judged_labels(name, cells)

    def column_like(self, name: str, cells: Cells, known: ColumnType) -> Column:
        """The column as a model knows it."""
        if known.kind == "category":
            if cells.kind != "number":
                return self._native(name, cells).as_category(name)
            return self._labels(cells, keep_na="NA" in known.levels)[0]
        if cells.text is None:
            column = self._native(name, cells)
        else:
            text = self._without_marks(cells)
            # Days since 1970 stand for dates, and 0 and 1 for logicals.
            plain = self._kind(text, cells.has_number()) == "number" and not matches(text, DATE).any()
            column = self._read(name, cells, text, "number" if plain else known.kind)
        if known.kind == "logical" and (stray := ~np.isin(column.values, (0, 1)) & ~np.isnan(column.values)).any():
            raise _mixed(name, cells, stray, "logical")
        if column.kind not in (known.kind, "number"):
            raise _mixed(name, cells, ~np.isnan(column.values), known.kind)
        return Column(known.kind, column.values)

    def _without_marks(self, cells: Cells) -> pa.Array:
        if self.na_values is None:
            return without(cells.trimmed(), MISSING_MARKS, any_case=True)
        return without(cells.trimmed(), self.na_values)

    def _kind(self, text: pa.Array, native: Mask) -> Kind:
        written = len(text) - text.null_count
        if plain_numbers(text) is not None:
            return "number"
        numbers, dates = matches(text, NUMBER_LIKE).sum() + native.sum(), matches(text, DATE).sum()
        if 2 * (numbers + dates) >= written + native.sum():
            return "date" if dates > numbers else "number"
        return "logical" if matches(text, _LOGICAL).sum() == written + native.sum() else "category"

    def _native(self, name: str, cells: Cells) -> Column:
        assert cells.numbers is not None
        return self._finished(name, cells.kind, cells.numbers)

    def _read(self, name: str, cells: Cells, text: pa.Array, kind: Kind) -> Column:
        if kind == "date":
            values, order = read_dates(name, text, self.date_order)
            self.date_order_used = order or self.date_order_used
        elif kind == "logical":
            values = floats(pc.index_in(pc.ascii_lower(text), pa.array(["false", "true"])))
        else:
            values = read_numbers(text, self.decimal, cells.numbers)
        if (stray := (mask(text.is_valid()) | cells.has_number()) & np.isnan(values)).any():
            raise _mixed(name, cells, stray, kind)
        return self._finished(name, kind, values)

    def _finished(self, name: str, kind: Kind, values: Floats) -> Column:
        if self.na_values and kind == "number":
            codes = read_numbers(pa.array(self.na_values), self.decimal)
            values = np.where(np.isin(values, codes), np.nan, values)
        if (infinite := np.isinf(values)).any():
            rows = np.flatnonzero(infinite) + 1
            raise Problem(
                "non_finite_value",
                f"Column {quote(name)} is infinite in {name_rows(rows)}. Correct the value or leave the cell empty.",
                column=name,
                rows=rows,
            )
        return Column(kind, values)

    def _labels(self, cells: Cells, *, keep_na: bool = False) -> tuple[Column, tuple[str, str] | None]:
        default = ["NA"] if self.from_file and not keep_na else []
        return categories(without(cells.as_text(), default if self.na_values is None else self.na_values))

    def _judged_labels(self, name: str, cells: Cells) -> Column:
        column, twins = self._labels(cells)
        if self.from_file and self.na_values is None and (doubt := _na_among_codes(name, cells)):
            return replace(column, doubt=doubt, doubt_is_firm=True)
        all_different = 1 < len(column.levels) == np.count_nonzero(~np.isnan(column.values))
        return replace(column, doubt=_twins(name, twins) if twins else None, all_different=bool(all_different))


def _twins(name: str, labels: tuple[str, str]) -> Problem:
    return Problem(
        "ambiguous_value",
        f"Column {quote(name)} has labels that differ only in letter case: {quote(*labels)}. "
        f"Write factor({name}) to keep them apart, or tolower({name}) to merge them.",
        column=name,
    )


def _refuse_times(name: str, text: pa.Array) -> None:
    if 2 * (times := matches(text, TIME_OF_DAY)).sum() >= len(text) - text.null_count:
        raise Problem(
            "ambiguous_value",
            f"Column {quote(name)} holds times of day with no date, such as {quote(text[times.argmax()].as_py())}. "
            "Add the dates, write the times as numbers, or use factor() for categories.",
            column=name,
        )


def _na_among_codes(name: str, cells: Cells) -> Problem | None:
    labels = cells.trimmed().drop_null()
    if not (mask(pc.equal(labels, "NA")).any() and matches(labels.unique(), "[A-Z]{2,3}").all()):
        return None
    return Problem(
        "ambiguous_value",
        f"'NA' in column {quote(name)} may be a code like the others, or a missing value. "
        "Set `na_values` to NA if it is missing, or to another mark, such as ?, if it is a code.",
        column=name,
    )


def _mixed(name: str, cells: Cells, stray: Mask, kind: Kind) -> Problem:
    rows = np.flatnonzero(stray) + 1
    first = int(stray.argmax())
    cell = cells.trimmed()[first].as_py() or number_label(float(cells.numbers[first]))  # type: ignore[index]
    return Problem(
        "mixed_column",
        f"Column {quote(name)} holds {quote(cell)} in row {rows[0]}, which is not {_WANTED[kind]} written like the "
        f"others. Correct it, list it in `na_values` if it means missing, or fit factor({name}) for categories.",
        column=name,
        rows=rows,
    )
