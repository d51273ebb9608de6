"""The request for a fit."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from app.schemas.base import Label, Level, Seed, TimeToLive
from app.schemas.nearest import refuse_lacking_family, refuse_lacking_method
from app.schemas.table import TableRequest

FitMethod = Literal[
    "least_squares",
    "huber",
    "bisquare",
    "maximum_likelihood",
    "firth",
    "reml",
    "quantile",
    "lasso",
    "ridge",
    "elastic_net",
    "nonlinear",
]
FamilyName = Literal[
    "gaussian",
    "binomial",
    "quasibinomial",
    "poisson",
    "quasipoisson",
    "negative_binomial",
    "gamma",
    "ordinal",
    "multinomial",
    "cox",
]
Scheme = Literal["random", "clusters", "forward"]
LambdaRule = Literal["min", "1se"]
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
    "inverse",
    "random_effects",
]
Picture = Literal[
    "fit",
    "coefficients",
    "diagnostics",
    "residuals",
    "qq",
    "scale-location",
    "leverage",
    "order",
    "calibration",
    "roc",
    "added_variables",
    "random-effects",
    "proportional-hazards",
    "first-stage",
    "quantiles",
    "path",
    "cross-validation",
]
FOLD_FIELDS = ("scheme", "folds", "seed", "fold_by")


def _as_label(value: object) -> object:
    """JSON's true and 1 name the categories TRUE and 1."""
    return str(value).upper().removesuffix(".0") if isinstance(value, int | float) else value


class FitRequest(TableRequest):
    model_config = ConfigDict(serialize_by_alias=True)

    formula: str | None = None
    """The model in R's formula language, such as `log(y) ~ x + group`. Effects after a `|` are absorbed, and
    terms such as `(1 | g)` are random. `y ~ w | x ~ z` instruments x with z, and `Surv(time, status) ~ x` is a Cox
    model."""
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
    family: Annotated[FamilyName, BeforeValidator(refuse_lacking_family)] = "gaussian"
    """`binomial` for a yes or no, `poisson` or `negative_binomial` for a count, `gamma` for a positive amount,
    `ordinal` for a rating, and `multinomial` for one of several categories."""
    link: LinkName | None = None
    """The scale on which the terms add up. By default `logit` for binomial, `log` for counts, `inverse` for gamma."""
    event: Annotated[str, BeforeValidator(_as_label)] | None = None
    """With a binomial family: the category that counts as 1. By default the second level. In a Cox model: the
    status that marks an event."""
    method: Annotated[FitMethod, BeforeValidator(refuse_lacking_method)] = "least_squares"
    """`huber` and `bisquare` give less weight to rows far from the fit. Other families are fitted by maximum
    likelihood; `firth` gives a binomial or Poisson fit finite estimates under separation. A linear mixed model is
    fitted by `reml` unless `maximum_likelihood` is sent. `quantile` fits a quantile in place of the mean. `lasso`,
    `ridge` and `elastic_net` shrink the coefficients. `nonlinear` fits a curve from `start`."""
    tau: Annotated[float, Field(gt=0, lt=1)] | None = None
    """With `method: quantile`: the quantile. By default 0.5, the median."""
    alpha: Annotated[float, Field(ge=0, le=1)] | None = None
    """With `method: elastic_net`: the lasso's share of the penalty. By default 0.5."""
    lambda_: Annotated[float, Field(gt=0)] | LambdaRule | None = Field(default=None, alias="lambda")
    """The size of a penalty, on glmnet's scale. By default `min`, the one with the least cross-validated error. `1se`
    is the largest within a standard error of that."""
    start: Annotated[dict[str, float], Field(min_length=1, max_length=50)] | None = None
    """With `method: nonlinear`: a first guess at each parameter, such as `{"top": 200, "half": 0.1}`."""
    scheme: Scheme | None = None
    """In a cross-validation, or to choose `lambda`: `clusters` keeps each cluster in one fold, and `forward` predicts
    each stretch of time from those before it. By default `clusters` with a `cluster`, `forward` with a `time`, and
    otherwise `random`."""
    folds: Annotated[int, Field(ge=2)] | None = None
    """How many folds: by default 10. As many as there are rows leaves one out at a time."""
    seed: Seed | None = None
    """The seed of the folds, which makes them repeatable."""
    fold_by: str | None = None
    """Instead of `folds`: a column, each of whose values is a fold."""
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
