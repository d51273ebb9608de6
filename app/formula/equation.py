"""A fitted model as text to compute with."""

import re
from collections import defaultdict
from itertools import product
from math import prod

import numpy as np
from numpy.polynomial import Polynomial

from app.arrays import Floats
from app.formula.design import Design, Factor
from app.formula.functions import LABELLING, arguments
from app.formula.polynomial import Basis
from app.formula.syntax import Node, spell_string

# One column of one factor as a sum of (coefficient, text); the text of a constant is empty.
Sum = list[tuple[float, str]]

# Past this many products, a term's factors stay in brackets.
_MOST_PRODUCTS = 256
# Powers of a variable far from zero cancel each other. Past this ratio they are taken about its mean.
_MOST_CANCELLATION = 1e6


def write_equation(design: Design, estimates: Floats, digits: int) -> str:
    values = np.nan_to_num(estimates).tolist()
    total: dict[str, float] = defaultdict(float, {"": values[0]} if design.intercept else {})
    for term, span in zip(design.terms, design.spans, strict=True):
        sums = [_columns(design, factor) for factor in term.factors]
        for column, cell in zip(span, term.cells(), strict=True):
            parts = [columns[at] for columns, at in zip(sums, cell, strict=True)]
            if prod(map(len, parts)) > _MOST_PRODUCTS:
                parts = [[(1.0, f"({_spell(part, 17)})")] for part in parts]
            for pieces in product(*parts):
                text = " * ".join(text for _, text in pieces if text)
                total[text] += values[column] * prod(weight for weight, _ in pieces)
    rewritten = any(design.nodes[text].is_call("poly", "scale") for text in design.factors)
    right = _spell([(weight, text) for text, weight in total.items()], max(digits, 14) if rewritten else digits)
    offsets = "".join(f" + {_operand(design, design.nodes[text].children[0])}" for text in design.offsets)
    return f"{_with_values(design, design.nodes[design.response].bare())} = {right}{offsets}"


def _spell(parts: Sum, digits: int) -> str:
    pieces = [f"{weight:.{min(digits, 17)}g}" + (text and f" * {text}") for weight, text in parts if weight]
    signed = (f" - {piece[1:]}" if piece[0] == "-" else f" + {piece}" for piece in pieces[1:])
    return pieces[0] + "".join(signed) if pieces else "0"


def _columns(design: Design, factor: Factor) -> list[Sum]:
    node = design.nodes[factor.text]
    if factor.levels is not None:
        while node.is_call(*LABELLING) and node.value != "tolower":
            node = arguments(node)["x"]
        return [[(1.0, f"({_operand(design, node)} == {_literal(level)})")] for level in factor.suffixes]
    if not node.is_call("poly", "scale"):
        return [[(1.0, _operand(design, node))]]
    x, learnt, degree = _operand(design, arguments(node)["x"]), design.learnt.get(node.text), len(factor.suffixes)
    if learnt is None:
        return [[(1.0, _power(x, power + 1))] for power in range(degree)]
    basis = Basis.unpack(learnt) if node.value == "poly" else None
    center, spread = (basis.center, basis.norms[1]) if basis else learnt
    origin = center if abs(center) > abs(spread) * _MOST_CANCELLATION ** (1 / degree) else 0.0
    variable = Polynomial([origin, 1])
    x = f"({x} - {origin!r})" if origin else x
    return [
        [(float(weight), _power(x, power)) for power, weight in enumerate(np.real(polynomial.coef))]
        for polynomial in (basis.at(variable) if basis else [(variable - center) / spread])
    ]


def _power(x: str, power: int) -> str:
    if power < 2:
        return x * power
    return f"({x})^{power}" if "^" in x else f"{x}^{power}"


def _literal(level: str) -> str:
    return level if re.fullmatch(r"TRUE|FALSE|-?(0|[1-9][0-9]*)(\.[0-9]*[1-9])?", level) else spell_string(level)


def _operand(design: Design, node: Node) -> str:
    node = node.bare()
    text = _with_values(design, node)
    return f"({text})" if node.kind in ("chain", "unary") and node.marks != ("^",) else text


def _with_values(design: Design, node: Node) -> str:
    """The expression, with what it learnt written out."""
    text = node.text
    for call in node.walk():
        if call.is_call("mean", "sd", "scale") and call.text in design.learnt:
            first, second = design.learnt[call.text]
            scaled = f"(({_operand(design, arguments(call)['x'])} - {first!r}) / {second!r})"
            text = text.replace(call.text, {"mean": f"({first!r})", "sd": repr(second), "scale": scaled}[call.value])
    return text
