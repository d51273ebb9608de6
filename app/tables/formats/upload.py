"""Opening an uploaded file as the format that its content shows."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import IO

from app.engine.supervision import checkpoint
from app.errors import Problem, idle_field
from app.schemas.table import FileOptions, Format, Source, TableRequest
from app.settings import Limits
from app.tables.formats.archives import gunzip, unzip, zip_members
from app.tables.formats.arrow import ArrowGrid
from app.tables.formats.delimited import DelimitedGrid
from app.tables.formats.json import read_json_file
from app.tables.formats.labelled import LabelledGrid
from app.tables.formats.parquet import ParquetGrid
from app.tables.formats.shared_file import ArrivingFile, SharedFile
from app.tables.formats.text import detect_encoding, has_escaped_quotes, to_utf8, with_doubled_quotes
from app.tables.formats.workbook import WorkbookGrid
from app.tables.grid import Grid

_SIGNATURES: dict[Format, bytes] = {
    "parquet": rb"PAR1[\x00-\x08\x15]",  # The fifth byte tells it from a header that begins with PAR1.
    "arrow": rb"ARROW1\0\0|\xff\xff\xff\xff",
    "xls": rb"\xd0\xcf\x11\xe0",
    "stata": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    "spss": rb"\$FL[23]@",
}
_GZIP, _ZIP = rb"\x1f\x8b", rb"PK\x03\x04"
_WORKBOOK_PARTS: dict[str, Format] = {"xl/workbook.xml": "xlsx", "META-INF/manifest.xml": "ods"}
_JSON = rb'(\xef\xbb\xbf)?\s*(\[\s*[{\]]|\{\s*"([^"\\]|\\.)*"\s*:)'
_NO_TABLES = {
    rb"%PDF": "a PDF",
    rb"\x89PNG|\xff\xd8\xff": "a picture",
    rb"(?i)\s*<(!doctype|html|\?xml)": "HTML or XML",
}
_OPTIONS: dict[Format, set[str]] = {
    "delimited": {"delimiter", "header_row", "encoding"},
    **{name: {"encoding"} for name in ("json", "stata", "spss")},
    **{name: {"sheet", "header_row"} for name in ("xlsx", "xls", "ods")},
}


@dataclass(frozen=True)
class Upload:
    shared: SharedFile
    options: FileOptions

    @property
    def file(self) -> IO[bytes]:
        """The whole file. Raises `TooEarly` if it is still arriving."""
        return self.shared.whole()


def open_upload(upload: Upload, request: TableRequest, wanted: Collection[str], limits: Limits) -> Grid:
    """`wanted` are the request's names, folded. They help to find the header."""
    shared, options, source = upload.shared, upload.options, Source(format="delimited")
    if isinstance(shared, ArrivingFile) and not (options.encoding or options.sheet) and shared.assume(_is_plain_text):
        source.encoding = "utf-8"
        return DelimitedGrid(shared, source, options, request, wanted, limits)
    if _begins(file := upload.file, _GZIP):
        file, source.compression = gunzip(file, limits), "gzip"
    elif _begins(file, _ZIP) and len(members := zip_members(file, limits)) == 1:
        file, source.compression = unzip(file, members[0], limits), "zip"
    source.format, size = _format_and_size(file, limits)
    checkpoint(cells=size / 8)
    if source.format == "delimited":
        source.encoding = options.encoding or detect_encoding(file)
        file = file if source.encoding == "utf-8" and not options.encoding else to_utf8(file, source.encoding)
        source.format = "json" if _begins(file, _JSON) else "delimited"
    if idle := sorted(options.model_fields_set - _OPTIONS.get(source.format, set())):
        raise idle_field(idle[0], f"it has no meaning for a file whose format is {source.format}. Leave it out.")
    match source.format:
        case "delimited":
            return DelimitedGrid(SharedFile(with_doubled_quotes(file)), source, options, request, wanted, limits)
        case "json" | "json_lines":
            return read_json_file(file, source, limits)
        case "xlsx" | "xls" | "ods":
            return WorkbookGrid(file, size, source, options, wanted, limits)
        case "stata" | "spss":
            return LabelledGrid(file, source, options.encoding, wanted, limits)
        case "parquet":
            return ParquetGrid(file, source, limits)
        case "arrow":
            return ArrowGrid(file, source, limits)


def _is_plain_text(file: IO[bytes]) -> bool:
    """Whether the file is delimited text that can be parsed as it lies. Only such a file is read while it arrives."""
    if any(_begins(file, signature) for signature in (_GZIP, _ZIP, _JSON, *_SIGNATURES.values(), *_NO_TABLES)):
        return False
    return detect_encoding(file) == "utf-8" and not has_escaped_quotes(file)


def _format_and_size(file: IO[bytes], limits: Limits) -> tuple[Format, int]:
    """Any text counts as delimited here. A workbook's size is that of its parts, unzipped."""
    for signature, what in _NO_TABLES.items():
        if _begins(file, signature):
            raise Problem("invalid_table", f"The file is {what}. Send the table as CSV, a workbook or Parquet.")
    if _begins(file, _ZIP):
        members = zip_members(file, limits)
        for member in members:
            if member.filename in _WORKBOOK_PARTS:
                return _WORKBOOK_PARTS[member.filename], sum(member.file_size for member in members)
        names = ", ".join(member.filename[:80] for member in members[:5])
        raise Problem("invalid_table", f"The archive holds {len(members):,} files ({names}). Send just the table.")
    found = (name for name, signature in _SIGNATURES.items() if _begins(file, signature))
    return next(found, "delimited"), file.seek(0, 2)


def _begins(file: IO[bytes], signature: bytes) -> bool:
    file.seek(0)
    start = file.read(2048)
    file.seek(0)
    return re.match(signature, start) is not None
