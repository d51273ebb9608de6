"""Deciding, from its first lines, how a text file is laid out."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from app.errors import Problem
from app.schemas.base import Notice
from app.tables.cells.missing import is_missing
from app.tables.grid import no_rows
from app.tables.layout.header import SAMPLE_ROWS, Row, column_names, count_names, is_blank, is_value, read_header
from app.tables.layout.separator import Separator, choose_separator, has_row_names, usual_width

_SEP_LINE = re.compile(r'"?sep=([\t !#-~])"?\s*', re.IGNORECASE)
_QUOTED_CELL = re.compile(r'"[^"]*(?:""[^"]*)*"')


@dataclass(frozen=True)
class Dialect:
    separator: Separator
    header_row: int  # The line of the names, from 1; 0 for none.
    data_start: int  # How many lines stand above the data.
    names: list[str]
    surplus: range  # Columns made by a separator at the end of each row. They must stay empty.
    sample: list[Row]  # The first rows of data.
    quoted: set[int]  # The columns whose cells stand in quotes.
    has_comments: bool  # Whether a line that begins with # is a comment, and not a row.
    warnings: list[Notice]


def detect_dialect(lines: list[str], delimiter: str | None, header_row: int | None, wanted: Collection[str]) -> Dialect:
    """`delimiter` and `header_row` are the request's, if it has them; `wanted` are its names, folded."""
    if lines and (declared := _SEP_LINE.fullmatch(lines[0])):
        delimiter, lines = delimiter or declared[1], ["", *lines[1:]]
    skipped = min(max(0, (header_row or 0) - 1), len(lines))
    lines = [""] * skipped + lines[skipped:]
    comments = _leading_comments(lines)
    lines = lines[: max(skipped, len(comments)) + SAMPLE_ROWS]
    plain = [""] * len(comments) + lines[len(comments) :]
    separator = choose_separator(plain, delimiter, wanted)
    rows, ends = separator.split(plain)
    if not rows and lines:
        raise Problem(
            "invalid_table", "The file's first line is not a row of a table. Send a table, or set `encoding`."
        )
    if header_row != 0 and (names := _names_in_comments(comments, separator, rows, header_row, wanted)):
        header_row, rows[names[0]] = names[0] + 1, names[1]
    header = read_header(rows, header_row, wanted)
    first = header.first_data if header.cells else _first_full_row(rows)
    body = [row for row in rows[first:] if not is_blank(row)]
    cells, width, sample = _fit_header(header.cells, body, separator)
    data_start = ends[first - 1] if first else 0
    return Dialect(
        separator,
        0 if header.index is None else (ends[header.index - 1] if header.index else 0) + 1,
        data_start,
        column_names(cells, sample, width),
        range(len(cells) or width, width),
        sample,
        _quoted_columns("".join(lines[data_start : ends[-1]]), separator, width),
        not any(row[0].startswith("#") and not is_missing(row[0]) for row in sample),
        header.warnings,
    )


def _leading_comments(lines: list[str]) -> list[str]:
    """The lines from the top that begin with # or are empty. If all lines are so, they are a table."""
    count = next((at for at, line in enumerate(lines) if line.strip() and not line.startswith("#")), 0)
    return lines[:count]


def _names_in_comments(
    comments: list[str], separator: Separator, rows: list[Row], header_row: int | None, wanted: Collection[str]
) -> tuple[int, Row] | None:
    """The index and the names of the comment that is the header: one that lines up with data that have no other."""
    filled = [row for row in rows if not is_blank(row)]
    candidates = []
    for index, line in enumerate(comments):
        if line.strip() and header_row in (None, index + 1):
            written, bare = (next(iter(separator.split([text])[0]), []) for text in (line, line.lstrip("# ")))
            # In `#,name` and `# of visits,name` the sign is part of the first name.
            keep_sign = count_names(written[:1], wanted) or re.match(r"#\s*(of |[,;|\t])", line)
            names = written if keep_sign and not separator.runs else bare
            if header_row or (len(names) == usual_width(filled) and not all(map(is_value, names))):
                candidates.append((count_names(names, wanted), index, names))
    if not candidates:
        return None
    found, index, names = max(candidates)
    rivals = [row for row in filled[:10] if len(row) >= len(names) - 1]
    if header_row or found > max((count_names(row, wanted) for row in rivals), default=0):
        return index, names
    return (index, names) if not found and rivals and any(map(is_value, rivals[0])) else None


def _first_full_row(rows: list[Row]) -> int:
    width = usual_width(rows)
    if not width:
        raise no_rows()
    return next(index for index, row in enumerate(rows) if len(row) == width and not is_blank(row))


def _fit_header(header: Row, body: list[Row], separator: Separator) -> tuple[Row, int, list[Row]]:
    """The header with a place for any row names, the width of a row, and the rows that have that width."""
    width = usual_width(body) or len(header)
    sample = [row for row in body if len(row) == width]
    if not header:
        return header, width, sample
    if width == len(header) + 1 and has_row_names(sample, separator):
        return ["", *header], width, sample
    if not is_blank(header[width:]) or 2 * sum(not is_blank(row[len(header) :]) for row in sample) > len(sample):
        return header, len(header), []  # The parser will name the first row that does not fit.
    return header, width, sample


def _quoted_columns(text: str, separator: Separator, width: int) -> set[int]:
    if '"' not in text:
        return set()
    # Each quoted cell becomes a mark that is neither missing nor likely to be a cell itself.
    rows = separator.split(_QUOTED_CELL.sub("\x01", text.replace('""', "")).splitlines())[0]
    columns = zip(*(row for row in rows if len(row) == width), strict=True)
    return {at for at, cells in enumerate(columns) if {c.strip() for c in cells if not is_missing(c)} == {"\x01"}}
