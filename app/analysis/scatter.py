"""The points of a pair of columns, with their correlation."""

from dataclasses import dataclass

import numpy as np

from app.analysis.correlate import correlate_rows
from app.analysis.curves import MOST_GROUPS
from app.analysis.rows import group_labels, grouping, select
from app.errors import invalid_field
from app.formula.evaluate import Scope
from app.formula.references import columns_of
from app.schemas.correlation import Correlation, CorrelationRequest, ScatterRequest
from app.tables.column import Column
from app.tables.table import Table


@dataclass(frozen=True)
class Scatter:
    x_name: str
    x: Column
    y_name: str
    y: Column
    groups: Column
    correlation: Correlation


def read_scatter(table: Table, x_name: str, y_name: str, request: ScatterRequest) -> Scatter:
    colour = [] if request.color_by is None else [grouping(table, request.color_by)]
    selection = select(table, [x_name, y_name, *columns_of(colour, table.header)], request.subset)
    options = CorrelationRequest(x=x_name, y=y_name, method=request.method, conf_level=request.conf_level)
    correlation = correlate_rows(table, selection, [x_name, y_name], options)
    frame = selection.frame.take(selection.complete([x_name, y_name]))
    groups = Column("category", np.zeros(len(frame)), ("",))
    if colour:
        labels = group_labels(colour[0], Scope(frame, {}, table.limits))
        if len(labels.levels) > MOST_GROUPS:
            raise invalid_field("color_by", f"it has {len(labels.levels):,} values, and the most is {MOST_GROUPS}.")
        levels = labels.levels + ("(missing)",) * bool(np.isnan(labels.values).any())
        groups = Column("category", np.nan_to_num(labels.values, nan=len(labels.levels)), levels)
    return Scatter(x_name, frame.columns[x_name], y_name, frame.columns[y_name], groups, correlation)
