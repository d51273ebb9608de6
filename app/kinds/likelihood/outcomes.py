"""What the ordinal and the multinomial model share: several linear predictors give the chances of several outcomes."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import nan
from typing import Any

import numpy as np

from app.arrays import Floats
from app.engine.supervision import checkpoint
from app.formula.design import Design
from app.kinds.generalised.measures import deviance_fields
from app.kinds.likelihood.kind import ByLikelihood, LikelihoodDetails
from app.model.estimates import Estimates
from app.model.fitted import Fitted
from app.model.kind import Fit, only_the_fit
from app.model.model import Model
from app.model.outcomes import Outcome
from app.model.predictor import Contribution, NewRows, Predictor, Terms
from app.model.scored import OwnScores, ScoredRows
from app.observations.observations import Observations
from app.schemas.base import Notice
from app.schemas.fit import Question
from app.stats.likelihood.concave import Derivatives
from app.stats.linalg.blocks import Block, Blocks
from app.stats.linalg.compact import Matrix


@dataclass(frozen=True)
class Chances(ABC):
    """An `OutcomeMap`. With K outcomes, the predictors have the shape (K - 1, rows)."""

    names: tuple[str, ...]
    parameters: Floats

    @abstractmethod
    def predictors(self, x: Matrix, offset: Floats | float, constant: float = 1) -> Floats:
        """With a `constant` of zero it maps a change in x and the offset to that in the predictors."""

    @abstractmethod
    def gradients(self, x: Matrix, weights: Floats, constant: float = 1) -> Floats:
        """From (K - 1, groups, rows) weights to the weighted sums of the predictors' gradients, (groups, p)."""

    @abstractmethod
    def chances(self, predictors: Floats) -> Floats:
        """Shape (K, rows)."""

    @abstractmethod
    def jacobian(self, predictors: Floats, outcome: int) -> Floats:
        """One outcome's derivative by each predictor."""

    @abstractmethod
    def jacobian_slope(self, predictors: Floats, change: Floats, outcome: int) -> Floats:
        """The derivative of `jacobian` as the predictors move by `change`."""

    def at(self, x: Matrix, offset: Floats | float) -> list[Outcome]:
        predictors = self.predictors(x, offset)

        def summed(outcome: int, weights: Floats) -> Floats:
            return self.gradients(x, np.nan_to_num(self.jacobian(predictors, outcome))[:, None] * weights)

        return [Outcome(own, partial(summed, outcome)) for outcome, own in enumerate(self.chances(predictors))]

    def slopes(self, x: Matrix, offset: Floats | float, x_slope: Matrix, offset_slope: Floats | float) -> list[Outcome]:
        predictors, change = self.predictors(x, offset), self.predictors(x_slope, offset_slope, 0)

        def summed(outcome: int, weights: Floats) -> Floats:
            direct = self.gradients(x_slope, self.jacobian(predictors, outcome)[:, None] * weights, 0)
            return direct + self.gradients(x, self.jacobian_slope(predictors, change, outcome)[:, None] * weights)

        slopes = ((self.jacobian(predictors, outcome) * change).sum(axis=0) for outcome in range(len(self.names)))
        return [Outcome(own, partial(summed, outcome)) for outcome, own in enumerate(slopes)]


@dataclass(frozen=True)
class OutcomeTerms(Terms):
    """The terms of a model with several outcomes, which judge whether a row is estimable.

    Under separation the chances have limits, so separation leaves no row out.
    """

    has_thresholds: bool = False

    def predict(self, rows: NewRows) -> Contribution:
        basis, width = self.estimates.basis, len(self.design.names)

        def judge(block: Block) -> Floats:
            weights = np.pad(block.x, ((0, 0), (0, len(basis.center) - width)))
            if self.has_thresholds:
                weights[:, width] = -1
            departures = basis.departures(weights, basis.whiten(weights))
            is_estimable = ~departures[:, np.isin(basis.aliased, self.estimates.aliased)].any(axis=1)
            return np.array([block.x @ self.estimates.solution[:width], is_estimable])

        values, estimable = rows.matrix.stack(judge)
        has_one_predictor = self.has_thresholds and not self.estimates.infinite
        return Contribution(values if has_one_predictor else nan, nan, estimable == 1)


