"""Taking a log or root response back to its column's own units."""

from collections.abc import Callable

import numpy as np

from app.analysis.model import Model
from app.arrays import Floats
from app.formula.evaluate import Scope
from app.formula.functions import arguments
from app.formula.references import columns_of
from app.settings import Limits
from app.tables.column import Frame

Transform = Callable[[Floats], Floats]

_INVERSES: dict[str, Transform] = {
    "log": np.exp,
    "log2": np.exp2,
    "log10": lambda value: 10**value,
    "log1p": np.expm1,
    "sqrt": lambda value: np.maximum(value, 0) ** 2,
}


def inverse_of_response(model: Model, limits: Limits) -> Transform | None:
    node = model.design.nodes[model.design.response].bare()
    if not node.is_call(*_INVERSES):
        return None
    given = arguments(node)
    # log(y + 1) has no unit of its own to go back to.
    if given["x"].kind != "name":
        return None
    if "base" not in given:
        return _INVERSES[node.value]
    if columns_of([given["base"]], model.columns):
        return None
    base = Scope(Frame(np.arange(1), {}), {}, limits).variable(given["base"]).values[0]
    return (lambda value: base**value) if base > 1 else None
