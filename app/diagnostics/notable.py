"""The rows that diagnostics name: the most influential, the furthest from the fit, and those of leverage 1."""

from dataclasses import replace

import numpy as np

from app.arrays import Floats
from app.engine.stream import Whole
from app.model.fitted import Fitted
from app.model.linearised import Linearised
from app.observations.piece import piece_of
from app.stats.linalg.projection import leverages
from app.tables.column import Frame
from app.tables.joining import join_frames

MOST_INFLUENTIAL = 20


def notable_rows(fitted: Fitted) -> Fitted:
    """The model with at least those rows in memory."""
    if isinstance(fitted.rows.pieces, Whole):
        return fitted
    model, basis = fitted.model, fitted.model.estimates.basis

    def among(own: Linearised) -> tuple[Frame, Floats]:
        leverage = leverages(basis.rows_of(replace(own.block, weights=own.weights)), basis.condition)
        found = model.kind.influence(model, own, leverage, None)
        return _best(
            piece_of(own.block).frame.take(own.block.rows),
            np.array([found.cooks_distance, found.studentized, leverage]),
        )

    frame, _ = fitted.linearised.reduce(among, lambda a, b: _best(join_frames(a[0], b[0]), np.hstack([a[1], b[1]])))
    return Fitted(model, lambda: Whole(frame), fitted.limits, part_of=fitted)


def _best(frame: Frame, measures: Floats) -> tuple[Frame, Floats]:
    cooks, distances, leverage = np.nan_to_num(np.abs(measures))
    keep = leverage == 1
    keep[distances.argmax()] = True
    firsts = np.flatnonzero(np.diff(frame.rows, prepend=0))  # One copy of a repeated row.
    keep[firsts[np.argpartition(-cooks[firsts], min(MOST_INFLUENTIAL, len(firsts) - 1))[:MOST_INFLUENTIAL]]] = True
    columns = {
        name: own.without_unused_levels() if own.levels else own for name, own in frame.take(keep).columns.items()
    }
    return Frame(frame.rows[keep], columns), measures[:, keep]
