"""The points of a pair of columns, with their correlation."""

from dataclasses import dataclass

import numpy as np

from app.correlation.pair import correlate_rows
from app.correlation.rows import checked_amounts
from app.engine.stream import Whole
from app.errors import invalid_field
from app.formula.evaluate import Scope
from app.formula.references import uses_of
from app.formula.selection import column_or_expression, group_labels, select
from app.formula.syntax import name_node
from app.schemas.correlation import Correlation, CorrelationRequest, ScatterRequest
from app.tables.cells.use import Use
from app.tables.column import Column
from app.tables.table import Table

_MOST_COLOURS = 40


@dataclass(frozen=True)
class Scatter:
    x_name: str
    x: Column
    y_name: str
    y: Column
    groups: Column
    correlation: Correlation


def read_scatter(table: Table, x_name: str, y_name: str, request: ScatterRequest) -> Scatter:
    colour = [] if request.color_by is None else [column_or_expression(table.has, request.color_by, table.limits)]
    roles = [(name_node(x_name), Use.VALUE), (name_node(y_name), Use.VALUE), *((node, Use.GROUPS) for node in colour)]
    selection = select(table, uses_of(roles, table.header), request.subset).whole()
    selection = checked_amounts(table, Whole(selection), [x_name, y_name], request.subset, request.method).whole()
    options = CorrelationRequest(x=x_name, y=y_name, method=request.method, conf_level=request.conf_level)
    correlation = correlate_rows(table, Whole(selection), [x_name, y_name], options)
    frame = selection.frame.take(selection.complete([x_name, y_name]))
    groups = Column("category", np.zeros(len(frame)), ("",))
    if colour:
        labels = group_labels(colour[0], Scope(frame, {}, table.limits))
        if len(labels.levels) > _MOST_COLOURS:
            raise invalid_field("color_by", f"it has {len(labels.levels):,} values, and the most is {_MOST_COLOURS}.")
        levels = (*labels.levels, "(missing)") if np.isnan(labels.values).any() else labels.levels
        groups = Column("category", np.nan_to_num(labels.values, nan=len(labels.levels)), levels)
    return Scatter(x_name, frame.columns[x_name], y_name, frame.columns[y_name], groups, correlation)
