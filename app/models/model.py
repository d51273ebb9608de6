"""A fitted model: all that is needed to answer for it, in a size that does not grow with the rows."""

import secrets
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from math import isinf, isnan, nan
from typing import Any

from app.arrays import Floats
from app.errors import Problem
from app.formula.design import Design
from app.formula.references import columns_of
from app.formula.selection import column_or_expression
from app.formula.syntax import Node
from app.formula.terms import as_columns
from app.lazy import lazy
from app.models.estimates import Estimates
from app.models.families import family_of
from app.models.units import Smearing
from app.schemas.base import Notice
from app.schemas.fit import FamilyName, FitMethod, JointHypothesis, LinkName, StdErrors, Variable
from app.schemas.table import Source
from app.spelling import snippet
from app.stats import sandwich
from app.stats.glm.family import Family
from app.stats.tails import chi_squared_or_f
from app.tables.column import ColumnType

FORMAT = 4  # Of the stored record.


@dataclass(frozen=True)
class Identity:
    id: str | None  # None for a model that is not stored.
    name: str | None
    created_at: datetime
    expires_at: datetime | None


def new_identity(name: str | None, ttl_seconds: int | None, *, prefix: str = "m", is_stored: bool = True) -> Identity:
    now = datetime.now(UTC)
    expiry = now + timedelta(seconds=ttl_seconds) if ttl_seconds else None
    return Identity(f"{prefix}_{secrets.token_hex(16)}" if is_stored else None, name, now, expiry)


@dataclass(frozen=True)
class Sample:
    """What a survey's estimates need to know of its design."""

    units: Mapping[str, int]  # How many sampling units each stratum has, those of rows that were left out included.
    mean_weight: float  # Over the rows used. Every weight is divided by it, so that their unit cannot matter.


@dataclass(frozen=True)
class Spec:
    """What was asked for, with its defaults settled."""

    formula: str
    method: FitMethod
    std_errors: StdErrors
    conf_level: float
    subset: str | None = None
    weights: str | None = None
    cluster: str | None = None
    time: str | None = None
    lags: int | None = None
    family: FamilyName = "gaussian"
    link: LinkName = "identity"
    event: str | None = None
    frequency: str | None = None
    sampling_weights: str | None = None
    strata: str | None = None
    sample: Sample | None = None

    def sampling_weights_node(self, columns: Collection[str]) -> Node | None:
        text = self.sampling_weights
        return None if text is None else column_or_expression(columns.__contains__, text, None)

    @property
    def is_binomial(self) -> bool:
        return self.family in ("binomial", "quasibinomial")

    def weights_node(self, columns: Collection[str]) -> Node | None:
        """`columns` are the model's."""
        return None if self.weights is None else column_or_expression(columns.__contains__, self.weights, None)

    @property
    def is_linear(self) -> bool:
        """Otherwise the model is a generalised one."""
        return self.family == "gaussian" and self.link == "identity"


@dataclass(frozen=True)
class JointTest:
    statistic: float
    df1: int
    df2: int
    p_value: float


@dataclass(frozen=True)
class LikelihoodRatio:
    statistic: float
    df: int
    p_value: float


@dataclass(frozen=True)
class Measures:
    """The fit as a whole. What a method does not have is NaN or None."""

    n: int
    df_residual: int
    residual_quartiles: list[float]
    std_estimates: Floats  # For each column of the design.
    log_likelihood: float = nan
    parameters: int = 0  # How many the information criteria count.
    sigma: float = nan
    rss: float = nan
    rmse: float = nan
    r_squared: float = nan
    adj_r_squared: float = nan
    f_test: JointTest | None = None
    deviance: float = nan
    null_deviance: float = nan
    dispersion: float = nan
    theta: float = nan
    lr_test: LikelihoodRatio | None = None
    iterations: int | None = None
    within_r_squared: float = nan
    smearing: Smearing | None = None  # For a log or root response.


@dataclass(frozen=True)
class Typical:
    """The values that a question gives a variable by default."""

    has_gaps: bool
    mean: float = nan
    has_two_values: bool = False  # At most.
    levels: tuple[str, ...] = ()
    stored: tuple[float, ...] = ()  # For each level, the value that the model's column holds.


