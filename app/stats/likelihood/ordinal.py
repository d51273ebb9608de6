"""The cumulative link model (McCullagh 1980): P(y <= j) = F(threshold_j - eta).

A point holds the coefficients and then the thresholds. A block's y is each row's level, from 0.
"""

from math import inf, nan

import numpy as np

from app.arrays import Floats
from app.stats.grouped import sums_by_code
from app.stats.likelihood.concave import Derivatives
from app.stats.likelihood.links import FittedMean, Link
from app.stats.linalg.blocks import Block


def derivatives(link: Link, point: Floats, block: Block) -> Derivatives:
    x, cuts = block.x, len(point) - block.x.shape[1]
    levels, weights = block.y.astype(np.intp), 1.0 if block.weights is None else block.weights
    chances, upper, lower = _observed(link, point, block)
    rise, fall = upper.slope / chances, lower.slope / chances
    # The information about the upper cut's predictor, the lower cut's, and both.
    above, below, both = (
        weights * rise * (rise - upper.bend),
        weights * fall * (fall + lower.bend),
        -weights * rise * fall,
    )

    def by_threshold(of_upper: Floats, of_lower: Floats) -> Floats:
        return np.asarray(np.bincount(levels, of_upper, cuts + 1)[:-1] + np.bincount(levels, of_lower, cuts + 1)[1:])

    neighbours = np.bincount(levels, both, cuts + 1)[1:-1]
    of_thresholds = np.diag(by_threshold(above, below)) + np.diag(neighbours, 1) + np.diag(neighbours, -1)
    mixed = -sums_by_code(levels, x, cuts + 1, above + both)[:-1] - sums_by_code(levels, x, cuts + 1, below + both)[1:]
    return Derivatives(
        float(np.sum(weights * np.log(chances))),
        np.concatenate([weights * (fall - rise) @ x, by_threshold(weights * rise, -weights * fall)]),
        np.block([[(x.T * (above + below + 2 * both)) @ x, mixed.T], [mixed, of_thresholds]]),
    )


def scores(link: Link, point: Floats, block: Block) -> Floats:
    """Each row's gradient. Shape (rows, parameters)."""
    chances, upper, lower = _observed(link, point, block)
    cuts, levels = np.arange(len(point) - block.x.shape[1]), block.y[:, None]
    by_threshold = (levels == cuts) * upper.slope[:, None] - (levels == cuts + 1) * lower.slope[:, None]
    rows = np.hstack([block.x * (lower.slope - upper.slope)[:, None], by_threshold])
    return np.asarray(rows * ((1.0 if block.weights is None else block.weights) / chances)[:, None])


def unconstrained_derivatives(link: Link, point: Floats, block: Block) -> Derivatives:
    """The score and the expected information of the model in which each cut has its own [1 | x] coefficients."""
    width = block.x.shape[1]
    predictors = point[width:, None] - block.x @ point[:width] - block.offset
    x, chances, slopes = (
        np.column_stack([np.ones(len(block.y)), block.x]),
        chances_of(link, predictors),
        link.at(predictors).slope,
    )
    chances, weights = np.maximum(chances, 1e-300), 1.0 if block.weights is None else block.weights
    information = np.zeros((len(predictors), width + 1) * 2)
    for cut, slope in enumerate(slopes):
        information[cut, :, cut] = (x.T * (weights * slope**2 * (1 / chances[cut] + 1 / chances[cut + 1]))) @ x
        if cut:
            shared = (x.T * (-weights * slope * slopes[cut - 1] / chances[cut])) @ x
            information[cut, :, cut - 1] = information[cut - 1, :, cut] = shared
    shares = (block.y == np.arange(len(chances))[:, None]) / chances
    gradient = (weights * slopes * (shares[:-1] - shares[1:]) @ x).ravel()
    return Derivatives(nan, gradient, information.reshape(len(gradient), -1))


def chances_of(link: Link, predictors: Floats) -> Floats:
    """From each cut's predictor, (cuts, rows), to each level's chance, (cuts + 1, rows)."""
    ends = np.pad(predictors, ((1, 1), (0, 0)), constant_values=((-inf, inf), (0, 0)))
    return _between(link.at(ends[1:]), link.at(ends[:-1]))


def _observed(link: Link, point: Floats, block: Block) -> tuple[Floats, FittedMean, FittedMean]:
    """The chance of each row's own level, and the distribution function at the cuts above and below it."""
    width, levels = block.x.shape[1], block.y.astype(np.intp)
    eta, ends = block.x @ point[:width] + block.offset, np.concatenate([[-inf], point[width:], [inf]])
    upper, lower = link.at(ends[levels + 1] - eta), link.at(ends[levels] - eta)
    return _between(upper, lower), upper, lower


def _between(upper: FittedMean, lower: FittedMean) -> Floats:
    """The difference is taken in the smaller tail, which has the digits."""
    return np.where(lower.value > 0.5, lower.complement - upper.complement, upper.value - lower.value)
