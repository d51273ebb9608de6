"""Stored tables."""

from datetime import datetime
from math import nan
from typing import Annotated, Any

from pydantic import Field

from app.schemas.base import Label, Number, Result, Shape, TimeToLive
from app.schemas.problem import ProblemDetails
from app.schemas.table import Kind, SentCell, TableRequest, TableResult


class DatasetRequest(TableRequest):
    uri: Annotated[str, Field(max_length=2000)] | None = None
    """Instead of a table: a Parquet file or folder to use where it lies, as `file:///…` or `s3://…`."""
    name: Label | None = None
    """A label for the data set."""
    ttl_seconds: TimeToLive | None = None
    """Delete it after so long, once no model uses it. By default never."""


class LevelCount(Shape):
    level: str
    """The category."""
    count: int
    """The number of rows in the category."""


class ColumnProfile(Shape):
    """A date's figures are in days since 1970-01-01. A data set with a `uri` has none."""

    name: str
    """The column's name."""
    type: Kind | None = None
    """How it is read; null if it cannot be."""
    missing: int | None = None
    """The rows without a value."""
    distinct: int | None = None
    """How many different values it has."""
    mean: Number = nan
    """The mean."""
    sd: Number = nan
    """The standard deviation."""
    min: Number = nan
    """The smallest value."""
    q1: Number = nan
    """The first quartile."""
    median: Number = nan
    """The median."""
    q3: Number = nan
    """The third quartile."""
    max: Number = nan
    """The largest value."""
    levels: list[LevelCount] | None = None
    """A category's levels in order; of more than 1,000, the most frequent."""
    problem: ProblemDetails | None = None
    """The refusal that a model with this column as a predictor would get."""


class GroupProfile(Shape):
    group: str
    """The value of `by`."""
    rows: int
    """The number of rows in the group."""
    columns: list[ColumnProfile]
    """The description of each column, within the group."""


class DatasetHeader(Shape):
    id: str
    """Send this as `dataset_id` in the place of a table."""
    name: str | None
    """The label that it was given."""
    created_at: datetime
    """When it was stored."""
    expires_at: datetime | None
    """When it will be deleted; null for never, and while a model uses it."""
    rows: int
    """The number of data rows."""
    uri: str | None
    """The address of the table's files; null if it was uploaded."""


class DatasetSummary(TableResult, DatasetHeader):
    """A stored table."""

    options: dict[str, Any]
    """The reading options that it was stored with."""
    columns: list[ColumnProfile]
    """A description of each column, in the table's order."""
    groups: list[GroupProfile] | None = None
    """With `by`: the columns' descriptions within each of its values."""


class DatasetList(Result):
    datasets: list[DatasetHeader]
    """The data sets, newest first."""
    next_cursor: str | None
    """Send this as `cursor` for the next page; null on the last."""


class DatasetRow(Shape):
    row: int
    """The position among the table's data rows, from 1."""
    values: dict[str, SentCell]
    """The row's cells, by column."""


class DatasetRows(Result):
    total_rows: int
    """The number of rows in the whole data set."""
    rows: list[DatasetRow]
    """The page asked for."""