@dataclass(frozen=True)
class Nesting:
    """A category whose levels exist only within certain levels of others, as drugs do within routes."""

    variables: tuple[str, ...]  # The nested one, then those that it is nested in.
    combinations: tuple[tuple[int, ...], ...]  # Those that exist, as positions among each variable's typical levels.


@dataclass(frozen=True)
class Recipe:
    """How to find a model's rows in a data set."""

    dataset_id: str
    request: dict[str, Any]  # The fields of the fit.
    group: str | None = None  # The value of `by`.
    format: int = 3  # That of the release that read the rows, whose rules find them again.


@dataclass(frozen=True)
class Origin:
    """The table that the model was fitted to."""

    source: Source | None
    total_rows: int
    n_dropped: int
    incomplete: tuple[str, ...]  # The columns whose gaps left rows out.
    rows_kept: bool = True
    recipe: Recipe | None = None  # None if the model has its own copy of the rows.
    header: Mapping[str, str] = field(
        default_factory=dict
    )  # The table's spelling of names that the request spelled otherwise.
    twins: tuple[str, ...] = ()  # The columns whose name another has too, but for letter case.


@dataclass(frozen=True)
class Model:
    """A model never changes, as one object serves every request for it."""

    identity: Identity
    spec: Spec
    design: Design
    columns: Mapping[str, ColumnType]  # Those kept with its rows.
    variables: Sequence[Variable]  # Those that a prediction needs.
    estimates: Estimates
    measures: Measures
    equation: str
    origin: Origin
    warnings: Sequence[Notice]
    typical: Mapping[str, Typical] | None = None  # By variable.
    nestings: tuple[Nesting, ...] = ()  # Only a model without its rows needs to keep these.

    @lazy
    def family(self) -> Family:
        return family_of(self.spec.family, self.spec.link, self.measures.theta)

    @lazy
    def weights(self) -> Node | None:
        return self.spec.weights_node(self.columns)

    @lazy
    def weighting_columns(self) -> list[str]:
        """The columns that its weights and its sampling weights are made from."""
        return columns_of(filter(None, [self.weights, self.spec.sampling_weights_node(self.columns)]), self.columns)

    @lazy
    def exposures(self) -> frozenset[str]:
        """The variables that stand only in offsets. Their effect is given, so no value of one is an extrapolation."""
        design = self.design
        in_offsets, in_terms = (
            columns_of([design.nodes[text] for text in texts], self.columns)
            for texts in (design.offsets, design.factors)
        )
        return frozenset(in_offsets) - set(in_terms)

    @lazy
    def wald_test(self) -> JointHypothesis | None:
        """A generalised model's test of all its terms, where a sandwich rules out the likelihood ratio."""
        estimates, first = self.estimates, int(self.design.intercept)
        covariance, df1 = estimates.covariance, estimates.basis.rank - first
        if self.spec.is_linear or covariance.root is None or estimates.infinite or not df1:
            return None
        statistic = sandwich.wald(estimates.effects[first:] / covariance.scale, covariance.root[first:])
        if isnan(statistic):
            return None
        df2 = None if isinf(covariance.df) else int(covariance.df)
        return JointHypothesis(df1=df1, df2=df2, **vars(chi_squared_or_f(statistic, df1, covariance.df)))

    @property
    def shape(self) -> tuple[int, int]:
        """The rows used, and the rank."""
        return self.measures.n, self.estimates.basis.rank

    @property
    def why_not_estimable(self) -> str:
        if self.estimates.infinite:
            return "this rests on a coefficient that separation leaves without an estimate."
        if self.design.absorbed:
            return "the rows fitted do not determine this combination of levels and values."
        return "the fit has aliased terms, and this combination of values was never seen, so it has no estimate."

    def warnings_of(self, *codes: str) -> list[Notice]:
        """The fit's warnings with these codes, for the answer to another request."""
        return [warning.without_suggestions() for warning in self.warnings if warning.code in codes]


def require_own_columns(model: Model, what: str) -> None:
    """Refuses a model with absorbed effects. `what` is plural."""
    if model.design.absorbed:
        columns = as_columns(model.design.nodes[text] for text in model.design.absorbed)
        detail = (
            f"{what} need the uncertainty of each effect, which is not estimated for absorbed ones. "
            f"Give each level a column instead, with {snippet(columns)}."
        )
        raise Problem("not_supported", detail)
