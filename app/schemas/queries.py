"""The query parameters of the endpoints."""

from typing import Annotated, Literal

from pydantic import Field

from app.schemas.base import Label, Level, Options, TimeToLive
from app.schemas.diagnostics import RowOrder

TableFormat = Annotated[
    Literal["json", "csv"],
    Field(description="`csv` has no limit on its rows, and names any warnings in the header Fitline-Warnings."),
]


class SummaryQuery(Options):
    conf_level: Level | None = None
    """The level of the intervals. By default the model's."""
    intervals: Literal["wald", "profile"] = "wald"
    """`profile` gives a generalised model's likelihood intervals, as R's `confint`: better in small samples."""
    format: Literal["json", "text", "csv"] = "json"
    """`text` is a table to read in a terminal, and `csv` has the coefficients."""


class DiagnosticsQuery(Options):
    format: TableFormat = "json"
    offset: Annotated[int, Field(ge=0, le=10**15)] = 0
    """How many rows to skip."""
    limit: Annotated[int, Field(ge=0, le=10**15)] | None = None
    """How many rows to give: by default 1,000 in JSON, and all in CSV."""
    sort: RowOrder = "row"
    """The order of the rows; by anything but `row`, the largest first."""


class AnovaQuery(Options):
    type: Annotated[int, Field(ge=1, le=3)] = 1
    """1: each term after those before it. 2: after all that do not contain it. 3: after all others."""


class PageQuery(Options):
    limit: Annotated[int, Field(ge=1, le=1000)] = 100
    """How many to give."""
    cursor: str | None = None
    """The `next_cursor` of the page before."""


class ListQuery(PageQuery):
    name: Label | None = None
    """Only those with this name."""


class DatasetQuery(Options):
    by: str | None = None
    """A column, for each of whose values to describe the others too."""


class RowsQuery(Options):
    format: TableFormat = "json"
    offset: Annotated[int, Field(ge=0, le=10**15)] = 0
    """How many rows to skip."""
    limit: Annotated[int, Field(ge=0, le=10**15)] | None = None
    """How many rows to give: by default 100 in JSON, and all in CSV."""


class ExportQuery(Options):
    format: Literal["json", "sql"] = "json"
    """`json` is for POST /fit/import. `sql` is one expression that gives `fit` in a database."""
    dialect: Literal["sqlite", "postgresql", "duckdb"] | None = None
    """With `sql`: the database."""


class ImportQuery(Options):
    name: Label | None = None
    """A label for the model. By default the one that it had."""
    ttl_seconds: TimeToLive | None = None
    """Delete the model after so long. By default never."""


class PictureFormat(Options):
    format: Literal["png", "svg"] = "png"
    """The picture's format."""


class PictureQuery(PictureFormat):
    width: Annotated[int, Field(ge=300, le=2000)] | None = None
    """The most CSS pixels that it will be shown in. It is laid out to be legible at that width."""


class ModelPlotQuery(PictureQuery):
    x: str | None = None
    """For `fit`: the variable along the axis. Other numbers are held at their means."""
    x_min: str | None = None
    """For `fit`: where the line starts, a number or an ISO date."""
    x_max: str | None = None
    """For `fit`: where the line ends."""
    others: Annotated[list[str], Field(max_length=5)] = Field(default_factory=list, alias="with")
    """For `fit`: ids or aliases of other models to draw on top."""


class MatrixPlotQuery(PictureFormat):
    kind: Literal["heatmap", "pairs"] = "heatmap"
    """A heat map of the correlations, or a scatter plot of each pair."""
