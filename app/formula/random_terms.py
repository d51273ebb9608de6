"""The random terms of a formula, as lme4 writes them: (1 | g), (x | g), (x || g) and (1 | a/b)."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from app.formula.syntax import Node, branch
from app.formula.terms import RandomTerms, expand_terms
from app.settings import Limits


def expand_random(
    response: Node, written: list[Node], dot: Callable[[], Sequence[Node]], limits: Limits
) -> list[RandomTerms]:
    """One entry for each independent block of effects."""
    blocks = {}
    for node in written:
        if len(node.marks) > 1:
            raise node.refuse("a random term has one bar, as in (x | g).")
        effects, groupings = (expand_terms(response, side, [], dot, limits) for side in node.children)
        if effects.offsets or groupings.offsets or not groupings.terms:
            raise node.refuse("a random term has effects before its bar, and groups after it, as in (x | g).")
        each = [effects]
        if node.marks == ("||",):
            each = [replace(effects, terms=[])] if effects.intercept else []
            each += [replace(effects, terms=[term], intercept=False) for term in effects.terms]
        for parts in groupings.terms:
            group = parts[0] if len(parts) == 1 else branch("chain", parts[0].position, parts, [":"] * (len(parts) - 1))
            for own in each:
                texts = tuple(tuple(variable.text for variable in term) for term in own.terms)
                blocks[frozenset(part.text for part in parts), own.intercept, texts] = RandomTerms(group, own)
    return list(blocks.values())


def is_random(node: Node) -> bool:
    return node.kind == "group" and node.children[0].kind == "chain" and node.children[0].marks[0] in ("|", "||")
