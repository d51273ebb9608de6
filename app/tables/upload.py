"""Opening an uploaded file as the format that its content shows."""

from typing import IO

from app.errors import Problem, invalid_field
from app.schemas.table import FileOptions, TableRequest
from app.settings import Limits
from app.tables.delimited import DelimitedTable
from app.tables.parquet import ParquetTable
from app.tables.table import Table
from app.tables.workbook import WorkbookTable

_NOT_READ = {
    b"\xd0\xcf\x11\xe0": "an old or encrypted Excel workbook",
    b"\x1f\x8b": "compressed with gzip",
    b"%PDF": "a PDF",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
}


def open_upload(file: IO[bytes], options: FileOptions, request: TableRequest, limits: Limits) -> Table:
    file.seek(0)
    start = file.read(8)
    for signature, what in _NOT_READ.items():
        if start.startswith(signature):
            raise Problem("invalid_table", f"The file is {what}. Send delimited text, xlsx or Parquet.")
    if start.startswith(b"PK\x03\x04"):
        _refuse_options(options, "a workbook", "delimiter", "encoding")
        return WorkbookTable(file, options, request, limits)
    if start.startswith(b"PAR1\x15"):  # The fifth byte tells it from a header that begins with PAR1.
        _refuse_options(options, "a Parquet file", *FileOptions.model_fields)
        return ParquetTable(file, request, limits)
    _refuse_options(options, "a text file", "sheet")
    return DelimitedTable(file, options, request, limits)


def _refuse_options(options: FileOptions, what: str, *names: str) -> None:
    for name in names:
        if getattr(options, name) is not None:
            raise invalid_field(name, f"it has no meaning for {what}. Leave it out.")
