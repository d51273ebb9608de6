"""The rows of a text file, split into cells by Arrow a part at a time."""

import io
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import islice
from typing import NamedTuple, TypeVar

import pyarrow as pa
from pyarrow import csv as arrow_csv

from app.engine.supervision import checkpoint
from app.engine.threads import map_partitions
from app.errors import Problem
from app.settings import Limits
from app.tables.formats.shared_file import SharedFile
from app.tables.formats.text import BLOCK
from app.tables.formats.text_parts import TextPart, TextSurvey
from app.tables.grid import check_cells, no_rows

T = TypeVar("T")
# A longer part, as one with line breaks inside its cells may be, is parsed from the file a block at a time.
_MOST_HELD = 8 * BLOCK


class AsNumbers(NamedTuple):
    positions: Collection[int] = ()
    decimal: str = "."
    missing_marks: Sequence[str] = ()


class NotNumbers(Exception):
    def __init__(self, position: int) -> None:
        self.position = position


class TextRows:
    def __init__(self, file: SharedFile, start: int, delimiter: str, width: int, limits: Limits) -> None:
        """Raises at too many cells. A file that is still arriving is surveyed as it is parsed."""
        self._file, self._delimiter, self._width, self._limits = file, delimiter, width, limits
        self.survey = survey = TextSurvey(file, start)
        self._unseen = survey.parts()
        self._seen = list(islice(self._unseen, 1))
        if is_whole := file.has_arrived:
            self._seen += self._unseen
        if not self._seen:
            raise no_rows()
        lines = survey.line_ends if is_whole else survey.line_ends * file.expected_size // survey.size
        check_cells(lines * width, limits)  # A refusal from an estimate is not final, as the file is not confirmed.
        self.expected_lines = lines + 1 + (0 if is_whole else lines // 20)  # Later lines may be a little shorter.
        self._is_surveyed = is_whole

    def map(self, task: Callable[[TextPart], T]) -> Iterator[T]:
        """Each part's result, in order. While the file arrives one thread parses, which leaves a core to receive it."""

        def load_and_run(part: TextPart) -> T:
            size = part.stop - part.start
            return task(part if size > _MOST_HELD else part._replace(text=self._file.read_at(part.start, size)))

        parts = iter(self._seen) if self._is_surveyed else self._as_they_are_found()
        while not self._file.has_arrived:
            yield load_and_run(next(parts))
        yield from map_partitions(load_and_run, parts)

    def _as_they_are_found(self) -> Iterator[TextPart]:
        yield from list(self._seen)
        for part in self._unseen:
            check_cells(self.survey.line_ends * self._width, self._limits)
            self._seen.append(part)
            yield part
        self._is_surveyed = True

    def batches(
        self,
        part: TextPart,
        on_misfit: Callable[[int, int, str], None] | None = None,
        numbers: AsNumbers | None = None,
        only: Collection[int] | None = None,
    ) -> Iterator[dict[int, pa.Array]]:
        """The part's columns, or `only` some, by position and some rows at a time. An empty line is an empty row.

        They are text, but for the `numbers`.

        `on_misfit` gets each row of the wrong length: its number in the part from 1, its count of cells, and its text.
        """

        def skip(row: arrow_csv.InvalidRow) -> str:
            if on_misfit:
                on_misfit(row.number, row.actual_columns, row.text)
            return "skip"

        names, numbers = [str(at) for at in range(self._width)], numbers or AsNumbers()
        types = dict.fromkeys(names, pa.string()) | {names[at]: pa.float64() for at in numbers.positions}
        wanted = range(self._width) if only is None else sorted(only)
        block_size = BLOCK * (1 + min(self._width // 100, 7))
        try:
            for batch in arrow_csv.open_csv(
                _Cursor(self._file, part) if part.text is None else pa.BufferReader(part.text),
                arrow_csv.ReadOptions(column_names=names, block_size=block_size, use_threads=False),
                arrow_csv.ParseOptions(
                    delimiter=self._delimiter,
                    newlines_in_values=self.survey.quotes > 0,
                    ignore_empty_lines=False,
                    invalid_row_handler=skip,
                ),
                arrow_csv.ConvertOptions(
                    column_types=types,
                    include_columns=[names[at] for at in wanted],
                    decimal_point=numbers.decimal,
                    null_values=numbers.missing_marks,
                    check_utf8=not self.survey.is_ascii,
                ),
            ):
                checkpoint()
                yield dict(zip(wanted, batch.columns, strict=True))
        except pa.ArrowInvalid as error:
            if (found := re.match(r"In CSV column #(\d+)", str(error))) and int(found[1]) in numbers.positions:
                raise NotNumbers(int(found[1])) from None
            too_long = "A row of the file is too long, at over 1 MiB. Look for a quote left open."
            no_table = "The file cannot be read as a table. If it is text, set `encoding`."
            raise Problem("invalid_table", too_long if "straddl" in str(error) else no_table) from None


class _Cursor(io.RawIOBase):
    """A stretch of a shared file. Arrow reads ahead on a thread, which goes on for a while after a failed parse."""

    def __init__(self, file: SharedFile, part: TextPart) -> None:
        self._file, self._position, self._stop = file, part.start, part.stop

    def readable(self) -> bool:
        return True

    def read(self, size: int = BLOCK) -> bytes:
        data = self._file.read_at(self._position, min(size, self._stop - self._position))
        self._position += len(data)
        return data
