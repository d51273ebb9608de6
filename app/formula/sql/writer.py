"""An expression's tree as SQL. Each function of the registry writes its own."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from app.engine.supervision import checkpoint
from app.formula.evaluate import Scope, not_learnt
from app.formula.functions import FUNCTIONS
from app.formula.functions.function import FunctionCall, SqlCall, label_of
from app.formula.operators import as_kind_of, number
from app.formula.parser import COMPARISONS
from app.formula.sql.columns import column_in_sql
from app.formula.sql.dialects import SqlDialect
from app.formula.sql.text import case, joined, literal, no_sql
from app.formula.sql.values import Sql
from app.formula.syntax import Node
from app.tables.cells.value_labels import has_codes
from app.tables.column import Column, ColumnType

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_OPERATORS = {"&": "AND", "|": "OR", "==": "=", "!=": "<>"}


@dataclass(frozen=True)
class SqlWriter:
    dialect: SqlDialect
    columns: Mapping[str, ColumnType]
    scope: Scope  # With what was learnt, and no rows.
    header: Mapping[str, str]  # The table's own spelling of each name that the formula spells otherwise.

    def terms(self, node: Node) -> list[Sql]:
        """One value, or each column of a basis."""
        if node.kind == "call" and FUNCTIONS[node.value].is_basis:
            return self._call(node)
        return [self.value(node)]

    def value(self, node: Node) -> Sql:
        checkpoint()
        if self._is_fixed(node):
            return self._fixed(self.scope.value(node))
        match node.kind, node.marks:
            case "name", _:
                return column_in_sql(self.dialect, self.header.get(node.value, node.value), self.columns[node.value])
            case "call", _:
                return self._call(node)[0]
            case "unary", ("!",):
                return Sql.of_condition(f"(NOT {self.value(node.children[0]).condition})")
            case "unary", (sign,):
                return Sql.of_number(f"({sign}{self.value(node.children[0]).number})")
        result = self.value(node.children[0])
        if node.marks[:1] in (("+",), ("-",)):
            first, *others = [result, *map(self.value, node.children[1:])]
            signed = (
                f"({sign}{self.dialect.summand(own.number)})" for sign, own in zip(node.marks, others, strict=True)
            )
            return Sql.of_number(self.dialect.checked(joined("+", [self.dialect.summand(first.number), *signed])))
        for operator, operand in zip(node.marks, node.children[1:], strict=True):
            if operator == "%in%":
                tests = [self._compare("==", result, self._fixed(item), operand) for item in self.scope.values(operand)]
                result = Sql.of_condition(f"COALESCE({joined('OR', tests or ['FALSE'])}, FALSE)")
            else:
                result = self._infix(operator, result, self.value(operand), operand)
        return result

    def _is_fixed(self, node: Node) -> bool:
        if node.kind == "call" and FUNCTIONS[node.value].is_fixed:
            return True
        return node.value not in self.columns if node.kind == "name" else all(map(self._is_fixed, node.children))

    def _fixed(self, value: Column) -> Sql:
        if value.kind == "category":
            return replace(self._text(self.dialect.string(label_of(value))), fixed=value)
        code = literal(float(value.values))
        return Sql(
            value.type,
            f"({code} <> 0)" if value.kind == "logical" else f"CAST({code} AS DOUBLE PRECISION)",
            fixed=value,
        )

    def _text(self, code: str) -> Sql:
        return Sql(ColumnType("category"), code, lambda label: f"({code} = {self.dialect.string(label)})")

    def _call(self, node: Node) -> list[Sql]:
        function = FUNCTIONS[node.value]
        if function.state and node.text not in self.scope.learnt:
            raise not_learnt(node)
        call = SqlCall(FunctionCall(node, function.bind(node), self.scope), self.dialect, self.value)
        return function.sql(call, self.scope.learnt.get(node.text))

    def _infix(self, operator: str, left: Sql, right: Sql, node: Node) -> Sql:
        if operator in COMPARISONS:
            return Sql.of_condition(self._compare(operator, left, right, node))
        if operator in ("&", "|"):
            return Sql.of_condition(f"({left.condition} {_OPERATORS[operator]} {right.condition})")
        a, b = left.number, right.number
        is_whole = right.fixed is not None and float(right.fixed.values).is_integer()
        if operator in ("%%", "%/%"):
            if not is_whole:
                raise no_sql(f"the divisor of {operator} is not a fixed whole number")
            quotient = f"FLOOR({self.dialect.divided(a, b)})"
            return Sql.of_number(quotient if operator == "%/%" else f"({a} - {b} * {quotient})")
        if operator == "^" and not (is_whole and right.fixed and right.fixed.values > 0):
            defined = f"{a} > 0 OR ({a} = 0 AND {b} >= 0) OR ({a} < 0 AND {b} = FLOOR({b}))"
            return Sql.of_number(case([(defined, self.dialect.power(a, b))]))
        return Sql.of_number(
            {"^": self.dialect.power, "/": self.dialect.divided, "*": self.dialect.times}[operator](a, b)
        )

    def _compare(self, operator: str, left: Sql, right: Sql, node: Node) -> str:
        sign = _OPERATORS.get(operator, operator)
        left, right = self._as_kind_of(right, left, node), self._as_kind_of(left, right, node)
        if (has_codes(left.type) or has_codes(right.type)) and "number" in (left.type.kind, right.type.kind):
            raise no_sql(f"it compares the codes of a labelled category with {node.text}")
        if "category" not in (left.type.kind, right.type.kind):
            if right.fixed is not None:
                return left.compared(sign, float(right.fixed.values))
            if left.fixed is not None:
                return right.compared(_MIRRORED.get(sign, sign), float(left.fixed.values))
            if left.type.compares_as_float32 or right.type.compares_as_float32:
                raise no_sql(f"it compares {node.text} with another column in single precision")
            return f"({left.number} {sign} {right.number})"
        for one, other in ((left, right), (right, left)):
            if other.fixed is not None:
                return f"({'NOT ' if operator == '!=' else ''}{one.has(label_of(other.fixed))})"
        if left.type.kind != right.type.kind or left.code is None or right.code is None:
            raise no_sql(f"it compares the labels of {node.text} with others")
        return f"({left.code} {sign} {right.code})"

    def _as_kind_of(self, other: Sql, value: Sql, node: Node) -> Sql:
        """A text that is compared with a column of another kind stands for a value of that kind."""
        if value.fixed is None or value.type.kind != "category" or other.type.kind == "category":
            return value
        if len(other.type.zones) > 1:
            raise no_sql(f"{node.text} is compared with times at several offsets")
        return self._fixed(number(as_kind_of(other.type.holding(np.zeros(0)), value.fixed, node)))
