"""A design matrix whose categories are held as codes, so that they cost what sparse columns do."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from app.arrays import Floats, Ints
from app.stats.grouped import sums_by_code


@dataclass(frozen=True)
class Indicators:
    """Columns of which each row fills at most one."""

    columns: Ints  # For each code, its column in the matrix; -1 if it has none, as a reference level has not.
    codes: Ints  # For each row.
    values: Floats | None = None  # For each row; None if they are all 1.

    def scaled(self, weights: Floats) -> Floats:
        return weights if self.values is None else weights * self.values

    def sums(self, weights: Floats) -> Floats:
        """The weighted sum of the rows' values, for each code."""
        return np.asarray(np.bincount(self.codes, self.scaled(weights), len(self.columns)), dtype=float)


@dataclass(frozen=True)
class CompactMatrix:
    """A design matrix with its categories kept as codes, which multiplies as its (rows, columns) array would.

    Arrays here have one spare entry, which column -1 falls in.
    """

    dense: Floats  # (dense columns, rows)
    dense_at: Ints  # The place of each of those in the matrix.
    sparse: tuple[Indicators, ...]
    shift: Floats  # (columns,) What is taken from each sparse column, to centre it.

    __array_ufunc__ = None  # So that an array times this matrix comes to `__rmatmul__`.

    @property
    def shape(self) -> tuple[int, int]:
        return self.dense.shape[1], len(self.shift)

    def centred(self, center: Floats) -> "CompactMatrix":
        """The matrix less this row. Dense columns are centred at once, which loses no digits at a large offset."""
        shift = self.shift + center
        shift[self.dense_at] = 0
        return replace(self, dense=self.dense - center[self.dense_at, None], shift=shift)

    def only(self, columns: Ints | list[int]) -> "CompactMatrix":
        places = np.full(len(self.shift) + 1, -1)
        places[columns] = np.arange(len(columns))
        stays = places[self.dense_at] >= 0
        sparse = (replace(own, columns=places[own.columns]) for own in self.sparse)
        sparse_left = tuple(own for own in sparse if (own.columns >= 0).any())
        return CompactMatrix(self.dense[stays], places[self.dense_at[stays]], sparse_left, self.shift[columns])

    def to_array(self) -> Floats:
        rows, width = self.shape
        array = np.zeros((width + 1, rows))
        array[self.dense_at] = self.dense
        for own in self.sparse:
            array[own.columns[own.codes], np.arange(rows)] = 1 if own.values is None else own.values
        return (array[:-1] - self.shift[:, None] if self.shift.any() else array[:-1]).T

    def __matmul__(self, vector: Floats) -> Floats:
        product, padded = vector[self.dense_at] @ self.dense - self.shift @ vector, np.append(vector, 0)
        for own in self.sparse:
            product += own.scaled(padded[own.columns][own.codes])
        return np.asarray(product)

    def __rmatmul__(self, weights: Floats) -> Floats:
        if weights.ndim > 1:
            return np.array([self.__rmatmul__(row) for row in weights]).reshape(len(weights), len(self.shift))
        sums = np.zeros(len(self.shift) + 1)
        sums[self.dense_at] = self.dense @ weights
        for own in self.sparse:
            sums[own.columns] = own.sums(weights)
        return np.asarray(sums[:-1] - weights.sum() * self.shift)

    def cross_products(self, weights: Floats) -> Floats:
        """X'WX, with the weights on the diagonal of W."""
        products, rows = np.zeros((len(self.shift) + 1,) * 2), np.ascontiguousarray(self.dense.T)
        products[np.ix_(self.dense_at, self.dense_at)] = (self.dense * weights) @ rows

        def put(rows: Ints, columns: Ints, block: Floats) -> None:
            products[np.ix_(rows, columns)], products[np.ix_(columns, rows)] = block, block.T

        for own in self.sparse:
            products[own.columns, own.columns] = own.sums(own.scaled(weights))
            put(own.columns, self.dense_at, sums_by_code(own.codes, rows, len(own.columns), own.scaled(weights)))
        for one, other in combinations(self.sparse, 2):
            shape = len(one.columns), len(other.columns)
            pairs = np.bincount(
                one.codes * shape[1] + other.codes, one.scaled(other.scaled(weights)), shape[0] * shape[1]
            )
            put(one.columns, other.columns, np.asarray(pairs, dtype=float).reshape(shape))
        if not self.shift.any():
            return products[:-1, :-1]
        sums = weights @ replace(self, shift=np.zeros_like(self.shift))
        correction = np.outer(sums - weights.sum() * self.shift / 2, self.shift)
        return np.asarray(products[:-1, :-1] - correction - correction.T)

    def quadratic_forms(self, matrix: Floats) -> Floats:
        """x'Ax for each row x, where A is symmetric."""
        padded, unshifted = np.pad(matrix, (0, 1)), replace(self, shift=np.zeros_like(self.shift))
        forms = np.einsum("ij,ij->j", matrix[np.ix_(self.dense_at, self.dense_at)] @ self.dense, self.dense)
        forms += self.shift @ matrix @ self.shift - 2 * (unshifted @ (matrix @ self.shift))
        places = [own.columns[own.codes] for own in self.sparse]
        for own, at in zip(self.sparse, places, strict=True):
            with_dense = np.einsum("ij,ij->j", padded[self.dense_at][:, at], self.dense)
            forms += own.scaled(2 * with_dense + own.scaled(padded[at, at]))
        for (one, rows), (other, columns) in combinations(zip(self.sparse, places, strict=True), 2):
            forms += 2 * one.scaled(other.scaled(padded[rows, columns]))
        return np.asarray(forms)


Matrix = Floats | CompactMatrix


def centred(matrix: Matrix, center: Floats) -> Matrix:
    return matrix.centred(center) if isinstance(matrix, CompactMatrix) else matrix - center


def only(matrix: Matrix, columns: Ints | list[int]) -> Matrix:
    return matrix.only(columns) if isinstance(matrix, CompactMatrix) else matrix[:, columns]


def as_array(matrix: Matrix) -> Floats:
    return matrix.to_array() if isinstance(matrix, CompactMatrix) else matrix


def cross_products(matrix: Matrix, weights: Floats | None) -> Floats:
    """X'WX. No weight may be negative."""
    if isinstance(matrix, CompactMatrix):
        return matrix.cross_products(np.ones(matrix.shape[0]) if weights is None else weights)
    rows = matrix if weights is None else matrix * np.sqrt(weights)[:, None]
    return rows.T @ rows
