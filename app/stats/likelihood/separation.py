"""Finding the rows that a fit can predict ever more exactly by letting coefficients run to infinity.

It is a linear programme (Konis 2007; Correia, Guimarães and Zylkin 2019): is there a direction that moves some rows
toward their edge of the range, and no row in any other way?
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy

from app.arrays import Floats, Mask
from app.engine.stream import Stream
from app.engine.supervision import checkpoint
from app.stats.linalg.basis import Basis
from app.stats.linalg.blocks import Block, Blocks
from app.stats.linalg.qr import factorise
from app.stats.moments import norms

_MARGIN = 1e-9
_ROWS_AT_ONCE, _MOST_CELLS_KEPT = 500, 30_000_000
_OPTIONS: dict[str, str | float] = {
    "output_flag": False,
    "presolve": "off",
    "threads": 1,
    "primal_feasibility_tolerance": _MARGIN / 10,
}


def find_separated(
    blocks: Blocks, basis: Basis, edges: Callable[[Block], Floats], *, intercept: bool
) -> Callable[[Block], Mask]:
    """The test of which rows are separated.

    `edges` gives -1 or 1 for each row that may be, toward which it would move, and 0 for the others.
    """
    fixed = None
    if not all(blocks.map(lambda block: edges(block).all())):
        others = blocks.changed(lambda block: replace(block, weights=(edges(block) == 0).astype(float)))
        fixed = factorise(others, intercept=intercept).basis

    def freedoms(block: Block) -> Floats:
        """How each suspect moves toward its edge, in the directions that leave the other rows still."""
        signs = edges(block)
        x, signs = block.x[signs != 0], signs[signs != 0, None]
        if fixed is None:
            return basis.whiten(x) * signs
        return fixed.departures(x - fixed.center, fixed.whiten(x))[:, np.isin(fixed.aliased, basis.kept)] * signs

    def scaled(block: Block) -> Floats:
        rows = freedoms(block) / np.maximum(units, 1e-300)
        return np.asarray(rows / np.maximum(norms(rows, axis=1), 1e-300)[:, None])

    def is_separated(block: Block) -> Mask:
        found = edges(block) != 0
        found[found] = _moved(scaled(block), directions)
        return np.asarray(found)

    units = blocks.reduce(lambda block: np.abs(freedoms(block)).max(axis=0, initial=0), np.maximum)
    is_small = blocks.fits_in_memory and blocks.height * len(units) <= _MOST_CELLS_KEPT
    directions = _directions(replace(blocks, fits_in_memory=is_small).kept(scaled)) if len(units) else []
    return is_separated


def _directions(rows: Stream[Floats]) -> list[Floats]:
    """Directions that together give a positive product to every row that can have one while none is negative."""
    found: list[Floats] = []
    while True:
        # A row that has been moved binds no later direction, as enough of the earlier one can be added to that.
        rows = rows.kept(partial(_unmoved, directions=found[-1:]))
        if (direction := _best_direction(rows)) is None:
            return found
        found.append(direction)


def _best_direction(rows: Stream[Floats]) -> Floats | None:
    """The direction with the largest sum of products and none below zero; None if it moves no row.

    Only the rows that turn out to bind are handed to the solver.
    """
    total, count = rows.sum(lambda some: (some.sum(axis=0), len(some)))
    if not count:
        return None
    programme, binding = _Programme(total / count), set[bytes]()
    while (direction := programme.solve()) is not None:
        broken = {row.tobytes(): row for row in _most_broken(rows, direction)}
        if not (more := [row for key, row in broken.items() if key not in binding]):
            return direction if any(rows.map(partial(_moves_any, direction))) else None
        binding.update(broken)
        programme.require(np.array(more))
    return None


class _Programme:
    """The direction within the unit cube that gains most. Each solution starts from the one before."""

    def __init__(self, gains: Floats) -> None:
        import highspy  # Few fits need it.

        self._solver, self._statuses = highspy.Highs(), highspy.HighsModelStatus  # type: ignore[no-untyped-call]
        for name, value in _OPTIONS.items():
            self._solver.setOptionValue(name, value)
        self._solver.addVars(len(gains), -np.ones(len(gains)), np.ones(len(gains)))
        self._solver.changeColsCost(len(gains), np.arange(len(gains), dtype=np.int32), -gains)

    def require(self, rows: Floats) -> None:
        """Keeps the direction's product with each of these from going below zero."""
        sparse, count = scipy.sparse.csr_array(rows), len(rows)
        bounds = np.zeros(count), np.full(count, np.inf)
        self._solver.addRows(count, *bounds, sparse.nnz, sparse.indptr[:-1], sparse.indices, sparse.data)

    def solve(self) -> Floats | None:
        """The best direction; None if the solver fails. The solver asks now and then whether the work must stop."""
        reasons: list[Exception] = []

        def stop_if_due(event: Any) -> None:
            try:
                checkpoint()
            except Exception as reason:  # It cannot pass through the solver.
                reasons.append(reason)
                event.interrupt()

        self._solver.cbSimplexInterrupt.subscribe(stop_if_due)
        self._solver.run()
        self._solver.cbSimplexInterrupt.unsubscribe(stop_if_due)
        if reasons:
            raise reasons[0]
        is_solved = self._solver.getModelStatus() == self._statuses.kOptimal
        return np.array(self._solver.getSolution().col_value) if is_solved else None


def _most_broken(rows: Stream[Floats], direction: Floats) -> Floats:
    def worst(some: Floats) -> Floats:
        broken = some[some @ direction < -_MARGIN]
        return np.asarray(broken[np.argsort(broken @ direction)[:_ROWS_AT_ONCE]])

    return rows.reduce(worst, lambda one, other: worst(np.vstack([one, other])))


def _moved(rows: Floats, directions: list[Floats]) -> Mask:
    return np.asarray((rows @ np.reshape(directions, (len(directions), rows.shape[1])).T > 10 * _MARGIN).any(axis=1))


def _moves_any(direction: Floats, rows: Floats) -> bool:
    return bool(_moved(rows, [direction]).any())


def _unmoved(rows: Floats, directions: list[Floats]) -> Floats:
    return np.asarray(rows[rows.any(axis=1) & ~_moved(rows, directions)])
