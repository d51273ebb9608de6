"""The summary of a model."""

from datetime import datetime
from math import nan
from typing import Any, Literal

from pydantic import ConfigDict, Field

from app.schemas.base import Number, Shape
from app.schemas.fit import FamilyName, FitMethod, LambdaRule, LinkName, Picture, Question, StdErrors
from app.schemas.problem import ProblemDetails
from app.schemas.table import Kind, TableResult


class Coefficient(Shape):
    term: str
    """The column of the design, named as in R."""
    outcome: str | None = None
    """In a multinomial model, the outcome that is set against the first."""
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
    """Under a log or logit link, exp(estimate). The summary's `ratio_name` says what it is a ratio of."""
    ratio_low: Number = nan
    """The lower end of the ratio's interval."""
    ratio_high: Number = nan
    """The upper end of the ratio's interval."""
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
    """The p-value of the joint test."""


class ChiSquaredTest(Shape):
    statistic: Number
    """The test statistic."""
    p_value: Number
    """The test's p-value."""
    df: int
    """The degrees of freedom."""


class FTest(Shape):
    statistic: Number
    """The F statistic."""
    df1: int
    """The degrees of freedom of the numerator."""
    df2: int
    """The degrees of freedom of the denominator."""
    p_value: Number
    """The test's p-value."""


class Quartiles(Shape):
    min: Number
    """The smallest residual."""
    q1: Number
    """The first quartile."""
    median: Number
    """The median."""
    q3: Number
    """The third quartile."""
    max: Number
    """The largest residual."""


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
    """The grouping whose effects are absorbed."""
    levels: int
    """The number of groups."""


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


class FirstStage(FTest):
    term: str
    """The endogenous column, whose instruments are tested."""


class PathStep(Shape):
    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    lambda_: float = Field(alias="lambda")
    """The size of the penalty."""
    nonzero: int
    """How many coefficients are not zero, the intercept aside."""
    cv_error: Number
    """The cross-validated mean squared error, or binomial deviance; null if `lambda` was sent as a number."""
    cv_std_error: Number
    """The standard error of `cv_error`."""


class Penalty(Shape):
    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    lambda_: float = Field(alias="lambda")
    """The size of the penalty that the coefficients have."""
    alpha: float
    """The lasso's share of the penalty: 1 for the lasso, and 0 for ridge."""
    rule: LambdaRule | None
    """How `lambda` was chosen; null if it was sent as a number."""
    path: list[PathStep]
    """The penalties that were tried, from the largest down."""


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
    group: str | None = None
    """For a model of one of several groups, that group, such as `Species = setosa`."""
    dataset_id: str | None = None
    """The data set that holds its rows."""


class Summary(TableResult, ModelHeader):
    """A fitted model. A measure that its kind does not have is null."""

    kind: str
    """The kind of model, as GET /kinds lists it."""
    supports: list[Question]
    """The questions that this model answers. Any other is refused, with the reason."""
    pictures: list[Picture]
    """The pictures that can be drawn of it."""
    family: FamilyName
    """The response's distribution."""
    link: LinkName
    """The scale on which the terms add up."""
    event: str | None
    """What a binomial model gives the chance of, or the status that a Cox model takes for an event."""
    outcomes: list[str]
    """An ordinal response's levels from the lowest up, or a multinomial one's with the reference first."""
    tau: float | None
    """The quantile of a quantile regression."""
    reading: str
    """How to read a coefficient and its sign, in words."""
    ratio_name: str | None
    """What each coefficient's `ratio` is, such as `odds ratio` or `hazard ratio`."""
    std_errors: StdErrors | None
    """The kind of standard errors; null for a penalised fit, which has none."""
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
    """The number of rows used, minus the number of coefficients estimated."""
    coefficients: list[Coefficient]
    """One for each column of the design, in a multinomial model for each outcome; or a curve's parameters."""
    thresholds: list[Coefficient] = Field(default_factory=list)
    """An ordinal model's cut points, such as `Low|Medium`."""
    reference_levels: list[ReferenceLevel]
    """The reference level of each category that has one."""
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
    """A generalised model's residual deviance."""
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
    events: int | None = None
    """How many events a Cox model or a conditional logistic regression rests on."""
    concordance: Number = nan
    """The share of comparable pairs in which the row with the event has the higher predicted risk (Harrell's C)."""
    first_stage: list[FirstStage] = Field(default_factory=list)
    """With instruments: the test that they do not move each endogenous column. An F under 10 is weak."""
    wu_hausman: FTest | None = None
    """With instruments: the test that the endogenous terms are exogenous after all."""
    sargan: ChiSquaredTest | None = None
    """With more instruments than endogenous columns: the test that they agree. It assumes errors of equal variance."""
    pseudo_r_squared: Number = nan
    """In a quantile regression, the share of the loss about a constant that the terms remove (Koenker and Machado)."""
    penalty: Penalty | None = None
    """A penalised fit's penalty, and the path that it lies on."""
    iterations: int | None = None
    """The steps that a generalised fit took."""
    residuals: Quartiles
    """The spread of the residuals, each times the root of its weight; for a generalised model, the deviance's."""
    variables: list[Variable]
    """The columns that a prediction needs."""
    aliases: list[str]
    """The aliases that stand for the model."""

    request: dict[str, Any] | None
    """With a data set: the fields that fitted it, to change and send again."""
    keep_rows: bool
    """Whether the model's rows are stored, as diagnostics and effects need."""


class GroupFit(Shape):
    group: str
    """The value of `by`."""
    model: Summary | None
    """The group's model, if it could be fitted."""
    error: ProblemDetails | None
    """The reason why the group could not be fitted, if it could not."""


class GroupFits(TableResult):
    groups: list[GroupFit]
    """The groups, in the order of their levels."""
