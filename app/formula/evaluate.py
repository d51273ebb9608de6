"""Computing an expression's value on a frame."""

from dataclasses import dataclass

import numpy as np

from app.arrays import Floats
from app.engine.supervision import checkpoint
from app.errors import Problem, name_rows
from app.formula.functions import FUNCTIONS, Learnt
from app.formula.functions.function import Call, fixed_values
from app.formula.operators import infix, logical, member, number, prefix, text
from app.formula.references import CONSTANTS, columns_of
from app.formula.syntax import Node
from app.settings import Limits
from app.tables.column import Column, Frame


@dataclass(frozen=True)
class Scope:
    """A call that is not yet in `learnt` learns from `frame`; one that is there never looks at other rows."""

    frame: Frame
    learnt: Learnt
    limits: Limits

    def variable(self, node: Node) -> Column:
        """A value for each row, or several for a basis such as `poly`; each is finite or missing."""
        if node.kind == "name":
            return self.frame.columns[node.value]
        with np.errstate(all="ignore"):
            column = self._call(node) if node.kind == "call" else self.value(node)
        if column.values.ndim == 0:
            column = column.type.holding(np.full(len(self.frame), column.values))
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
                return (number if node.value == "pi" else logical)(CONSTANTS[node.value])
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
                return self._call(node)
        raise node.refuse("'.' stands for columns only among a formula's terms.")

    def _chain(self, node: Node) -> Column:
        first = node.children[0]
        result = self.value(first)
        for operator, operand in zip(node.marks, node.children[1:], strict=True):
            if operator == "%in%":
                result = member(result, fixed_values(operand, self), operand)
            else:
                result = infix(operator, result, self.value(operand), first, operand)
        return result

    def _call(self, node: Node) -> Column:
        function = FUNCTIONS[node.value]
        call = Call(node, function.bind(node), self)
        if function.state and node.text not in self.learnt:
            self.learnt[node.text] = function.learn(call)
        return function.apply(call, self.learnt.get(node.text))
