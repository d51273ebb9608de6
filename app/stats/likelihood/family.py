"""A distribution with a link."""

from dataclasses import dataclass
from math import inf

import numpy as np

from app.arrays import Floats
from app.stats.likelihood.distributions import Binomial, Distribution
from app.stats.likelihood.links import FittedMean, Link


@dataclass(frozen=True)
class Family:
    distribution: Distribution
    link: Link
    estimates_dispersion: bool  # Otherwise it is 1.

    @property
    def is_binomial(self) -> bool:
        return isinstance(self.distribution, Binomial)

    @property
    def is_quasi(self) -> bool:
        """Whether only the mean and the variance are stated, so that there is no likelihood and nothing to draw."""
        return self.estimates_dispersion and self.distribution.is_discrete

    def allows(self, mean: Floats) -> bool:
        return bool((mean > self.distribution.lowest_mean).all())

    def deviance(self, y: Floats, mean: FittedMean, weights: Floats | None) -> float:
        """Infinite if any mean is outside the distribution's range."""
        if not self.allows(mean.value):
            return inf
        deviances = self.distribution.deviances(y, mean)
        return max(float(deviances.sum() if weights is None else weights @ deviances), 0.0)  # Rounding may dip below.

    def working_weights(self, mean: FittedMean, weights: Floats | None) -> Floats:
        """Each row's expected information about eta."""
        information = mean.slope * (mean.slope / self.distribution.variance(mean))
        return information if weights is None else information * weights

    def working_residuals(self, y: Floats, mean: FittedMean) -> Floats:
        """Observed less fitted, on the scale of eta."""
        return self.distribution.residuals(y, mean) / mean.slope

    def observed_share(self, mean: FittedMean, working_residuals: Floats) -> Floats:
        """Each row's observed information over its expected. Under a canonical link it is 1."""
        variance_bend = self.distribution.variance_slope(mean) * (mean.slope / self.distribution.variance(mean))
        return 1 + working_residuals * (variance_bend - mean.bend)

    def starting_eta(self, y: Floats, mean: float, rows: int) -> Floats:
        """Half way from each response to `mean`, that of all the rows, moved inside the link's range."""
        inside = (rows * mean + 0.5) / (rows + 1) if self.is_binomial or not mean else mean
        return self.link.apply((np.maximum(y, 0) + inside) / 2)
