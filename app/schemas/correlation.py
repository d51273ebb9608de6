"""Requests and results about one correlation, or the difference between two."""

from math import nan
from typing import Annotated, Literal

from pydantic import Field

from app.schemas.base import Level, Number, Options, Result, Seed, Shape
from app.schemas.table import Array, TableRequest, TableResult

Method = Literal["pearson", "spearman", "kendall"]
Alternative = Literal["two_sided", "less", "greater"]
Inner = Annotated[float, Field(gt=-1, lt=1)]
Size = Annotated[int, Field(ge=4, le=10**15)]


class Resampled(TableRequest):
    conf_level: Level = 0.95
    """The level of the intervals."""
    resamples: Annotated[int, Field(ge=2)] | None = None
    """Add a percentile bootstrap interval from this many resamples."""
    seed: Seed | None = None
    """Makes the bootstrap repeatable."""


class PairRequest(TableRequest):
    x: Annotated[str | Array, Field(union_mode="left_to_right")]
    """A column name beside a table, or an array of values."""
    y: Annotated[str | Array, Field(union_mode="left_to_right")]
    """A column name beside a table, or an array of values."""
    method: Method = "pearson"
    """The coefficient."""
    subset: str | None = None
    """Use only the rows that meet this condition, such as `sex == "M" & height > 160`."""


class ScatterRequest(PairRequest):
    color_by: str | None = None
    """A column whose categories colour the points."""
    conf_level: Level = 0.95
    """The level of the interval and the band."""


class CountedRows(TableRequest):
    frequency: str | None = None
    """A column of counts. The answer is that of the rows repeated so often."""
    sampling_weights: str | None = None
    """For Pearson's: a survey's weights, as a column or an expression."""


class CorrelationRequest(CountedRows, Resampled, PairRequest):
    alternative: Alternative = "two_sided"
    """The side of zero that the test and the intervals look at."""
    control: list[str] = Field(default_factory=list)
    """Columns to hold constant, for a partial correlation (Pearson or Spearman)."""


class Bootstrap(Shape):
    conf_low: Number
    """The lower end of the percentile interval."""
    conf_high: Number
    """The upper end of the percentile interval."""
    std_error: Number
    """The standard deviation over the resamples."""
    resamples: int
    """How many resamples were drawn."""
    seed: int
    """The seed used."""


class Tested(Shape):
    conf_low: Number
    """The lower end of the confidence interval."""
    conf_high: Number
    """The upper end of the confidence interval."""
    statistic: Number
    """The test statistic."""
    df: int | None
    """The statistic's degrees of freedom, where it is a t."""
    p_value: Number
    """The p-value of the test against zero."""


class Correlation(TableResult, Tested):
    method: Method
    """The kind of correlation."""
    n: int
    """The rows used."""
    n_dropped: int
    """The rows left out for a missing value."""
    estimate: Number
    """The correlation."""
    statistic_name: Literal["t", "S", "T", "z"]
    """Which statistic it is, named as in R's `cor.test`."""
    r_squared: Number = nan
    """The square of the estimate. Pearson only."""
    covariance: Number = nan
    """The covariance, over n - 1; with `control`, that of the residuals. Pearson only."""
    population_covariance: Number = nan
    """The covariance with n as its divisor. Pearson only."""
    bootstrap: Bootstrap | None = None
    """The bootstrap's interval, if `resamples` was given."""


class SummaryStatistics(Options):
    r: Annotated[float, Field(ge=-1, le=1)]
    """A Pearson correlation."""
    n: Annotated[int, Field(ge=3, le=10**15)]
    """The number of pairs behind it."""
    mean_x: float | None = None
    """The mean of x. Both means and both deviations give the regression line."""
    mean_y: float | None = None
    """The mean of y."""
    sd_x: Annotated[float, Field(gt=0)] | None = None
    """The standard deviation of x."""
    sd_y: Annotated[float, Field(gt=0)] | None = None
    """The standard deviation of y."""
    conf_level: Level = 0.95
    """The level of the interval."""


class SummaryCorrelation(Result, Tested):
    estimate: Number
    """The correlation, as given."""
    intercept: Number
    """The intercept of the line of y on x."""
    slope: Number
    """The slope of the line of y on x."""


class DifferenceRequest(Resampled):
    r1: Inner | None = None
    """For two independent samples: the first correlation."""
    n1: Size | None = None
    """The size of the first sample."""
    r2: Inner | None = None
    """The second correlation."""
    n2: Size | None = None
    """The size of the second sample."""
    x: str | None = None
    """For one sample in a table: the column that both correlations share."""
    y1: str | None = None
    """The other column of the first correlation."""
    y2: str | None = None
    """The other column of the second correlation."""


class CorrelationDifference(TableResult, Tested):
    r1: Number
    """The first correlation."""
    r2: Number
    """The second correlation."""
    difference: Number
    """r1 - r2."""
    bootstrap: Bootstrap | None = None
    """The bootstrap interval of the difference, if `resamples` was given."""
