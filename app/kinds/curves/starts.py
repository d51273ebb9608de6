"""Starting values for a curve: those that were sent, or the best of a grid."""

from dataclasses import replace

import numpy as np

from app.arrays import Floats
from app.errors import Problem
from app.formula.curve_values import CurveOnRows
from app.formula.curves import self_starting
from app.formula.syntax import Node
from app.formula.terms import Curve
from app.observations.piece import Piece

_MOST_ROWS, _TRIED = 300, 3


def starting_values(curve: Curve, node: Node, piece: Piece) -> list[Floats]:
    """The likeliest first. On a grid of the nonlinear parameters, least squares gives the others."""
    if (function := self_starting(node.bare())) is None or curve.start is not None:
        return [np.array(curve.start)]
    x = np.broadcast_to(piece.scope.value(node.bare().children[0]).numbers(node.text), len(piece))
    if len(finite := np.unique(x[np.isfinite(x)])) < 2:
        raise Problem(
            "too_few_rows", f"{node.bare().children[0].text} has fewer than two values, so it shows no curve."
        )
    usable = np.flatnonzero(~np.isnan(x))
    some = usable[np.argsort(x[usable])[:: 1 + len(usable) // _MOST_ROWS]]
    on_rows = CurveOnRows(curve, replace(piece.scope, frame=piece.frame.take(some)))
    guesses, weights = function.guesses(finite[0], finite[-1]), piece.response.weights
    roots, linear = 1.0 if weights is None else np.sqrt(weights[some]), len(curve.parameters) - len(guesses)
    columns = np.stack(
        [on_rows.values([*unit, *(own[:, None] for own in guesses)]) * roots for unit in np.eye(linear)], 1
    )
    columns, y = np.where(np.abs(columns) < 1e100, columns, 0), piece.response.y[some] * roots
    products = columns @ columns.swapaxes(1, 2)
    steadied = products + np.eye(linear) * (1e-12 * products + 1e-200)
    slopes = np.linalg.solve(steadied, (columns @ y)[..., None])
    losses = np.square(y - (columns * slopes).sum(axis=1)).sum(axis=1)
    return list(np.column_stack([slopes[..., 0], *guesses])[np.argsort(losses)[:_TRIED]])
