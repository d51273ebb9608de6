"""The algebra of terms: from `a * b - 1` to a list of terms, in R's order (Wilkinson and Rogers 1973)."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_

from app.engine.supervision import checkpoint
from app.errors import Problem
from app.formula.syntax import Node
from app.lazy import lazy
from app.settings import Limits

# A term is a set of variables: bit i stands for the i-th variable that the formula mentions.
Bits = int

# Crossing can churn without the terms growing in number, so its work is bounded too.
_PRODUCTS_A_COLUMN = 150


@dataclass(frozen=True)
class Terms:
    response: Node
    terms: list[tuple[Node, ...]]
    intercept: bool
    offsets: list[Node]
    repeats_response: bool
    absorbed: list[Node]
    random: Sequence["RandomTerms"] = ()
    first_stage: "Terms | None" = None  # The exogenous terms and the instruments.
    curve: "Curve | None" = None
    has_own_constant: bool = False  # Whether the terms are coded beside an intercept that gets no column.

    @lazy
    def variables(self) -> list[Node]:
        terms = [*self.terms, *(term for block in self.random for term in block.effects.terms)]
        terms += self.first_stage.terms if self.first_stage else []
        return list({variable.text: variable for term in terms for variable in term}.values())


@dataclass(frozen=True)
class Curve:
    """A formula's right side as arithmetic."""

    text: str
    parameters: tuple[str, ...]
    start: tuple[float, ...] | None  # None if the curve starts itself.


@dataclass(frozen=True)
class RandomTerms:
    group: Node
    effects: Terms


def split_absorbed(side: Node) -> tuple[Node, list[Node]]:
    """The terms of `x | firm + year`, and its absorbed effects."""
    if side.kind != "chain" or side.marks[0] != "|":
        return side, []
    if len(side.marks) > 1:
        raise side.children[2].refuse("a second | comes only before instruments, as in y ~ w | firm | x ~ z.")
    effects = list({effect.text: effect for effect in summands(side.children[1])}.values())
    for part in (part for effect in effects for part in crossed_parts(effect)):
        if part.kind not in ("name", "call") or part.is_call("offset"):
            raise part.refuse("write only the groups to absorb after |, as in y ~ x | firm + year, or firm:year.")
    return side.children[0], effects


def as_columns(effects: Iterable[Node]) -> str:
    """The terms that give each level of these absorbed effects a column, each with its plus sign."""

    def as_category(part: Node) -> str:
        return part.text if part.is_call("factor") else f"factor({part.text})"

    return " ".join("+ " + ":".join(map(as_category, crossed_parts(effect))) for effect in effects)


def summands(node: Node) -> list[Node]:
    return list(node.children) if node.kind == "chain" and set(node.marks) == {"+"} else [node]


def crossed_parts(node: Node) -> list[Node]:
    """The parts of a:b, or of a^b as fixest writes it."""
    return list(node.children) if node.kind == "chain" and set(node.marks) in ({":"}, {"^"}) else [node]


def expand_terms(
    response: Node, side: Node, absorbed: list[Node], dot: Callable[[], Sequence[Node]], limits: Limits
) -> Terms:
    """`dot` gives the columns that `.` stands for."""
    algebra = _Algebra(dot, limits)
    own = algebra.variable(response)
    found = algebra.terms(side, adding=True)
    variables = list(algebra.variables.values())
    ordered = sorted((term for term in found if term != own), key=int.bit_count)
    limits.check("max_design_columns", len(ordered), "terms in the formula", "Use fewer variables or interactions.")
    if not ordered and not algebra.intercept:
        raise side.refuse("the formula leaves nothing to estimate. Add a term, or 1 for an intercept.")
    if absorbed and not ordered and not response.is_call("Surv"):
        raise side.refuse("absorbed effects need a term beside them. For the groups' own means, write y ~ group.")
    terms = [tuple(variables[index] for index in _members(term)) for term in ordered]
    return Terms(
        response, terms, algebra.intercept or bool(absorbed), list(algebra.offsets.values()), own in found, absorbed
    )


