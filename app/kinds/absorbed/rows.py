"""Leaving out the rows that absorbed effects fit exactly, and which so say nothing about the slopes."""

from dataclasses import replace

import numpy as np

from app.engine.supervision import checkpoint
from app.errors import Problem
from app.formula.evaluate import Scope
from app.formula.selection import group_labels
from app.formula.syntax import Node
from app.notices import about_rows
from app.schemas.base import Notice
from app.tables.column import Column, Frame


def without_idle_rows(
    scope: Scope, groupings: list[Node], counts: Node | None
) -> tuple[Frame, list[Column], list[Notice]]:
    """The other rows, their level of each absorbed effect, and a warning for those that went.

    A row goes if it is alone in a level, or if the `counts` in its level are all zero. That may leave others so.
    """
    frame = scope.frame
    groups = [group_labels(node, scope) for node in groupings]
    codes = [group.values.astype(np.intp) for group in groups]
    y = None if counts is None else replace(scope, learnt={}).variable(counts).values
    alone, zeros = np.zeros((2, len(frame)), dtype=bool)
    left = np.arange(len(frame))
    while True:
        checkpoint()
        count = len(left)
        for levels in codes:
            if y is not None and y.ndim == 1:
                own = levels[left]
                zeros[left[np.bincount(own, y[left] != 0)[own] == 0]] = True
                left = left[~zeros[left]]
            own = levels if len(left) == len(levels) else levels[left]
            if (is_single := np.bincount(own) == 1).any():
                alone[left[is_single[own]]] = True
                left = left[~alone[left]]
        if len(left) == count:
            break
    if len(left) == len(frame):
        return frame, groups, []
    if not len(left):
        raise Problem("too_few_rows", "The absorbed effects fit every row exactly: each is alone in a level, or zero.")
    why = "no other row shares their level of an absorbed effect, so they say nothing about the slopes."
    warnings = about_rows("singletons_dropped", frame.rows[alone], f"{alone.sum():,} in all were left out, as {why}")
    why = "their level of an absorbed effect has only zeros, so that its estimate is minus infinity."
    warnings += about_rows("separation", frame.rows[zeros], f"{zeros.sum():,} in all were left out, as {why}")
    return frame.take(left), [group.take(left).without_unused_levels() for group in groups], warnings
