"""The one factorisation behind every model: Householder QR of the centred [X | y], in column order."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg.blas import dtrmm
from scipy.linalg.lapack import dtpqrt

from app.arrays import Floats, Ints, Mask
from app.stats.blocks import Blocks
from app.stats.moments import ARITHMETIC_ROUNDING, DATA_ROUNDING, EPSILON, length, lengths


@dataclass(frozen=True)
class Factorisation:
    """For p columns of which k are kept: sqrt(weight) ([X | y] - center) = Q coordinates + remainders."""

    center: Floats  # (p + 1,); zero without an intercept, and for the intercept itself.
    kept: Ints  # (k,) The columns that earlier ones do not determine.
    coordinates: Floats  # (k, p + 1); the kept columns form an upper triangle.
    inverse: Floats  # (k, k) Of that triangle.
    sizes: Floats  # (p + 1,) The uncentred lengths.
    remainder: float  # The length of y's residual.

    @property
    def rank(self) -> int:
        return len(self.kept)

    @property
    def effects(self) -> Floats:
        """What each kept column explains of y beyond the earlier ones, as a signed length."""
        return self.coordinates[:, -1]

    @cached_property
    def aliased(self) -> Ints:
        dropped = np.ones(len(self.center) - 1, dtype=bool)
        dropped[self.kept] = False
        return np.flatnonzero(dropped)

    @cached_property
    def spreads(self) -> Floats:
        """(p + 1,) The centred lengths."""
        spreads = lengths(self.coordinates, axis=0)
        spreads[-1] = np.hypot(spreads[-1], self.remainder)
        return spreads

    @property
    def effects_rounding(self) -> float:
        """An explained length up to this is the factorisation's own rounding."""
        return float(16 * EPSILON * self.spreads[-1])

    @cached_property
    def to_estimates(self) -> Floats:
        """(k, k) From coordinates to the coefficients of the uncentred columns."""
        matrix = self.inverse.copy()
        matrix[:1] -= self.center[self.kept] @ self.inverse
        return matrix

    @cached_property
    def condition(self) -> float:
        """A quick estimate of the centred, equally scaled columns' condition number."""
        return float((self.spreads[self.kept] @ np.abs(self.inverse)).max(initial=1))

    def centre(self, block: Floats) -> Floats:
        return (block - self.center[:-1])[:, self.kept] if len(self.aliased) else block - self.center[:-1]

    def whiten(self, block: Floats) -> Floats:
        """Any rows of X in the orthonormal basis."""
        if not self.rank:
            return block[:, :0]
        return np.asarray(dtrmm(1, self.inverse.T, self.centre(block), side=1, lower=1, trans_a=1, overwrite_b=1))

    def basis(self, x: Blocks, root_weights: Floats | None) -> Floats:
        """Q (n, k), from the rows fitted."""
        basis = x.map(self.whiten, self.rank)
        return basis if root_weights is None else np.multiply(basis, root_weights[:, None], out=basis)

    def estimable(self, block: Floats) -> Mask:
        """Which rows obey the dependencies among the columns fitted, so that no choice of coding matters."""
        basis, explained = self.whiten(block), self.coordinates[:, self.aliased]
        gap = block[:, self.aliased] - self.center[self.aliased] - basis @ explained
        rounding = _rounding(self.sizes, self.spreads)
        allowed = rounding[self.aliased] + rounding[self.kept] @ np.abs(self.inverse @ explained)
        return np.asarray((np.abs(gap) <= 10 * np.outer(lengths(basis, axis=1), allowed)).all(axis=1))


def factorise(x: Blocks, y: Floats, root_weights: Floats | None = None, *, intercept: bool) -> Factorisation:
    """With `intercept`, the first column is all ones. Raises OverflowError if the design is not finite."""
    width = x.width + 1
    center, triangle = np.zeros(width), np.zeros((width, width), order="F")
    for rows, block in x:
        both = np.empty((len(block), width), order="F")
        both[:, :-1], both[:, -1] = block, y[rows]
        if intercept and rows.start == 0:
            # Any point among the data serves, as the intercept absorbs the rest. So one pass is enough.
            roots = np.ones(len(block)) if root_weights is None else root_weights[rows]
            shares = (roots / roots.max()) ** 2
            center[1:] = (shares / shares.sum()) @ both[:, 1:]
        both -= center
        if root_weights is not None:
            both *= root_weights[rows, None]
        triangle = dtpqrt(0, min(width, 8 if width < 100 else 32), triangle, both, overwrite_a=1, overwrite_b=1)[0]
    uncentred = triangle.copy()
    uncentred[0] += triangle[0, 0] * center
    sizes = lengths(uncentred, axis=0)
    if not np.isfinite(sizes).all():
        raise OverflowError
    return _drop_aliased(triangle, center, sizes)


def _rounding(sizes: Floats, spreads: Floats) -> Floats:
    return DATA_ROUNDING * sizes + ARITHMETIC_ROUNDING * spreads


def _drop_aliased(triangle: Floats, center: Floats, sizes: Floats) -> Factorisation:
    """A column goes if what earlier ones leave of it is within the rounding of the combination that explains it.

    A fixed share of the column's own length would drop timestamps, or else keep a duration beside its start and end.
    """
    width = len(center) - 1
    rounding = _rounding(sizes, lengths(triangle, axis=0))
    inverse, kept_rounding = np.zeros((width, width)), np.zeros(width)
    kept: list[int] = []
    for column in range(width):
        rank = len(kept)
        combination = inverse[:rank, :rank] @ triangle[:rank, column]
        rest = triangle[rank : column + 1, column]
        if length(rest) <= rounding[column] + np.abs(combination) @ kept_rounding[:rank]:
            rest[:] = 0
            continue
        if rank < column:
            _reflect(triangle[rank : column + 1, column:])
        inverse[:rank, rank], inverse[rank, rank] = combination / -rest[0], 1 / rest[0]
        kept_rounding[rank] = rounding[column]
        kept.append(column)
    rank = len(kept)
    return Factorisation(
        center,
        np.array(kept, dtype=np.intp),
        triangle[:rank].copy(),
        inverse[:rank, :rank].copy(),
        sizes,
        length(triangle[rank:, -1]),
    )


def _reflect(block: Floats) -> None:
    """One Householder step in place, which clears the first column below its top."""
    normal = block[:, 0] / length(block[:, 0])
    normal[0] += np.copysign(1, normal[0])
    block -= np.outer(normal / abs(normal[0]), normal @ block)
    block[1:, 0] = 0
