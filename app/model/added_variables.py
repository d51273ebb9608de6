"""Added-variable plots: each column against the response, with the other columns taken out of both."""

from __future__ import annotations

from functools import partial
from math import isfinite
from typing import TYPE_CHECKING

import numpy as np

from app.arrays import Floats
from app.model.charts import MOST_PANELS, Chart, Line, Panel
from app.stats.linalg.basis import Basis
from app.stats.linalg.blocks import Block, Blocks

if TYPE_CHECKING:
    from app.model.fitted import Fitted


def added_variables(fitted: Fitted, blocks: Blocks, basis: Basis) -> Chart:
    """The blocks have the working weights, and are orthonormal in the basis."""
    model, panels = fitted.model, []
    first, values = int(model.design.intercept), model.estimates.coefficients
    shown = [
        (at, row)
        for at, row in zip(basis.kept[first:], basis.to_estimates[first:], strict=True)
        if isfinite(values[at])
    ]
    for column, direction in shown[: MOST_PANELS + 1]:
        x = blocks.stack(partial(_along, basis, direction / (direction @ direction)))
        ends, name = np.array([x.min(), x.max()]), model.design.names[column]
        points = x, fitted.each_row.residuals + values[column] * x
        panels.append(
            Panel(name, model.kind.left_side(model.spec, model.design), [Line(ends, values[column] * ends)], points)
        )
    weighted = " Each row is scaled by the root of its weight." if fitted.each_row.weights is not None else ""
    return Chart(panels, f"The other terms are taken out of both axes, so each slope is a coefficient.{weighted}")


def _along(basis: Basis, direction: Floats, block: Block) -> Floats:
    return np.asarray(basis.rows_of(block) @ direction)
