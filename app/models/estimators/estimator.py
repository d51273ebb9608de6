"""What every estimator gives: a fit, and the terms in which its rows can be examined."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from app.arrays import Floats, Mask
from app.models.estimates import Estimates
from app.models.model import Measures, Model
from app.models.observations import Observations
from app.schemas.base import Notice
from app.stats.influence import Influence
from app.stats.projection import Projection


@dataclass(frozen=True)
class Fit:
    estimates: Estimates
    measures: Measures
    residuals: Floats  # Observed less fitted.
    warnings: list[Notice]
    digits: int = 7  # How many the equation needs.


@dataclass(frozen=True)
class Linearised:
    """The weighted least-squares problem that the fit solves at its estimates."""

    weights: Floats | None
    residuals: Floats  # Times the roots of those weights. For a generalised model these are Pearson's.
    deviance_residuals: Floats | None = None

    @property
    def takes_part(self) -> Mask:
        """Which rows have any weight, as a separated one has not."""
        return np.ones(len(self.residuals), dtype=bool) if self.weights is None else self.weights > 0


class Estimator(ABC):
    # What tests of terms and of nested models are made of; None if the method has no such tests.
    compares: ClassVar[Literal["sums_of_squares", "deviance"] | None] = None
    is_robust: ClassVar[bool] = False  # Whether it discounts rows far from the fit.

    @abstractmethod
    def fit(self, rows: Observations) -> Fit: ...

    @abstractmethod
    def influence(self, model: Model, projection: Projection, linearised: Linearised) -> Influence:
        """How much each row matters."""

    def linearise(self, model: Model, rows: Observations, residuals: Floats) -> Linearised:
        return Linearised(rows.weights, rows.weighted(residuals))

    def robust_weights(self, model: Model, linearised: Linearised) -> Floats | None:
        """The share of its weight that each row kept, if the method discounts rows."""
        return None
