"""Gathering a text file's columns, in no more memory than they need.

Every cell is parsed as text. A column that is plain numbers is turned into numbers as it goes; any other stays text.
"""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.arrays import Floats, Ints
from app.engine.threads import map_partitions
from app.schemas.table import Decimal
from app.tables.cells.missing import MISSING_MARKS
from app.tables.cells.raw import Cells, mask, plain_numbers, text_bytes, trimmed
from app.tables.formats.text_rows import Part, TextRows

# Enough for any notes below a table. Past them the file is refused anyway, so the parse can stop.
_MOST_MISFITS = 10_000


@dataclass(frozen=True)
class Request:
    as_text: Collection[int]
    as_numbers: Collection[int]
    decimal: Decimal
    na_values: list[str] | None


@dataclass(frozen=True)
class Gathered:
    """Rows of the wrong length are in `misfits` alone: the rows before each, its count of cells, and its text."""

    numbers: dict[int, Cells]  # Those of `as_numbers` that are plain numbers throughout.
    texts: dict[int, Cells]  # Those of `as_text`; and any others that have words, where they have them.
    filled: Ints  # How many cells each row fills, counted up to two.
    misfits: list[tuple[int, int, str]]


@dataclass
class _Piece:
    """What one part of the file gave."""

    first_line: int
    height: int = 0
    texts: list[tuple[int, dict[int, pa.Array]]] = field(default_factory=list)  # Each batch's height and columns.
    filled: list[Ints] = field(default_factory=list)
    misfits: list[tuple[int, int, str]] = field(default_factory=list)


def gather(rows: TextRows, request: Request) -> Gathered:
    # Numbers go straight to their final place, so the table is never in memory twice.
    numbers, place = np.empty((len(request.as_numbers), rows.line_ends + 1)), dict(enumerate(request.as_numbers))
    not_plain: set[int] = set()

    def read_part(part: Part) -> _Piece:
        piece = _Piece(part.lines_before)
        seen = 0

        def note_misfit(number: int, cells: int, text: str) -> None:
            nonlocal seen
            if text.strip(' \t,;|"\x1a'):
                piece.misfits.append((number - 1 - seen, cells, text))
            seen += 1

        for columns in rows.batches(part, note_misfit):
            start, height = piece.first_line + piece.height, len(columns[0])
            plain = {row: columns[at] for row, at in place.items() if at not in not_plain}
            not_plain.update(place[row] for row in _convert(plain, numbers[:, start : start + height], request))
            others = (at for at in range(len(columns)) if at not in request.as_numbers or at in not_plain)
            texts = {at: columns[at] for at in others if at in request.as_text or _has_words(columns[at])}
            piece.texts.append((height, texts))
            piece.filled.append(_count_filled(columns))
            piece.height += height
            if len(piece.misfits) > _MOST_MISFITS:
                break
        return piece

    pieces, misfits, height = [], list[tuple[int, int, str]](), 0
    for piece in map_partitions(read_part, rows.parts):
        pieces.append(piece)
        misfits += [(height + before, cells, text) for before, cells, text in piece.misfits]
        height += piece.height
        if len(misfits) > _MOST_MISFITS:  # The last entry stands for the rest, which were not read.
            misfits.append((height, 0, ""))
            break
    batches = [batch for piece in pieces for batch in piece.texts]
    return Gathered(
        {
            at: Cells(_closed_up(values, pieces))
            for at, values in zip(request.as_numbers, numbers, strict=True)
            if at not in not_plain
        },
        {at: _joined(at, batches) for at in sorted({*request.as_text}.union(*(texts for _, texts in batches)))},
        np.concatenate([np.zeros(0, np.int8), *(filled for piece in pieces for filled in piece.filled)]),
        misfits,
    )


def _convert(columns: dict[int, pa.Array], numbers: Floats, request: Request) -> list[int]:
    """Writes each column to its row of `numbers`, and gives those that are not plain. All at once is far quicker."""
    if not columns:
        return []
    if (values := _plain(pa.concat_arrays(list(columns.values())), request)) is not None:
        numbers[slice(None) if len(columns) == len(numbers) else list(columns)] = values.reshape(len(columns), -1)
        return []
    if len(columns) == 1:
        return list(columns)
    return [failed for row, text in columns.items() for failed in _convert({row: text}, numbers, request)]


def _plain(text: pa.Array, request: Request) -> Floats | None:
    """The cells as numbers, if each is a plain one or a usual mark of a missing one."""
    codes = text_bytes(text)
    if request.decimal == ",":
        if (codes == ord(".")).any():
            return None
        text = pc.replace_substring(text, ",", ".")
    # A mark is empty or does not end in a digit, which leaves few cells to look up.
    _, offsets, data = text.buffers()
    edges = np.frombuffer(offsets, np.int32)[text.offset : text.offset + len(text) + 1]
    last = np.frombuffer(data, np.uint8)[edges[1:] - 1] if len(codes) else np.zeros(len(text), np.uint8)
    if not (odd := (edges[1:] == edges[:-1]) | (last < ord("0")) | (last > ord("9"))).any():
        return plain_numbers(text)
    marks = pa.array(["", *(MISSING_MARKS if request.na_values is None else ())])
    odd[odd] = mask(pc.is_in(text.filter(odd), marks))
    buffers = [pa.array(~odd).buffers()[1], pa.py_buffer(edges), data]
    return plain_numbers(pa.Array.from_buffers(pa.string(), len(text), buffers))


def _has_words(text: pa.Array) -> bool:
    """Whether the cells hold a letter, or a line break."""
    codes = text_bytes(text)
    return len(codes) > 0 and bool(codes.max() >= ord("A") or codes.min() < ord(" "))


def _count_filled(columns: list[pa.Array]) -> Ints:
    counts: Ints = np.zeros(len(columns[0]), "int8")
    for text in columns:
        codes = text_bytes(text)
        may_be_blank = len(codes) > 0 and (codes.min() <= ord(" ") or codes.max() >= 0x80)
        counts += mask(trimmed(text).is_valid()) if may_be_blank else np.asarray(pc.binary_length(text)) > 0
        if np.minimum(counts, 2, out=counts).min(initial=2) == 2:
            break
    return counts


def _closed_up(values: Floats, pieces: list[_Piece]) -> Floats:
    """A line that is no row leaves a gap after its part."""
    end = 0
    for piece in pieces:
        if piece.first_line > end:
            values[end : end + piece.height] = values[piece.first_line : piece.first_line + piece.height]
        end += piece.height
    return values[:end]


def _joined(position: int, batches: list[tuple[int, dict[int, pa.Array]]]) -> Cells:
    chunks = [texts.pop(position) if position in texts else pa.nulls(height, pa.string()) for height, texts in batches]
    text = pa.chunked_array(chunks, pa.string()).combine_chunks()
    # A blank before a quoted cell hides the quotes from the parser.
    if (text_bytes(text) == ord('"')).any():
        text = pc.replace_substring_regex(text, r'^ "(.*)" *$', r"\1")
    return Cells(text=text)
