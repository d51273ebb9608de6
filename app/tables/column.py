"""A typed column, and a set of them over the same rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from math import isfinite

import numpy as np
import pyarrow as pa

from app.arrays import Floats, Ints, Mask
from app.errors import Problem, Rewrite, quote
from app.lazy import lazy
from app.schemas.table import Cell, Kind

LOGICAL_LEVELS = ("FALSE", "TRUE")
SECONDS_A_DAY = 86_400
# From here on, neighbouring whole numbers share a float64.
LARGEST_EXACT = 2**53
# How many distinct values at either end `outer_rows` is sure to hold, and the size of the sample that finds them.
OUTER_VALUES, _SAMPLE = 7, 2000


@dataclass(frozen=True)
class AsSent:
    """What the sender's column has beside its values. A model keeps it, to know that column again."""

    value_labels: tuple[tuple[str, str], ...] = ()  # Each code of a Stata or SPSS column, with its label.
    is_ordered: bool = False  # Whether the order of a category's levels was declared to be one of rank.
    kind: Kind | None = None  # What a category's cells were, if they were not text.
    spellings: tuple[tuple[str, str], ...] = ()  # Each label that was sent in another Unicode form, with that form.
    widened: bool = False  # A model of format 3 takes float32 at its exact value, and not at its shortest decimal.


PLAIN = AsSent()


@dataclass(frozen=True)
class ColumnType:
    kind: Kind
    levels: tuple[str, ...] = ()
    # A date column's zone, or each offset from UTC that its cells were written with.
    zones: tuple[str, ...] = ()
    float32: bool = False  # Whether the numbers were sent in single precision.
    sent: AsSent = field(default=PLAIN, compare=False)

    @property
    def compares_as_float32(self) -> bool:
        """A float32 stands for its shortest decimal, so 0.3 must be rounded likewise to be compared with one."""
        return self.float32 and not self.sent.widened

    def holding(self, values: Floats) -> "Column":
        """A column of this type."""
        return Column(self.kind, values, self.levels, self.zones, self.float32, self.sent)


