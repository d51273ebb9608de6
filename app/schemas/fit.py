"""The request for a fit, and the summary of a model."""

from datetime import datetime
from math import nan
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from app.schemas.base import Label, Level, Number, Shape, TimeToLive
from app.schemas.problem import ProblemDetails
from app.schemas.table import Kind, TableRequest, TableResult

FitMethod = Literal["least_squares", "huber", "bisquare", "maximum_likelihood", "firth", "reml"]
FamilyName = Literal["gaussian", "binomial", "quasibinomial", "poisson", "quasipoisson", "negative_binomial", "gamma"]
LinkName = Literal["identity", "log", "logit", "probit", "cloglog", "sqrt", "inverse"]
StdErrors = Literal["classical", "hc0", "hc1", "hc2", "hc3", "cluster", "newey_west", "design"]
Question = Literal[
    "predict",
    "test",
    "covariance",
    "means",
    "effects",
    "anova",
    "compare",
    "diagnostics",
    "evaluate",
    "simulate",
    "report",
    "export",
    "sql",
    "random_effects",
]


def _as_label(value: object) -> object:
    """JSON's true and 1 name the categories TRUE and 1."""
    return str(value).upper().removesuffix(".0") if isinstance(value, int | float) else value


class FitRequest(TableRequest):
    formula: str | None = None
    """The model in R's formula language, such as `log(y) ~ x + group`. Effects after a `|` are absorbed, and
    terms such as `(1 | g)` are random."""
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
    """Precision weights, or a binomial model's trials: a column, or an expression such as `1 / sd^2`. A row of weight
    zero is not used."""
    sampling_weights: str | None = None
    """A survey's weights: how many of the population each row stands for. A column, or an expression."""
    strata: str | None = None
    """With `sampling_weights`: the column that names each row's stratum."""
    frequency: str | None = None
    """A column of counts. The answer is that of the rows repeated so often."""
    family: FamilyName = "gaussian"
    """`binomial` for a yes or no, `poisson` or `negative_binomial` for a count, `gamma` for a positive amount."""
    link: LinkName | None = None
    """The scale on which the terms add up. By default `logit` for binomial, `log` for counts, `inverse` for gamma."""
    event: Annotated[str, BeforeValidator(_as_label)] | None = None
    """With a binomial family: the category that counts as 1. By default the second level."""
    method: FitMethod = "least_squares"
    """`huber` and `bisquare` give less weight to rows far from the fit. Other families are fitted by maximum
    likelihood; `firth` gives a binomial or Poisson fit finite estimates under separation. A linear mixed model is
    fitted by `reml` unless `maximum_likelihood` is sent."""
    std_errors: StdErrors | None = None
    """`hc0` to `hc3` allow for unequal variance, and `newey_west` for a time series. By default `design` with
    `sampling_weights`, `cluster` with a `cluster`, and otherwise `classical`."""
    cluster: str | None = None
    """The column that names each row's cluster, or two as in `firm + year`. In a survey, its sampling unit."""
    lags: Annotated[int, Field(ge=0)] | None = None
    """With `std_errors: newey_west`: how many rows apart errors may be related. By default floor(4 (n/100)^(2/9))."""
    time: str | None = None
    """The column that orders the rows for Newey-West errors, the Durbin-Watson test and cross-validation. By default
    the model's date variable if it has just one, and otherwise the rows' own order."""
    store: bool = True
    """False answers with the summary and keeps nothing."""
    keep_rows: bool = True
    """False stores the model without its rows. It can then predict, but has no diagnostics or pictures of them."""
    ttl_seconds: TimeToLive | None = None
    """Delete the model after so long. By default never."""

    @model_validator(mode="after")
    def _without_the_default_errors(self) -> Self:
        """To an Idempotency-Key, a request that spells out the default is the same request."""
        if self.std_errors == "classical" and self.cluster is None and self.sampling_weights is None:
            self.std_errors = None
        return self

    @property
    def implied_std_errors(self) -> StdErrors:
        if self.sampling_weights is not None:
            return "design"
        return "cluster" if self.cluster is not None else self.std_errors or "classical"


class GroupsRequest(FitRequest):
    by: str
    """The column whose values split the table."""


class Coefficient(Shape):
    term: str
    """The column of the design, named as in R."""
    estimate: Number
    """Null when earlier columns determine this one, or separation makes it infinite."""
    std_error: Number
    """The estimate's standard error."""
    statistic: Number
    """The estimate over its standard error: t, or z where the family fixes the dispersion."""
    p_value: Number
    """The two-sided p-value of the test against zero."""
    conf_low: Number
    """The lower end of the confidence interval."""
    conf_high: Number
    """The upper end of the confidence interval."""
    std_estimate: Number = nan
    """The estimate times sd(column) / sd(response); null for the intercept, and in a generalised model."""
    ratio: Number = nan
    """Under a log or logit link, exp(estimate): a ratio of means or of odds."""
    ratio_low: Number = nan
    """The lower end of its interval."""
    ratio_high: Number = nan
    """The upper end of its interval."""
    df: Number = nan
    """The degrees of freedom of its t; null for z."""


class JointHypothesis(Shape):
    statistic: Number
    """F, or a chi-square where `df2` is null."""
    df1: int
    """How many of the hypotheses do not follow from the others."""
    df2: int | float | None
    """The degrees of freedom of F's denominator."""
    p_value: Number
    """The upper tail."""


