"""A survey's design: its strata, and the sampling units in each."""

import numpy as np
import pyarrow as pa

from app.formula.evaluate import Scope
from app.formula.selection import group_labels
from app.formula.syntax import Node
from app.stats.grouped import Grouping
from app.tables.column import Column


def as_grouping(labels: Column) -> Grouping:
    return labels.values.astype(np.intp), pa.array(labels.levels, pa.string())


def strata_of(node: Node | None, scope: Scope) -> Grouping:
    """A survey that names no strata is one stratum."""
    return as_grouping(
        Column("category", np.zeros(len(scope.frame)), ("",)) if node is None else group_labels(node, scope)
    )