class _Algebra:
    def __init__(self, dot: Callable[[], Sequence[Node]], limits: Limits) -> None:
        self._dot, self._limits = dot, limits
        self._bits: dict[str, Bits] = {}
        self._work = 0
        self.variables: dict[str, Node] = {}
        self.offsets: dict[str, Node] = {}
        self.intercept = True

    def variable(self, node: Node) -> Bits:
        self.variables.setdefault(node.text, node)
        return self._bits.setdefault(node.text, 1 << len(self._bits))

    def terms(self, node: Node, *, adding: bool) -> list[Bits]:
        """`adding` is false to the right of a minus, where 1 removes the intercept and 0 restores it."""
        match node.kind, node.marks[:1]:
            case "number", _ if float(node.value) in (0, 1):
                self.intercept = (float(node.value) == 1) == adding
                return []
            case "dot", _:
                return self._distinct(self.variable(column) for column in self._dot())
            case "call", _ if node.value == "offset":
                if not adding:
                    raise node.refuse("an offset cannot be removed. To subtract it, write + offset(-x).")
                self.offsets[node.text] = node
                return []
            case ("name" | "call", _):
                return [self.variable(node)]
            case ("group", _) | ("unary", ("+",)):
                return self.terms(node.children[0], adding=adding)
            case "unary", ("-",):
                self.terms(node.children[0], adding=not adding)
                return []
            case "chain", ("+" | "-",):
                return self._sum(node, adding)
            case "chain", ("*" | "/" | ":" | "%in%",):
                return self._product(node, adding)
            case "chain", ("^",):
                return self._power(node, adding)
            case ("chain", _) | ("unary", _):  # A condition is a logical variable.
                if "|" in node.marks or any("||" in part.marks for part in node.walk()):
                    raise node.refuse("add a random term in brackets, as in y ~ x + (1 | g). For 'or', write I(a | b).")
                return [self.variable(node)]
        raise node.refuse(f"{node.text} is not a term. Put arithmetic inside I(), and a column name in backticks.")

    def _sum(self, node: Node, adding: bool) -> list[Bits]:
        total: dict[Bits, None] = {}
        for operator, operand in zip(("+", *node.marks), node.children, strict=True):
            for term in self.terms(operand, adding=adding == (operator == "+")):
                if operator == "+":
                    total[term] = None
                else:
                    total.pop(term, None)
        return self._distinct(total)

    def _product(self, node: Node, adding: bool) -> list[Bits]:
        left = self._factor(node.children[0], adding)
        for operator, operand in zip(node.marks, node.children[1:], strict=True):
            right = self._factor(operand, adding)
            if operator == "%in%":
                left = self._cross(left, [reduce(or_, right)])
            elif operator == "/":
                left = self._distinct([*left, *self._cross([reduce(or_, left)], right)])
            else:
                left = self._distinct([*(left + right if operator == "*" else []), *self._cross(left, right)])
        return left

    def _power(self, node: Node, adding: bool) -> list[Bits]:
        base, exponent = node.children
        terms = self._factor(base, adding)
        whole = exponent.kind == "number" and float(exponent.value).is_integer() and float(exponent.value) >= 1
        if not whole or (len(terms) == 1 and base.bare().kind != "dot"):
            power = f"I({node.text})"
            raise node.refuse(f"outside I(), ^ crosses the terms of a sum. For a power, write {power}.", power)
        crossed = terms
        for _ in range(int(min(float(exponent.value), len(terms) + 1)) - 1):
            crossed = self._cross(terms, crossed)
        return crossed

    def _factor(self, node: Node, adding: bool) -> list[Bits]:
        if any(part.is_call("offset") for part in node.walk()):
            raise node.refuse("an offset cannot be part of an interaction. Add it on its own.")
        if not (terms := self.terms(node, adding=adding)):
            raise node.refuse(f"{node.text} holds no term to combine. Put arithmetic inside I().")
        return terms

    def _cross(self, left: list[Bits], right: list[Bits]) -> list[Bits]:
        return self._distinct(one | other for one in left for other in right)

    def _distinct(self, terms: Iterable[Bits]) -> list[Bits]:
        """Stops as soon as the terms are too many, so that `.^30` is never spelled out."""
        checkpoint()
        most = max(self._limits.max_design_columns, self._limits.max_table_columns)
        seen: dict[Bits, None] = {}
        for term in terms:
            seen[term] = None
            self._work += 1
            if len(seen) > most or self._work > _PRODUCTS_A_COLUMN * most:
                raise Problem(
                    "limit_exceeded",
                    f"The formula expands to more than {self._limits.max_design_columns:,} terms "
                    "(FITLINE_MAX_DESIGN_COLUMNS). Use fewer variables or interactions.",
                )
        return list(seen)


def _members(term: Bits) -> Iterable[int]:
    while term:
        lowest = term & -term
        yield lowest.bit_length() - 1
        term ^= lowest