class WithOutcomes(ByLikelihood[LikelihoodDetails]):
    details_type = LikelihoodDetails
    questions = (
        *("predict", "evaluate", "export"),
        *("test", "covariance", "means", "effects", "anova", "compare", "diagnostics", "report"),
    )
    pictures = ("fit", "coefficients")

    def reason(self, model: Model[LikelihoodDetails], question: Question) -> str:
        return "It predicts a chance for each outcome, and not one number. Read those from POST /predict."

    def fit(self, rows: Observations) -> Fit[LikelihoodDetails]:
        count = len(self.names_of(rows.spec, rows.design))
        rows.limits.check("max_design_columns", count, "parameters", "Merge outcomes, or use fewer terms.")
        rows.limits.check_design_work(len(rows), count, "Merge outcomes, or use fewer terms.")
        checkpoint(cells=10 * len(rows) * count)
        objective = self.objective(rows)
        return self.fit_at(rows, objective, self.maximum(rows, objective))

    def summary_fields(self, model: Model[LikelihoodDetails]) -> dict[str, Any]:
        return super().summary_fields(model) | deviance_fields(model.details)

    def predictor(self, design: Design, estimates: Estimates, details: LikelihoodDetails) -> Predictor:
        return Predictor(OutcomeTerms(design, estimates, has_thresholds=self.accepts.has_own_constant))

    def intervals(
        self, model: Model[LikelihoodDetails], rows: NewRows, eta: Floats, std_errors: Floats, critical: Floats | float
    ) -> tuple[dict[str, Floats], list[Notice]]:
        message = "The fit is separated, so a chance near 0 or 1 is only where the search stopped. See its summary."
        warnings = [Notice(code="separation", message=message)] if model.estimates.infinite else []
        return only_the_fit(np.full(len(eta), nan)), warnings

    def own_scores(self, model: Model[LikelihoodDetails], scored: ScoredRows) -> OwnScores:
        chances, counts, total = scored.chances, scored.counts, float(scored.counts.sum())
        happened = scored.y == np.arange(len(chances))[:, None]
        losses = {
            "log_loss": -np.log(np.maximum((chances * happened).sum(axis=0), 1e-300)),
            "brier": np.square(chances - happened).sum(axis=0),
            "accuracy": chances.argmax(axis=0) == scored.y,
        }
        return {name: (float(counts @ own), total) for name, own in losses.items()}

    def row_measures(self, fitted: Fitted) -> dict[str, Floats]:
        """A row's observed value is its outcome's position from 1, and its fitted one is the chance of that outcome."""
        own = fitted_chances(fitted)[fitted.observed.astype(np.intp), np.arange(len(fitted.rows))]
        return {"observed": fitted.observed + 1, "fitted": own, "residual": 1 - own}


def fitted_chances(fitted: Fitted) -> Floats:
    """Shape (outcomes, rows)."""
    outcomes = fitted.model.outcome_map
    return fitted.rows.blocks.stack(lambda block: np.array([own.values for own in outcomes.at(block.x, block.offset)]))


def outcome_counts(rows: Observations) -> Floats:
    return np.bincount(rows.whole.response.y.astype(np.intp), rows.whole.response.weights).astype(float)


def summed_over(blocks: Blocks, derivatives: Callable[[Floats, Block], Derivatives], point: Floats) -> Derivatives:
    return Derivatives(*blocks.sum(partial(derivatives, point)))


def scores_over(blocks: Blocks, scores: Callable[[Floats, Block], Floats], point: Floats) -> Blocks:
    return blocks.changed(lambda block: replace(block, matrix=scores(point, block)))
