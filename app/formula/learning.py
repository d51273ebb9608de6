"""Learning a design from the rows fitted: its levels, its bases and its contrasts."""

from dataclasses import replace
from types import MappingProxyType

from app.engine.supervision import checkpoint
from app.formula.coding import MOST_ORDERED, Factor, Term
from app.formula.curves import learn_curve
from app.formula.design import Design, RandomDesign
from app.formula.evaluate import Scope
from app.formula.functions import arguments
from app.formula.syntax import Node
from app.formula.terms import Terms
from app.tables.column import LOGICAL_LEVELS, Column

_SMALLER = "Use fewer terms, or categories with fewer levels."


def learn_design(terms: Terms, scope: Scope) -> tuple[Design, dict[str, Column]]:
    """The design, and its variables and response on the rows that it was learnt from."""
    rows, limits = len(scope.frame), scope.limits
    variables: dict[str, Column] = {}
    cells = 0
    for node in [terms.response, *terms.offsets, *terms.variables]:
        limits.check("max_cells", cells, "cells in the design", _SMALLER)
        checkpoint(cells)
        variables[node.text] = scope.variable(node)
        cells += 0 if node is terms.response else variables[node.text].values.size
    coded = {node.text: _full_coding(node, variables[node.text]) for node in terms.variables}

    if terms.curve:
        learn_curve(terms.curve, scope)

    def choose(own: Terms) -> tuple[Term, ...]:
        return _choose_contrasts([[coded[node.text] for node in term] for term in own.terms], own.intercept)

    design = Design(
        terms.response.text,
        terms.intercept and not (terms.absorbed or terms.has_own_constant),  # Absorbed effects hold it.
        choose(terms),
        tuple(node.text for node in terms.offsets),
        MappingProxyType(dict(scope.learnt)),
        tuple(node.text for node in terms.absorbed),
        tuple(RandomDesign(own.group.text, own.effects.intercept, choose(own.effects)) for own in terms.random),
        choose(terms.first_stage) if terms.first_stage else (),
        terms.curve,
    )
    width = terms.intercept + sum(term.width for term in design.all_terms)
    limits.check("max_design_columns", width, "columns in the design", _SMALLER)
    limits.check_design_work(rows, width, _SMALLER)
    limits.check("max_answer_bytes", size_of_names(design), "characters in the coefficients' names", _SMALLER)
    checkpoint(cells=width * max(rows, width))
    return design, variables


def size_of_names(design: Design) -> int:
    """An upper bound on the characters in the coefficients' names, found without spelling them."""
    longest = {text: len(text) + max(map(len, factor.suffixes), default=0) for text, factor in design.factors.items()}
    return sum(term.width * sum(longest[factor.text] for factor in term.factors) for term in design.terms)


def _full_coding(node: Node, column: Column) -> Factor:
    if column.kind in ("category", "logical"):
        levels = LOGICAL_LEVELS if column.kind == "logical" else column.without_unused_levels().levels
        is_ordered = node.is_call("ordered") or (node.is_call("factor") and _is_set(arguments(node).get("ordered")))
        if is_ordered and len(levels) > MOST_ORDERED:
            raise node.refuse(f"polynomials lose their digits past {MOST_ORDERED} levels. Write factor(), or ns().")
        return Factor(node.text, levels, levels, is_ordered)
    width = column.values.shape[1] if column.values.ndim == 2 else 1
    return Factor(node.text, None, tuple(str(at + 1) for at in range(width)) if width > 1 else ("",))


def _is_set(flag: Node | None) -> bool:
    return flag is not None and flag.text not in ("FALSE", "F")


def _choose_contrasts(terms: list[list[Factor]], intercept: bool) -> tuple[Term, ...]:
    """A category omits its reference level where an earlier term spans the rest (Chambers and Hastie 1992)."""
    chosen: list[Term] = []
    earlier: list[set[str]] = [set()]
    # Without an intercept, the first category stands in for it.
    needs_constant = not intercept
    for factors in terms:
        texts = {factor.text for factor in factors}
        coded = []
        for factor in factors:
            # A lone level keeps its column, to be reported as aliased.
            if factor.levels and len(factor.levels) > 1:
                rest = texts - {factor.text}
                if not needs_constant and any(rest <= term for term in earlier):
                    degrees = (".L", ".Q", ".C", *(f"^{degree}" for degree in range(4, MOST_ORDERED)))
                    suffixes = degrees[: len(factor.levels) - 1] if factor.ordered else factor.levels[1:]
                    factor = replace(factor, suffixes=suffixes)
                needs_constant = False
            coded.append(factor)
        chosen.append(Term(tuple(coded)))
        earlier.append(texts)
    return tuple(chosen)
