"""A kind of model: the options that it accepts, the questions that it answers, and how it is fitted.

Nothing is allowed by default. A kind writes the methods under a heading below only if it declares those questions.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import inf, log10, nan
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal

from numpy.random import Generator

from app.arrays import Floats
from app.errors import Problem
from app.formula.design import Design
from app.formula.evaluate import Scope
from app.formula.syntax import Node
from app.model.estimates import Estimates
from app.model.linearised import Linearised
from app.model.measures import Details, Measures
from app.model.outcomes import InverseLink, OutcomeMap
from app.model.predictor import NewRows, Predictor, Terms
from app.model.units import Smearing
from app.observations.accepts import Accepts
from app.observations.families import family_of
from app.observations.observations import Observations
from app.schemas.anova import AnovaRow
from app.schemas.base import Notice
from app.schemas.fit import Question, Summary
from app.schemas.questions import RandomEffect
from app.stats.influence import Influence
from app.stats.likelihood.family import Family
from app.stats.linalg.basis import Basis
from app.stats.linalg.blocks import Block, Blocks
from app.stats.linalg.projection import leverages
from app.tables.column import Column, Frame

if TYPE_CHECKING:
    from app.model.fitted import Fitted
    from app.model.model import Model

ResidualCheck = Literal["reset", "link_test", "normal_residuals", "quantile_residuals", "random_effects"]


@dataclass(frozen=True)
class Fit(Generic[Details]):
    estimates: Estimates
    measures: Measures
    details: Details
    warnings: list[Notice]
    digits: int = 7  # How many the equation needs.


@dataclass(frozen=True)
class ProfileIntervals:
    """The ends for each coefficient."""

    low: Floats
    high: Floats
    warnings: list[Notice]


class Kind(ABC, Generic[Details]):
    name: ClassVar[str]
    title: ClassVar[str]
    accepts: ClassVar[Accepts]
    questions: ClassVar[tuple[Question, ...]] = ()
    questions_from_rows: ClassVar[tuple[Question, ...]] = ("effects", "compare", "diagnostics", "report")
    # A frozen dataclass of the kind's own measures. It is stored as it is, so a change to it needs an upgrade step.
    details_type: ClassVar[type[Any]]

    # Fitting

    @abstractmethod
    def fit(self, rows: Observations) -> Fit[Details]: ...

    def informative_rows(
        self, scope: Scope, response: Node, groupings: list[Node]
    ) -> tuple[Frame, list[Column], list[Notice]]:
        """A kind with groupings gives the rows that bear on its coefficients, their groups, and any warning."""
        raise NotImplementedError

    def reason(self, model: Model[Details], question: Question) -> str | None:
        """Why the kind does not answer a question, and what to do instead."""
        return None

    def is_consistent(self, model: Model[Details]) -> bool:
        """Whether a fit could have given these details. An import is refused otherwise."""
        return True

    # The summary

    @abstractmethod
    def summary_fields(self, model: Model[Details]) -> dict[str, Any]: ...

    def parameter_names(self, model: Model[Details]) -> list[str]:
        """The names of the estimates. The design's columns come first, and any other parameters follow them."""
        return model.design.names

    def coefficient_columns(self, model: Model[Details]) -> dict[str, Floats]:
        """The kind's own columns in the table of coefficients."""
        return {}

    @abstractmethod
    def text_lines(self, summary: Summary) -> Iterator[str]:
        """The kind's own measures, for the summary as text."""

    def profile_intervals(self, fitted: Fitted, level: float) -> ProfileIntervals | None:
        """Profile-likelihood intervals; None if the usual intervals are already those."""
        detail = "Profile intervals need a maximum-likelihood fit, with classical errors and no absorbed effects."
        raise Problem("not_supported", f"{detail} Leave out `intervals`.")

    @property
    def has_link(self) -> bool:
        """Whether the terms may add up on another scale than the response's own."""
        return any(links != ("identity",) for links in self.accepts.links.values())

    # Predictions, scores, simulations, means and effects

    def family(self, model: Model[Details]) -> Family:
        return family_of(model.spec.family, model.spec.link)

    def predictor(self, design: Design, estimates: Estimates, details: Details) -> Predictor:
        return Predictor(Terms(design, estimates))

    def outcome_map(self, model: Model[Details]) -> OutcomeMap:
        return InverseLink(model.estimates, model.family.link)

    @abstractmethod
    def intervals(
        self, model: Model[Details], rows: NewRows, eta: Floats, std_errors: Floats, critical: Floats | float
    ) -> tuple[dict[str, Floats], list[Notice]]:
        """The fit, its standard error, and the ends of its confidence and prediction intervals, in that order."""

    def largest_leverage(self, model: Model[Details]) -> float:
        """A new row with more leverage than this is an extrapolation."""
        return inf

    def error_scale(self, model: Model[Details]) -> float:
        """The standard deviation of a Pearson residual."""
        return model.estimates.covariance.scale

    def log_ratio_per_unit(self, design: Design) -> float:
        """The log of the ratio that a difference of 1 in a logged response stands for; NaN for any other response."""
        return nan

    def smearing(self, model: Model[Details], rows: Callable[[], Observations]) -> Smearing | None:
        """The correction that takes the mean of a log or root response back to its own units."""
        return None

    def redrawn_effects(self, model: Model[Details], rows: NewRows, random: Generator) -> Floats | None:
        """What a simulation adds to each row's linear predictor, if it draws the groups' effects anew."""
        return None

    def random_effects(self, model: Model[Details]) -> list[RandomEffect]:
        raise NotImplementedError

    warnings_on_averages: ClassVar[tuple[Notice, ...]] = ()  # For its means and its effects.
    has_closed_form_leave_one_out: ClassVar[bool] = False

    # ANOVA and comparisons

    tests_only_by_wald: ClassVar[bool] = False

    compares_by_likelihood: ClassVar[bool] = False

    def log_likelihood(self, fitted: Fitted) -> float:
        """The maximum of the full likelihood, by which models with different terms can be compared."""
        return fitted.model.measures.log_likelihood

    def anova_rows(self, fitted: Fitted, type: int) -> Iterator[AnovaRow]:
        """The row of each term, then those of the regression, the residuals and the total."""
        raise NotImplementedError

    def design_basis(self, fitted: Fitted) -> Basis:
        """A basis of the design under the request's weights, which models of the same rows share."""
        raise NotImplementedError

    def improvement(self, small: Fitted, large: Fitted, largest: Model[Details]) -> tuple[float, float]:
        """The fall in the residual sum of squares from the small model to the large, and its chi-square."""
        raise NotImplementedError

    # Diagnostics and the report

    residual_checks: ClassVar[tuple[ResidualCheck, ...]] = ()
    has_working_weights: ClassVar[bool] = False  # Whether the fit weights its rows by their fitted values.
    is_robust: ClassVar[bool] = False  # Whether it discounts rows far from the fit.

    def linearise(self, model: Model[Details], block: Block) -> Linearised:
        raise NotImplementedError

    def influence(
        self, model: Model[Details], rows: Linearised, leverage: Floats, norm_without: Callable[[int], float] | None
    ) -> Influence:
        """`norm_without` gives the residuals' norm in the fit without the row at some position."""
        raise NotImplementedError

    def leverages(self, fitted: Fitted) -> Floats:
        basis = fitted.model.estimates.basis
        return fitted.projection.blocks.stack(lambda block: leverages(basis.rows_of(block), basis.condition))

    def working_basis(self, fitted: Fitted, blocks: Blocks) -> Basis:
        """A basis in which the blocks are orthonormal, under their working weights."""
        return fitted.model.estimates.basis

    def robust_weights(self, model: Model[Details], residuals: Floats) -> Floats | None:
        """The share of its weight that each row kept, if the method discounts rows."""
        return None

    def has_residuals(self, model: Model[Details]) -> bool:
        """False for a perfect fit, a constant response, or no residual degrees of freedom."""
        return model.estimates.covariance.scale > 0 and not model.has_warning("constant_column")


def digits_needed(cancellation: float) -> int:
    """Seven, and one more for each that cancels between the terms."""
    return 7 + int(log10(min(cancellation, 1e10))) if cancellation > 1 else 7
