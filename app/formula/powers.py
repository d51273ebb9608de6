"""Which of a design's columns are plain powers of others."""

from app.formula.design import Design
from app.formula.syntax import Node

_HIGHEST = 50


def find_powers(design: Design) -> list[tuple[int, int, int]]:
    """Finds the columns that are powers of another, as in `x + I(x^2)`: each one's position, that of x, and the
    exponent.
    """
    found: dict[tuple[str, int], int] = {}
    for term, span in zip(design.terms, design.spans, strict=True):
        if len(term.factors) > 1 or term.factors[0].levels:
            continue
        node = design.nodes[term.factors[0].text]
        if node.is_call("poly") and design.learnt[node.text].orthonormal is None:
            found |= {(node.text, exponent): at for exponent, at in enumerate(span, 1)}
        elif len(span) == 1:
            found[_base_and_exponent(node.bare())] = span.start
    return [
        (at, found[base, 1], exponent)
        for (base, exponent), at in found.items()
        if 1 < exponent <= _HIGHEST and (base, 1) in found
    ]


def _base_and_exponent(node: Node) -> tuple[str, int]:
    if node.kind == "chain" and node.marks == ("^",) and node.children[1].text.isdecimal():
        return node.children[0].bare().text, int(node.children[1].text)
    return node.text, 1