@dataclass(frozen=True)
class Column:
    """Every kind is held as float64, with NaN for missing: dates as days, categories as positions in `levels`."""

    kind: Kind
    values: Floats
    levels: tuple[str, ...] = ()
    zones: tuple[str, ...] = ()
    float32: bool = False
    sent: AsSent = PLAIN

    @property
    def type(self) -> ColumnType:
        return ColumnType(self.kind, self.levels, self.zones, self.float32, self.sent)

    @lazy
    def is_surely_finite(self) -> bool:
        """One quick look, which spares most columns the search for gaps and infinities."""
        return isfinite(np.vdot(self.values, self.values))

    @lazy
    def extremes(self) -> tuple[float, float]:
        """The least and the greatest value, gaps aside."""
        return float(np.fmin.reduce(self.values)), float(np.fmax.reduce(self.values))

    @lazy
    def outer_rows(self) -> Ints:
        """The rows that hold the few least and greatest distinct values, among some others. None has a gap."""
        sample = np.unique(self.values[:: 1 + len(self.values) // _SAMPLE])
        if len(sample := sample[~np.isnan(sample)]) <= 2 * OUTER_VALUES:
            return np.flatnonzero(~np.isnan(self.values))
        return np.flatnonzero((self.values <= sample[OUTER_VALUES]) | (self.values >= sample[-OUTER_VALUES]))

    def numbers(self, name: str) -> Floats:
        """The values, unless they are categories. `name` is for the refusal."""
        if self.kind == "category":
            has_codes = bool(self.sent.value_labels)
            raise Problem(
                "non_numeric_column",
                f"{quote(name)} holds text ({quote(*self.levels[:3])}), but numbers are needed here. "
                + (
                    "Read its codes with as.numeric(), or with `types`."
                    if has_codes
                    else "Choose a numeric column, or recode this one."
                ),
                column=name,
                suggestions=[Rewrite("Use its codes", name, f"as.numeric({name})")] if has_codes else [],
            )
        return self.values

    def take(self, rows: Mask | Ints | slice) -> "Column":
        return self.type.holding(self.values[rows])

    def at(self, positions: Ints) -> "Column":
        """The rows at these positions; missing where the position is -1."""
        return self.type.holding(np.where(positions < 0, np.nan, self.values[positions]))

    def as_category(self, name: str) -> "Column":
        """The column as a category, whose labels are its values in order."""
        if self.kind == "category":
            return self
        sent = replace(self.sent, kind=self.kind)
        if self.kind == "logical":
            return Column("category", self.values, LOGICAL_LEVELS, sent=sent)
        distinct, values = distinct_values(self.values)
        if self.kind == "number" and np.any(np.abs(distinct) >= LARGEST_EXACT):
            raise Problem(
                "ambiguous_value",
                f"{quote(name)} holds numbers too long to be told apart as categories. Send them as text.",
                column=name,
            )
        float32 = self.type.compares_as_float32
        if self.kind == "date":
            labels = date_texts(distinct)
        elif (distinct == np.rint(distinct)).all():
            labels = list(map(str, distinct.astype(np.int64).tolist()))
        else:
            labels = list(map(number_label, (shortest_decimals(distinct) if float32 else distinct).tolist()))
        if by_code := dict(sent.value_labels):
            labels = [by_code.get(code, code) for code in labels]
        # Numbers that print alike, such as 0.1 + 0.2 and 0.3, are one category.
        return Column("category", values, tuple(labels), (), float32, sent).with_levels(tuple(dict.fromkeys(labels)))

    def with_levels(self, levels: Sequence[str]) -> "Column":
        """The column recoded to `levels`; any other label becomes missing."""
        if levels == self.levels and len(set(levels)) == len(levels):
            return self
        position = {level: index for index, level in enumerate(levels)}
        values = self.look_up([position.get(own, np.nan) for own in self.levels])
        return Column("category", values, tuple(levels), (), self.float32, self.sent)

    def renamed(self, labels: Sequence[str]) -> "Column":
        """The category with a new label for each level. Levels that get the same label become one."""
        return replace(self, levels=tuple(labels)).with_levels(tuple(dict.fromkeys(labels)))

    def without_unused_levels(self) -> "Column":
        used = np.bincount(self.values[~np.isnan(self.values)].astype(np.intp), minlength=len(self.levels)) > 0
        if used.all():
            return self
        levels = tuple(compress(self.levels, used.tolist()))
        return replace(self, values=self.look_up(np.cumsum(used, dtype=float) - 1), levels=levels)

    def look_up(self, by_level: Sequence[float] | Floats) -> Floats:
        """Each row's entry in a list that runs parallel to `levels`."""
        codes = np.where(np.isnan(self.values), -1, self.values).astype(np.intp)
        return np.append(by_level, np.nan)[codes]

    def cells(self) -> list[Cell]:
        """The values as JSON shows them."""
        present = ~np.isnan(self.values)
        known = self.values[present]
        cells = np.full(len(present), None, dtype=object)
        if self.kind == "category":
            cells[present] = np.array(self.levels, dtype=object)[known.astype(np.intp)]
        elif self.kind == "date":
            cells[present] = date_texts(known)
        else:
            cells[present] = known.astype(bool) if self.kind == "logical" else known
        return list(cells)


@dataclass(frozen=True)
class Frame:
    rows: Ints  # Positions among the table's data rows, from 1.
    columns: dict[str, Column]

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: Mask | Ints | slice) -> "Frame":
        if not isinstance(rows, slice) and rows.dtype == bool and rows.all():
            return self
        return Frame(self.rows[rows], {name: column.take(rows) for name, column in self.columns.items()})

    def only(self, names: Iterable[str]) -> "Frame":
        return Frame(self.rows, {name: self.columns[name] for name in names})

    def locate(self, rows: Ints) -> Ints:
        """Where any of the table's row numbers stand in this frame; -1 for those that it lacks."""
        at = np.minimum(np.searchsorted(self.rows, rows), len(self) - 1)
        return np.where(self.rows[at] == rows, at, -1)

    def complete(self, names: Sequence[str]) -> Mask:
        """Which rows have a value in each of these columns."""
        missing = np.zeros(len(self), dtype=bool)
        for name in names:
            if not self.columns[name].is_surely_finite:
                missing |= np.isnan(self.columns[name].values)
        return ~missing


def rows_by_level(labels: Column) -> dict[str, Ints]:
    """The positions of each level's rows."""
    order = np.argsort(labels.values, kind="stable")
    edges = np.searchsorted(labels.values[order], np.arange(len(labels.levels) + 1))
    return {level: order[start:stop] for level, start, stop in zip(labels.levels, edges, edges[1:], strict=False)}


def distinct_values(values: Floats) -> tuple[Floats, Floats]:
    """The distinct values in order, and each value's position among them; NaN where it is missing."""
    if (found_by_count := _distinct_counts(values)) is not None:
        return found_by_count
    # Hashing the rows and sorting what is distinct is several times as fast as sorting the rows.
    encoded = pa.array(np.ravel(values) + 0.0).dictionary_encode()
    found = encoded.dictionary.to_numpy()
    distinct, places = np.unique(found, return_inverse=True)
    positions = np.where(np.isnan(found), np.nan, places)[encoded.indices.to_numpy()]
    return distinct[~np.isnan(distinct)], positions.reshape(np.shape(values))


def _distinct_counts(values: Floats) -> tuple[Floats, Floats] | None:
    """The answer of `distinct_values` for many whole values from 0 to a few times their number, as most ids are."""
    if values.ndim != 1 or len(values) < 10_000 or not 0 <= values.min() <= values.max() < 4 * len(values):
        return None
    if not ((whole := values.astype(np.intp)) == values).all():
        return None
    is_present = np.bincount(whole) > 0
    return np.flatnonzero(is_present).astype(float), (np.cumsum(is_present, dtype=float) - 1)[whole]


def shortest_decimals(values: Floats) -> Floats:
    """The shortest decimal that gives each float32, such as 0.3 for 0.30000001192."""
    return np.asarray(pa.array(values.astype(np.float32)).cast(pa.string()).cast(pa.float64()))


def as_float32(values: Floats) -> Floats:
    return np.asarray(values).astype(np.float32).astype(float)


def number_label(value: float) -> str:
    """A number as R labels a level."""
    return str(int(value)) if value.is_integer() and abs(value) < LARGEST_EXACT else f"{value:.15g}"


def date_texts(days: Floats) -> list[str]:
    """ISO dates, with the time where there is one."""
    moments = np.round(np.where(np.isinf(days), 0, days) * SECONDS_A_DAY * 1000).astype("datetime64[ms]")
    texts = np.datetime_as_string(moments, unit="auto")
    return list(np.where(np.isinf(days), np.where(days > 0, "infinity", "-infinity"), texts).tolist())
