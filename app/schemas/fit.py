"""The request for a fit, and the summary of a model."""

from datetime import datetime
from math import nan
from typing import Annotated, Literal

from pydantic import Field

from app.schemas.base import Label, Level, Number, Shape
from app.schemas.problem import ProblemDetails
from app.schemas.table import Kind, TableRequest, TableResult

FitMethod = Literal["least_squares", "huber", "bisquare"]
StdErrors = Literal["classical", "hc0", "hc1", "hc2", "hc3", "cluster", "newey_west"]


class FitRequest(TableRequest):
    formula: str | None = None
    """The model in R's formula language, such as `log(y) ~ x + group`."""
    response: str | None = None
    """Instead of a formula: the column to explain."""
    predictors: list[str] | None = None
    """With `response`: the columns that explain it."""
    name: Label | None = None
    """A label for the model."""
    conf_level: Level = 0.95
    """The level of the intervals, kept as the model's default."""
    subset: str | None = None
    """Use only the rows that meet this condition, such as `sex == "M" & height > 160`."""
    weights: str | None = None
    """A column of precision weights. A row of weight zero is not used."""
    method: FitMethod = "least_squares"
    """`huber` and `bisquare` give less weight to rows far from the fit."""
    std_errors: StdErrors = "classical"
    """`hc0` to `hc3` allow for unequal variance, `cluster` for grouped rows, `newey_west` for a time series."""
    cluster: str | None = None
    """With `std_errors: cluster`: the column that names each row's cluster."""
    lags: Annotated[int, Field(ge=0)] | None = None
    """With `std_errors: newey_west`: how many rows apart errors may be related. By default floor(4 (n/100)^(2/9))."""
    time: str | None = None
    """The column that orders the rows for Newey-West errors and the Durbin-Watson test. By default the model's date
    variable if it has just one, and otherwise the rows' own order."""
    store: bool = True
    """False answers with the summary and keeps nothing."""
    ttl_seconds: Annotated[int, Field(ge=1, le=10**10)] | None = None
    """Delete the model after so long. By default never."""


class GroupsRequest(FitRequest):
    by: str
    """The column whose values split the table."""


class Coefficient(Shape):
    term: str
    """The column of the design, named as in R."""
    estimate: Number
    """Null when earlier columns determine this one."""
    std_error: Number
    """The estimate's standard error."""
    statistic: Number
    """t: the estimate over its standard error."""
    p_value: Number
    """The two-sided p-value of the test against zero."""
    conf_low: Number
    """The lower end of the confidence interval."""
    conf_high: Number
    """The upper end of the confidence interval."""
    std_estimate: Number
    """The estimate times sd(column) / sd(response); null for the intercept."""


class FTest(Shape):
    statistic: Number
    """F."""
    df1: int
    """The degrees of freedom of the numerator."""
    df2: int
    """The degrees of freedom of the denominator."""
    p_value: Number
    """The upper tail of F."""


class Quartiles(Shape):
    min: Number
    """The smallest."""
    q1: Number
    """The first quartile."""
    median: Number
    """The median."""
    q3: Number
    """The third quartile."""
    max: Number
    """The largest."""


class Variable(Shape):
    """A column that a prediction needs."""

    name: str
    """The column's name."""
    type: Kind
    """How the model reads it."""
    min: Number = nan
    """The smallest value fitted; for a date, in days since 1970-01-01."""
    max: Number = nan
    """The largest value fitted."""
    levels: list[str] | None = None
    """The categories, the reference first."""


class ModelHeader(Shape):
    id: str | None
    """The model's id; null when it was not stored."""
    name: str | None
    """The label that it was given."""
    created_at: datetime
    """When it was fitted."""
    expires_at: datetime | None
    """When it will be deleted; null for never, and while it has an alias."""
    formula: str
    """The formula."""
    method: FitMethod
    """How it was fitted."""
    n: int
    """The rows used."""


class Summary(TableResult, ModelHeader):
    """A fitted model."""

    std_errors: StdErrors
    """The kind of standard errors."""
    subset: str | None
    """The condition that chose the rows."""
    weights: str | None
    """The column of weights."""
    cluster: str | None
    """The column of clusters."""
    time: str | None
    """The column that orders the rows in time."""
    lags: int | None
    """The lags of Newey-West standard errors."""
    conf_level: float
    """The level of the intervals."""
    equation: str
    """The fit as text to compute with. A condition in brackets is 1 when true, else 0."""
    n_dropped: int
    """The rows left out for a missing value."""
    df_residual: int
    """The rows used less the coefficients estimated."""
    coefficients: list[Coefficient]
    """One for each column of the design."""
    r_squared: Number
    """The share of the variation explained; measured from zero without an intercept."""
    adj_r_squared: Number
    """R squared, adjusted for the number of coefficients."""
    sigma: Number
    """The residual standard error; for a robust fit, the robust scale."""
    rss: Number
    """The residual sum of squares."""
    rmse: Number
    """The root of rss / n."""
    log_likelihood: Number
    """The normal log-likelihood."""
    aic: Number
    """Akaike's information criterion."""
    bic: Number
    """The Bayesian information criterion."""
    f_test: FTest | None
    """The test that all coefficients but the intercept are zero."""
    residuals: Quartiles
    """The spread of the residuals, each times the root of its weight."""
    variables: list[Variable]
    """What a prediction needs."""


class GroupFit(Shape):
    group: str
    """The value of `by`."""
    model: Summary | None
    """The group's model, if it could be fitted."""
    error: ProblemDetails | None
    """Otherwise, why not."""


class GroupFits(TableResult):
    groups: list[GroupFit]
    """In level order."""
