"""The request and result of a correlation matrix."""

from typing import Annotated, Any, Literal

import numpy as np
import orjson
from numpy.typing import NDArray
from pydantic import GetPydanticSchema, TypeAdapter
from pydantic_core import core_schema

from app.schemas.base import Level, Number
from app.schemas.correlation import CountedRows, Method
from app.schemas.table import TableResult

Adjustment = Literal["holm", "bonferroni", "bh", "none"]


def _rows_of(cell: Any) -> GetPydanticSchema:
    """Documents an array as a list of rows."""
    rows = {"type": "array", "items": TypeAdapter(list[cell]).json_schema()}
    return GetPydanticSchema(lambda _source, _handler: core_schema.any_schema(), lambda _schema, _handler: dict(rows))


Square = Annotated[NDArray[np.float64], _rows_of(Number)]
Counts = Annotated[NDArray[np.intp], _rows_of(int)]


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

    def as_json(self) -> bytes:
        """orjson writes the arrays as they lie, in a third of the time that lists of their numbers would take."""
        arrays = {name: np.ascontiguousarray(value) for name, value in self if isinstance(value, np.ndarray)}
        fields = dict(self) | self.model_dump(mode="json", exclude=set(arrays)) | arrays
        return orjson.dumps(fields, option=orjson.OPT_SERIALIZE_NUMPY)
