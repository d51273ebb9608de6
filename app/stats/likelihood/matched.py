"""The exact conditional likelihood of matched sets: the chance of each set's cases, given how many it has.

It follows the recursion of Gail, Lubin and Rubinstein (1981) over a set's rows, in logs, for many sets at once.
"""

from dataclasses import dataclass
from math import inf
from typing import Self

import numpy as np

from app.arrays import Floats, Ints
from app.engine.supervision import checkpoint
from app.engine.threads import map_partitions
from app.stats.likelihood.concave import Derivatives

_CELLS_AT_ONCE = 2**20


@dataclass(frozen=True)
class _Batch:
    """Sets of one size. Where cases are the majority, the controls are counted instead, with the signs reversed."""

    rows: Ints  # (size, sets)
    counts: Ints  # How many rows each set chooses.
    signs: Floats


@dataclass(frozen=True)
class MatchedSets:
    y: Floats
    batches: list[_Batch]

    @classmethod
    def of(cls, sets: Ints, y: Floats, width: int) -> Self:
        """`sets` numbers each row's set from 0. Sets with only one outcome say nothing, and are left out."""
        sizes, cases = np.bincount(sets), np.bincount(sets, y).astype(np.intp)
        counts, starts = np.minimum(cases, sizes - cases), np.cumsum(sizes) - sizes
        order, batches = np.argsort(sets, kind="stable"), []
        for size in np.unique(sizes[counts > 0]).tolist():
            alike = np.flatnonzero((sizes == size) & (counts > 0))
            alike = alike[np.argsort(counts[alike], kind="stable")]
            cells = len(alike) * size * (counts[alike[-1]] + 1) * (width + 1)
            for some in np.array_split(alike, min(len(alike), 1 + cells // _CELLS_AT_ONCE)):
                signs = np.where(counts[some] == cases[some], 1.0, -1.0)
                batches.append(_Batch(order[starts[some] + np.arange(size)[:, None]], counts[some], signs))
        return cls(y, batches)

    @property
    def steps(self) -> int:
        """The steps of the recursion in all."""
        return sum(len(batch.rows) * int(batch.counts.sum()) for batch in self.batches)

    def derivatives(self, x: Floats, eta: Floats) -> Derivatives:
        log_likelihood, chances, information = self.at(x, eta)
        return Derivatives(log_likelihood, (self.y - chances) @ x, information)

    def at(self, x: Floats, eta: Floats) -> tuple[float, Floats, Floats]:
        """The log-likelihood, each row's chance of being among its set's cases, and the information."""
        log_likelihood, chances, information = 0.0, self.y.copy(), np.zeros((x.shape[1],) * 2)
        found = map_partitions(lambda own: _recursion(x[own.rows], eta[own.rows] * own.signs, own.counts), self.batches)
        for batch, (log_totals, chosen, own) in zip(self.batches, found, strict=True):
            observed = np.where(batch.signs > 0, self.y[batch.rows], self.y[batch.rows] - 1)
            log_likelihood += float(np.sum(observed * eta[batch.rows]) - log_totals.sum())
            chances[batch.rows] = np.where(batch.signs > 0, chosen, 1 - chosen)
            information += own
        return log_likelihood, chances, information


def _recursion(x: Floats, eta: Floats, counts: Ints) -> tuple[Floats, Floats, Floats]:
    """Each set's log of the sum over its choices of `counts` rows, each row's chance to be chosen, and the information.

    `x` has the shape (size, sets, columns). A state is the number of rows chosen so far.
    """
    (size, sets, width), most = x.shape, int(counts.max())
    log_totals, means = np.full((most + 1, sets), -inf), np.zeros((most + 1, sets, width))
    log_totals[0] = 0
    # For each row and state: the chance that the row is chosen, and what that adds to the sum of x.
    shares, gaps = np.empty((size, most, sets)), np.empty((size, most, sets, width))
    for row in range(size):
        checkpoint()
        with_row = log_totals[:-1] + eta[row]
        log_totals[1:] = np.logaddexp(log_totals[1:], with_row)
        shares[row] = np.where(with_row > -inf, np.exp(with_row - log_totals[1:]), 0)
        gaps[row] = means[:-1] + x[row] - means[1:]
        means[1:] += shares[row, ..., None] * gaps[row]
    # Going back gives the chance of passing through each state, which weights the variance that is added there.
    visits, chosen = (np.arange(1, most + 1)[:, None] == counts).astype(float), np.empty((size, sets))
    for row in reversed(range(size)):
        taken = visits * shares[row]
        chosen[row] = taken.sum(axis=0)
        gaps[row] *= np.sqrt(taken * (1 - shares[row]))[..., None]
        visits -= taken
        visits[:-1] += taken[1:]
    spread = gaps.reshape(size * most * sets, width)
    return log_totals[counts, np.arange(sets)], chosen, spread.T @ spread
