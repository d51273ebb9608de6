"""Least squares on many dummy variables, without their columns.

The effect with most levels is eliminated exactly, by means. The others are solved for by conjugate gradients on what
that leaves, the Schur complement. If the groups are so poorly linked that this is slow, the complement is also sparse
enough to factorise.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from math import ceil
from typing import Any

import numpy as np
import scipy
from scipy import sparse

from app.arrays import Floats, Ints
from app.engine.supervision import checkpoint
from app.engine.threads import map_partitions
from app.lazy import lazy
from app.stats.likelihood.newton import NotConverged

_TOLERANCE = 1e-12
_QUICK_STEPS, _MOST_STEPS = 40, 20_000
_MOST_ENTRIES = 20_000_000
_MOST_DENSE_LEVELS = 3000
_WORTH_THREADS = 200_000
_COLUMNS_A_TASK = 6


@dataclass(frozen=True)
class Dummies:
    """Each effect's level for each row, from 0 and with none unused."""

    codes: list[Ints]
    weights: Floats | None

    def absorb(self, columns: Floats) -> list[Floats]:
        """Takes from the (m, n) columns, in place, what the effects explain. Returns each effect's (m, levels)."""
        first, *others = (self.codes[at] for at in self._order)
        for_each: Callable[..., Any] = map_partitions if columns.size > _WORTH_THREADS else map

        def by_means(column: Floats) -> tuple[Floats, list[Floats], float]:
            weighted = self._weighted(column)
            means, square = np.bincount(first, weighted) / self._totals, float(weighted @ column)
            column -= means[first]
            weighted = self._weighted(column)
            return means, [np.bincount(codes, weighted).astype(float) for codes in others], square

        means, sums, squares = zip(*for_each(by_means, list(columns)), strict=True)
        effects = [np.array(means)]
        if others:
            rest = self._solve(np.array([np.concatenate(parts) for parts in sums]).T, np.array(squares))
            changes = [-(self._shared @ rest).T / self._totals, *np.split(rest.T, self._starts[1:-1], axis=1)]

            def take_out(at: int) -> None:
                for codes, change in zip([first, *others], changes, strict=True):
                    columns[at] -= np.ascontiguousarray(change[at])[codes]

            list(for_each(take_out, range(len(columns))))
            effects = [effects[0] + changes[0], *changes[1:]]
        return [effects[self._order.index(at)] for at in range(len(effects))]

    def rank(self) -> tuple[int, bool]:
        """How many coefficients the effects amount to, and whether that is exact and not just an upper bound."""
        sizes, order = self._sizes, self._order
        if len(order) > 2 and self._starts[-1] <= _MOST_DENSE_LEVELS and self._complement is not None:
            scale = self._own.diagonal() ** -0.5
            scaled = self._complement.toarray() * scale * scale[:, None]
            is_void = scaled.diagonal().max() < 1e-10
            return sizes[order[0]] + (0 if is_void else int(scipy.linalg.lapack.dpstrf(scaled, tol=1e-10)[2])), True
        # Two effects share one constant in each set of rows that they link (Abowd, Creecy and Kramarz 2002).
        shared = dict.fromkeys(order, 0)
        for earlier, later in combinations(order, 2):
            links = self._shared if len(order) == 2 else self._cross(self.codes[earlier], self.codes[later])
            shared[later] = max(shared[later], _count_linked_sets(links))
        return sum(sizes) - sum(shared.values()), len(order) < 3

    @lazy
    def _sizes(self) -> list[int]:
        return [int(codes.max()) + 1 for codes in self.codes]

    @lazy
    def _order(self) -> list[int]:
        """The effects from most levels to fewest."""
        return sorted(range(len(self.codes)), key=lambda at: -self._sizes[at])

    @lazy
    def _starts(self) -> list[int]:
        """Where each of the other effects begins among all their levels, and where the last one ends."""
        return [0, *np.cumsum([self._sizes[at] for at in self._order[1:]], dtype=int).tolist()]

    @lazy
    def _totals(self) -> Floats:
        return np.bincount(self.codes[self._order[0]], self.weights).astype(float)

    @lazy
    def _shared(self) -> Any:
        """The weight that each level of the largest effect shares with each level of the others."""
        first, *others = (self.codes[at] for at in self._order)
        return sparse.hstack([self._cross(first, codes) for codes in others], format="csr")

    @lazy
    def _own(self) -> Any:
        """The weighted cross-products of the dummies of all effects but the largest."""
        others = [self.codes[at] for at in self._order[1:]]

        def block(a: Ints, b: Ints) -> Any:
            return sparse.diags_array(np.bincount(a, self.weights).astype(float)) if a is b else self._cross(a, b)

        return sparse.block_array([[block(a, b) for b in others] for a in others], format="csr")

    @lazy
    def _complement(self) -> Any:
        """The Schur complement written out; None if it might be too large."""
        if min(np.square(np.diff(self._shared.indptr), dtype=float).sum(), self._starts[-1] ** 2) > _MOST_ENTRIES:
            return None
        return (self._own - self._shared.T @ (sparse.diags_array(1 / self._totals) @ self._shared)).tocsr()

    def _cross(self, a: Ints, b: Ints) -> Any:
        return sparse.csr_array((self._weighted(np.ones(len(a))), (a, b)))

    def _weighted(self, values: Floats) -> Floats:
        return values if self.weights is None else values * self.weights

    def _solve(self, sums: Floats, squares: Floats) -> Floats:
        """The other effects (levels, m), from their sums of columns whose weighted squares are these."""
        diagonal, enough = self._own.diagonal()[:, None], _TOLERANCE**2 * squares

        def by_diagonal(rest: Floats) -> Floats:
            return np.asarray(rest / diagonal)

        def quickly(some: Ints) -> tuple[Floats, Floats, bool]:
            found, rest = np.zeros((len(sums), len(some))), np.ascontiguousarray(sums[:, some])
            return found, rest, self._descend(found, rest, enough[some], by_diagonal, _QUICK_STEPS)

        # Each column settles on its own, so a few can be solved for on each thread.
        few = np.array_split(np.arange(len(squares)), ceil(len(squares) / _COLUMNS_A_TASK))
        for_each: Callable[..., Any] = map_partitions if self._shared.nnz > _WORTH_THREADS else map
        solutions, rests, settled = zip(*for_each(quickly, few), strict=True)
        solution, sums = np.hstack(solutions), np.hstack(rests)
        if not all(settled):
            precondition = self._factorised or by_diagonal
            if not self._descend(solution, sums, enough, precondition, _MOST_STEPS):
                raise NotConverged
        return solution

    def _descend(
        self, solution: Floats, rest: Floats, enough: Floats, precondition: Callable[[Floats], Floats], steps: int
    ) -> bool:
        """Conjugate gradients (Hestenes and Stiefel 1952), in place and for all columns at once. True once settled."""
        direction, last, diagonal = np.zeros_like(rest), np.ones(rest.shape[1]), self._own.diagonal()[:, None]
        for _ in range(steps):
            checkpoint()
            if not (unsettled := (rest * rest / diagonal).sum(axis=0) > enough).any():
                return True
            guess = precondition(rest)
            size = np.einsum("ij,ij->j", rest, guess)
            direction = np.where(unsettled, guess + direction * (size / last), 0)
            image = self._own @ direction - self._shared.T @ (self._shared @ direction / self._totals[:, None])
            length = np.where(unsettled, size / np.einsum("ij,ij->j", direction, image), 0)
            solution += length * direction
            rest -= length * image
            last = size
        return False

    @lazy
    def _factorised(self) -> Callable[[Floats], Floats] | None:
        """Solves with the complement, made just regular. None if its factors might be too large."""
        if self._complement is None:
            return None
        matrix = (self._complement + sparse.diags_array(1e-9 * self._own.diagonal())).tocsr()
        order = scipy.sparse.csgraph.reverse_cuthill_mckee(matrix, symmetric_mode=True)
        matrix, back = matrix[order][:, order], np.argsort(order)
        # The factors fill no more than lies between each row's first entry and the diagonal.
        widths = np.arange(len(order)) - np.minimum.reduceat(matrix.indices, matrix.indptr[:-1])
        if widths.sum() > _MOST_ENTRIES or np.square(widths, dtype=float).sum() > 200 * _MOST_ENTRIES:
            return None
        factors = scipy.sparse.linalg.splu(matrix.tocsc(), permc_spec="NATURAL", diag_pivot_thresh=0)
        return lambda rest: np.asarray(factors.solve(rest[order])[back])


def _count_linked_sets(links: Any) -> int:
    """The connected components of the graph whose nodes are a sparse matrix's rows, and then its columns."""
    rows, columns = links.shape
    starts = np.pad(links.indptr, (0, columns), mode="edge")
    graph = sparse.csr_array((links.data, links.indices + rows, starts), shape=(rows + columns,) * 2)
    return int(scipy.sparse.csgraph.connected_components(graph, directed=False)[0])
