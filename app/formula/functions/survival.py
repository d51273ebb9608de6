"""The functions of a Cox model's formula."""

from typing import Any

import numpy as np

from app.formula.functions.function import Function, FunctionCall
from app.formula.syntax import Node
from app.tables.column import Column


class Surv(Function[None]):
    """The columns are the start of a row's time at risk, its end, and the position of its status among `levels`."""

    is_basis = True

    def bind(self, call: Node) -> dict[str, Node]:
        names = ("time", "time2", "event") if len(call.children) == 3 else ("time", "event")[: len(call.children)]
        given = list(zip(call.marks, call.children, strict=True))
        bound = {name: value for name, value in given if name}
        free = [name for name in names if name not in bound]
        bound |= dict(zip(free, (value for name, value in given if not name), strict=False))
        if not given or len(bound) != len(given) or bound.keys() != set(names):
            raise call.refuse("write Surv(time, status), or Surv(start, stop, status). Only right censoring is fitted.")
        return bound

    def apply(self, call: FunctionCall, state: None) -> Column:
        has_start = "time2" in call.given
        if not has_start and call.column("time").kind == "date":
            raise call.node.refuse("a date is not a length of time. Write Surv(end - begin, status).")
        start = call.numbers("time") if has_start else 0.0
        stop = call.numbers("time2" if has_start else "time")
        status = call.labels("event") if "event" in call.given else Column("category", np.zeros(()), ("TRUE",))
        columns = [np.broadcast_to(own, call.rows) for own in (start, stop, status.values)]
        return Column("number", np.column_stack(columns), status.levels)


class Strata(Function[None]):
    """A Cox model takes these out of its terms, so one that is evaluated stands where it cannot."""

    def bind(self, call: Node) -> dict[str, Node]:
        if not call.children or any(call.marks):
            raise call.refuse("strata() takes one or more columns.")
        return {}

    def apply(self, call: FunctionCall, state: None) -> Column:
        raise call.node.refuse(
            "strata() is added on its own to a Cox model, as in Surv(time, status) ~ x + strata(s). For an effect in "
            "each stratum, add x:factor(s). For matched sets, write y ~ x | set."
        )


FUNCTIONS: dict[str, Function[Any]] = {"Surv": Surv(), "strata": Strata()}
