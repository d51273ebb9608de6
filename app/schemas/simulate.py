"""Requests for simulated data, and their result."""

from typing import Annotated

from pydantic import Field

from app.schemas.base import Options, Seed
from app.schemas.table import Cell, TableRequest, TableResult


class NormalRequest(Options):
    n: Annotated[int, Field(ge=1)]
    """How many rows to draw."""
    means: Annotated[dict[str, float], Field(min_length=1)]
    """Each column's name and mean. Their order is that of the matrix."""
    covariance: list[list[float]] | None = None
    """The covariance matrix."""
    correlation: list[list[float]] | None = None
    """Instead of `covariance`: the correlation matrix, with `sds`."""
    sds: list[Annotated[float, Field(ge=0)]] | None = None
    """With `correlation`: each column's standard deviation."""
    seed: Seed | None = None
    """Makes the draw repeatable."""


class ResponsesRequest(TableRequest):
    seed: Seed | None = None
    """Makes the draw repeatable."""
    coefficients: dict[str, float] = Field(default_factory=dict)
    """Values to use in place of the fitted ones, by term."""
    sigma: Annotated[float, Field(ge=0)] | None = None
    """The standard deviation of the noise. By default the model's."""


class Simulation(TableResult):
    seed: int
    """The seed used."""
    data: dict[str, list[Cell]]
    """The table, as columns, ready for `/fit`."""
