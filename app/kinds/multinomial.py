"""Multinomial logistic regression, as `nnet::multinom`."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import scipy.linalg

from app.arrays import Floats
from app.errors import Problem, quote
from app.formula.design import Design
from app.formula.equation import write_literal, write_response, write_terms
from app.kinds.likelihood.checks import enough_information
from app.kinds.likelihood.design import WhiteDesign
from app.kinds.likelihood.estimates import Objective
from app.kinds.likelihood.kind import ROW_OPTIONS, SANDWICHES, LikelihoodDetails
from app.kinds.likelihood.outcomes import (
    Chances,
    WithOutcomes,
    fitted_chances,
    outcome_counts,
    scores_over,
    summed_over,
)
from app.kinds.linear.solution import span_of_design
from app.model.fitted import Fitted
from app.model.kind import PER_UNIT, Fit
from app.model.model import Model
from app.model.verdicts import MISCALIBRATION_THAT_MATTERS, OwnChecks, Remedy, cite, concern, matters, not_available, ok
from app.observations.accepts import Accepts
from app.observations.families import links_of
from app.observations.observations import Observations
from app.observations.spec import Spec
from app.schemas.diagnostics import Finding
from app.settings import Limits
from app.stats.classification import calibrate, hosmer_lemeshow
from app.stats.likelihood import multinomial
from app.stats.linalg.compact import Matrix
from app.stats.linalg.projection import Projection


class Multinomial(WithOutcomes):
    name, title = "multinomial", "Multinomial logistic regression"
    accepts = Accepts(("maximum_likelihood",), links_of("multinomial"), SANDWICHES, ROW_OPTIONS)

    def objective(self, rows: Observations, columns: list[int] | None = None) -> Objective:
        if rows.design.offsets:
            detail = "One offset would add the same to every outcome, so a multinomial model takes none."
            raise Problem("not_supported", detail, term=rows.design.offsets[0])
        design, counts = WhiteDesign.as_it_is(rows, columns), outcome_counts(rows)
        (rank, width), others = design.coordinates.shape, len(counts) - 1
        start = np.outer(np.log(counts[1:] / counts[0]) * rows.design.intercept, design.coordinates[:, 0])
        blocks = design.blocks(rank * others)
        return Objective(
            partial(summed_over, blocks, multinomial.derivatives),
            start.ravel(),
            scipy.linalg.block_diag(*[design.coordinates] * others),
            (width * np.arange(others)[:, None] + design.basis.kept).ravel(),
            design,
            partial(scores_over, blocks, multinomial.scores),
        )

    def names_of(self, spec: Spec, design: Design) -> list[str]:
        return [f"{outcome}:{name}" for outcome, name in product(spec.outcomes[1:], design.names)]

    def blocks_of_estimates(self, model: Model[LikelihoodDetails]) -> int:
        return len(model.spec.outcomes) - 1

    def tables_of_estimates(
        self, model: Model[LikelihoodDetails], rows: list[dict[str, Any]]
    ) -> dict[str, list[dict[str, Any]]]:
        labels = zip(rows, product(model.spec.outcomes[1:], model.design.names), strict=True)
        return {"coefficients": [row | {"outcome": outcome, "term": term} for row, (outcome, term) in labels]}

    def equation(self, spec: Spec, design: Design, found: Fit[LikelihoodDetails], limits: Limits) -> str:
        first, *others = (f"P({write_response(design)} == {write_literal(level)})" for level in spec.outcomes)
        each = zip(others, found.estimates.solution.reshape(len(others), -1), strict=True)
        lines = (f"log({own} / {first}) = {write_terms(design, values, found.digits, limits)}" for own, values in each)
        return "; ".join(lines) + ", except where the response is separated" * bool(found.estimates.infinite)

    def reading(self, model: Model[LikelihoodDetails]) -> str:
        return (
            f"Each odds ratio multiplies the odds of its outcome against the reference, {model.spec.outcomes[0]}, "
            f"{PER_UNIT}. The outcome's own chance may still move the other way, as the average effects show."
        )

    def outcome_map(self, model: Model[LikelihoodDetails]) -> "_Softmax":
        return _Softmax(model.spec.outcomes, model.details.reached)

    def span(self, fitted: Fitted) -> Projection:
        return span_of_design(fitted.rows)

    def own_checks(self, fitted: Fitted) -> OwnChecks:
        outcomes, counts = fitted.model.spec.outcomes, np.bincount(fitted.observed.astype(np.intp))
        rarest = f"rows of the rarest outcome, {outcomes[counts.argmin()]},"
        return OwnChecks([_calibration(fitted), enough_information(fitted.model, counts.min(), rarest)])


def _calibration(fitted: Fitted) -> Finding:
    """Hosmer and Lemeshow's test of each outcome against the rest, with Bonferroni's adjustment."""
    outcomes, ones = fitted.model.spec.outcomes, np.ones(len(fitted.rows))
    groups = (calibrate((fitted.observed == at) * 1.0, own, ones) for at, own in enumerate(fitted_chances(fitted)))
    tests = {name: test for name, test in zip(outcomes, map(hosmer_lemeshow, groups), strict=True) if test}
    if fitted.model.spec.sample or not tests:
        return not_available("calibration", fitted, "The fitted chances are too few to check.")
    name = min(tests, key=lambda own: tests[own].p_value)
    test = replace(tests[name], p_value=min(1, tests[name].p_value * len(tests)))
    if not matters(test, MISCALIBRATION_THAT_MATTERS):
        return ok("calibration", "chances that miss how often an outcome happens", "Hosmer-Lemeshow", test)
    message = f"The fitted chances miss how often {quote(name)} happens ({cite('Hosmer-Lemeshow', test)})."
    return concern("calibration", message, Remedy("Add the curve or the interaction that the model lacks."))


@dataclass(frozen=True)
class _Softmax(Chances):
    def predictors(self, x: Matrix, offset: Floats | float, constant: float = 1) -> Floats:
        return np.array([x @ own + offset for own in self.parameters.reshape(-1, x.shape[1])])

    def gradients(self, x: Matrix, weights: Floats, constant: float = 1) -> Floats:
        return np.hstack([own @ x for own in weights])

    def chances(self, predictors: Floats) -> Floats:
        return np.exp(multinomial.log_chances_of(predictors))

    def jacobian(self, predictors: Floats, outcome: int) -> Floats:
        chances = self.chances(predictors)
        return np.asarray(chances[outcome] * (self._is_own(outcome) - chances[1:]))

    def jacobian_slope(self, predictors: Floats, change: Floats, outcome: int) -> Floats:
        chances = self.chances(predictors)
        slopes = chances * (np.pad(change, ((1, 0), (0, 0))) - (chances[1:] * change).sum(axis=0))
        return np.asarray(slopes[outcome] * (self._is_own(outcome) - chances[1:]) - chances[outcome] * slopes[1:])

    def _is_own(self, outcome: int) -> Floats:
        return np.eye(len(self.names))[1:, outcome, None]
