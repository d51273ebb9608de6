"""A Pratt parser with R's operator precedence."""

import math
from dataclasses import replace
from functools import lru_cache
from threading import Lock

from cachetools import LRUCache, cached

from app.errors import Problem, Rewrite, quote
from app.formula.functions import FUNCTIONS, arguments
from app.formula.syntax import Node, branch, name_node, spell_number, syntax_error
from app.formula.tokens import Token, tokenize
from app.formula.unknown_functions import unknown_function
from app.settings import Limits
from app.spelling import spell_string

COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_INFIX = {"|": 1, "||": 1, "&": 2, **dict.fromkeys(COMPARISONS, 4), "+": 5, "-": 5, "*": 6, "/": 6, ":": 8, "^": 10}
_INFIX |= dict.fromkeys(("%in%", "%%", "%/%"), 7)
_PREFIX = {"!": 3, "+": 9, "-": 9}
_PACKAGES = ("", "base", "stats", "splines", "lubridate", "survival")


def _characters(sides: tuple[Node, Node]) -> int:
    return 100 + sum(len(side.text) for side in sides)


# A program tends to send the same formula over and over, and a tree never changes.
@cached(
    LRUCache(100_000, getsizeof=_characters),
    key=lambda text, limits: (text, limits.max_formula_length, limits.max_formula_depth),
    lock=Lock(),
)
def parse_formula(text: str, limits: Limits) -> tuple[Node, Node]:
    """The two sides of `response ~ terms`. Any instruments stay in the right side, after their own `~`."""
    parser = _Parser(text, limits)
    response = parser.expression()
    parser.expect("~", "A formula reads response ~ terms, and a name with blanks goes in backticks.")
    parser.is_among_terms = True
    terms = parser.expression()
    if parser.accept("~"):
        terms = branch("chain", terms.position, [terms, parser.expression()], ["~"])
    parser.finish()
    return response, terms


def parse_equation(text: str, limits: Limits) -> Node:
    """The left side less the right. A lone expression is set equal to zero."""
    parser = _Parser(text, limits)
    left = parser.expression(_INFIX["=="])
    if parser.accept("=") or parser.accept("=="):
        left = branch("chain", left.position, [left, parser.expression(_INFIX["=="])], ["-"])
    parser.finish()
    return left


@lru_cache(32)
def parse_again(text: str) -> Node:
    """Parses an expression that has passed the limits already. Each of many groups asks for the same one."""
    return parse_expression(text, None)


def parse_expression(text: str, limits: Limits | None) -> Node:
    """`limits` is None for text of our own writing, which has met them once."""
    parser = _Parser(text, limits)
    node = parser.expression()
    parser.finish()
    return node


class _Parser:
    def __init__(self, text: str, limits: Limits | None) -> None:
        if limits:
            limits.check("max_formula_length", len(text), "characters in the formula", "`.` stands for all columns.")
        self._tokens, self._at = list(tokenize(text)), 0
        self._limits, self._depth = limits, 0
        self.is_among_terms = False  # True on a formula's right side, outside any call.

    def expression(self, weakest: int = 0) -> Node:
        node = self._operand()
        while (strength := self._next_strength()) > weakest:
            operands, operators = [node], list[str]()
            while self._next_strength() == strength:
                operator = self._take()
                if operators and operator.value in COMPARISONS:
                    raise syntax_error("comparisons do not chain. Write a < x & x < b.", operator.position)
                if operator.value == "||" and not self.is_among_terms:
                    raise syntax_error("|| is for random terms, as in (x || g). For 'or', write |.", operator.position)
                operators.append(operator.value)
                # Powers group to the right.
                operands.append(self._nested(strength - 1) if operator.value == "^" else self.expression(strength))
            node = branch("chain", node.position, operands, operators)
        return node

    def expect(self, operator: str, advice: str = "") -> None:
        if not self.accept(operator):
            raise self._unexpected(f"'{operator}'", advice)

    def finish(self) -> None:
        if self._next.kind != "end":
            advice = "Write == to compare." if self._next.value == "=" else "A name with blanks goes in backticks."
            raise self._unexpected("an operator", advice)

    def _operand(self) -> Node:
        kind, value, position = self._next
        if kind == "end" or (kind == "operator" and value not in ("(", *_PREFIX)):
            raise self._unexpected("a name, a number or '('")
        self._take()
        if kind == "number":
            if math.isinf(float(value)):
                raise syntax_error("this number is too large.", position)
            return Node("number", spell_number(float(value)), position, value)
        if kind == "string":
            return Node("string", spell_string(value), position, value)
        if kind == "operator" and value == "(":
            inner = self._nested()
            self.expect(")")
            return branch("group", position, [inner])
        if kind == "operator":
            inner = self._nested(_PREFIX[value])
            return branch("unary", position, [inner], [value])
        if self.accept("("):
            return self._call(value, position)
        if kind == "word" and value in ("TRUE", "FALSE", "."):
            return Node("dot" if value == "." else "logical", value, position, value)
        return Node("name", value, position, value) if (kind, value) == ("word", "Inf") else name_node(value, position)

    def _call(self, written: str, position: int) -> Node:
        package, colons, function = written.rpartition("::")
        if written == "Error":
            strata = self._nested().text
            problem = syntax_error(
                f"for strata, fit the mixed model with (1 | {strata}) in place of Error().", position
            )
            problem.suggestions = [Rewrite("Fit the mixed model", f"Error({strata})", f"(1 | {strata})")]
            raise problem
        if function not in FUNCTIONS or package not in _PACKAGES:
            raise unknown_function(written, position)
        names: list[str] = []
        values: list[Node] = []
        was_among_terms, self.is_among_terms = self.is_among_terms, False
        while not self.accept(")"):
            if values:
                self.expect(",", "Close the call with ')'.")
            named = self._next.kind == "word" and self._tokens[self._at + 1][:2] == ("operator", "=")
            names.append(self._take().value if named else "")
            if named:
                self._take()
            values.append(self._nested())
        self.is_among_terms = was_among_terms
        node = branch("call", position, values, names, function)
        arguments(node)  # Refuses arguments that do not fit.
        return replace(node, text=package + colons + node.text) if package else node

    def _nested(self, weakest: int = 0) -> Node:
        self._depth += 1
        if self._limits:
            self._limits.check("max_formula_depth", self._depth, "levels of nesting in the formula", "Flatten it.")
        node = self.expression(weakest)
        self._depth -= 1
        return node

    @property
    def _next(self) -> Token:
        return self._tokens[self._at]

    def _next_strength(self) -> int:
        token = self._next
        return _INFIX.get(token.value, 0) if token.kind == "operator" else 0

    def _take(self) -> Token:
        self._at += 1
        return self._tokens[self._at - 1]

    def accept(self, operator: str) -> bool:
        if found := self._next[:2] == ("operator", operator):
            self._take()
        return found

    def _unexpected(self, wanted: str, advice: str = "") -> Problem:
        found = "the end" if self._next.kind == "end" else quote(self._next.value)
        return syntax_error(f"expected {wanted}, but found {found}. {advice}".rstrip(), self._next.position)
