"""A model together with the rows that it was fitted to."""

from dataclasses import dataclass

import numpy as np

from app.arrays import Floats, Mask
from app.formula.evaluate import Scope
from app.lazy import lazy
from app.models.estimators import estimator_for
from app.models.estimators.estimator import Estimator, Linearised
from app.models.estimators.linear import factorise_rows
from app.models.model import Model
from app.models.observations import Observations
from app.settings import Limits
from app.stats.influence import Influence
from app.stats.projection import Projection
from app.tables.column import Frame


@dataclass(frozen=True)
class Sample:
    """What is stored of the rows used."""

    frame: Frame
    residuals: Floats  # Observed less fitted.


@dataclass(frozen=True)
class Fitted:
    """Each array has one entry for each row used, and is computed when first needed."""

    model: Model
    sample: Sample
    limits: Limits

    @property
    def estimator(self) -> Estimator:
        return estimator_for(self.model.spec, self.model.design)

    @lazy
    def rows(self) -> Observations:
        design, frame = self.model.design, self.sample.frame
        scope = Scope(frame, design.learnt, self.limits)
        only_absorbed = set(design.absorbed) - {design.response, *design.factors}
        variables = {text: scope.variable(node) for text, node in design.nodes.items() if text not in only_absorbed}
        return Observations(self.model.spec, design, frame, variables, self.limits)

    @lazy
    def linear_predictor(self) -> Floats:
        """Without any offset."""
        return self.rows.blocks.stack(lambda block: self.model.estimates.linear_predictor(block.x))

    @lazy
    def fitted(self) -> Floats:
        """The mean response."""
        if self.model.spec.is_linear:
            return self.eta
        return np.where(self.linearised.takes_part, self.model.family.link.inverse(self.eta), self.rows.y)

    @lazy
    def eta(self) -> Floats:
        return self.linear_predictor + self.rows.offset

    @lazy
    def linearised(self) -> Linearised:
        return self.estimator.linearise(self.model, self.rows, self.sample.residuals)

    @property
    def weighted_residuals(self) -> Floats:
        return self.linearised.residuals

    @lazy
    def projection(self) -> Projection:
        weights = self.linearised.weights
        blocks = self.rows.blocks.with_rows(self.rows.y, weights)
        return Projection(
            blocks, self.model.estimates.basis, has_constant=self.model.design.intercept and weights is None
        )

    @lazy
    def span(self) -> Projection:
        """Under the request's weights, which models of the same rows share as they do not their working weights."""
        if self.model.spec.is_linear:
            return self.projection
        return Projection(self.rows.blocks, factorise_rows(self.rows, self.rows.blocks)[1].basis, has_constant=False)

    @property
    def leverage(self) -> Floats:
        return self.projection.leverages

    @lazy
    def influence(self) -> Influence:
        return self.estimator.influence(self.model, self.projection, self.linearised)

    @lazy
    def robust_weights(self) -> Floats | None:
        """The share of its weight that each row kept; None unless the method discounts rows."""
        return self.estimator.robust_weights(self.model, self.linearised)

    @property
    def set_aside(self) -> Mask:
        """The rows to which a robust fit gives under half weight."""
        return (
            np.zeros(len(self.sample.frame), dtype=bool) if self.robust_weights is None else self.robust_weights < 0.5
        )

    @property
    def has_residuals(self) -> bool:
        """False for a perfect fit, a constant response, or no residual degrees of freedom."""
        model = self.model
        if not model.family.estimates_dispersion:
            return model.measures.df_residual > 0 and model.measures.deviance > 1e-9
        return model.estimates.covariance.scale > 0 and not model.warnings_of("constant_column")

    @property
    def has_testable_residuals(self) -> bool:
        """With one degree of freedom the design alone fixes the residuals' pattern."""
        return self.has_residuals and self.model.measures.df_residual >= 2
