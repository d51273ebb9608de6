"""Finding the rows that a fit can predict ever more exactly by letting coefficients run to infinity.

It is a linear programme (Konis 2007; Correia, Guimarães and Zylkin 2019): is there a direction that moves some rows
toward their edge of the range, and no row in any other way?
"""

import numpy as np
import scipy

from app.arrays import Floats, Mask
from app.engine.supervision import checkpoint
from app.stats.basis import Basis
from app.stats.blocks import Block, Blocks
from app.stats.moments import norms
from app.stats.qr import factorise

_MARGIN = 1e-9
_ROWS_AT_ONCE = 500


def find_separated(blocks: Blocks, basis: Basis, edges: Floats, *, intercept: bool) -> Mask:
    """`edges` is -1 or 1 for each row that may be separated, toward which it would move, and 0 for the others."""
    suspects = edges != 0
    fixed = None
    if not suspects.all():
        fixed = factorise(blocks.with_rows(edges, (~suspects).astype(float)), intercept=intercept).basis

    def freedoms(block: Block) -> Floats:
        """How each suspect moves in the directions that leave the other rows still."""
        x = block.x[suspects[block.rows]]
        if fixed is None:
            return basis.whiten(x).T
        return fixed.departures(x - fixed.center, fixed.whiten(x))[:, np.isin(fixed.aliased, basis.kept)].T

    separated = np.zeros(len(edges), dtype=bool)
    separated[suspects] = _can_be_positive(blocks.stack(freedoms).T * edges[suspects, None])
    return separated


def _can_be_positive(rows: Floats) -> Mask:
    """Which products `rows @ direction` can be above zero while none is below."""
    rows = rows / np.maximum(np.abs(rows).max(axis=0, initial=0), 1e-300)
    rows /= np.maximum(norms(rows, axis=1), 1e-300)[:, None]
    found, open_rows = np.zeros(len(rows), dtype=bool), np.flatnonzero(rows.any(axis=1))
    # A row that has been found binds no later direction, as enough of the earlier one can be added to that.
    while len(open_rows) and (positive := _best_products(rows[open_rows]) > 10 * _MARGIN).any():
        found[open_rows[positive]] = True
        open_rows = open_rows[~positive]
    return found


def _best_products(rows: Floats) -> Floats:
    """With the largest sum and none below zero. Only the rows that turn out to bind are handed to the solver."""
    binding = np.zeros(len(rows), dtype=bool)
    while True:
        checkpoint()
        direction = scipy.optimize.linprog(
            -rows.mean(axis=0),
            A_ub=-rows[binding],
            b_ub=np.zeros(binding.sum()),
            bounds=(-1, 1),
            options={"primal_feasibility_tolerance": _MARGIN / 10},
        ).x
        products = np.zeros(len(rows)) if direction is None else rows @ direction
        if not len(broken := np.flatnonzero((products < -_MARGIN) & ~binding)):
            return products
        binding[broken[np.argsort(products[broken])[:_ROWS_AT_ONCE]]] = True
