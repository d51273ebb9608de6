"""Formulas that can be read in two ways, one of which would answer another question in silence."""

import re

import numpy as np

from app.errors import Problem, Rewrite, quote, suggest
from app.formula.evaluate import Scope
from app.formula.syntax import Node
from app.formula.terms import crossed_parts, summands
from app.formula.tokens import tokenize
from app.spelling import snippet, spell_name

_AS_IVREG = (
    "That is how R's ivreg writes instruments. Here what follows | is absorbed, and y ~ w | x ~ z has instruments."
)


def refuse_arithmetic_names(formula: str, header: list[str]) -> None:
    """Raises if the formula spells out, without backticks, a column's name such as post-pre."""
    names = [name for name in header if re.search(r".[-+*/:^].", name) and name in formula]
    tokens = list(tokenize(formula)) if names else []
    starts = {token.position - 1 for token in tokens if token.kind not in ("name", "string")}
    ends = {len(formula[: token.position - 1].rstrip()) for token in tokens}
    for name in names:
        for found in re.finditer(re.escape(name), formula):
            before, after = formula[: found.start()], formula[found.end() :]
            is_in_i = re.search(r"\bI\(\s*$", before[-100:]) and after.lstrip().startswith(")")
            if found.start() in starts and found.end() in ends and not is_in_i:
                quoted = spell_name(name)
                detail = (
                    f"The table has a column {quote(name)}, but a formula reads that as an operation on others. Write "
                    f"{snippet(quoted)} for the column, or {snippet(f'I({name})')} for arithmetic. For the formula's "
                    "own operator, change the blanks around it."
                )
                as_column = suggest(f"Use the column {name}", formula=before + quoted + after)
                raise Problem("ambiguous_value", detail, column=name, position=len(before) + 1, suggestions=[as_column])


def refuse_terms_on_both_sides(response: Node, side: Node, absorbed: list[Node]) -> None:
    """`side` has the terms before the bar."""
    effects = {effect.text for effect in absorbed}
    if not (twice := [term.text for term in summands(side) if term.text in effects]):
        return
    others = " + ".join(term.text for term in summands(side) if term.text not in effects)
    formula = f"{response.text} ~ {others} | {' + '.join(effect.text for effect in absorbed)}"
    detail = f"{quote(*twice)} stands on both sides of the bar. {_AS_IVREG} To absorb it, write it only after the bar."
    ways = [suggest(f"Absorb {', '.join(twice)}", formula=formula)] if others else []
    if others and (instruments := " + ".join(effect.text for effect in absorbed if effect.text not in twice)):
        formula = f"{response.text} ~ {' + '.join(twice)} | {others} ~ {instruments}"
        ways.insert(0, suggest(f"Instrument {others} with {instruments}", formula=formula))
    raise Problem("ambiguous_value", detail, term=twice[0], suggestions=ways)


def refuse_absorbed_fractions(absorbed: list[Node], scope: Scope) -> None:
    """Raises if an amount stands after the bar, where groups should."""
    for part in (part for effect in absorbed for part in crossed_parts(effect)):
        column = scope.variable(part)
        if column.kind == "number" and column.values.ndim == 1 and (column.values != np.rint(column.values)).any():
            groups = f"factor({part.text})"
            detail = (
                f"{quote(part.text)} stands after the bar, and holds fractions. {_AS_IVREG} "
                f"If each value is a group, write {snippet(groups)}."
            )
            as_groups = Rewrite(f"Absorb each value of {part.text}", part.text, groups)
            raise Problem("ambiguous_value", detail, term=part.text, suggestions=[as_groups])
