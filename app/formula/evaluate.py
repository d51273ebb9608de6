"""Computing an expression's value on a frame. Only the functions named here can ever run."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from app.arrays import Floats
from app.errors import Problem, name_rows, quote
from app.formula.functions import ELEMENTWISE, LABELLING, arguments
from app.formula.operators import infix, logical, member, number, prefix, text
from app.formula.polynomial import Basis
from app.formula.references import CONSTANTS, columns_of
from app.formula.syntax import Node
from app.settings import Limits
from app.stats.moments import mean_and_sd
from app.tables.column import Column, Frame
from app.tables.labels import lower_case

# What calls such as mean(x) took from the rows fitted, by the call's text.
Learnt = dict[str, list[float]]


@dataclass(frozen=True)
class Scope:
    """A call that is not yet in `learnt` learns from `frame`; one that is there never looks at other rows."""

    frame: Frame
    learnt: Learnt
    limits: Limits

    def variable(self, node: Node) -> Column:
        """A value for each row (for `poly`, several), finite or missing."""
        if node.kind == "name":
            return self.frame.columns[node.value].trusted()
        with np.errstate(all="ignore"):
            column = self._polynomial(node) if node.is_call("poly") else self._value(node)
        if column.values.ndim == 0:
            column = Column(column.kind, np.full(len(self.frame), column.values), column.levels)
        self._check_finite(node, column.values)
        return column

    def _check_finite(self, node: Node, values: Floats) -> None:
        if np.isfinite(values).all():
            return
        present = self.frame.complete(columns_of([node], self.frame.columns))
        by_row = values.reshape(len(present), -1)
        if (bad := np.isinf(by_row).any(axis=1) | (np.isnan(by_row).any(axis=1) & present)).any():
            rows = self.frame.rows[bad]
            raise Problem(
                "non_finite_value",
                f"{node.text} has no finite value in {name_rows(rows)}. "
                "Correct the data, change the term, or leave such rows out.",
                term=node.text,
                rows=rows,
            )

    def _value(self, node: Node) -> Column:
        match node.kind:
            case "name" if node.value in self.frame.columns:
                return self.frame.columns[node.value].trusted()
            case "name":
                return (number if node.value == "pi" else logical)(CONSTANTS[node.value])
            case "number":
                return number(float(node.value))
            case "logical":
                return logical(node.value == "TRUE")
            case "string":
                return text(node.value)
            case "group":
                return self._value(node.children[0])
            case "unary":
                return prefix(node.marks[0], self._value(node.children[0]), node.children[0])
            case "chain":
                return self._chain(node)
            case "call":
                return self._labels(node) if node.value in LABELLING else self._call(node)
        raise node.refuse("'.' stands for columns only among a formula's terms.")

    def _chain(self, node: Node) -> Column:
        first = node.children[0]
        result = self._value(first)
        for operator, operand in zip(node.marks, node.children[1:], strict=True):
            if operator == "%in%":
                result = member(result, self._list(operand), operand)
            else:
                result = infix(operator, result, self._value(operand), first, operand)
        return result

    def _call(self, node: Node) -> Column:
        if node.value in ("c", "poly"):
            where = "after %in%" if node.value == "c" else "as a term, not inside an expression"
            raise node.refuse(f"{node.value}() can stand only {where}.")
        given = arguments(node)
        column = self._value(given["x"])
        if node.value == "I":
            return column
        if node.value == "is.na":
            return logical(np.isnan(column.values))
        x = column.numbers(given["x"].text)
        match node.value:
            case "offset":
                return number(x)
            case "log":
                return number(np.log(x) / np.log(self._number(given["base"])) if "base" in given else np.log(x))
            case "mean" | "sd":
                mean, sd = self._learn(node, x, lambda x: list(mean_and_sd(x)))
                return number(mean if node.value == "mean" else sd)
            case "scale":
                center, spread = self._learn(node, x, lambda x: self._scaling(x, given))
                return number((x - center) / spread)
        return number(ELEMENTWISE[node.value](x))

    def _scaling(self, x: Floats, given: dict[str, Node]) -> list[float]:
        center, spread = (self._setting(given[name]) if name in given else logical(1) for name in ("center", "scale"))
        mean, sd = mean_and_sd(x)
        shift = float(center.values) * mean if center.kind == "logical" else float(center.values)
        if spread.kind != "logical":
            return [shift, float(spread.values)]
        root_mean_square = float(np.hypot(sd, (mean - shift) * np.sqrt(np.divide(len(x), len(x) - 1))))
        # A constant column becomes zeros, to be reported as aliased like any other.
        return [shift, root_mean_square if spread.values and root_mean_square > 0 else 1.0]

    def _polynomial(self, node: Node) -> Column:
        given = arguments(node)
        x = np.broadcast_to(self._value(given["x"]).numbers(given["x"].text), len(self.frame))
        degree = self._number(given["degree"]) if "degree" in given else 1.0
        if not degree.is_integer() or degree < 1:
            raise node.refuse("the degree of poly() must be a whole number from 1.")
        self.limits.check("max_design_columns", int(degree), f"columns in {node.text}", "Lower the degree.")
        self.limits.check("max_cells", int(degree) * len(x), f"cells in {node.text}", "Lower the degree.")
        if "raw" in given and self._number(given["raw"]):
            return number(x[:, None] ** np.arange(1, degree + 1))
        basis = Basis.unpack(self._learn(node, x, lambda x: _basis(node, x, int(degree))))
        return number(np.array(basis.at(x)).T)

    def _labels(self, node: Node) -> Column:
        given = arguments(node)
        inner = given["x"]
        column = self.frame.columns.get(inner.value) if inner.kind == "name" else None
        labels = (column or self._value(inner)).as_category(inner.text)
        if node.value == "tolower":
            return lower_case(labels)
        if "ref" not in given and "levels" not in given:
            return labels
        first = self._first_levels(node, given, labels)
        return labels.with_levels(list(dict.fromkeys([*first, *labels.levels])))

    def _first_levels(self, node: Node, given: dict[str, Node], labels: Column) -> list[str]:
        listed = self._list(given["ref"] if "ref" in given else given["levels"])
        first = [item.as_category(node.text).without_unused_levels().levels[0] for item in listed]
        if node.text not in self.learnt:  # New rows need not hold every level.
            present = labels.without_unused_levels().levels
            if "ref" in given and (len(first) != 1 or first[0] not in present):
                detail = f"{node.text}: `ref` must name one level of the rows used, which are {quote(*present)}."
                raise Problem("unknown_level", detail, term=node.text)
            if "levels" in given and (unlisted := [level for level in present if level not in first]):
                detail = f"{node.text} does not list {quote(*unlisted)}. List every level, or use `subset`."
                raise Problem("unknown_level", detail, term=node.text)
            self.learnt[node.text] = []
        return first

    def _learn(self, call: Node, x: Floats, learn: Callable[[Floats], list[float]]) -> list[float]:
        if call.text not in self.learnt:
            x = np.broadcast_to(x, len(self.frame))
            self._check_finite(arguments(call)["x"], x)
            if np.isnan(x).all():
                raise Problem("too_few_rows", f"{call.text} has no value to learn from.", term=call.text)
            self.learnt[call.text] = learn(x[~np.isnan(x)])
        return self.learnt[call.text]

    def _list(self, node: Node) -> list[Column]:
        return [self._setting(item) for item in (node.children if node.is_call("c") else [node])]

    def _setting(self, node: Node) -> Column:
        value = logical(node.text == "T") if node.text in ("T", "F") else self._value(node)
        if value.values.ndim or not np.isfinite(value.values):
            raise node.refuse(f"one fixed value is needed here, not {node.text}.")
        return value

    def _number(self, node: Node) -> float:
        return float(self._setting(node).numbers(node.text))


def _basis(node: Node, x: Floats, degree: int) -> list[float]:
    if (distinct := len(np.unique(x))) <= degree:
        raise Problem(
            "too_few_rows",
            f"{node.text} needs over {degree} distinct values, but the rows used have {distinct}. Lower the degree.",
            term=node.text,
        )
    return Basis.learn(x, degree).pack()
