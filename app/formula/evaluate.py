"""Computing an expression's value on a frame."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np

from app.arrays import Floats
from app.engine.stream import Stream, Whole
from app.engine.supervision import checkpoint
from app.errors import Problem, name_rows
from app.formula.functions import FUNCTIONS, Learnt
from app.formula.functions.function import FunctionCall, fixed_value
from app.formula.operators import infix, logical, member, number, prefix, text
from app.formula.references import CONSTANTS, columns_of
from app.formula.representative_rows import RepresentativeRows
from app.formula.syntax import Node
from app.settings import Limits
from app.tables.column import Column, Frame


@dataclass(frozen=True)
class Scope:
    """A call that is in `learnt` never looks at other rows. Any other learns from these, if `learnt` is a dict.

    A model's own is read-only, so no request can teach a model anything.
    """

    frame: Frame
    learnt: Learnt
    limits: Limits
    all_rows: Stream[Frame] | None = None  # If `frame` is only a piece of the rows to learn from.
    refuses_non_finite: bool = True  # Otherwise such a value becomes a missing one.

    def pieces(self) -> Stream["Scope"] | None:
        """A scope for each piece of `all_rows`, which knows what this one has learnt so far."""
        if self.all_rows is None:
            return None
        return self.all_rows.mapped(partial(Scope, learnt=dict(self.learnt), limits=self.limits))

    def showing_levels(self, node: Node) -> "Scope":
        """A scope in whose rows the expression has every level that it has in any."""
        if self.all_rows is None:
            return self
        self.value(node)
        learnt, limits, names = dict(self.learnt), self.limits, columns_of([node], self.frame.columns)

        def asked(frame: Frame) -> tuple[list[Column], list[Column]]:
            return [Scope(frame, learnt, limits).variable(node)], []

        found = self.all_rows.total(lambda frame: RepresentativeRows.of(frame.only(names), asked))
        return Scope(found.frame, learnt, limits)

    def variable(self, node: Node) -> Column:
        """A value for each row, or several for a basis such as `poly`; each is finite or missing."""
        if node.kind == "name":
            column = self.frame.columns[node.value]
            return column if self.refuses_non_finite else _finite(column)
        with np.errstate(all="ignore"):
            is_basis = node.kind == "call" and FUNCTIONS[node.value].is_basis
            column = self._call(node) if is_basis else self.value(node)
        if column.values.ndim == 0:
            column = column.type.holding(np.full(len(self.frame), column.values))
        if not self.refuses_non_finite:
            return _finite(column)
        self.check_finite(node, column.values)
        return column

    def check_finite(self, node: Node, values: Floats) -> None:
        """Raises at an infinity, and at a missing value that no missing cell explains."""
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

    def value(self, node: Node) -> Column:
        """A value for each row, or one for all of them."""
        checkpoint()
        match node.kind:
            case "name" if node.value in self.frame.columns:
                return self.frame.columns[node.value]
            case "name":
                return (logical if node.value in ("T", "F") else number)(CONSTANTS[node.value])
            case "number":
                return number(float(node.value))
            case "logical":
                return logical(node.value == "TRUE")
            case "string":
                return text(node.value)
            case "group":
                return self.value(node.children[0])
            case "unary":
                return prefix(node.marks[0], self.value(node.children[0]), node.children[0])
            case "chain":
                return self._chain(node)
            case "call" if FUNCTIONS[node.value].is_basis:
                raise node.refuse(f"{node.value}() can stand only as a term, not inside an expression.")
            case "call":
                column = self._call(node)
                if FUNCTIONS[node.value].gives_list and column.values.ndim:
                    raise node.refuse(f"{node.text} is a list, and can stand only as a setting such as `breaks`.")
                return column
        raise node.refuse("'.' stands for columns only among a formula's terms.")

    def values(self, node: Node) -> list[Column]:
        """A list of fixed values: c(…), a range such as 1:3, quantiles, arithmetic on these, or a lone value."""
        checkpoint()
        if node.kind == "group" or node.is_call("c"):
            items = [item for child in node.children for item in self.values(child)]
        elif node.kind == "call" and FUNCTIONS[node.value].gives_list:
            items = [number(value) for value in np.atleast_1d(self._call(node).values)]
        elif node.kind == "chain" and node.marks == (":",):
            first, last = (float(fixed_value(end, self).numbers(end.text)) for end in node.children)
            self._check_length(node, count := int(min(abs(last - first), 1e18) + 1e-10) + 1)
            items = [number(value) for value in first + np.copysign(np.arange(count), last - first)]
        elif node.kind == "chain" and set(node.marks) <= {"+", "-", "*", "/"}:
            items = self.values(first_operand := node.children[0])
            for operator, operand in zip(node.marks, node.children[1:], strict=True):
                others = self.values(operand)
                if len(items) != len(others) and 1 not in (len(items), len(others)):
                    raise node.refuse(f"the lists in {node.text} differ in length.")
                pairs = zip(items, others, strict=True) if len(items) == len(others) else product(items, others)
                items = [infix(operator, a, b, first_operand, operand) for a, b in pairs]
        else:
            items = [fixed_value(node, self)]
        self._check_length(node, len(items))
        return items

    def _check_length(self, node: Node, count: int) -> None:
        self.limits.check("max_table_columns", count, f"items in {node.text[:100]}", "Use a comparison instead.")

    def _chain(self, node: Node) -> Column:
        first = node.children[0]
        result = self.value(first)
        for operator, operand in zip(node.marks, node.children[1:], strict=True):
            if operator == "%in%":
                result = member(result, self.values(operand), operand)
            else:
                result = infix(operator, result, self.value(operand), first, operand)
        return result

    def _call(self, node: Node) -> Column:
        function = FUNCTIONS[node.value]
        call = FunctionCall(node, function.bind(node), self)
        if function.state and node.text not in self.learnt:
            if not isinstance(self.learnt, dict):
                raise not_learnt(node)
            self.learnt[node.text] = function.learn(call)
        return function.apply(call, self.learnt.get(node.text))


def learning_calls(nodes: Iterable[Node]) -> list[Node]:
    """The calls, at any depth, that take something from the rows."""
    return [part for node in nodes for part in node.walk() if part.kind == "call" and FUNCTIONS[part.value].state]


def not_learnt(call: Node) -> Problem:
    detail = (
        f"The release that fitted this model did not keep what {call.text} took from the rows, and those rows are no "
        "longer all at hand. Fit the model again."
    )
    return Problem("rows_not_kept", detail, term=call.text)


def _finite(column: Column) -> Column:
    return column.type.holding(np.where(np.isinf(column.values), np.nan, column.values))


def learn_ahead(nodes: Iterable[Node], rows: Stream[Frame], limits: Limits) -> Learnt:
    """What the nodes learn from rows that come in pieces. From a whole table they learn as they are evaluated."""
    learners = [node for node in nodes if learning_calls([node])]
    if isinstance(rows, Whole) or not learners:
        return {}
    scope = Scope((rows := rows.where(len)).first(), {}, limits, rows)
    for node in learners:
        scope.variable(node)
    return scope.learnt
