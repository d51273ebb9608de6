"""A fitted model as text to compute with."""

import re
from collections import defaultdict
from itertools import product
from math import prod

import numpy as np

from app.arrays import Floats
from app.engine.supervision import checkpoint
from app.formula.coding import Factor
from app.formula.design import Design
from app.formula.functions import FUNCTIONS, arguments, labelled_by, makes_labels
from app.formula.functions.function import Powers
from app.formula.syntax import Node
from app.settings import Limits
from app.spelling import spell_string

# One column of one factor as a sum of (coefficient, text); the text of a constant is empty.
Sum = list[tuple[float, str]]

# Past this many products, a term's factors stay in brackets.
_MOST_PRODUCTS = 256


def write_response(design: Design) -> str:
    """The left side of the equation."""
    return write_expression(design, design.nodes[design.response].bare())


def write_terms(design: Design, estimates: Floats, digits: int, limits: Limits) -> str:
    """The sum of the terms with their coefficients. A coefficient without an estimate is left out."""
    values, size = np.where(np.isnan(estimates), 0, estimates).tolist(), 0
    total: dict[str, float] = defaultdict(float, {"": values[0]} if design.intercept else {})
    sums = {factor: _columns(design, factor) for term in design.terms for factor in term.factors}
    for term, span in zip(design.terms, design.spans, strict=True):
        by_factor = [sums[factor] for factor in term.factors]
        for column, cell in zip(span, term.cells(), strict=True):
            checkpoint()
            parts = [columns[at] for columns, at in zip(by_factor, cell, strict=True)]
            if len(parts) > 1 and prod(map(len, parts)) > _MOST_PRODUCTS:
                parts = [[(1.0, f"({_spell(part, 17)})")] for part in parts]
            for pieces in product(*parts):
                text = " * ".join([text for _, text in pieces if text])
                size += 0 if text in total else len(text)
                total[text] += values[column] * prod(weight for weight, _ in pieces)
            limits.check("max_answer_bytes", size, "characters in the equation", "Use shorter names, or fewer terms.")
    multiplied_out = any(_powers(design, design.nodes[text]) for text in design.factors)
    return _spell([(weight, text) for text, weight in total.items()], max(digits, 14) if multiplied_out else digits)


def _spell(parts: Sum, digits: int) -> str:
    pieces = [f"{weight:.{min(digits, 17)}g}" + (text and f" * {text}") for weight, text in parts if weight]
    signed = (f" - {piece[1:]}" if piece[0] == "-" else f" + {piece}" for piece in pieces[1:])
    return pieces[0] + "".join(signed) if pieces else "0"


def _columns(design: Design, factor: Factor) -> list[Sum]:
    node = design.nodes[factor.text]
    if factor.levels is not None:
        conditions = _conditions(design, labelled_by(node), factor.levels if factor.is_polynomial else factor.suffixes)
        if factor.is_polynomial:
            return [list(zip(column, conditions, strict=True)) for column in factor.contrasts.round(15).tolist()]
        return [[(1.0, condition)] for condition in conditions]
    if (powers := _powers(design, node)) is None:
        operand = write_operand(design, node)
        return [[(1.0, f"{operand}[, {suffix}]" if suffix else operand)] for suffix in factor.suffixes]
    x = write_operand(design, arguments(node)["x"])
    x = f"({x} - {powers.origin!r})" if powers.origin else x
    texts = [_power(x, power) for power in range(max(map(len, powers.coefficients)))]
    return [[pair for pair in zip(column, texts, strict=False) if pair[0]] for column in powers.coefficients]


def _conditions(design: Design, node: Node, levels: tuple[str, ...]) -> list[str]:
    """The condition under which the expression has each level."""
    if node.kind == "call" and node.text in design.learnt and not makes_labels(node):
        x, state = write_operand(design, arguments(node)["x"]), design.learnt[node.text]
        if all(conditions := [FUNCTIONS[node.value].condition(x, state, level) or "" for level in levels]):
            return conditions
    operand = write_operand(design, node)
    return [f"({operand} == {write_literal(level)})" for level in levels]


def _powers(design: Design, node: Node) -> Powers | None:
    return FUNCTIONS[node.value].powers(design.learnt.get(node.text)) if node.kind == "call" else None


def _power(x: str, power: int) -> str:
    if power < 2:
        return x if power else ""
    return f"({x})^{power}" if "^" in x else f"{x}^{power}"


def write_literal(level: str) -> str:
    plain = re.fullmatch(r"TRUE|FALSE|-?(0|[1-9][0-9]{0,14})(\.[0-9]*[1-9])?", level)
    return level if plain else spell_string(level)


def write_operand(design: Design, node: Node) -> str:
    """The expression, in brackets if a product could split it."""
    node = node.bare()
    text = write_expression(design, node)
    return f"({text})" if node.kind in ("chain", "unary") and node.marks != ("^",) else text


def write_expression(design: Design, node: Node) -> str:
    """The expression, with what it learnt written out. Each node is visited once."""
    if node.kind == "call" and node.text in design.learnt and not makes_labels(node):
        x = write_operand(design, arguments(node)["x"])
        return FUNCTIONS[node.value].written_out(x, design.learnt[node.text]) or node.text
    return node.spelled_with([write_expression(design, child) for child in node.children])
