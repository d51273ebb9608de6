"""What a fit says of each of its rows. It follows from the estimates, and so is never stored."""

from dataclasses import dataclass, replace
from math import inf
from typing import Any, Self

import numpy as np

from app.arrays import Floats, Mask
from app.engine.stream import Stream
from app.model.estimates import Estimates
from app.observations.piece import Piece, PieceBlock
from app.stats.likelihood.family import Family
from app.stats.linalg.blocks import Block


@dataclass(frozen=True)
class Linearised:
    """A block of the weighted least-squares problem that the fit solves at its estimates."""

    block: Block  # With the request's weights, or zero for a separated row.
    eta: Floats
    fitted: Floats  # The mean response.
    errors: Floats  # Observed less fitted.
    weights: Floats | None  # The working ones.
    residuals: Floats  # The working residuals times the roots of those weights: for a generalised model, Pearson's.
    deviance_residuals: Floats

    @classmethod
    def joined(cls, piece: Piece, blocks: Stream["Linearised"]) -> Self:
        """All of a piece's blocks as one, without their design."""

        def arrays(own: Linearised) -> list[Floats | None]:
            return [
                own.block.weights,
                own.eta,
                own.fitted,
                own.errors,
                own.weights,
                own.residuals,
                own.deviance_residuals,
            ]

        columns = list(zip(*blocks.map(arrays), strict=True))
        joined: dict[int, Any] = {}  # A linear model has the same array in several places.
        for parts in columns:
            if id(parts[0]) not in joined:
                joined[id(parts[0])] = None if parts[0] is None else np.concatenate(parts)
        prior, *others = (joined[id(parts[0])] for parts in columns)
        no_design = np.empty((len(piece), 0))
        return cls(PieceBlock(slice(None), no_design, piece.response.y, prior, piece.offset, piece=piece), *others)

    @property
    def takes_part(self) -> Mask:
        """Which rows have any weight, as a separated one has not."""
        return np.ones(len(self.eta), dtype=bool) if self.block.weights is None else self.block.weights > 0

    def for_sandwich(self, scale: float) -> Block:
        """The block with the working residuals over `scale` for y, and the working weights."""
        working = self.residuals if self.weights is None else np.nan_to_num(self.residuals / np.sqrt(self.weights))
        return replace(self.block, y=working / scale, weights=self.weights)


def linear_block(estimates: Estimates, block: Block, group_effects: Floats | float = 0.0) -> Linearised:
    # The origin comes off first, so that a response at a large offset keeps its digits.
    explained = estimates.basis.centre(block.matrix) @ estimates.centred + group_effects
    errors = block.y - block.offset - estimates.origin - explained
    if not estimates.covariance.scale > 0:  # The fit is exact, or a robust one is so in most rows.
        errors[np.abs(block.weighted(errors)) <= (100 * estimates.noise or inf)] = 0
    eta, weighted = explained + (estimates.origin + block.offset), block.weighted(errors)
    return Linearised(block, eta, eta, errors, block.weights, weighted, weighted)


def generalised_block(family: Family, block: Block, eta: Floats) -> Linearised:
    distribution, mean, prior = (
        family.distribution,
        family.link.at(eta),
        1.0 if block.weights is None else block.weights,
    )
    errors, fitted = distribution.residuals(block.y, mean), family.link.inverse(eta)
    if block.weights is not None and not block.weights.all():
        errors, fitted = errors * (block.weights > 0), np.where(block.weights > 0, fitted, block.y)
    pearson = errors * np.sqrt(prior / distribution.variance(mean))
    deviance = np.copysign(np.sqrt(prior * np.maximum(distribution.deviances(block.y, mean), 0)), errors)
    return Linearised(block, eta, fitted, errors, family.working_weights(mean, block.weights), pearson, deviance)


def without_rows(block: Block, left_out: Mask) -> Block:
    return replace(block, weights=np.where(left_out, 0.0, 1.0 if block.weights is None else block.weights))


def without_separated(estimates: Estimates, family: Family, block: Block) -> Block:
    """A separated row is at the edge of its range, and rests on a coefficient that the other rows leave open."""
    if not estimates.infinite:
        return block
    basis = estimates.basis
    departures = basis.departures(block.x - basis.center, basis.whiten(block.x))
    left_open = departures[:, np.isin(basis.aliased, estimates.infinite)].any(axis=1)
    return without_rows(block, left_open & (family.distribution.edges(block.y) != 0))
