"""Functions that choose, for each row, among their arguments."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa

from app.arrays import Floats
from app.formula.functions.function import Function, FunctionCall, SqlCall
from app.formula.operators import number
from app.formula.sql.text import case, joined
from app.formula.sql.values import Sql
from app.tables.cells.labels import categories
from app.tables.column import Column


class IfElse(Function[None]):
    parameters = required = ("test", "yes", "no")
    tolerates_gaps = True

    def apply(self, call: FunctionCall, state: None) -> Column:
        test, yes, no = call.numbers("test"), call.column("yes"), call.column("no")
        if "category" in (yes.kind, no.kind):
            yes, no = call.labels("yes"), call.labels("no")
            levels = categories(pa.array(yes.levels + no.levels, pa.string())).levels
            yes, no = yes.with_levels(levels), no.with_levels(levels)
        values = np.where(np.isnan(test), np.nan, np.where(test != 0, yes.values, no.values))
        return yes.type.holding(values) if yes.kind == no.kind else number(values)

    def derivatives(self, call: FunctionCall, state: None) -> dict[str, Floats]:
        chosen = (call.numbers("test") != 0).astype(float)
        return {"yes": chosen, "no": 1 - chosen}

    def sql(self, call: SqlCall, state: None) -> list[Sql]:
        test, yes, no = call.value("test").condition, call.value("yes"), call.value("no")

        def choose(one: str | None, other: str | None) -> str:
            return case([(test, str(one)), (f"NOT {test}", str(other))])

        if "category" in (yes.type.kind, no.type.kind):
            return [Sql.of_labels(lambda label: choose(yes.has(label), no.has(label)))]
        if yes.type.kind == no.type.kind:
            return [Sql(yes.type, choose(yes.code, no.code))]
        return [Sql.of_number(choose(yes.number, no.number))]


@dataclass
class Extreme(Function[None]):
    choose: Callable[[Floats, Floats], Floats]
    comparison: str  # That is true of the one chosen.

    takes_any_number = True

    def apply(self, call: FunctionCall, state: None) -> Column:
        return number(reduce(self.choose, map(call.numbers, call.given)))

    def derivatives(self, call: FunctionCall, state: None) -> dict[str, Floats]:
        """At a tie, the derivative is the mean of the slopes on either side."""
        result = self.apply(call, state).values
        chosen = {name: (call.numbers(name) == result).astype(float) for name in call.given}
        return {name: share / sum(chosen.values()) for name, share in chosen.items()}

    def sql(self, call: SqlCall, state: None) -> list[Sql]:
        """LEAST and GREATEST would pass over a NULL."""
        values = [call.number(name) for name in call.call.given]
        return [Sql.of_number(case((joined("AND", [f"{a} {self.comparison} {b}" for b in values]), a) for a in values))]


FUNCTIONS: dict[str, Function[Any]] = {
    "ifelse": IfElse(),
    "pmin": Extreme(np.minimum, "<="),
    "pmax": Extreme(np.maximum, ">="),
}
