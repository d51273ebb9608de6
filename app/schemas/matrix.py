"""The request and result of a correlation matrix."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import GetPydanticSchema
from pydantic_core import core_schema

from app.schemas.base import Level, Number
from app.schemas.correlation import CountedRows, Method
from app.schemas.table import TableResult

Adjustment = Literal["holm", "bonferroni", "bh", "none"]


def _by_rows(cell: Any) -> GetPydanticSchema:
    """An array that is written a row at a time, so that its million numbers are never Python objects at once."""
    return GetPydanticSchema(
        lambda _, handler: core_schema.any_schema(
            serialization=core_schema.plain_serializer_function_ser_schema(
                lambda array: (row.tolist() for row in array),
                return_schema=handler.generate_schema(Iterable[list[cell]]),
            )
        )
    )


Square = Annotated[NDArray[np.float64], _by_rows(Number)]
Counts = Annotated[NDArray[np.intp], _by_rows(int)]


class MatrixColumns(CountedRows):
    columns: list[str] | None = None
    """The columns to correlate. By default every numeric one."""
    method: Method = "pearson"
    """The coefficient."""
    missing: Literal["pairwise", "complete"] | None = None
    """Give each pair its own complete rows (the default), or use only rows that are complete in every column."""
    order: Literal["input", "cluster"] = "input"
    """`cluster` puts related columns side by side (complete linkage on 1 - r)."""
    partial: bool = False
    """Correlate each pair given all the other columns, on complete rows."""
    subset: str | None = None
    """Use only the rows that meet this condition, such as `Month > 6`."""


class MatrixRequest(MatrixColumns):
    adjust: Adjustment = "holm"
    """How `p_adjusted` allows for the number of distinct pairs."""
    conf_level: Level = 0.95
    """The level of the intervals."""


class CorrelationMatrix(TableResult):
    method: Method
    """The coefficient."""
    columns: list[str]
    """The order of every array's rows and columns."""
    means: list[Number]
    """Each column's mean over its rows used."""
    sds: list[Number]
    """Each column's standard deviation over its rows used."""
    estimate: Square
    """The correlations."""
    n: Counts
    """The number of rows behind each correlation."""
    p_value: Square
    """Two-sided p-values; null on the diagonal."""
    p_adjusted: Square
    """The p-values after `adjust`."""
    conf_low: Square
    """The lower ends of the intervals, not adjusted."""
    conf_high: Square
    """The upper ends of the intervals, not adjusted."""
    covariance: Square
    """The covariances, over n - 1. Pearson only."""
