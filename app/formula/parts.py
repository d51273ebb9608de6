"""A formula's right side, split into its terms, absorbed effects, random terms, strata and instruments."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product

from app.errors import Problem, quote
from app.formula.random_terms import expand_random, is_random
from app.formula.references import mentioned_names
from app.formula.syntax import Node, branch
from app.formula.terms import Terms, as_columns, crossed_parts, expand_terms, split_absorbed
from app.settings import Limits


@dataclass(frozen=True)
class FormulaParts:
    response: Node
    side: Node  # The terms before any bar.
    absorbed: list[Node]  # The effects after the bar, or a Cox model's strata as one.
    random: list[Node]
    endogenous: Node | None = None
    instruments: Node | None = None

    @property
    def has_fixed_effects(self) -> bool:
        return bool(self.absorbed) and not self.response.is_call("Surv")

    @property
    def with_a_column_for_each_level(self) -> str:
        """The formula with its absorbed effects among the terms."""
        ending = f" | {self.endogenous.text} ~ {self.instruments.text}" if self.endogenous and self.instruments else ""
        return f"{self.response.text} ~ {self.side.text} {as_columns(self.absorbed)}{ending}"

    @property
    def apart_from_the_terms(self) -> list[Node]:
        """The expressions whose columns `.` does not stand for."""
        groups = (node.children[-1] for node in self.random)
        return [self.response, *self.absorbed, *groups, *filter(None, [self.endogenous, self.instruments])]

    def expand(self, dot: Callable[[], Sequence[Node]], limits: Limits) -> Terms:
        """`dot` gives the columns that `.` stands for."""

        def with_terms(more: Node | None) -> Terms:
            return expand_terms(self.response, _plus(self.side, more), self.absorbed, dot, limits)

        terms = with_terms(self.endogenous)
        if self.random:
            terms = replace(terms, random=expand_random(self.response, self.random, dot, limits))
        if not (self.endogenous and self.instruments):
            return terms
        first_stage = with_terms(self.instruments)
        own, excluded = (
            expand_terms(self.response, node, [], dot, limits) for node in (self.endogenous, self.instruments)
        )
        for node, found in ((self.endogenous, own), (self.instruments, excluded)):
            if found.offsets or found.repeats_response or not (found.intercept and found.terms):
                raise node.refuse("write only endogenous terms before the second ~, and only instruments after it.")
        _refuse_endogenous_instruments(own, first_stage)
        return replace(terms, first_stage=first_stage)


def split_formula(response: Node, side: Node) -> FormulaParts:
    endogenous = instruments = None
    if side.kind == "chain" and side.marks == ("~",):
        side, instruments = side.children
        if side.kind != "chain" or set(side.marks) != {"|"}:
            raise side.refuse("instruments are written y ~ w | x ~ z. With no other terms, write y ~ 1 | x ~ z.")
        *before, endogenous = side.children
        side = _chain(before, "|")
    side, absorbed = split_absorbed(side)
    side, random = split_off(side, is_random)
    if response.is_call("Surv"):
        side, calls = split_off(side, lambda node: node.is_call("strata"))
        strata = [part for call in calls for part in call.children]
        strata += [part for effect in absorbed for part in crossed_parts(effect)]
        absorbed = [_chain(strata, ":")] if strata else []
    return FormulaParts(response, side, absorbed, [node.children[0] for node in random], endogenous, instruments)


def split_off(side: Node, is_apart: Callable[[Node], bool]) -> tuple[Node, list[Node]]:
    """The sum without the added terms that pass the test, and those terms."""
    is_sum = side.kind == "chain" and side.marks[0] in "+-"
    parts = list(zip(("+", *side.marks), side.children, strict=True)) if is_sum else [("+", side)]
    if not (found := [part for sign, part in parts if sign == "+" and is_apart(part)]):
        return side, []
    others = [(sign, part) for sign, part in parts if sign == "-" or not is_apart(part)]
    if not others or others[0][0] == "-":
        others.insert(0, ("+", Node("number", "1", side.position, "1")))
    signs, nodes = zip(*others, strict=True)
    return nodes[0] if len(nodes) == 1 else branch("chain", side.position, nodes, signs[1:]), found


def _chain(nodes: list[Node], operator: str) -> Node:
    return nodes[0] if len(nodes) == 1 else branch("chain", nodes[0].position, nodes, [operator] * (len(nodes) - 1))


def _plus(side: Node, more: Node | None) -> Node:
    return side if more is None else _chain([side, more], "+")


def _refuse_endogenous_instruments(endogenous: Terms, first_stage: Terms) -> None:
    """A term that is made from an endogenous one, as x:g is from x, is endogenous too."""
    for term, other in product(endogenous.terms, first_stage.terms):
        if set(mentioned_names(term)) <= set(mentioned_names(other)):
            own, made = (":".join(node.text for node in nodes) for nodes in (term, other))
            detail = (
                f"{quote(made)} is made from the endogenous {quote(own)}, so it can be neither an ordinary term nor an "
                "instrument. Write it only before the second ~, with an instrument of its own after it."
            )
            raise Problem("ambiguous_value", detail, term=made)
