"""Durbin and Watson's test that neighbouring residuals are independent."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.arrays import Floats
from app.stats.linalg.basis import Basis
from app.stats.linalg.blocks import Blocks
from app.stats.tests.residual_tests import ResidualTest
from app.stats.tests.tails import normal_p_value, sided


def durbin_watson(blocks: Blocks, basis: Basis) -> ResidualTest | None:
    """Two-sided: exact below 100 rows, else normal with the exact moments. Size: the lag-one autocorrelation.

    The blocks are in time order, and their y is the weighted residual.
    """
    rows, rank = blocks.height, basis.rank
    if rows - rank < 2:
        return None
    steps, squares = blocks.sum(lambda b: (_Steps.of(np.column_stack([basis.rows_of(b), b.y])), b.y @ b.y))
    statistic = float(steps.gram[-1, -1] / squares)
    if rows < 100:
        complete = np.linalg.qr(blocks.stack(lambda block: basis.rows_of(block).T).T, mode="complete")[0]
        residual_space = np.diff(complete[:, rank:], axis=0)
        weights = np.linalg.eigvalsh(residual_space.T @ residual_space) - statistic
        if np.ptp(weights) < 1e-9:
            return None
        p_value = sided(_chance_below_zero(weights), _chance_below_zero(-weights), "two_sided")
    else:
        mean, variance = _moments(steps.gram[:-1, :-1], steps.neighbours[:-1].sum(), rows)
        p_value = normal_p_value((statistic - mean) / np.sqrt(variance))
    return ResidualTest(statistic, float(p_value), 1 - statistic / 2)


@dataclass(frozen=True)
class _Steps:
    """Sums over the differences between a matrix's neighbouring rows. The sums of two stretches can be added."""

    gram: Floats
    neighbours: Floats  # For each column: each difference times the next.
    head: Floats  # The first two rows.
    tail: Floats  # The last two.

    @classmethod
    def of(cls, rows: Floats) -> Self:
        steps = np.diff(rows, axis=0)
        return cls(steps.T @ steps, np.einsum("ij,ij->j", steps[1:], steps[:-1]), rows[:2].copy(), rows[-2:].copy())

    def __add__(self, later: "_Steps") -> "_Steps":
        steps = np.diff(np.vstack([self.tail, later.head]), axis=0)
        seam = steps[len(self.tail) - 1]
        return _Steps(
            self.gram + later.gram + np.outer(seam, seam),
            self.neighbours + later.neighbours + seam * (steps.sum(axis=0) - seam),
            np.vstack([self.head, later.head])[:2],
            np.vstack([self.tail, later.tail])[-2:],
        )


def _moments(gram: Floats, neighbours: float, rows: int) -> tuple[float, float]:
    """Durbin and Watson (1971), through differences of Q, so that nothing n by n is built."""
    df, second = rows - len(gram), 2 * np.trace(gram) - 2 * neighbours
    trace, square_trace = 2 * (rows - 1) - np.trace(gram), 2 * (3 * rows - 4) - 2 * second + np.sum(gram**2)
    return trace / df, 2 * (square_trace - trace**2 / df) / (df * (df + 2.0))


def _chance_below_zero(weights: Floats) -> float:
    """P(sum of weights times independent chi-squares < 0).

    Imhof's (1961) inversion, along a line through the saddle point, which keeps the digits of a tiny tail.
    """
    if weights.min() > -1e-12:
        return 0.0
    line = np.linspace(0, 1, 400)[1:-1] / (2 * weights.min())
    height = -0.5 * np.log1p(-2 * np.outer(line, weights)).sum(axis=1) - np.log(-line)
    saddle, spacing = line[height.argmin()], 0.02
    u = np.arange(0, 50, spacing)
    s = saddle * (1 - 0.2j * np.sinh(u))
    values = (np.exp(-0.5 * np.log(1 - 2 * np.outer(s, weights)).sum(axis=1)) / s * saddle * 0.2 * np.cosh(u)).real
    return float(np.clip((values.sum() - values[0] / 2) * spacing / np.pi, 0, 1))
