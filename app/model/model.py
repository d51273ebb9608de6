"""A fitted model: all that is needed to answer for it, in a size that does not grow with the rows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import nan
from typing import Any, Generic, Literal

from app.errors import WarningCode
from app.formula.design import Design
from app.formula.evaluate import learning_calls
from app.formula.references import columns_of
from app.formula.syntax import Node
from app.lazy import lazy
from app.model.estimates import Estimates
from app.model.identity import Identity
from app.model.kind import Kind
from app.model.measures import Details, Measures
from app.model.outcomes import OutcomeMap
from app.model.predictor import Predictor
from app.observations.spec import Spec
from app.schemas.base import Notice
from app.schemas.summary import Variable
from app.schemas.table import Source
from app.stats.likelihood.family import Family
from app.tables.column import ColumnType

Subject = Literal["estimates", "terms", "rows"]
_WARNINGS_ABOUT: dict[Subject, tuple[WarningCode, ...]] = {
    "estimates": (
        "separation",
        "overdispersion",
        "not_converged",
        "perfect_fit",
        "no_residual_df",
        "constant_column",
        "singular_fit",
        "weak_instruments",
        "not_unique",
    ),
    "terms": ("aliased_terms", "no_intercept", "undefined_statistic"),
    "rows": ("total_row", "rows_dropped", "singletons_dropped"),
}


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
    combinations: tuple[tuple[int, ...], ...]  # Each is given as positions among the variables' typical levels.


@dataclass(frozen=True)
class Recipe:
    """How to find a model's rows in a data set."""

    dataset_id: str
    request: dict[str, Any]  # Every field of the fit, so that a later change of a default cannot change the rows.
    group: str | None  # The value of `by`.
    format: int  # The format of the release that read the rows, whose rules find them again.


@dataclass(frozen=True)
class Origin:
    """The table that the model was fitted to."""

    source: Source | None
    total_rows: int
    n_dropped: int
    incomplete: tuple[str, ...]  # The columns whose gaps left rows out.
    rows_kept: bool = True
    recipe: Recipe | None = None  # None if the model has its own copy of the rows.
    is_in_parts: bool = False  # Whether the rows lie at a `uri`.
    # The table's spelling of names that the request spelled otherwise.
    header: Mapping[str, str] = field(default_factory=dict)
    twins: tuple[str, ...] = ()  # The columns whose name another has too, but for letter case.
    group: str | None = None  # For one of several groups' models, such as "Species = setosa".


@dataclass(frozen=True)
class Model(Generic[Details]):
    """A model never changes, as one object serves every request for it."""

    kind: Kind[Details]
    identity: Identity
    spec: Spec
    design: Design
    columns: Mapping[str, ColumnType]  # The columns that are kept with the model's rows.
    variables: Sequence[Variable]  # The columns that a prediction needs.
    estimates: Estimates
    measures: Measures
    details: Details
    equation: str
    origin: Origin
    warnings: Sequence[Notice]
    typical: Mapping[str, Typical] | None = None  # By variable.
    nestings: tuple[Nesting, ...] = ()  # Only a model without its rows needs to keep these.

    @lazy
    def family(self) -> Family:
        return self.kind.family(self)

    @lazy
    def predictor(self) -> Predictor:
        return self.kind.predictor(self.design, self.estimates, self.details)

    @lazy
    def outcome_map(self) -> OutcomeMap:
        return self.kind.outcome_map(self)

    @lazy
    def parameter_names(self) -> list[str]:
        return self.kind.parameter_names(self)

    def parameters_of(self, columns: Iterable[int]) -> list[int]:
        """The positions of the estimates that belong to these columns of the design."""
        width, columns = len(self.design.names), list(columns)
        return [block * width + column for block in range(self.kind.blocks_of_estimates(self)) for column in columns]

    @lazy
    def term_parameters(self) -> list[int]:
        """The positions of the estimates that belong to terms, and not to an intercept or a threshold."""
        return self.parameters_of(range(self.design.intercept, len(self.design.names)))

    @lazy
    def unlearnt_calls(self) -> list[Node]:
        """The calls, such as median(x), whose figure an earlier release did not store and no rows could give."""
        return [call for call in learning_calls(self.design.nodes.values()) if call.text not in self.design.learnt]

    @lazy
    def weights(self) -> Node | None:
        return self.spec.weights_node(self.columns)

    @lazy
    def weighting_columns(self) -> list[str]:
        """The columns that its weights and its sampling weights are made from."""
        return columns_of(filter(None, [self.weights, self.spec.sampling_weights_node(self.columns)]), self.columns)

    @lazy
    def grouping_columns(self) -> list[str]:
        """The columns that its random terms are grouped by. A prediction can do without them."""
        return columns_of([self.design.nodes[own.group] for own in self.design.random], self.columns)

    @lazy
    def exposures(self) -> frozenset[str]:
        """The variables that stand only in offsets. Their effect is given, so no value of one is an extrapolation."""
        design = self.design
        in_offsets, in_terms = (
            columns_of([design.nodes[text] for text in texts], self.columns)
            for texts in (design.offsets, design.factors)
        )
        return frozenset(in_offsets) - set(in_terms)

    def titled(self, text: str) -> str:
        """The text, followed by the model's group if it has one."""
        return f"{text}, for {self.origin.group}" if self.origin.group else text

    @property
    def shape(self) -> tuple[int, int]:
        """The rows used, and the rank."""
        return self.measures.n, self.estimates.basis.rank

    def has_warning(self, *codes: WarningCode) -> bool:
        return any(warning.code in codes for warning in self.warnings)

    def warnings_about(self, *subjects: Subject) -> list[Notice]:
        """An answer inherits the fit's warnings about whatever it is made from."""
        codes = {code for subject in subjects for code in _WARNINGS_ABOUT[subject]}
        return [warning.without_suggestions() for warning in self.warnings if warning.code in codes]
