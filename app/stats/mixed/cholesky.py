"""The Cholesky factor L of the random effects' equations, M = Lambda' Z'WZ Lambda + I."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import cholesky, solve_triangular

from app.arrays import Floats
from app.engine.supervision import checkpoint
from app.lazy import lazy

_CELLS_AT_ONCE = 2**22


class Cholesky:
    """Each stage eliminates one grouping, whose part of M is block diagonal. What remains is factorised densely."""

    def __init__(self, scaled_products: Any, stages: list[tuple[int, int]]) -> None:
        """`scaled_products` is M without its identity."""
        checkpoint()
        self.scaled_products, self.stages = scaled_products, stages
        rest, self.log_determinant = scaled_products.tocsr() if stages else scaled_products, 0.0
        self._stages: list[tuple[Any, Any]] = []  # Each has its inverse diagonal part of L, and the part below that.
        for levels, size in stages:
            count, top = levels * size, rest[: levels * size]
            entries, blocks = top[:, :count].tocoo(), np.tile(np.eye(size), (levels, 1))
            blocks[entries.row, entries.col % size] += entries.data
            factors = np.sqrt(blocks)[:, None] if size == 1 else np.linalg.cholesky(blocks.reshape(levels, size, size))
            self.log_determinant += 2 * float(np.log(np.diagonal(factors, axis1=1, axis2=2)).sum())
            inverses = 1 / factors if size == 1 else np.linalg.inv(factors)
            inverse = sparse.bsr_array((inverses, np.arange(levels), np.arange(levels + 1)), (count, count)).tocsr()
            above = inverse @ top[:, count:]
            below = above.T.tocsr()
            rest = rest[count:, count:] - below @ above
            self._stages.append((inverse, below))
        dense = rest.toarray() if sparse.issparse(rest) else rest
        self._tail = cholesky((dense + np.eye(len(dense))).T, lower=True, overwrite_a=True, check_finite=False)
        self.log_determinant += 2 * float(np.log(np.diag(self._tail)).sum())

    def forward(self, right: Floats) -> Floats:
        """Solves L x = right."""
        pieces, rest = self._through_stages(right)
        return np.concatenate([*pieces, solve_triangular(self._tail, rest, lower=True, check_finite=False)])

    def back(self, right: Floats) -> Floats:
        """Solves L' x = right."""
        start = len(right) - len(self._tail)
        found = solve_triangular(self._tail, right[start:], lower=True, trans="T", check_finite=False)
        for inverse, below in reversed(self._stages):
            own = right[start - inverse.shape[0] : start]
            found, start = np.concatenate([inverse.T @ (own - below.T @ found), found]), start - len(own)
        return np.asarray(found)

    def inverse_forms(self, vectors: list[Any]) -> Floats:
        """For k sparse matrices of m rows: each row's a' inverse(M) b, for every two of them. Shape (m, k, k)."""
        count, step = vectors[0].shape[0], max(1, _CELLS_AT_ONCE // max(len(self._tail), 8))
        forms = np.zeros((count, len(vectors), len(vectors)))
        for start in range(0, count, step):
            checkpoint()
            solved = [self._through_stages(own[start : start + step].T.tocsr()) for own in vectors]
            tails = [rest.T @ self._tail_inverse.T for _, rest in solved]
            for i, j in zip(*np.tril_indices(len(vectors)), strict=True):
                staged = sum((a * b).sum(axis=0) for a, b in zip(solved[i][0], solved[j][0], strict=True))
                total = staged + np.einsum("ij,ij->i", tails[i], tails[j])
                forms[start : start + step, i, j] = forms[start : start + step, j, i] = total
        return forms

    def _through_stages(self, right: Any) -> tuple[list[Any], Any]:
        pieces = []
        for inverse, below in self._stages:
            pieces.append(inverse @ right[: inverse.shape[0]])
            right = right[inverse.shape[0] :] - below @ pieces[-1]
        return pieces, right

    @lazy
    def _tail_inverse(self) -> Floats:
        return np.asarray(solve_triangular(self._tail, np.eye(len(self._tail)), lower=True, check_finite=False))


@dataclass(frozen=True)
class Equations:
    """M in a form that can be stored. The errors of effects in different blocks are correlated, and only M has that."""

    width: int
    entries: Floats  # The row, the column and the value of each entry that is not zero. Shape (3, entries).
    stages: Floats  # The levels and the effects of each stage. Shape (stages, 2).

    @classmethod
    def of(cls, factor: Cholesky) -> "Equations":
        own = sparse.coo_array(factor.scaled_products)
        stages = np.array(factor.stages, float).reshape(-1, 2)
        return cls(own.shape[0], np.array([own.row, own.col, own.data], float), stages)

    @lazy
    def factor(self) -> Cholesky:
        checkpoint(cells=self.entries.size + (self.width - self.stages.prod(axis=1).sum()) ** 2)
        matrix = sparse.csr_array((self.entries[2], self.entries[:2].astype(np.intp)), (self.width, self.width))
        return Cholesky(matrix, [(int(levels), int(size)) for levels, size in self.stages])

    def is_valid(self, most_in_a_level: int, most_dense: int) -> bool:
        try:
            levels, sizes = self.stages.T
            are_small = (self.stages >= 1).all() and (sizes <= most_in_a_level).all()
            is_small = are_small and 0 <= self.width - levels @ sizes <= most_dense
            return bool(is_small and np.isfinite(self.entries).all() and np.isfinite(self.factor.log_determinant))
        except (ValueError, IndexError, TypeError):
            return False
