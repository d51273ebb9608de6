"""A fitted model: all that is needed to answer for it, in a size that does not grow with the rows."""

import secrets
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from math import nan
from typing import Any

from app.arrays import Floats
from app.errors import Problem
from app.formula.design import Design
from app.formula.selection import column_or_expression
from app.formula.syntax import Node
from app.lazy import lazy
from app.models.estimates import Estimates
from app.models.families import family_of
from app.models.units import Smearing
from app.schemas.base import Notice
from app.schemas.fit import FamilyName, FitMethod, LinkName, StdErrors, Variable
from app.schemas.table import Source
from app.stats.glm.family import Family
from app.tables.column import ColumnType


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
class Recipe:
    """How to find a model's rows in a data set."""

    dataset_id: str
    request: dict[str, Any]  # The fields of the fit.
    group: str | None = None  # The value of `by`.


@dataclass(frozen=True)
class Origin:
    """The table that the model was fitted to."""

    source: Source | None
    total_rows: int
    n_dropped: int
    incomplete: tuple[str, ...]  # The columns whose gaps left rows out.
    rows_kept: bool = True
    recipe: Recipe | None = None  # None if the model has its own copy of the rows.


@dataclass(frozen=True)
class Model:
    identity: Identity
    spec: Spec
    design: Design
    columns: dict[str, ColumnType]  # Those kept with its rows.
    variables: list[Variable]  # Those that a prediction needs.
    estimates: Estimates
    measures: Measures
    equation: str
    origin: Origin
    warnings: list[Notice]
    typical: dict[str, Typical] | None = None  # By variable.

    @lazy
    def family(self) -> Family:
        return family_of(self.spec.family, self.spec.link, self.measures.theta)

    @lazy
    def weights(self) -> Node | None:
        return self.spec.weights_node(self.columns)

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
        return [warning for warning in self.warnings if warning.code in codes]


def require_own_columns(model: Model, what: str) -> None:
    """Refuses a model with absorbed effects. `what` is plural."""
    if model.design.absorbed:
        detail = (
            f"{what} need the uncertainty of each effect, which is not estimated for absorbed ones. "
            "Give each level a column instead, with + factor(group)."
        )
        raise Problem("not_supported", detail)
