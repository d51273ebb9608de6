"""A kind of model: the options that it accepts, the questions that it answers, and how it is fitted.

Nothing is allowed by default. A kind writes the methods under a heading below only if it declares those questions.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import inf, log10, nan
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal

import numpy as np
from numpy.random import Generator

from app.arrays import Floats, Mask
from app.errors import Problem, idle_field
from app.formula.design import Design
from app.formula.evaluate import Scope
from app.formula.syntax import Node
from app.model.added_variables import added_variables
from app.model.charts import Chart
from app.model.equation import write_left_side, write_mean, write_right_side
from app.model.estimates import Estimates
from app.model.linearised import Linearised
from app.model.measures import Details, Measures
from app.model.outcomes import InverseLink, OutcomeMap
from app.model.predictor import NewRows, Predictor, Terms
from app.model.scored import OwnScores, ScoredRows
from app.model.term_tests import directions_of, lies_in_span
from app.model.units import Smearing
from app.model.verdicts import OwnChecks
from app.observations.accepts import Accepts
from app.observations.families import family_of
from app.observations.observations import Observations
from app.observations.spec import Spec
from app.schemas.anova import AnovaRow
from app.schemas.base import Notice
from app.schemas.fit import Picture, Question
from app.schemas.questions import RandomEffect
from app.schemas.summary import Summary
from app.settings import Limits
from app.stats.influence import Influence
from app.stats.likelihood.family import Family
from app.stats.linalg.basis import Basis
from app.stats.linalg.blocks import Block, Blocks
from app.stats.linalg.projection import Projection, leverages
from app.tables.column import Column, Frame

if TYPE_CHECKING:
    from app.model.fitted import Fitted
    from app.model.model import Model

# The checks that several kinds share. Only a kind with "influence" has leverages.
ResidualCheck = Literal[
    "reset",
    "link_test",
    "normal_residuals",
    "quantile_residuals",
    "random_effects",
    "independence",
    "influence",
    "collinearity",
]
ROW_CHECKS: tuple[ResidualCheck, ...] = ("independence", "influence", "collinearity")
RESIDUAL_PICTURES: tuple[Picture, ...] = ("diagnostics", "residuals", "qq", "scale-location", "order")
LINEAR_PICTURES: tuple[Picture, ...] = ("fit", "coefficients", *RESIDUAL_PICTURES, "leverage", "added_variables")


PER_UNIT = "for one unit more of its term, with the other terms fixed"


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

    def rules_out(self, model: Model[Details], question: Question) -> str | None:
        """Why this model does not answer a question that its kind does."""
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

    def blocks_of_estimates(self, model: Model[Details]) -> int:
        """How many coefficients each column of the design has. Each block of estimates has one for every column."""
        return 1

    def tables_of_estimates(self, model: Model[Details], rows: list[dict[str, Any]]) -> dict[str, list[dict[str, Any]]]:
        """The summary's tables, from a row for each parameter."""
        return {"coefficients": rows}

    def equation(self, spec: Spec, design: Design, found: Fit[Details], limits: Limits) -> str:
        predictor = self.predictor(design, found.estimates, found.details)
        return f"{self.left_side(spec, design)} = {write_right_side(predictor, found.digits, limits)}"

    def left_side(self, spec: Spec, design: Design) -> str:
        """What the terms add up to."""
        return write_left_side(spec, design, has_link=self.has_link)

    def ratio_name(self, model: Model[Details]) -> str | None:
        """What exp() of a coefficient is, if it is anything."""
        if model.spec.link != "log":
            return "odds ratio" if model.spec.link == "logit" else None
        return "ratio of means" if model.spec.family in ("gaussian", "gamma") else "rate ratio"

    def reading(self, model: Model[Details]) -> str:
        """How to read a coefficient and its sign."""
        spec, design = model.spec, model.design
        if ratio := self.ratio_name(model):
            event = write_mean(spec, design).removeprefix("P")
            what = f"the odds of the event {event}" if spec.link == "logit" else f"the mean of {design.response}"
            return f"Each {ratio} multiplies {what} {PER_UNIT}. The estimate is its logarithm."
        return f"Each estimate is the change in {self.left_side(spec, design)} {PER_UNIT}."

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

    def survival(
        self, model: Model[Details], rows: NewRows, usable: Mask, times: Floats, level: float
    ) -> tuple[dict[str, Floats], list[Notice]]:
        """The estimates and the ends of their intervals. Each has the shape (rows, times)."""
        raise idle_field("times", "only a Cox model predicts survival.")

    # Whether `fit` is the mean response, which squared errors judge.
    predicts_the_mean: ClassVar[bool] = True

    def own_scores(self, model: Model[Details], scored: ScoredRows) -> OwnScores:
        return {}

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

    def estimand(self, model: Model[Details]) -> str:
        """What the model estimates. Models are compared only if this is the same."""
        return f"{model.spec.family} ({model.spec.link})"

    def log_likelihood(self, fitted: Fitted) -> float:
        """The maximum of the full likelihood, by which models with different terms can be compared."""
        return fitted.model.measures.log_likelihood

    def anova_rows(self, fitted: Fitted, type: int) -> Iterator[AnovaRow]:
        """The row of each term, then those of the regression, the residuals and the total.

        By default they have only their degrees of freedom, for Wald's tests to fill.
        """
        design, basis = fitted.model.design, fitted.model.estimates.basis
        for at, term in enumerate(design.terms):
            yield AnovaRow(term=term.label, df=directions_of(fitted.model, basis, at, type).shape[1])
        yield AnovaRow(term="Regression", df=basis.rank - design.intercept)
        yield AnovaRow(term="Residuals", df=fitted.model.measures.df_residual)
        yield AnovaRow(term="Total", df=fitted.model.measures.n - design.intercept)

    def span(self, fitted: Fitted) -> Projection:
        """The space of the design's columns, under the request's weights, which models of the same rows share."""
        raise NotImplementedError

    def contains(self, large: Fitted, small: Fitted) -> bool:
        """Whether the small model is a special case of the large one, which is of this kind."""
        return lies_in_span(small, large)

    def improvement(self, small: Fitted, large: Fitted, largest: Model[Details]) -> tuple[float, float]:
        """The fall in the residual sum of squares from the small model to the large, and its chi-square."""
        raise NotImplementedError

    # Diagnostics and the report

    residual_checks: ClassVar[tuple[ResidualCheck, ...]] = ()
    has_working_weights: ClassVar[bool] = False  # Whether the fit weights its rows by their fitted values.
    is_robust: ClassVar[bool] = False  # Whether it discounts rows far from the fit.

    pictures: ClassVar[tuple[Picture, ...]] = ("coefficients",)

    def own_checks(self, fitted: Fitted) -> OwnChecks:
        return OwnChecks()

    def chart(self, fitted: Fitted, picture: Picture) -> Chart:
        """Any of its pictures but those of the fit, the coefficients, the residuals and the random effects."""
        return added_variables(fitted, fitted.projection.blocks, fitted.projection.basis)

    def row_measures(self, fitted: Fitted) -> dict[str, Floats]:
        """Each row's `observed`, `fitted` and `residual`, and whatever else the diagnostics show of it."""
        found = {"observed": fitted.observed, "fitted": fitted.each_row.fitted, "residual": fitted.each_row.errors}
        return (
            found | {"leverage": fitted.leverage, **vars(fitted.influence)} if "residuals" in self.pictures else found
        )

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


def only_the_fit(fit: Floats) -> dict[str, Floats]:
    """Predictions with no errors or intervals."""
    unknown = np.full(len(fit), nan)
    return {"fit": fit} | dict.fromkeys(("std_error", "conf_low", "conf_high", "pred_low", "pred_high"), unknown)


def digits_needed(cancellation: float) -> int:
    """Seven, and one more for each that cancels between the terms."""
    return 7 + int(log10(min(cancellation, 1e10))) if cancellation > 1 else 7
