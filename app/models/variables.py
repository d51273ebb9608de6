"""Describing the columns that a model's predictions need."""

from collections.abc import Sequence

import numpy as np

from app.arrays import Floats
from app.errors import Problem, quote
from app.formula.design import Design
from app.formula.functions import arguments, labelled_by
from app.formula.references import uses_of
from app.formula.terms import crossed_parts
from app.schemas.fit import Variable
from app.tables.cells.reader import Use
from app.tables.column import LOGICAL_LEVELS, Column, Frame
from app.tables.layout.header import folded

# A summary does not list more of an absorbed effect's levels than this.
_MOST_LEVELS_SHOWN = 1000


def describe_variables(design: Design, frame: Frame, groups: Sequence[Column]) -> list[Variable]:
    """Each column's type, with its range or its levels. `groups` are those of the absorbed effects."""
    nodes = [design.nodes[text] for text in (*design.factors, *design.offsets)]
    roles = [(node, Use.VALUE) for node in nodes]
    roles += [(part, Use.LABELS) for text in design.absorbed for part in crossed_parts(design.nodes[text])]
    # In the order of the first term that has the column's own labels, so that the reference comes first.
    levels = {text: own.levels for text, own in zip(design.absorbed, groups, strict=True)}
    for text, factor in reversed(design.factors.items()):
        if factor.levels:
            inner = labelled_by(design.nodes[text])
            inner = labelled_by(arguments(inner)["x"]) if inner.is_call("tolower") else inner
            levels |= {inner.value: factor.levels} if inner.kind == "name" else {}
    described = []
    for name, use in uses_of(roles, frame.columns).items():
        column = frame.columns[name]
        if column.kind == "logical":
            described.append(Variable(name=name, type="logical", levels=list(levels.get(name, LOGICAL_LEVELS))))
        elif column.kind == "category" or use == Use.LABELS:  # A number only ever inside factor() is a category.
            own = levels.get(name) or column.as_category(name).levels
            shown = own if len(own) <= _MOST_LEVELS_SHOWN or not design.absorbed else ()
            described.append(Variable(name=name, type="category", levels=list(shown)))
        else:
            low, high = np.fmin.reduce(column.values), np.fmax.reduce(column.values)
            described.append(Variable(name=name, type=column.kind, min=low, max=high))
    return described


def find_variable(variables: list[Variable], name: str) -> Variable:
    """The one with this name, or failing that with this name in another letter case."""
    for spelling in (str, folded):
        if found := [variable for variable in variables if spelling(variable.name) == spelling(name)]:
            return found[0]
    known = f"Its variables are {quote(*(variable.name for variable in variables))}." if variables else "It has none."
    raise Problem("unknown_column", f"The model has no variable {quote(name)}. {known}", column=name)


def labels_of(frame: Frame, variable: Variable) -> Column:
    """The variable's column. A category has its levels in the model's order."""
    column = frame.columns[variable.name]
    if variable.levels is None:
        return column
    labels = column.as_category(variable.name).without_unused_levels()
    return labels.with_levels(variable.levels) if set(variable.levels) == set(labels.levels) else labels


def level_values(frame: Frame, variable: Variable) -> Floats:
    """For each of those levels, the value that the stored column holds."""
    labels = labels_of(frame, variable)
    values, present = np.empty(len(labels.levels)), ~np.isnan(labels.values)
    values[labels.values[present].astype(np.intp)] = frame.columns[variable.name].values[present]
    return values
