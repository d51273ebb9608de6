"""A model's coefficients and their covariance, in one form for every method."""

from dataclasses import dataclass
from math import nan

import numpy as np

from app.arrays import Floats, Mask
from app.lazy import lazy
from app.stats.linalg.basis import Basis
from app.stats.linalg.compact import Matrix, as_array
from app.stats.moments import norms


@dataclass(frozen=True)
class Covariance:
    """The covariance of the estimates. In the basis's coordinates it is `scale² root root'`."""

    scale: float
    root: Floats | None  # None for the identity, as classical standard errors have it.
    df: float  # The degrees of freedom of t; infinite for z.
    # How the covariance, over scale², changes when the variance parameters move by a standard error. (moves, k, k)
    variations: Floats | None = None

    def std_errors(self, coordinates: Floats) -> Floats:
        """The standard error of each of (m, k) combinations of coordinates."""
        classical = norms(coordinates, axis=1)
        if self.root is None:
            return self.scale * classical
        sandwich = norms(coordinates @ self.root, axis=1)
        # A sandwich can be zero in some direction, as for a category within one cluster. That comes of how it is
        # built, and does not mean that the estimate is exact.
        return self.scale * np.where(sandwich >= 1e-6 * classical, sandwich, np.nan)

    def df_of(self, coordinates: Floats) -> Floats | float:
        """The degrees of freedom of each of (m, k) combinations. With `variations` they are Satterthwaite's."""
        if self.variations is None:
            return self.df
        changes = np.array([np.einsum("ij,ij->i", coordinates @ own, coordinates) for own in self.variations])
        sizes = np.square(changes).sum(axis=0)
        return np.where(sizes > 0, 2 * np.square(coordinates).sum(axis=1) ** 2 / sizes, self.df)

    def joint_df(self, directions: Floats) -> float:
        """The denominator's degrees of freedom in an F test along (k, q) orthonormal directions.

        With `variations` it is that of Fai and Cornelius (1996).
        """
        if self.variations is None or not directions.size:
            return self.df
        if (each := np.asarray(self.df_of(directions.T))).min() <= 2:
            return float(each.min())
        mean = float(np.sum(each / (each - 2)))
        return 2 * mean / (mean - len(each))


# For estimates that have no standard errors. Every error, test and interval from it is NaN.
NO_COVARIANCE = Covariance(nan, None, nan)


@dataclass(frozen=True)
class Combination:
    """Linear combinations of the coefficients, one for each row asked about."""

    values: Floats
    std_errors: Floats
    df: Floats | float
    estimable: Mask
    coordinates: Floats  # (m, k)


@dataclass(frozen=True)
class Estimates:
    """The p parameters are the design's coefficients, followed by any others that the kind has."""

    basis: Basis
    coefficients: Floats  # (p,) NaN where there is no estimate.
    # The coefficients of the centred columns, so that predictions at a large offset suffer no cancellation:
    centred: Floats  # (k,)
    origin: float  # What is added to them where the intercept's column is 1.
    whitened: Floats  # (k,) The centred coefficients in the basis's coordinates.
    covariance: Covariance
    noise: float = 0.0  # The norm of weighted residuals that rounding alone could give.
    infinite: tuple[int, ...] = ()  # The columns whose coefficients separation sends to infinity.

    @property
    def rank(self) -> int:
        return self.basis.rank

    @lazy
    def aliased(self) -> list[int]:
        """The columns that earlier ones determine. The basis may lack more, as it is that of the rows not separated."""
        return [column for column in self.basis.aliased.tolist() if column not in self.infinite]

    @lazy
    def solution(self) -> Floats:
        """(p,) The coefficients, with numbers for the null ones that give every estimable combination its value."""
        values = np.zeros(len(self.coefficients))
        values[self.basis.kept] = self.centred
        values[:1] += self.origin - self.basis.center[self.basis.kept] @ self.centred
        return np.where(np.isnan(self.coefficients), values, self.coefficients)

    @lazy
    def std_errors(self) -> Floats:
        """The coefficients' standard errors. Shape (p,)."""
        errors = np.full(len(self.coefficients), np.nan)
        errors[self.basis.kept] = self.covariance.std_errors(self.basis.to_estimates)
        return np.where(np.isnan(self.coefficients), np.nan, errors)

    def covariance_matrix(self) -> Floats:
        """The coefficients' covariance, with NaN for those that have no standard error. Shape (p, p)."""
        basis, covariance, lacking = self.basis, self.covariance, np.isnan(self.std_errors)
        root = np.full((len(self.coefficients), basis.rank), nan)
        own = np.eye(basis.rank) if covariance.root is None else covariance.root
        root[basis.kept] = covariance.scale * basis.to_estimates @ own
        root[lacking] = nan
        return np.where(lacking, nan, root @ root.T)

    def linear_predictor(self, x: Matrix) -> Floats:
        """The linear predictor for rows of the design, without any offset."""
        is_whole = x.shape[1] == len(self.coefficients)
        return self.basis.centre(x if is_whole else self._padded(as_array(x))) @ self.centred + self.origin

    def linear_combination(self, weights: Floats) -> Combination:
        """Estimates each row of (m, p) weights on the coefficients: a prediction, a contrast, or a gradient."""
        basis, weights = self.basis, self._padded(weights)
        # Without an intercept the center and the origin are zero, so the first weight then has no effect here.
        centred = weights - weights[:, :1] * basis.center
        kept = centred[:, basis.kept] if len(basis.aliased) else centred
        coordinates = kept @ basis.whitening
        estimable = basis.estimable(centred, coordinates) if len(basis.aliased) else np.ones(len(weights), dtype=bool)
        # Summed in column order, as the last bits of a matrix product depend on the processor and on the other rows.
        sums = np.add.accumulate(kept * self.centred, axis=1)[:, -1] if basis.rank else 0.0
        values = sums + weights[:, :1].sum(axis=1) * self.origin
        errors, df = self.covariance.std_errors(coordinates), self.covariance.df_of(coordinates)
        return Combination(values, errors, df, estimable, coordinates)

    def _padded(self, rows: Floats) -> Floats:
        """Rows of the design give no weight to the parameters that are not its columns."""
        more = len(self.coefficients) - rows.shape[1]
        return np.pad(rows, ((0, 0), (0, more))) if more else rows


def estimates_in(basis: Basis, centred: Floats, origin: float, covariance: Covariance) -> Estimates:
    """The estimates whose centred coefficients are these."""
    coefficients = np.full(len(basis.center), nan)
    coefficients[basis.kept] = centred
    coefficients[:1] += origin - basis.center[basis.kept] @ centred
    return Estimates(basis, coefficients, centred, origin, basis.coordinates[:, basis.kept] @ centred, covariance)
