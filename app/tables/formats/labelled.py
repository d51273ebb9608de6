"""A Stata or SPSS file, whose codes may come with labels."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import IO, Any

import numpy as np

from app.arrays import Floats
from app.schemas.table import Source
from app.settings import Limits
from app.tables.cells.dates import SPSS_EPOCH, STATA_EPOCH
from app.tables.cells.labels import categories
from app.tables.cells.raw import Cells, cell_text, trimmed
from app.tables.column import SECONDS_A_DAY, AsSent, ColumnType
from app.tables.formats.isolated.parent import read_isolated
from app.tables.grid import Contents, Grid, no_rows

_SPSS_DATE = re.compile("[AEJS]?DATE|QYR|MOYR|WKYR|YMDHMS")

_MONTHS_A_PERIOD = {"m": 1, "q": 3, "h": 6}


class LabelledGrid(Grid):
    def __init__(
        self, file: IO[bytes], source: Source, encoding: str | None, wanted: Collection[str], limits: Limits
    ) -> None:
        """At first only the `wanted` columns are read, as a survey's file may have thousands that no model uses."""
        # A code takes one byte in the file, where a workbook's cell takes twenty.
        size = 4 * file.seek(0, 2)
        self._run = partial(read_isolated, "labelled", file, size, limits, format=source.format, encoding=encoding)
        about, self._columns = self._load(sorted(wanted))
        source.encoding = about["encoding"]
        super().__init__(about["names"], source, limits)
        if not self._columns:
            raise no_rows()
        self.check_height(len(next(iter(self._columns.values()))))

    def read(self, positions: Sequence[int], spelled: Collection[int]) -> Contents:
        if not self._columns.keys() >= set(positions):
            self._columns = self._load([])[1]
        texts = [cells for cells in self._columns.values() if cells.text is not None]
        return Contents({at: self._columns[at] for at in positions}, texts)

    def _load(self, wanted: list[str]) -> tuple[dict[str, Any], dict[int, Cells]]:
        """What the file says of itself, and its columns by position. With none `wanted`, it gives them all."""
        about = next(answer := self._run(wanted=wanted))
        pairs = zip(about["columns"], answer, strict=True)
        return about, {column["position"]: _cells(values, column) for column, values in pairs}


def _cells(values: list[Any] | Floats, about: dict[str, Any]) -> Cells:
    """A labelled column is a category if SPSS's measurement level says so, or without one if each value has a label."""
    if isinstance(values, np.ndarray) and (days := _as_days(values, about["display"])) is not None:
        return Cells(days, type=ColumnType("date"))
    cells = (
        Cells.of(values)
        if isinstance(values, list)
        else Cells(values, type=ColumnType("number", float32=about["float32"]))
    )
    if not about["labels"]:
        return cells
    codes = (
        categories(trimmed(cells.as_written()))
        if cells.numbers is None
        else cells.type.holding(cells.numbers).as_category(about["name"])
    )
    labels = _labels_by_code(about["labels"], set(codes.levels))
    measure = about["measure"]
    is_labelled = bool(codes.levels) and labels.keys() >= set(codes.levels)
    sent = AsSent(tuple(labels.items()), is_ordered=measure != "nominal")
    if cells.numbers is not None and not (measure in ("nominal", "ordinal") or (is_labelled and measure != "scale")):
        return replace(cells, type=replace(cells.type, sent=sent))
    return Cells(
        codes.values, type=ColumnType("category", tuple(labels.get(code, code) for code in codes.levels), sent=sent)
    )


def _labels_by_code(pairs: list[tuple[Any, str]], present: set[str]) -> dict[str, str]:
    """A label that would not tell its code from another has that code after it."""
    labels = {cell_text(code).strip(): unicodedata.normalize("NFC", label.strip()) for code, label in pairs}
    counts = Counter(labels.get(code, code) for code in present)
    return {
        code: f"{label} ({code})" if counts[label] > (code in present) else label
        for code, label in labels.items()
        if label
    }


def _as_days(values: Floats, display: str) -> Floats | None:
    """Days since 1970, if the column's display is of a kind of date. A year, and a duration in seconds, are numbers."""
    if _SPSS_DATE.match(display):
        return values / SECONDS_A_DAY + SPSS_EPOCH
    if not (found := re.match("%-?(?:t([cCdwmqh])|(d))", display)):
        return None
    if (kind := (found[1] or found[2]).lower()) in "cd":
        return (values / (1000 * SECONDS_A_DAY) if kind == "c" else values) + STATA_EPOCH
    # Stata counts periods from 1960. Each of its years has 52 weeks, the first of which begins on 1 January.
    months, weeks = (values // 52 * 12, values % 52) if kind == "w" else (values * _MONTHS_A_PERIOD[kind], 0 * values)
    starts = (np.nan_to_num(months) - 120).astype(np.int64).astype("datetime64[M]").astype("datetime64[D]")
    return np.asarray(starts.astype(np.int64) + 7 * weeks)
