"""The parts of a date, on the calendar of its own zone."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.errors import Problem, quote
from app.formula.functions.function import Call, Function
from app.formula.operators import number
from app.spelling import option
from app.tables.cells.raw import floats
from app.tables.column import SECONDS_A_DAY, Column


@dataclass
class DatePart(Function[None]):
    extract: Callable[[pa.Array], pa.Array]

    def apply(self, call: Call, state: None) -> Column:
        column, name = call.column(), call.given["x"].text
        if column.kind != "date":
            detail = (
                f"{call.node.text} needs dates. Send them as 2024-01-31, or send {option('types', {name: 'date'})}."
            )
            raise Problem("non_numeric_column", detail, term=call.node.text)
        gaps = np.isnan(column.values)
        moments = np.round(np.where(gaps, 0, column.values) * SECONDS_A_DAY * 1000).astype(np.int64)
        zones = column.zones or ("UTC",)
        first, *others = (floats(self.extract(pa.array(moments, pa.timestamp("ms", zone), gaps))) for zone in zones)
        if not all(np.array_equal(first, other, equal_nan=True) for other in others):
            detail = (
                f"The times in {quote(name)} have the offsets {quote(*zones)}, and for some rows {call.node.text} "
                "depends on which. Send them without offsets."
            )
            raise Problem("ambiguous_value", detail, term=call.node.text)
        return number(first)


FUNCTIONS: dict[str, Function[Any]] = {
    "year": DatePart(pc.year),
    "month": DatePart(pc.month),
    "weekday": DatePart(partial(pc.day_of_week, count_from_zero=False)),
}
