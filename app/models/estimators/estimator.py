"""What every estimator gives: a fit, and how much each row matters to it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from math import log10
from typing import ClassVar

from app.arrays import Floats
from app.models.estimates import Estimates
from app.models.linearised import Linearised
from app.models.model import Measures, Model
from app.models.observations import Observations
from app.schemas.base import Notice
from app.stats.influence import Influence


@dataclass(frozen=True)
class Fit:
    estimates: Estimates
    measures: Measures
    warnings: list[Notice]
    digits: int = 7  # How many the equation needs.


class Estimator(ABC):
    has_tests: ClassVar[bool] = False  # Of terms and of nested models, by sums of squares or by deviance.
    is_robust: ClassVar[bool] = False  # Whether it discounts rows far from the fit.

    @abstractmethod
    def fit(self, rows: Observations) -> Fit: ...

    @abstractmethod
    def influence(
        self, model: Model, rows: Linearised, leverage: Floats, norm_without: Callable[[int], float] | None
    ) -> Influence:
        """`norm_without` gives the residuals' norm in the fit without the row at some position."""

    def robust_weights(self, model: Model, residuals: Floats) -> Floats | None:
        """The share of its weight that each row kept, if the method discounts rows."""
        return None


def digits_needed(cancellation: float) -> int:
    """Seven, and one more for each that cancels between the terms."""
    return 7 + int(log10(min(cancellation, 1e10))) if cancellation > 1 else 7
