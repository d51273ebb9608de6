"""A design in memory, in orthonormal coordinates."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.arrays import Floats
from app.errors import Problem
from app.kinds.linear.solution import too_large
from app.observations.observations import Observations
from app.observations.piece import PieceBlock
from app.stats.grouped import sums_by_code
from app.stats.linalg.basis import Basis
from app.stats.linalg.blocks import Block, Blocks, Rows
from app.stats.linalg.projection import Projection
from app.stats.linalg.qr import factorise, factorise_array
from app.stats.moments import DATA_ROUNDING, norms


@dataclass(frozen=True)
class WhiteDesign:
    rows: Observations
    z: Floats  # (rows, k)
    coordinates: Floats  # (k, p) The columns are z times these, plus their `means`.
    means: Floats  # (groups, p)
    basis: Basis

    @classmethod
    def within_groups(cls, rows: Observations, columns: list[int] | None = None) -> Self:
        """The columns less their means in each stratum or set, whose own constant takes the intercept's place."""
        blocks, codes = rows.blocks if columns is None else rows.blocks.columns(columns), rows.whole.group_codes
        x, counts = blocks.stack(lambda block: block.x.T).T.copy(), rows.whole.response.counts
        groups, sizes = int(codes.max()) + 1, norms(x, axis=0)
        if not np.isfinite(sizes).all():
            raise too_large()
        means = np.zeros((groups, x.shape[1]))
        for _ in range(2):  # The second pass takes out what the first has lost to rounding.
            rest = sums_by_code(codes, x, groups, counts) / np.bincount(codes, counts)[:, None]
            x -= rest[codes] if groups > 1 else rest
            means += rest
        x[:, norms(x, axis=0) <= DATA_ROUNDING * sizes] = 0
        basis = factorise_array(x).basis
        return cls(rows, basis.centre(x) @ basis.whitening, basis.coordinates, means, basis)

    @classmethod
    def as_it_is(cls, rows: Observations, columns: list[int] | None = None) -> Self:
        blocks, provenance = rows.blocks, rows.provenance
        if columns is not None:
            blocks, provenance = blocks.columns(columns), provenance.columns(columns)
        try:
            basis = factorise(blocks, intercept=rows.design.intercept, provenance=provenance).basis
        except OverflowError:
            raise too_large() from None
        if not basis.rank:
            raise Problem("too_few_rows", "Every term is zero in the rows used, so there is nothing to estimate.")
        z, centred = blocks.stack(lambda block: basis.whiten(block.x).T).T, basis.coordinates
        return cls(rows, z, centred + centred[:, :1] * basis.center, np.zeros((1, blocks.width)), basis)

    def blocks(self, parameters: int) -> Blocks:
        """The rows of z with their response, in blocks that suit so many parameters."""
        piece, offset = self.rows.whole, self.rows.whole.offset

        def build(rows: Rows, _: int) -> Block:
            weights = None if piece.response.weights is None else piece.response.weights[rows]
            own = offset[rows] if isinstance(offset, np.ndarray) else offset
            return PieceBlock(rows, self.z[rows], piece.response.y[rows], weights, own, piece=piece)

        return Blocks.built(len(self.z), max(parameters, 1), build)

    def span(self) -> Projection:
        """The centred columns, without weights."""
        columns = self.z @ self.coordinates
        blocks = Blocks.built(
            len(columns), columns.shape[1], lambda rows, count: Block(rows, columns[rows], np.zeros(count))
        )
        return Projection(blocks, self.basis, has_constant=False)
