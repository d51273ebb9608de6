"""Maximum likelihood by iteratively reweighted least squares, one pass over the rows for each step.

Each pass sums its cross-products in the coordinates that the pass before made orthonormal. The sum is then near the
identity, so no digits are lost to it, however ill-conditioned the design or uneven the weights. Many rows of a
well-conditioned design are summed as they stand, which is quicker.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.linalg import LinAlgError, cholesky, solve_triangular

from app.arrays import Floats
from app.stats.likelihood.family import Family
from app.stats.likelihood.links import FittedMean
from app.stats.likelihood.newton import Maximum, NotConverged, Step, minimise
from app.stats.linalg import gram
from app.stats.linalg.basis import Basis
from app.stats.linalg.blocks import Block, Blocks
from app.stats.linalg.compact import Matrix, cross_products
from app.stats.linalg.gram import keeps_digits
from app.stats.linalg.qr import Provenance, factorise
from app.stats.moments import EPSILON


@dataclass(frozen=True)
class Likelihood:
    """A family's likelihood, as a function of the coefficients of a design's kept and centred columns."""

    blocks: Blocks
    basis: Basis
    family: Family

    def eta(self, block: Block, centred: Floats) -> Floats:
        return self.change(block, centred) + block.offset

    def change(self, block: Block, step: Floats) -> Floats:
        """What a step in the coefficients adds to each row's eta."""
        return self.basis.centre(block.matrix) @ step

    def largest_change(self, step: Floats) -> float:
        return self.blocks.reduce(lambda block: float(np.abs(self.change(block, step)).max()), max)

    def mean(self, block: Block, centred: Floats) -> FittedMean:
        return self.family.link.at(self.eta(block, centred))

    def maximise(self, start: Floats, directions: Floats | None = None, *, is_finite: bool = False) -> Maximum:
        """The best point, or the best that (k, m) `directions` reach from `start`. Raises `NotConverged`.

        `is_finite` says that the rows are known not to be separated.
        """
        may_creep = self.family.distribution.is_discrete and not (is_finite or self.family.link.is_power)
        deviance = _Deviance(self, self.basis.whitening if directions is None else directions)
        return minimise(deviance, start, may_creep=may_creep)

    def basis_at(self, centred: Floats) -> Basis:
        """The basis of the same columns under the working weights at these coefficients."""

        def weigh(block: Block, x: Matrix) -> tuple[Floats]:
            return (self.family.working_weights(self.family.link.at(x @ centred + block.offset), block.weights),)

        basis = self.basis
        for _ in range(3):
            inverse = inverse_root(self._information(weigh, basis.whitening, leeway=1)[0])
            basis = basis.transformed(inverse)
            if np.linalg.cond(inverse, 1) < 1e3:  # Otherwise the sum lost digits, which another pass restores.
                break
        return basis

    def sums(self, centred: Floats, directions: Floats) -> tuple[float, Floats, Floats, float, float]:
        """The deviance; the score and the information along the directions; a step's rounding; the rows' size."""
        family = self.family

        def weigh(block: Block, x: Matrix) -> tuple[Floats, float, Floats, float, float]:
            eta = x @ centred + block.offset
            mean = family.link.at(eta)
            weights, residuals = family.working_weights(mean, block.weights), family.working_residuals(block.y, mean)
            # Observed information makes the steps Newton's. Where it is negative, a little of the expected stands in.
            observed = weights * np.maximum(family.observed_share(mean, residuals), 1e-3)
            sizes = eta * eta + (0 if family.link.is_power else 1)
            rounding = (4 * EPSILON * self.basis.condition) ** 2 * float(weights @ sizes)
            # The unit of a quasi family's deviance is that of its response, and of any family's that of its weights.
            units = block.y if family.is_quasi else np.ones(len(eta))
            total = float(units.sum() if block.weights is None else units @ block.weights)
            return observed, family.deviance(block.y, mean, block.weights), (weights * residuals) @ x, rounding, total

        # A step needs only a few digits of the information.
        information, deviance, score, rounding, total = self._information(weigh, directions, leeway=1e4)
        return deviance, score @ directions, information, rounding, total

    def _information(
        self, weigh: Callable[[Block, Matrix], tuple[Any, ...]], directions: Floats, leeway: float
    ) -> tuple[Any, ...]:
        """X'WX along the directions. `weigh` gives a block's weights, and then anything else that is to be summed."""

        def as_they_stand(block: Block) -> tuple[Any, ...]:
            weights, *others = weigh(block, x := self.basis.centre(block.matrix))
            return cross_products(x, weights), *others

        def along_directions(block: Block) -> tuple[Any, ...]:
            weights, *others = weigh(block, x := self.basis.centre(block.x))
            rows = directions.T @ x.T
            rows *= np.sqrt(weights)
            return rows @ rows.T, *others

        squares = np.diag(self.basis.spreads[self.basis.kept] ** 2)
        if self.blocks.height > gram.MANY_ROWS and keeps_digits(squares, self.basis.whitening, np.ones(1), leeway):
            products, *others = self.blocks.sum(as_they_stand)
            information = directions.T @ products @ directions
            # A step out of the family's range has no information, and is refused by its deviance.
            if not np.isfinite(products).all() or keeps_digits(products, directions, np.diag(information), leeway):
                return information, *others
        return self.blocks.sum(along_directions)


class _Deviance:
    def __init__(self, likelihood: Likelihood, directions: Floats) -> None:
        self._likelihood, self._directions = likelihood, directions
        self._is_discrete = likelihood.family.distribution.is_discrete
        self.settled = 1e-11 if self._is_discrete else 1e-17

    def move_to(self, point: Floats) -> float:
        self._sums = self._likelihood.sums(point, self._directions)
        return self._sums[0]

    def step(self) -> Step:
        deviance, score, information, rounding, size = self._sums
        inverse, rows = inverse_root(information), self._likelihood.blocks.height
        self._directions, move = self._directions @ inverse, score @ inverse
        unit = min(size / rows or 1, 1) if self._is_discrete else deviance / rows
        return Step(self._directions @ move, float(move @ move), unit, rounding)


def begin(
    blocks: Blocks, family: Family, mean: float, *, intercept: bool, provenance: Provenance | None = None
) -> tuple[Likelihood, Floats]:
    """The likelihood, and coefficients to start from: those nearest to the responses, or else to a constant.

    `mean` is that of the responses, with zero for a negative one.
    """
    rows = blocks.height

    def eta(block: Block) -> Floats:
        return family.starting_eta(block.y, mean, rows)

    def nearest(target: Callable[[Block], Floats]) -> tuple[Likelihood, Floats]:
        aimed = blocks.changed(lambda block: replace(block, y=target(block) - block.offset))
        qr = factorise(aimed, intercept=intercept, provenance=provenance)
        centred = qr.basis.whitening @ qr.whitened
        centred[:1] += qr.y_center
        return Likelihood(blocks, qr.basis, family), centred

    likelihood, centred = nearest(eta)
    if family.link.is_power and not all(blocks.map(lambda b: family.allows(likelihood.mean(b, centred).value))):
        largest = blocks.reduce(lambda block: float(eta(block).max()), max)
        return nearest(lambda block: np.full(len(block.y), largest))
    return likelihood, centred


def inverse_root(information: Floats) -> Floats:
    """The upper triangular U for which U' information U is the identity."""
    try:
        return np.asarray(solve_triangular(cholesky(information), np.eye(len(information))))
    except (LinAlgError, ValueError):
        raise NotConverged from None