class ChiSquaredTest(Shape):
    statistic: Number
    """The test statistic."""
    p_value: Number
    """Its p-value."""
    df: int
    """The degrees of freedom."""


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

    model_config = ConfigDict(frozen=True)

    name: str
    """The column's name."""
    type: Kind
    """How the model reads it."""
    min: Number = nan
    """The smallest value fitted; for a date, in days since 1970-01-01."""
    max: Number = nan
    """The largest value fitted."""
    levels: list[str] | None = None
    """The categories, the reference first. Empty for an absorbed effect with over 1,000."""


class ReferenceLevel(Shape):
    term: str
    """A category, as the formula has it."""
    level: str
    """The level that has no coefficient, and that the others are compared with."""


class Absorbed(Shape):
    term: str
    """The groups."""
    levels: int
    """How many there are."""


class RandomCovariance(Shape):
    group: str
    """The grouping."""
    levels: int
    """How many groups it has."""
    terms: list[str]
    """The columns whose coefficients vary among the groups."""
    std_devs: list[float]
    """The standard deviation of each term's random effects."""
    correlations: list[list[Number]]
    """The correlation matrix of the random effects. An entry is null where a standard deviation is zero."""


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
    """A fitted model. A measure that its kind does not have is null."""

    kind: str
    """The kind of model, as GET /kinds lists it."""
    supports: list[Question]
    """The questions that this model answers. Any other is refused, with the reason."""
    family: FamilyName
    """The response's distribution."""
    link: LinkName
    """The scale on which the terms add up."""
    event: str | None
    """What a binomial model gives the chance of."""
    std_errors: StdErrors
    """The kind of standard errors."""
    subset: str | None
    """The condition that chose the rows."""
    weights: str | None
    """The weights."""
    sampling_weights: str | None
    """The survey's weights."""
    strata: str | None
    """The survey's strata."""
    frequency: str | None
    """The column of counts."""
    cluster: str | None
    """The column of clusters."""
    time: str | None
    """The column that orders the rows in time."""
    lags: int | None
    """The lags of Newey-West standard errors."""
    conf_level: float
    """The level of the intervals."""
    intervals: Literal["wald", "profile"]
    """How the intervals were found."""
    equation: str
    """The fit as text to compute with. A condition in brackets is 1 when true, else 0."""
    n_dropped: int
    """The rows left out for a missing value."""
    df_residual: int
    """The rows used less the coefficients estimated."""
    coefficients: list[Coefficient]
    """One for each column of the design."""
    reference_levels: list[ReferenceLevel]
    """One for each category that has one."""
    r_squared: Number = nan
    """The share of the variation explained; measured from zero without an intercept."""
    adj_r_squared: Number = nan
    """R squared, adjusted for the number of coefficients."""
    within_r_squared: Number = nan
    """With absorbed effects: the share that the terms explain of the variation that the effects leave."""
    absorbed: list[Absorbed] = Field(default_factory=list)
    """The effects after the formula's `|`."""
    random: list[RandomCovariance] = Field(default_factory=list)
    """A mixed model's random effects, one entry for each independent block."""
    icc: Number = nan
    """The share of the variance beyond the fixed terms that lies between groups."""
    marginal_r_squared: Number = nan
    """The share of a mixed model's variance that the fixed terms explain (Nakagawa and others 2017)."""
    conditional_r_squared: Number = nan
    """The share that the fixed and the random terms explain together."""
    sigma: Number = nan
    """The residual standard error; for a robust fit, the robust scale."""
    rss: Number = nan
    """The residual sum of squares."""
    rmse: Number = nan
    """The root of rss / n."""
    log_likelihood: Number
    """The log-likelihood, which REML restricts; null for a robust fit, a quasi family, or sampling weights."""
    aic: Number
    """Akaike's information criterion."""
    bic: Number
    """The Bayesian information criterion."""
    f_test: FTest | None = None
    """The test that all coefficients but the intercept are zero."""
    deviance: Number = nan
    """A generalised model's misfit."""
    null_deviance: Number = nan
    """The deviance with no terms but any intercept and offset."""
    deviance_explained: Number = nan
    """One less the deviance over the null deviance."""
    dispersion: Number = nan
    """Pearson's estimate, or 1 where the family fixes it."""
    theta: Number = nan
    """The negative binomial's shape. The variance is mean + mean² / theta."""
    lr_test: ChiSquaredTest | None = None
    """The likelihood-ratio test of a generalised model against the one with no terms. It needs classical errors."""
    wald_test: JointHypothesis | None = None
    """With any other errors: Wald's test that all of a generalised model's coefficients but the intercept are zero."""
    iterations: int | None = None
    """The steps that a generalised fit took."""
    residuals: Quartiles
    """The spread of the residuals, each times the root of its weight; for a generalised model, the deviance's."""
    variables: list[Variable]
    """What a prediction needs."""
    aliases: list[str]
    """Those that stand for the model."""
    dataset_id: str | None
    """The data set that holds its rows."""
    request: dict[str, Any] | None
    """With a data set: the fields that fitted it, to change and send again."""
    keep_rows: bool
    """Whether its rows can be had."""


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
