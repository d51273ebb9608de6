"""Describing the columns that a model's predictions need."""

import numpy as np

from app.formula.design import Design
from app.formula.functions import arguments, makes_labels
from app.formula.references import columns_of
from app.schemas.fit import Variable
from app.tables.column import LOGICAL_LEVELS, Frame


def describe_variables(design: Design, frame: Frame) -> list[Variable]:
    """Each column's type, with its range or its levels."""
    # A number that only ever stands inside factor() is a category to the user.
    levels: dict[str, tuple[str, ...]] = {}
    otherwise_used: set[str] = set()
    nodes = [design.nodes[text] for text in (*design.factors, *design.offsets)]
    for node in nodes:
        inner = node
        while makes_labels(inner):
            inner = arguments(inner)["x"]
        if inner.kind == "name" and (own := design.factors[node.text].levels):
            levels.setdefault(inner.value, own)
        else:
            otherwise_used.update(columns_of([node], frame.columns))
    described = []
    for name in columns_of(nodes, frame.columns):
        column = frame.columns[name]
        if column.kind == "logical":
            described.append(Variable(name=name, type="logical", levels=list(levels.get(name, LOGICAL_LEVELS))))
        elif column.kind == "category" or name not in otherwise_used:
            described.append(Variable(name=name, type="category", levels=list(levels.get(name, column.levels))))
        else:
            low, high = np.fmin.reduce(column.values), np.fmax.reduce(column.values)
            described.append(Variable(name=name, type=column.kind, min=low, max=high))
    return described
