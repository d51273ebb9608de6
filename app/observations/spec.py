"""What was asked of a fit, with its defaults settled."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from app.formula.selection import column_or_expression
from app.formula.syntax import Node
from app.observations.accepts import Accepts
from app.schemas.fit import FamilyName, FitMethod, LambdaRule, LinkName, Scheme, StdErrors


@dataclass(frozen=True)
class Sample:
    """What a survey's estimates need to know of its design."""

    units: Mapping[str, int]  # How many sampling units each stratum has, those of rows that were left out included.
    mean_weight: float  # Over the rows used. Every weight is divided by it, so that their unit cannot matter.


@dataclass(frozen=True)
class Spec:
    """What was asked for, with its defaults settled."""

    accepts: Accepts  # What its kind would accept instead, for advice.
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
    outcomes: tuple[str, ...] = ()  # The levels of an ordinal or multinomial response.
    tau: float | None = None
    alpha: float | None = None
    lambda_: float | LambdaRule | None = None
    # The folds that choose a penalty:
    scheme: Scheme | None = None
    folds: int | None = None
    seed: int | None = None
    fold_by: str | None = None

    def sampling_weights_node(self, columns: Collection[str]) -> Node | None:
        text = self.sampling_weights
        return None if text is None else column_or_expression(columns.__contains__, text, None)

    @property
    def is_binomial(self) -> bool:
        return self.family in ("binomial", "quasibinomial")

    def weights_node(self, columns: Collection[str]) -> Node | None:
        """`columns` are the model's."""
        return None if self.weights is None else column_or_expression(columns.__contains__, self.weights, None)
