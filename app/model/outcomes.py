"""The map from rows of the design to what a model predicts: one mean, or the chance of each of several outcomes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from app.arrays import Floats
from app.model.estimates import Estimates
from app.stats.likelihood.links import Link
from app.stats.linalg.compact import Matrix


@dataclass(frozen=True)
class Outcome:
    """A number for each row, as a function of the parameters."""

    values: Floats
    # From (groups, rows) weights to the weighted sums of the rows' gradients. The Jacobian itself would be large.
    summed_gradients: Callable[[Floats], Floats]


class OutcomeMap(Protocol):
    @property
    def names(self) -> tuple[str, ...] | tuple[None]:
        """The outcomes' names. A model that predicts one mean has the single name None."""

    def at(self, x: Matrix, offset: Floats | float) -> list[Outcome]:
        """Each outcome's prediction for these rows of the design."""

    def slopes(self, x: Matrix, offset: Floats | float, x_slope: Matrix, offset_slope: Floats | float) -> list[Outcome]:
        """Each outcome's derivative by a variable, given those of the design and the offset."""


@dataclass(frozen=True)
class InverseLink:
    estimates: Estimates
    link: Link

    names = (None,)

    def at(self, x: Matrix, offset: Floats | float) -> list[Outcome]:
        mean = self.link.at(self.estimates.linear_predictor(x) + offset)
        slope = np.where(np.isnan(mean.value), 0, mean.slope)  # A row with no value must not spoil the others' sums.
        return [Outcome(mean.value, lambda weights: (weights * slope) @ x)]

    def slopes(self, x: Matrix, offset: Floats | float, x_slope: Matrix, offset_slope: Floats | float) -> list[Outcome]:
        mean = self.link.at(self.estimates.linear_predictor(x) + offset)
        slope = mean.slope * (x_slope @ self.estimates.solution[: x.shape[1]] + offset_slope)
        return [Outcome(slope, lambda weights: (weights * mean.slope) @ x_slope + (weights * (slope * mean.bend)) @ x)]
