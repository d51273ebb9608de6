"""Orthonormal coordinates for a design's columns. In them the classical covariance is the identity."""

from dataclasses import dataclass
from typing import TypeVar, cast

import numpy as np
from scipy.linalg import solve_triangular

from app.arrays import Floats, Ints, Mask
from app.lazy import lazy
from app.stats.linalg.blocks import Block
from app.stats.linalg.compact import CompactMatrix, Matrix, as_array, centred, only
from app.stats.linalg.gram import keeps_digits
from app.stats.moments import norms

AnyMatrix = TypeVar("AnyMatrix", bound=Matrix)


@dataclass(frozen=True)
class Basis:
    """Orthonormal coordinates. With k of p columns kept, a row x has `(x - center)[kept] @ whitening`."""

    center: Floats  # (p,) Zero without an intercept, and for the intercept itself.
    kept: Ints  # (k,) The columns that earlier ones do not determine.
    whitening: Floats  # (k, k) Upper triangular.
    dependencies: Floats  # (k, p - k) The coordinates of the other columns.
    spreads: Floats  # (p,) The columns' weighted norms about the center.
    sizes: Floats  # The columns' norms about zero. Shape (p,).
    tolerances: Floats  # (p - k,) How far each of the other columns may be from its dependency.

    @property
    def rank(self) -> int:
        return len(self.kept)

    @lazy
    def aliased(self) -> Ints:
        """The columns that earlier ones determine."""
        if self.rank == len(self.center):
            return self.kept[:0]
        dropped = np.ones(len(self.center), dtype=bool)
        dropped[self.kept] = False
        return np.flatnonzero(dropped)

    @lazy
    def coordinates(self) -> Floats:
        """(k, p) Those of every centred column."""
        coordinates = np.zeros((self.rank, len(self.center)))
        coordinates[:, self.kept] = solve_triangular(self.whitening, np.eye(self.rank), check_finite=False)
        coordinates[:, self.aliased] = self.dependencies
        return coordinates

    @lazy
    def to_estimates(self) -> Floats:
        """(k, k) From coordinates to the coefficients of the uncentred columns."""
        matrix = self.whitening.copy()
        matrix[:1] -= self.center[self.kept] @ self.whitening
        return matrix

    @lazy
    def condition(self) -> float:
        """A quick estimate of the centred, equally scaled columns' condition number."""
        return float((self.spreads[self.kept] @ np.abs(self.whitening)).max(initial=1))

    def centre(self, x: AnyMatrix) -> AnyMatrix:
        """Rows of the design, centred, in the kept columns."""
        rows = centred(x, self.center)
        return cast(AnyMatrix, only(rows, self.kept) if len(self.aliased) else rows)

    def leverages(self, x: Matrix) -> Floats:
        """The squared norms of the rows' coordinates."""
        if isinstance(x, CompactMatrix) and keeps_digits(
            np.diag(self.spreads[self.kept] ** 2), self.whitening, np.ones(1)
        ):
            return self.centre(x).quadratic_forms(self.whitening @ self.whitening.T)
        coordinates = self.whiten(as_array(x))
        return np.asarray(np.einsum("ij,ij->i", coordinates, coordinates))

    def whiten(self, x: Floats) -> Floats:
        """The coordinates of any rows of the design."""
        return (self.whitening.T @ self.centre(x).T).T  # Column by column in memory, as the blocks are.

    def rows_of(self, block: Block) -> Floats:
        """The block's rows of the orthonormal matrix: their coordinates times the roots of their weights."""
        rows = self.whiten(block.x)
        return rows if block.weights is None else np.multiply(rows, np.sqrt(block.weights)[:, None], out=rows)

    def estimable(self, centred: Floats, coordinates: Floats) -> Mask:
        """Which rows obey the dependencies among the columns fitted, so that no choice of coding matters."""
        return np.asarray(~self.departures(centred, coordinates).any(axis=1))

    def departures(self, centred: Floats, coordinates: Floats) -> Floats:
        """(m, p - k) How far each row's aliased columns are from their dependencies; zero within rounding.

        `centred` is (m, p), and `coordinates` are those of the same rows.
        """
        gaps = centred[:, self.aliased] - coordinates @ self.dependencies
        return np.where(np.abs(gaps) <= 10 * np.outer(norms(coordinates, axis=1), self.tolerances), 0.0, gaps)

    def transformed(self, change: Floats) -> "Basis":
        """The basis of the same columns under other weights. Its coordinates are these times the triangle `change`."""
        columns = solve_triangular(change, self.coordinates, check_finite=False)
        spreads, sizes = norms(columns, axis=0), norms(columns + columns[:, :1] * self.center, axis=0)
        # No row's new coordinates are smaller than its old ones over this.
        shrinkage = float(np.linalg.norm(np.linalg.inv(change))) if len(self.aliased) else 1.0
        dependencies, tolerances = columns[:, self.aliased], self.tolerances * shrinkage
        return Basis(self.center, self.kept, self.whitening @ change, dependencies, spreads, sizes, tolerances)

    def determined_by(self, at: int) -> Ints:
        """The kept columns that take part in determining the `at`-th aliased one, but for an intercept."""
        shares = np.abs(self.whitening @ self.dependencies[:, at]) * self.spreads[self.kept]
        return np.extract(shares > max(1e-6 * self.spreads[self.aliased[at]], 100 * self.tolerances[at]), self.kept)


def basis_of_root(root: Floats, kept: Ints, spreads: Floats) -> tuple[Basis, Floats]:
    """The basis of parameters whose information is root' root, and the rotation of the root's rows into it.

    The `kept` columns must be independent and span the rest. `spreads` are the sizes that rounding is judged by.
    """
    rotation, triangle = np.linalg.qr(root[:, kept])
    whitening = solve_triangular(triangle, np.eye(len(kept)), check_finite=False)
    dependencies, tolerances = rotation.T @ np.delete(root, kept, axis=1), 1e-8 * np.delete(spreads, kept)
    return Basis(np.zeros(len(spreads)), kept, whitening, dependencies, spreads, spreads, tolerances), rotation.T


def unit_basis(width: int) -> Basis:
    """The basis of columns that are orthonormal already."""
    ones = np.ones(width)
    return Basis(np.zeros(width), np.arange(width), np.eye(width), np.zeros((width, 0)), ones, ones, np.zeros(0))
