"""A kind that states its log-likelihood, and gets its estimates, errors and likelihood-ratio tests from here."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from math import isnan, nan
from typing import Any, ClassVar, TypeVar

import numpy as np

from app.arrays import Floats
from app.errors import Problem, quote
from app.formula.design import Design
from app.kinds.generalised.anova import deviance_rows
from app.kinds.generalised.measures import GeneralisedDetails, likelihood_ratio_test, wald_test
from app.kinds.generalised.text import tests_of_all_terms
from app.kinds.likelihood.design import WhiteDesign
from app.kinds.likelihood.estimates import Objective, estimates_at
from app.kinds.standard_errors import sandwich_warnings, with_sandwich
from app.model.fitted import Fitted
from app.model.kind import Fit, Kind
from app.model.measures import Measures
from app.model.model import Model
from app.numerals import show
from app.observations.observations import Observations
from app.observations.spec import Spec
from app.schemas.anova import AnovaRow
from app.schemas.base import Notice
from app.schemas.fit import Question, StdErrors
from app.schemas.summary import Summary
from app.stats.likelihood.concave import Limit, maximise
from app.stats.likelihood.newton import NotConverged
from app.stats.linalg.blocks import Block
from app.stats.linalg.projection import Projection
from app.stats.moments import norms


@dataclass(frozen=True)
class LikelihoodDetails(GeneralisedDetails):
    reached: Floats  # The parameters where the search ended. They are the estimates, unless some are infinite.


D = TypeVar("D", bound=LikelihoodDetails)
SANDWICHES: tuple[StdErrors, ...] = ("classical", "hc0", "hc1", "cluster", "design")
ROW_OPTIONS = ("subset", "frequency", "sampling_weights", "strata", "cluster")


class ByLikelihood(Kind[D]):
    questions_from_rows: ClassVar[tuple[Question, ...]] = (*Kind.questions_from_rows, "anova")
    residual_checks = ("collinearity",)
    predicts_the_mean = False
    compares_by_likelihood = True
    # Whether clustered errors have the factor G / (G - 1), and t tests.
    adjusts_for_few_clusters: ClassVar[bool] = True

    @abstractmethod
    def objective(self, rows: Observations, columns: list[int] | None = None) -> Objective:
        """The log-likelihood of the design, or of some of its columns."""

    def rules_out(self, model: Model[D], question: Question) -> str | None:
        if question == "compare" and model.spec.std_errors != "classical":
            return "A likelihood ratio needs classical errors. Test the added terms with POST /fit/{id}/test."
        if question == "sql" and len(model.estimates.basis.aliased):
            return "Some of its terms have no estimate. Fit it without them."
        return None

    def names_of(self, spec: Spec, design: Design) -> list[str]:
        """The parameters' names."""
        return design.names

    def maximum(self, rows: Observations, objective: Objective) -> Limit:
        try:
            return maximise(objective.derivatives, objective.start)
        except NotConverged:
            detail = (
                "The fit did not converge. Look for an extreme value, or for a term that predicts "
                f"{quote(rows.design.response)} exactly."
            )
            raise Problem("not_converged", detail) from None

    def fit_at(self, rows: Observations, objective: Objective, limit: Limit) -> Fit[LikelihoodDetails]:
        estimates, reached = estimates_at(limit, objective)
        rank, names = len(reached) - len(estimates.aliased), self.names_of(rows.spec, rows.design)
        warnings, df = (
            _separation(rows, [names[at] for at in estimates.infinite], estimates.rank),
            max(len(rows) - rank, 0),
        )
        if rows.spec.std_errors != "classical" and objective.scores and estimates.rank:
            scores = objective.scores(limit.point).changed(partial(_by_parameter, objective.coordinates))
            factors = {"counts_coefficients": False, "counts_clusters": self.adjusts_for_few_clusters}
            covariance = with_sandwich(estimates.covariance, rows, scores, estimates.basis, df, **factors)
            estimates = replace(estimates, covariance=covariance)
            warnings += sandwich_warnings(estimates, has_test=True)
        null = self._deviance_of(rows, [])[0] if rows.design.offsets else -2 * limit.at_start
        details = LikelihoodDetails(-2 * limit.log_likelihood, null, 1.0, limit.iterations, reached)
        return Fit(estimates, Measures(len(rows), df, [nan] * 5, limit.log_likelihood, rank), details, warnings)

    def is_consistent(self, model: Model[D]) -> bool:
        reached, estimates = model.details.reached, model.estimates
        if reached.shape != estimates.coefficients.shape or not np.isfinite(reached).all():
            return False
        gaps = np.nan_to_num(np.abs(reached - estimates.coefficients))[estimates.basis.kept]
        return bool((gaps <= 1e-3 * norms(estimates.basis.whitening, axis=1)).all())

    def parameter_names(self, model: Model[D]) -> list[str]:
        return self.names_of(model.spec, model.design)

    def summary_fields(self, model: Model[D]) -> dict[str, Any]:
        return {
            "lr_test": likelihood_ratio_test(model),
            "wald_test": wald_test(model.estimates, model.term_parameters),
            "iterations": model.details.iterations,
        }

    def text_lines(self, summary: Summary) -> Iterator[str]:
        yield from [] if isnan(summary.log_likelihood) else [f"Log-likelihood: {show(summary.log_likelihood, 6)}"]
        yield from tests_of_all_terms(summary)

    def anova_rows(self, fitted: Fitted, type: int) -> Iterator[AnovaRow]:
        rows = replace(fitted.rows, sum_to_zero=type == 3)
        return deviance_rows(fitted.model, type, partial(self._deviance_of, rows))

    def span(self, fitted: Fitted) -> Projection:
        return WhiteDesign.within_groups(fitted.rows).span()

    def _deviance_of(self, rows: Observations, columns: list[int]) -> tuple[float, int]:
        """The deviance and the rank of the fit with only these columns."""
        limit = self.maximum(rows, self.objective(rows, columns))
        return -2 * limit.log_likelihood, len(limit.standardising)


def _by_parameter(coordinates: Floats, scores: Block) -> Block:
    """The scores as a sandwich takes them."""
    return replace(scores, matrix=scores.x @ coordinates, y=np.ones(len(scores.y)), weights=None)


def _separation(rows: Observations, infinite: list[str], rank: int) -> list[Notice]:
    """Raises if the limit leaves nothing to estimate, as its `rank` shows."""
    if not infinite:
        return []
    cause = f"The terms predict {quote(rows.design.response)} exactly in some rows"
    advice = "Merge rare categories, or drop the term."
    if not rank:
        raise Problem("separation", f"{cause}, so no coefficient has a finite estimate. {advice}", term=infinite[0])
    message = (
        f"{cause}, so the estimates of {quote(*infinite)} are infinite, and null here. Any others are their limits."
    )
    return [Notice(code="separation", message=f"{message} {advice}", term=infinite[0])]
