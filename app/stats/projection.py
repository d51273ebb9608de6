"""Products with a fit's orthonormal matrix Q (n, k), each a pass over the rows, as Q itself is never built."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from app.arrays import Floats, Ints
from app.lazy import lazy
from app.stats.basis import Basis
from app.stats.blocks import Block, Blocks
from app.stats.moments import EPSILON, norm

# What Q leaves of a vector that it spans, as a share of the vector's norm.
SPANNED = 1e-8


@dataclass(frozen=True)
class Projection:
    """Vectors are (n,) or (m, n), and are on the weighted scale."""

    blocks: Blocks
    basis: Basis
    has_constant: bool  # Whether Q is known to span a vector of ones.

    @property
    def shape(self) -> tuple[int, int]:
        return self.blocks.height, self.basis.rank

    def coordinates(self, vectors: Floats) -> Floats:
        """Q'v for each vector."""

        def products(block: Block) -> tuple[Floats]:
            return (_weighted(vectors[..., block.rows], block) @ self.basis.centre(block.x),)

        return np.asarray(self.blocks.sum(products)[0] @ self.basis.whitening)

    def combine(self, coordinates: Floats) -> Floats:
        """Qc for each set of coordinates."""
        coefficients = coordinates @ self.basis.whitening.T
        return self.blocks.stack(lambda block: _weighted(coefficients @ self.basis.centre(block.x).T, block))

    def residuals(self, vectors: Floats) -> Floats:
        """What Q leaves of each vector."""
        return vectors - self.combine(self.coordinates(vectors))

    def beyond(self, columns: list[Floats]) -> list[Floats]:
        """Orthonormal vectors for whatever the columns add to Q."""
        found: list[Floats] = []
        # Twice, for what the first pass leaves through rounding.
        for column, rest in zip(columns, self.residuals(self.residuals(np.array(columns))), strict=True):
            for vector in found * 2:
                rest = rest - vector * (rest @ vector)
            if norm(rest) > SPANNED * norm(column):
                found.append(rest / norm(rest))
        return found

    @lazy
    def missing_constant(self) -> list[Floats]:
        """What a vector of ones adds to Q: one unit vector, or none."""
        return [] if self.has_constant else self.beyond([np.ones(self.blocks.height)])

    @lazy
    def leverages(self) -> Floats:
        return self.blocks.stack(lambda block: leverages(self.basis.rows_of(block), self.basis.condition))

    def rows(self, order: Ints | None = None) -> Iterator[Floats]:
        """Q itself, a block at a time."""
        return self.blocks.in_order(order).map(self.basis.rows_of)

    def row(self, at: int) -> Floats:
        return self.basis.rows_of(self.blocks.build(np.array([at]), 1)).ravel()


def leverages(rows: Floats, condition: float) -> Floats:
    """Of some rows of Q. Exactly 1 where the difference is rounding."""
    leverage = np.einsum("ij,ij->i", rows, rows)
    return np.where(leverage > 1 - max(1e-12, 100 * EPSILON * condition), 1.0, leverage)


def _weighted(values: Floats, block: Block) -> Floats:
    return values if block.weights is None else values * np.sqrt(block.weights)
