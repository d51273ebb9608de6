"""Two-stage least squares, from the coordinates of one factorisation of [instruments | endogenous columns | y].

Every vector here is in those coordinates, so nothing passes over the rows again.
"""

from dataclasses import dataclass

import numpy as np

from app.arrays import Floats, Ints, Mask
from app.lazy import lazy
from app.stats.linalg.basis import Basis, basis_of_root
from app.stats.linalg.qr import PLAIN_TOLERANCE, factorise_array
from app.stats.moments import norms


@dataclass(frozen=True)
class Regression:
    """A least-squares problem whose last columns are to be tested."""

    columns: Floats
    untested: int
    target: Floats
    is_response: bool  # Whether the target is y, part of which lies outside the coordinates.


@dataclass(frozen=True)
class TwoStages:
    x: Floats  # (k, p) The model's columns.
    y: Floats
    instruments: int  # The first so many coordinates span the instruments, with the exogenous columns.
    is_listed: Mask  # The columns that the formula calls endogenous.

    @lazy
    def kept(self) -> Ints:
        return factorise_array(self.x).basis.kept

    @lazy
    def leftovers(self) -> Floats:
        """What the instruments leave of each column."""
        rest = np.vstack([np.zeros_like(self.x[: self.instruments]), self.x[self.instruments :]])
        return np.asarray(rest * (norms(rest, axis=0) > PLAIN_TOLERANCE * norms(self.x, axis=0)))

    @lazy
    def endogenous(self) -> Ints:
        return self.kept[(self.is_listed | self.leftovers.any(axis=0))[self.kept]]

    @lazy
    def exogenous(self) -> Floats:
        return self.x[:, np.setdiff1d(self.kept, self.endogenous)]

    @property
    def excluded(self) -> int:
        """How many instruments there are beside the exogenous columns."""
        return self.instruments - len(self.kept) + len(self.endogenous)

    @property
    def is_identified(self) -> bool:
        if self.excluded < len(self.endogenous):
            return False
        predicted = self.x[: self.instruments, self.kept] / norms(self.x[:, self.kept], axis=0)
        return bool((np.abs(np.diag(np.linalg.qr(predicted, mode="r"))) > PLAIN_TOLERANCE).all())

    @lazy
    def second_stage(self) -> tuple[Basis, Floats]:
        """The basis of the predicted columns, and its orthonormal directions."""
        basis, rotation = basis_of_root(self.x[: self.instruments], self.kept, norms(self.x, axis=0))
        return basis, np.pad(rotation.T, ((0, len(self.x) - self.instruments), (0, 0)))

    @lazy
    def coefficients(self) -> Floats:
        basis, directions = self.second_stage
        return np.asarray(basis.whitening @ (self.y @ directions))

    @lazy
    def explained(self) -> Floats:
        """The columns themselves, and not their predictions, times the coefficients."""
        return np.asarray(self.x[:, self.kept] @ self.coefficients)

    def first_stage(self, column: int, *, given_the_others: bool = False) -> Regression:
        """With `given_the_others`, the other endogenous columns are taken out first (Sanderson and Windmeijer 2016)."""
        target = self.x[:, column]
        if given_the_others:
            others = self.x[:, self.kept[self.kept != column]]
            target = target - others @ np.linalg.lstsq(others[: self.instruments], target[: self.instruments])[0]
        columns = np.hstack([self.exogenous, np.eye(len(self.x), self.instruments)])
        return Regression(columns, self.exogenous.shape[1], target, is_response=False)

    def control_function(self) -> Regression:
        """Least squares with the first stages' residuals added, which matter only if their columns are endogenous."""
        columns = np.hstack([self.x[:, self.kept], self.leftovers[:, self.endogenous]])
        return Regression(columns, len(self.kept), self.y, is_response=True)
