"""The parts of a date, on the calendar of its own zone."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.errors import Problem, quote
from app.formula.functions.function import Function, FunctionCall, SqlCall
from app.formula.operators import number
from app.formula.sql.text import case, literal, no_sql
from app.formula.sql.values import Sql
from app.spelling import option
from app.tables.cells.raw import floats
from app.tables.column import SECONDS_A_DAY, Column


@dataclass
class DatePart(Function[None]):
    extract: Callable[[pa.Array], pa.Array]
    part: str  # In standard SQL.
    code: str  # In SQLite.

    def apply(self, call: FunctionCall, state: None) -> Column:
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

    def sql(self, call: SqlCall, state: None) -> list[Sql]:
        days = call.value()
        if not set(days.type.zones) <= {"UTC", "+00:00"}:
            raise no_sql(f"{call.call.node.text} depends on a time zone")
        return [Sql.of_number(call.dialect.date_part.format(days.number, part=self.part, code=self.code))]


class Weekday(DatePart):
    def sql(self, call: SqlCall, state: None) -> list[Sql]:
        """Both kinds of SQL count from Sunday as 0."""
        day = super().sql(call, state)[0].number
        return [Sql.of_number(case([(f"{day} = 0", literal(7))], day))]


FUNCTIONS: dict[str, Function[Any]] = {
    "year": DatePart(pc.year, "YEAR", "%Y"),
    "month": DatePart(pc.month, "MONTH", "%m"),
    "weekday": Weekday(partial(pc.day_of_week, count_from_zero=False), "DOW", "%w"),
}
