"""Weights and counts of rows."""

import numpy as np

from app.arrays import Floats, Ints
from app.engine.supervision import checkpoint
from app.errors import Problem, name_rows, quote
from app.formula.evaluate import Scope
from app.formula.syntax import Node
from app.settings import Limits
from app.tables.column import Frame


def weights_of(node: Node, scope: Scope) -> Floats:
    """Each row's weight, which is not negative."""
    name = node.value if node.kind == "name" else node.text
    if (weights := scope.variable(node).numbers(name)).ndim > 1:
        raise node.refuse("the weights must be one column.")
    _check_weights(name, weights, scope.frame.rows)
    return weights


def repeats(name: str, frame: Frame, limits: Limits) -> Ints:
    """Each row's position, as often as the column `name` counts it; once where that is missing."""
    counts = np.nan_to_num(frame.columns[name].numbers(name), nan=1)
    _check_weights(name, counts, frame.rows)
    if len(broken := frame.rows[counts % 1 > 0]):
        detail = f"The counts in {quote(name)} are not whole in {name_rows(broken)}. For precisions, send `weights`."
        raise Problem("invalid_weights", detail, column=name, rows=broken)
    cells = int(min(counts.sum(), 1e30)) * len(frame.columns)
    limits.check("max_cells", cells, "cells in the rows repeated", "Send so many as `weights`, or in cbind(yes, no).")
    checkpoint(cells=cells)
    return np.repeat(np.arange(len(counts)), counts.astype(np.intp))


def _check_weights(name: str, weights: Floats, rows: Ints) -> None:
    if len(negative := rows[weights < 0]):
        detail = f"The weights in {quote(name)} are negative in {name_rows(negative)}. Use zero to leave a row out."
        raise Problem("invalid_weights", detail, column=name, rows=negative)
