"""Giving a column its type: the one that the request declares, that the file declares, or that its cells show."""

from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.arrays import Ints, Mask
from app.errors import Problem, Rewrite, Suggestion, name_rows, quote, suggest
from app.schemas.table import DateOrder, Decimal, Declaration, Kind, Source, TableRequest
from app.spelling import option, snippet, spell_call, spell_name
from app.tables.cells import checks, kinds
from app.tables.cells.dates import DATE, END_OF_DAYS, FIRST_DAY, in_zone, read_dates, serials_as_days
from app.tables.cells.labels import categories
from app.tables.cells.missing import SPREADSHEET_ERRORS, without_marks
from app.tables.cells.numbers import parse_numbers, read_numbers, value_texts
from app.tables.cells.raw import Cells, floats, mask, matches
from app.tables.cells.use import NEEDS_A_TYPE, NEEDS_LABELS, Use
from app.tables.cells.value_labels import as_codes, has_codes, in_known_labels, with_both_sides
from app.tables.column import LARGEST_EXACT, Column, ColumnType, as_float32, number_label
from app.tables.format_3 import AsInFormat3

_MOST_MARKS = 10
_WANTED = {"number": "a number", "date": "a date", "logical": "TRUE or FALSE"}


@dataclass
class ColumnReader:
    """Types the columns of one table."""

    rows: Ints  # Each cell's row number, for refusals.
    decimal: Decimal = "."
    date_order: DateOrder | None = None
    na_values: list[str] | None = None
    source: Source | None = None  # None for JSON.
    request: TableRequest = field(default_factory=TableRequest)  # A suggestion must keep the options that it has.
    date_order_used: DateOrder | None = field(default=None, init=False)

    @property
    def from_file(self) -> bool:
        return self.source is not None

    def read(self, name: str, cells: Cells, use: Use, declared: Declaration | None = None) -> Column:
        """The column for this use. Raises where its cells leave a doubt that matters to that use."""
        self._refuse_faults(name, cells)
        if declared is not None:
            return self._as_declared(name, cells, declared)
        if cells.text is None:
            return self._as_typed(cells)
        guess = kinds.guess_kind(cells, self.na_values)
        if guess == "category":
            return self._checked_labels(name, cells, use)
        try:
            column = self._as_guessed(name, cells, guess, use)
        except Problem:
            if use in NEEDS_A_TYPE:
                raise
            return self._checked_labels(name, cells, use)
        return self._keeping_spelling(name, cells, column, use) if use in NEEDS_LABELS else column

    def read_like(self, name: str, cells: Cells, known: ColumnType) -> Column:
        """The column as a model knows it. A date written with no zone is in the model's."""
        self._refuse_faults(name, cells)
        if known.kind == "category":
            return self._like_labels(name, cells, known)
        if known.sent.value_labels and cells.text is not None:
            cells = _labels_as_codes(cells, known)
        column = self._as_kind(name, cells, known.kind)
        if known.kind == "number":
            is_alike = known.sent is column.sent and not known.float32
            return (
                column
                if is_alike
                else Column("number", column.values, (), (), column.float32 or known.float32, known.sent)
            )
        is_written = len(known.zones) == 1 and cells.text is not None and matches(cells.distinct.texts, DATE).any()
        if is_written and not column.zones:
            return known.holding(in_zone(column.values, known.zones[0]))
        return known.holding(column.values) if known.zones else column

    def declaring(self, name: str, kind: Kind) -> Suggestion:
        return suggest(f"Read {name} as a {kind}", types={**(self.request.types or {}), name: kind})

    def marking_missing(self, marks: list[str], cells: Cells) -> Suggestion:
        """A list of marks replaces the usual ones, so it keeps NA and any others that this column has."""
        kept = self.na_values
        if kept is None:
            gaps = cells.distinct.texts.filter(value_texts(cells).is_null()).drop_null().to_pylist()
            kept = [*(["NA"] if self.from_file else []), *gaps[:_MOST_MARKS]]
        return suggest(f"Take {quote(*marks)} as missing", na_values=list(dict.fromkeys([*marks, *kept])))

    def _like_labels(self, name: str, cells: Cells, known: ColumnType) -> Column:
        """A category that was made of dates or logicals is made so again, however the new cells spell them."""
        if cells.text is None and (cells.type.sent.value_labels or cells.type.float32 or known.float32):
            own = replace(
                cells.type,
                float32=cells.type.float32 or known.float32,
                sent=replace(cells.type.sent, widened=known.sent.widened),
            )
            labels = self._as_typed(replace(cells, type=own)).as_category(name)
        elif (
            cells.text is not None
            and known.sent.kind in ("date", "logical")
            and kinds.guess_kind(cells, self.na_values) == known.sent.kind
        ):
            labels = self._parsed(name, cells, known.sent.kind).as_category(name)
        else:
            labels = self._labels(cells, known.levels)
        labels = self._respelled(in_known_labels(labels, known), known.levels)
        return replace(labels, sent=known.sent) if known.sent.value_labels else labels

    def _as_declared(self, name: str, cells: Cells, declared: Declaration) -> Column:
        if isinstance(declared, list):
            return self._as_listed(name, cells, declared)
        if declared == "text":
            return self._labels(cells)
        if declared == "category":
            return self.read(name, cells, Use.LABELS).as_category(name)
        return self._as_kind(name, cells, declared)

    def _as_listed(self, name: str, cells: Cells, listed: list[str | float | bool]) -> Column:
        given = Cells.of(listed).as_text().distinct
        spelled = categories(given.texts).take(given.codes).cells()
        levels = tuple(dict.fromkeys(str(level) for level in spelled if level is not None))
        numeric = cells.text is not None and kinds.guess_kind(cells, self.na_values) in ("number", "logical")
        is_typed = numeric or cells.type.sent.value_labels or cells.type.float32
        labels = self.read(name, cells, Use.LABELS).as_category(name) if is_typed else self._labels(cells, levels)
        labels = self._respelled(in_known_labels(labels, ColumnType("category", levels)), levels)
        column = labels.with_levels(levels)
        if (unlisted := np.isnan(column.values) & ~np.isnan(labels.values)).any():
            found = labels.take(unlisted).without_unused_levels().levels
            detail = (
                f"Column {quote(name)} holds {quote(*found)} in {name_rows(self.rows[unlisted])}, which its list in "
                "`types` lacks. List every level, or name a missing value in `na_values`."
            )
            every_level = suggest(
                "List these levels too", types={**(self.request.types or {}), name: [*listed, *found]}
            )
            ways = [every_level, self.marking_missing(list(found), cells)] if len(found) <= _MOST_MARKS else []
            raise Problem("unknown_level", detail, column=name, rows=self.rows[unlisted], suggestions=ways)
        return replace(column, sent=replace(column.sent, is_ordered=True))

    def _as_kind(self, name: str, cells: Cells, kind: Kind) -> Column:
        """Serial numbers may stand for dates, 0 and 1 for logicals, and a label for its code."""
        if has_codes(cells.type) and not np.isnan((codes := as_codes(self._as_typed(cells))).values).all():
            cells = Cells(codes.values, type=codes.type)
        cells = cells.as_text() if cells.type.kind == "category" else cells
        if cells.text is None:
            column = self._as_typed(cells)
        else:
            plain = kind != "number" and kinds.guess_kind(cells, self.na_values) == "number"
            plain = plain and not matches(cells.distinct.texts, DATE).any()
            column = self._parsed(name, cells, "number" if plain else kind)
        if column.kind == kind:
            return column
        present = ~np.isnan(column.values)
        stray = present if column.kind != "number" else present & (kind == "logical") & ~np.isin(column.values, (0, 1))
        if stray.any():
            raise self._mixed(name, cells, stray, kind)
        if kind != "date":
            return Column(kind, column.values)
        days = serials_as_days(column.values, None if isinstance(self.request, AsInFormat3) else self.source)
        if (beyond := np.isfinite(days) & ((days < FIRST_DAY) | (days >= END_OF_DAYS))).any():
            detail = (
                f"Column {quote(name)} holds {number_label(column.values[beyond][0])} in row {self.rows[beyond][0]}. "
                "A number for a date counts days since 1970-01-01, or from the epoch of a workbook, Stata or SPSS, "
                "and this is no day of the years 1 to 9999. "
                "Send ISO dates, such as 2024-01-31."
            )
            raise Problem("ambiguous_value", detail, column=name, rows=self.rows[beyond])
        return Column(kind, days)

    def _as_typed(self, cells: Cells) -> Column:
        """Reads cells that all arrived in the type that the file declares."""
        assert cells.numbers is not None
        column = cells.type.holding(cells.numbers)
        if column.float32 and isinstance(self.request, AsInFormat3):
            column = replace(column, sent=replace(column.sent, widened=True))
        if self.na_values and column.kind == "category":
            marks = with_both_sides(self.na_values, column)
            return column.with_levels([level for level in column.levels if level not in marks])
        return self._without_codes(column) if column.kind == "number" else column

    def _as_guessed(self, name: str, cells: Cells, guess: kinds.Guess, use: Use) -> Column:
        if guess == "time":
            raise Problem(
                "ambiguous_value",
                f"Column {quote(name)} holds times of day with no date. Add the dates, write the times as numbers, "
                f"or fit {spell_call('factor', name)} for categories.",
                column=name,
                suggestions=[checks.as_categories(name)] if Use.PREDICTOR in use else [],
            )
        return self._parsed(name, cells, "number" if guess == "nearly_number" else guess, use)

    def _parsed(self, name: str, cells: Cells, kind: Kind, use: Use = Use.VALUE) -> Column:
        if kind == "number":
            column = Column(kind, read_numbers(cells, self.decimal, self.na_values))
        elif kind == "date":
            dates = read_dates(name, value_texts(cells, self.na_values), self.date_order)
            if dates.order:
                self.date_order_used = dates.order
            column = Column(kind, dates.days[cells.distinct.codes], zones=dates.zones)
        else:
            words = pc.index_in(pc.ascii_lower(cells.distinct.texts), pa.array(["false", "true"]))
            column = Column(kind, floats(words)[cells.distinct.codes])
        if (gaps := np.isnan(column.values)).any():
            written = mask(value_texts(cells, self.na_values).is_valid())[cells.distinct.codes] | cells.has_number()
            if (stray := gaps & written).any():
                raise self._mixed(name, cells, stray, kind, use)
        return self._without_codes(column) if kind == "number" else column

    def _without_codes(self, column: Column) -> Column:
        """A mark may have a decimal point whatever the table has, as one that is sent as a JSON number must."""
        if not self.na_values:
            return column
        marks = pa.array(with_both_sides(self.na_values, column))
        codes = parse_numbers(marks, self.decimal)
        codes = np.where(np.isnan(codes), parse_numbers(marks, "."), codes)
        codes = as_float32(codes) if column.type.compares_as_float32 else codes
        return column.type.holding(np.where(np.isin(column.values, codes), np.nan, column.values))

    def _keeping_spelling(self, name: str, cells: Cells, column: Column, use: Use) -> Column:
        """Numerals become labels as written wherever their numbers would lose something: 007, 1.10, a long id."""
        if column.kind != "number":
            return column
        spelled = cells.as_text().distinct
        values = np.empty(len(spelled.texts))
        values[spelled.codes] = column.values
        labels = categories(pc.if_else(np.isnan(values), None, spelled.texts), values).take(spelled.codes)
        numbers = np.unique(values[~np.isnan(values)])
        merges = len(numbers) < len(labels.levels) or bool((np.abs(numbers) >= LARGEST_EXACT).any())
        if use not in NEEDS_A_TYPE:
            return labels if merges or kinds.has_leading_zeros(cells) else column
        if merges:
            detail = (
                f"Column {quote(name)} is used both as numbers and as labels, and some labels that differ are the same "
                f"number. Send {option('types', {name: 'number'})} to merge them, or copy the column."
            )
            raise Problem("ambiguous_value", detail, column=name, suggestions=[self.declaring(name, "number")])
        return column

    def _labels(self, cells: Cells, known: tuple[str, ...] = ()) -> Column:
        """The cells as they are written. A mark of a missing value is a label if it is among the `known` ones."""
        marks = self.na_values if self.na_values is not None else ["NA"] if self.from_file else []
        marks = [mark for mark in (*marks, *SPREADSHEET_ERRORS) if mark not in known or mark in (self.na_values or ())]
        spelled = cells.as_text().distinct
        return categories(without_marks(spelled.texts, marks)).take(spelled.codes)

    def _checked_labels(self, name: str, cells: Cells, use: Use) -> Column:
        if self.from_file and self.na_values is None:
            checks.refuse_code_na(name, cells)
        column = self._labels(cells)
        checks.refuse_mixed_case(name, column, use)
        if Use.PREDICTOR in use and 1 < len(column.levels) == np.count_nonzero(~np.isnan(column.values)):
            detail = (
                f"Every value of {quote(name)} is different, so it names rows and explains nothing. Leave it out with "
                f"{snippet(f'- {spell_name(name)}')}, or write {spell_call('factor', name)} if it is meant."
            )
            leave_out = Rewrite(f"Leave out {name}", spell_name(name), "")
            raise Problem("identifier_column", detail, column=name, suggestions=[leave_out, checks.as_categories(name)])
        return column

    def _respelled(self, labels: Column, known: tuple[str, ...]) -> Column:
        """A numeral that is no known level takes the spelling of the one level with its value, as 1002 does 01002."""
        if set(known).issuperset(labels.levels):
            return labels
        theirs, ours = (parse_numbers(pa.array(texts, pa.string()), self.decimal) for texts in (known, labels.levels))
        values, first, counts = np.unique(theirs, return_index=True, return_counts=True)
        sole = (counts == 1) & (np.abs(values) < LARGEST_EXACT)
        by_value = {value: known[at] for value, at in zip(values[sole].tolist(), first[sole].tolist(), strict=True)}
        spelled = [by_value.get(value, label) for label, value in zip(labels.levels, ours.tolist(), strict=True)]
        return labels.renamed(spelled)

    def _refuse_faults(self, name: str, cells: Cells) -> None:
        if cells.faults:
            rows, (code, why) = self.rows[sorted(cells.faults)], cells.faults[min(cells.faults)]
            raise Problem(code, f"The cell of column {quote(name)} in row {rows[0]} {why}", column=name, rows=rows)

    def _mixed(self, name: str, cells: Cells, stray: Mask, kind: Kind, use: Use = Use.VALUE) -> Problem:
        rows, cell = self.rows[stray], cells.take(np.flatnonzero(stray)[:1]).as_text().text_at(0)
        categorical = f", or fit {spell_call('factor', name)} for categories" if Use.PREDICTOR in use else ""
        detail = (
            f"Column {quote(name)} holds {quote(cell)} in row {rows[0]}, which is not {_WANTED[kind]} written like the "
            "others. Correct it, list it in `na_values` if it means missing, or name its row in `skip_rows`"
            f"{categorical}."
        )
        words = cells.take(np.flatnonzero(stray)).as_text().distinct.texts.drop_null()
        ways: list[Suggestion | Rewrite] = [checks.as_categories(name)] if categorical else []
        if len(words) <= _MOST_MARKS:
            ways.insert(0, self.marking_missing(words.to_pylist(), cells))
        if len(rows) <= min(_MOST_MARKS, len(cells) - 1):
            skipped = [*(self.request.skip_rows or []), *map(str, rows)]
            ways.append(suggest(f"Leave out {name_rows(rows)}", skip_rows=skipped))
        return Problem("mixed_column", detail, column=name, rows=rows, suggestions=ways)


def _labels_as_codes(cells: Cells, known: ColumnType) -> Cells:
    """Text cells with each of a model's value labels replaced by its code."""
    codes, labels = (pa.array(side, pa.string()) for side in zip(*known.sent.value_labels, strict=True))
    texts = cells.distinct.texts
    return replace(cells, text=pc.coalesce(codes.take(pc.index_in(texts, labels)), texts).take(cells.distinct.codes))
