"""Gathering a text file's columns, in no more memory than they need.

A column that seems to be plain numbers is parsed straight to numbers, for as long as it is. Any other stays text.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import count, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.arrays import Floats, Ints, Mask
from app.schemas.table import Decimal
from app.tables.cells.missing import MISSING_MARKS
from app.tables.cells.raw import Cells, byte_of_each, floats, mask, text_bytes, trimmed
from app.tables.formats.text_parts import TextPart
from app.tables.formats.text_rows import AsNumbers, NotNumbers, TextRows
from app.tables.layout.totals import may_say_total

# Enough for any notes below a table. Past them the file is refused anyway, so the parse can stop.
_MOST_MISFITS = 10_000
# A part is parsed again for each column that is not plain numbers after all; and past so many, as text throughout.
_MOST_RETRIES = 4


@dataclass(frozen=True)
class Request:
    as_text: Collection[int]
    as_numbers: Collection[int]
    decimal: Decimal
    na_values: list[str] | None
    usually_filled: Collection[int] = ()  # A few columns that show which rows are not empty.


@dataclass(frozen=True)
class Gathered:
    """Rows of the wrong length are in `misfits` alone: the rows before each, its count of cells, and its text."""

    numbers: dict[int, Cells]  # The columns of `as_numbers` that are plain numbers throughout.
    texts: dict[int, Cells]  # The columns of `as_text`; and the words in any others.
    filled: Ints  # How many cells each row fills, counted up to two.
    misfits: list[tuple[int, int, str]]


@dataclass
class _Piece:
    """What one part of the file gave."""

    lines: range
    numbers: dict[int, Floats]  # Each has a place for each of the lines.
    height: int = 0
    texts: list[tuple[int, dict[int, pa.Array]]] = field(default_factory=list)  # Each batch's height and columns.
    filled: list[Ints] = field(default_factory=list)
    misfits: list[tuple[int, int, str]] = field(default_factory=list)


def gather(rows: TextRows, request: Request) -> Gathered:
    # Numbers go straight to their final place, so the table is never in memory twice.
    room, not_plain = np.empty((len(request.as_numbers), rows.expected_lines)), set[int]()

    def read_part(part: TextPart) -> _Piece:
        fits = part.lines.stop <= rows.expected_lines
        places = room[:, part.lines.start : part.lines.stop] if fits else np.empty((len(room), len(part.lines)))
        numbers = dict(zip(request.as_numbers, places, strict=True))
        for _ in range(_MOST_RETRIES):
            try:
                return _read(rows, part, request, {at: numbers[at] for at in numbers if at not in not_plain})
            except NotNumbers as failure:
                not_plain.add(failure.position)
        not_plain.update(numbers)
        return _read(rows, part, request, {})

    pieces, misfits, height = [], list[tuple[int, int, str]](), 0
    for piece in rows.map(read_part):
        pieces.append(piece)
        misfits += [(height + before, cells, text) for before, cells, text in piece.misfits]
        height += piece.height
        if len(misfits) > _MOST_MISFITS:  # The last entry stands for the rest, which were not read.
            misfits.append((height, 0, ""))
            break
    pa.default_memory_pool().release_unused()  # The parser's, which numpy could not reuse.
    batches = [batch for piece in pieces for batch in piece.texts]
    plain = {at: values for at, values in zip(request.as_numbers, room, strict=True) if at not in not_plain}
    return Gathered(
        {at: Cells(_closed_up(at, values, pieces)) for at, values in plain.items()},
        {at: _joined(at, batches) for at in sorted({*request.as_text}.union(*(texts for _, texts in batches)))},
        np.concatenate([np.zeros(0, np.int8), *(filled for piece in pieces for filled in piece.filled)]),
        misfits,
    )


def _read(rows: TextRows, part: TextPart, request: Request, numbers: dict[int, Floats]) -> _Piece:
    """Writes the columns in `numbers` to their places there. Raises `NotNumbers`."""
    piece, seen = _Piece(part.lines, numbers), count()

    def note_misfit(number: int, cells: int, text: str) -> None:
        before = number - 1 - next(seen)
        if text.strip(' \t,;|"\x1a'):
            piece.misfits.append((before, cells, text))

    marks = ["", *(MISSING_MARKS if request.na_values is None else ())]
    only = None if _needs_every_column(part) else {*request.as_text, *request.as_numbers, *request.usually_filled}
    for columns in rows.batches(part, note_misfit, AsNumbers(numbers, request.decimal, marks), only):
        start, height = piece.height, len(next(iter(columns.values())))
        for at, values in numbers.items():
            values[start : start + height] = floats(columns[at])
        others = (at for at in columns if at not in numbers)
        piece.texts.append(
            (height, {at: columns[at] for at in others if at in request.as_text or _has_words(columns[at])})
        )
        piece.filled.append(_count_filled(columns))
        piece.height += height
        if len(piece.misfits) > _MOST_MISFITS:
            break
    # Among numbers an empty cell and NA look alike, but only a row of the first is no data.
    if (numbers or only) and any(filled.min(initial=2) < 2 for filled in piece.filled):
        piece.filled = list(map(_count_filled, islice(rows.batches(part), len(piece.filled))))
    return piece


def _needs_every_column(part: TextPart) -> bool:
    """Any column may hold the label of a summary: of any kind near the table's ends, and of a total anywhere."""
    return part.is_near_an_end or part.text is None or may_say_total(part.text)


def _has_words(text: pa.Array) -> bool:
    """Whether the cells hold a letter, or a line break."""
    codes = text_bytes(text)
    return len(codes) > 0 and bool(codes.max() >= ord("A") or codes.min() < ord(" "))


def _count_filled(columns: dict[int, pa.Array]) -> Ints:
    counts: Ints = np.zeros(len(next(iter(columns.values()))), "int8")
    for cells in columns.values():
        counts += _is_filled(cells)
        if np.minimum(counts, 2, out=counts).min(initial=2) == 2:
            break
    return counts


def _is_filled(cells: pa.Array) -> Mask:
    if cells.type != pa.string():
        return mask(cells.is_valid()) if cells.null_count else np.ones(len(cells), dtype=bool)
    initials = byte_of_each(cells)
    may_be_blank = ((initials <= ord(" ")) | (initials >= 0x80)).any()
    return mask(trimmed(cells).is_valid()) if may_be_blank else np.asarray(pc.binary_length(cells)) > 0


def _closed_up(position: int, values: Floats, pieces: list[_Piece]) -> Floats:
    """A column's numbers, without the gap that a line which is no row leaves after its part."""
    if pieces[-1].lines.stop > len(values):  # The file had more lines than its start suggested.
        return np.concatenate([piece.numbers[position][: piece.height] for piece in pieces])
    end = 0
    for piece in pieces:
        if piece.lines.start > end:
            values[end : end + piece.height] = piece.numbers[position][: piece.height]
        end += piece.height
    return values[:end]


def _joined(position: int, batches: list[tuple[int, dict[int, pa.Array]]]) -> Cells:
    chunks = [texts.pop(position) if position in texts else pa.nulls(height, pa.string()) for height, texts in batches]
    text = pa.chunked_array(chunks, pa.string()).combine_chunks()
    # A blank before a quoted cell hides the quotes from the parser.
    if (text_bytes(text) == ord('"')).any():
        text = pc.replace_substring_regex(text, r'^ "(.*)" *$', r"\1")
    return Cells(text=text)
