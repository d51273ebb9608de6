"""The measures of a fit as a whole."""

from dataclasses import dataclass
from math import log, nan
from typing import Any

from typing_extensions import TypeVar

from app.model.units import Smearing

Details = TypeVar("Details", default=Any)  # A kind's own measures.


@dataclass(frozen=True)
class Measures:
    """The measures that every kind has."""

    n: int
    df_residual: int
    residual_quartiles: list[float]
    log_likelihood: float = nan
    parameters: int = 0  # How many the information criteria count.
    smearing: Smearing | None = None  # For a log or root response.
    events: int | None = None  # A partial likelihood has a term for each event, so its BIC counts these.

    @property
    def aic(self) -> float:
        return -2 * self.log_likelihood + 2 * self.parameters

    @property
    def bic(self) -> float:
        return -2 * self.log_likelihood + log(self.events or self.n) * self.parameters
