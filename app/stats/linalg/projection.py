"""Products with a fit's orthonormal matrix Q (n, k), each a pass over the rows, as Q itself is never built."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from app.arrays import Floats
from app.stats.linalg.basis import Basis
from app.stats.linalg.blocks import Block, Blocks
from app.stats.moments import EPSILON, norm, norms

# What Q leaves of a vector that it spans, as a share of the vector's norm.
SPANNED = 1e-8


@dataclass(frozen=True)
class Projection:
    """Vectors are (n,) or (m, n), and are on the weighted scale. Those given whole need the rows in memory."""

    blocks: Blocks
    basis: Basis
    has_constant: bool  # Whether Q is known to span a vector of ones.

    @property
    def shape(self) -> tuple[int, int]:
        return self.blocks.height, self.basis.rank

    def coordinates(self, vectors: Floats) -> Floats:
        """Q'v for each vector."""

        def products(block: Block) -> tuple[Floats]:
            return (block.weighted(vectors[..., block.rows]) @ self.basis.centre(block.x),)

        return np.asarray(self.blocks.sum(products)[0] @ self.basis.whitening)

    def combine(self, coordinates: Floats) -> Floats:
        """Qc for each set of coordinates."""
        coefficients = coordinates @ self.basis.whitening.T
        return self.blocks.stack(lambda block: block.weighted(coefficients @ self.basis.centre(block.x).T))

    def residuals(self, vectors: Floats) -> Floats:
        """What Q leaves of each vector."""
        return vectors - self.combine(self.coordinates(vectors))

    def embed(self, vectors: Callable[[Block], Floats]) -> Floats:
        """(m, k + m) Short vectors with the same inner products as these. The first k entries are along Q."""
        basis = self.basis

        def along(block: Block) -> Floats:
            return np.asarray(block.weighted(vectors(block)) @ basis.centre(block.x))

        def rest(block: Block, coefficients: Floats) -> tuple[Floats, Floats]:
            x = basis.centre(block.x)
            left = vectors(block) - block.weighted(coefficients @ x.T)
            return _triangle(np.zeros((len(left), len(left))), left.T), block.weighted(left) @ x

        coordinates = self.blocks.total(along) @ basis.whitening
        for _ in range(3):  # Again if rounding has left some of Q in the rest.
            task = partial(rest, coefficients=coordinates @ basis.whitening.T)
            triangle, more = self.blocks.reduce(task, lambda a, b: (_triangle(a[0], b[0]), a[1] + b[1]))
            coordinates = coordinates + more @ basis.whitening
            embedded = np.hstack([coordinates, triangle.T])
            if (norms(more @ basis.whitening, axis=1) <= 1e-11 * norms(embedded, axis=1)).all():
                break
        return embedded

    def beyond(self, embedded: Floats) -> list[Floats]:
        """Orthonormal short vectors for whatever these add to Q."""
        found: list[Floats] = []
        for column in embedded:
            rest = self.rest_of(column)
            for vector in found * 2:  # Twice, for what the first round leaves through rounding.
                rest = rest - vector * (rest @ vector)
            if norm(rest) > SPANNED * norm(column):
                found.append(rest / norm(rest))
        return found

    def rest_of(self, embedded: Floats) -> Floats:
        """What Q leaves of a short vector."""
        return np.append(np.zeros(self.basis.rank), embedded[self.basis.rank :])

    def spans_constant(self) -> bool:
        return self.has_constant or not self.beyond(self.embed(lambda block: np.ones((1, len(block.y)))))


def leverages(rows: Floats, condition: float) -> Floats:
    """The leverages of some rows of Q. Exactly 1 where the difference is rounding."""
    leverage = np.einsum("ij,ij->i", rows, rows)
    return np.where(leverage > 1 - max(1e-12, 100 * EPSILON * condition), 1.0, leverage)


def _triangle(top: Floats, bottom: Floats) -> Floats:
    """The R factor of the two matrices stacked."""
    return np.asarray(np.linalg.qr(np.vstack([top, bottom]), mode="r"))
