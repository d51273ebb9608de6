"""How a table is sent, and how it was read."""

from typing import Annotated, Any, Literal

from pydantic import Field, WithJsonSchema

from app.schemas.base import Options, Result, Shape

Kind = Literal["number", "date", "logical", "category"]
Decimal = Literal[".", ","]
DateOrder = Literal["dmy", "mdy"]
Format = Literal["delimited", "json", "json_lines", "xlsx", "xls", "ods", "parquet", "arrow", "stata", "spss"]
# A column's type, or its levels in order.
Declaration = Literal["number", "date", "logical", "category", "text"] | list[str | float | bool]
Cell = float | str | bool | None

# A cell as it was sent, so that a whole number stays whole.
SentCell = int | float | str | bool | None
_CELL = {"type": ["number", "string", "boolean", "null"]}
_COLUMNS = {"type": "object", "additionalProperties": {"type": "array", "items": _CELL}}
_RECORDS = {"type": "array", "items": {"type": "object", "additionalProperties": _CELL}}
_FROM_PANDAS = {"type": "object", "additionalProperties": {"type": ["object", "array"]}}
# Cells are judged only when a request uses their column, so pydantic leaves them alone.
Data = Annotated[dict[str, Any] | list[Any], WithJsonSchema({"anyOf": [_COLUMNS, _RECORDS, _FROM_PANDAS]})]
RowRange = Annotated[str, Field(pattern=r"^[0-9]{1,12}(-[0-9]{0,12})?$")] | Annotated[int, Field(ge=1)]
Array = Annotated[list[Any], WithJsonSchema({"type": "array", "items": _CELL})]


class TableRequest(Options):
    data: Data | None = None
    """The table, as columns (`{"x": [1, 2]}`) or records (`[{"x": 1}, {"x": 2}]`), or as pandas' `to_json` writes
    it. Null is missing."""
    dataset_id: str | None = None
    """Instead of a table: the id of a stored data set."""
    decimal: Decimal | None = None
    """The decimal mark of numbers written as text. Detected if not given."""
    na_values: Annotated[list[str | float], Field(max_length=100)] | None = None
    """The whole list of marks for a missing value, beside the empty cell."""
    date_order: DateOrder | None = None
    """Whether `03/04/2024` has the day or the month first. Detected if not given."""
    types: dict[str, Declaration | None] | None = None
    """Columns' types by name: `number`, `date`, `logical`, `category`, `text`, or a list of the levels in order. Null
    has a column's type detected, even if its data set declares one."""
    skip_rows: Annotated[list[RowRange], Field(max_length=10_000)] | None = None
    """Data rows to leave out, counted from 1: `9`, `9-12`, or `9-` for all from there on."""
    totals: Literal["skip", "keep"] | None = None
    """Whether rows that sum up the others are left out, as they are by default, or kept as data."""


# The fields that say how to read a table.
READING_OPTIONS = tuple(name for name in TableRequest.model_fields if name not in ("data", "dataset_id"))


class FileOptions(Options):
    delimiter: Annotated[str, Field(pattern=r"^([\t !#-~]|tab|\\t)$")] | None = None
    """The character between cells: `tab` for a tab, a blank for runs of blanks. Detected if not given."""
    header_row: Annotated[int, Field(ge=0, le=1000)] | None = None
    """The line that holds the column names, from 1; 0 for none, which names them V1, V2, … Detected if not given."""
    encoding: Annotated[str, Field(pattern=r"^[A-Za-z0-9_ -]{1,40}$")] | None = None
    """The text encoding, such as `cp1251`. UTF-8, UTF-16 and cp1252 are detected. Stata and SPSS files take it too."""
    sheet: str | None = None
    """A workbook's sheet, by name or by number from 1. By default the first that holds a table."""


class Source(Shape):
    """How an uploaded file was read."""

    format: Format
    """The kind of file, told by its content."""
    compression: Literal["gzip", "zip"] | None = None
    """What the file was packed with."""
    encoding: str | None = None
    """The text encoding."""
    delimiter: str | None = None
    """The character between cells; a blank stands for runs of blanks."""
    decimal: Decimal | None = None
    """The decimal mark of numbers written as text."""
    header_row: int | None = None
    """The line that held the column names, from 1; 0 for none."""
    sheet: str | None = None
    """The name of the sheet."""
    sheets: list[str] | None = None
    """The names of all the workbook's sheets."""
    epoch: str | None = None
    """The day from which a workbook's serial numbers count, where `types` declares them dates."""
    date_order: DateOrder | None = None
    """The order of day and month, where a column that was used needed one."""
    na_values: list[str] | None = None
    """The marks that count as missing among numbers and dates, beside the empty cell."""


class TableResult(Result):
    source: Source | None = None
    """How the file was read; null for JSON."""
