"""Reading a formula's right side as arithmetic in columns and parameters."""

from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from itertools import repeat

from app.errors import Problem, invalid_field, quote
from app.formula.evaluate import Scope, learning_calls
from app.formula.functions import FUNCTIONS
from app.formula.functions.curves import SelfStarting
from app.formula.parser import parse_again, parse_expression
from app.formula.references import columns_of, mentioned_names
from app.formula.syntax import Node, branch, name_node
from app.formula.terms import Curve, Terms


def self_starting(node: Node) -> SelfStarting | None:
    function = FUNCTIONS[node.value] if node.kind == "call" else None
    return function if isinstance(function, SelfStarting) else None


def read_curve(side: Node, start: Mapping[str, float] | None) -> Curve:
    if (side.kind == "chain" and side.marks[0] in ("|", "||", "~")) or any(part.kind == "dot" for part in side.walk()):
        raise side.refuse("a curve is plain arithmetic, with no bar, no second ~ and no dot.")
    if any(
        any(map(self_starting, child.walk())) for call in filter(self_starting, side.walk()) for child in call.children
    ):
        raise side.refuse("one self-starting curve cannot stand inside another.")
    if start is not None:
        named = {part.value for part in side.walk() if part.kind == "name"}
        if idle := [name for name in start if name not in named]:
            raise invalid_field("start", f"the formula has no parameter {quote(*idle)}.")
        return Curve(side.text, tuple(start), tuple(start.values()))
    if not self_starting(side := side.bare()):
        raise invalid_field("start", 'a curve needs a first guess at each parameter, such as {"a": 1, "b": 0.5}.')
    x, *parameters = side.children
    names = tuple(node.value for node in parameters)
    if any(node.kind != "name" for node in parameters) or len({*names} - {*mentioned_names([x])}) < len(names):
        raise side.refuse(f"{side.value}() starts itself only if each parameter is a name of its own. Or send `start`.")
    return Curve(side.text, names, None)


def curve_terms(response: Node, side: Node, curve: Curve, header: Collection[str]) -> Terms:
    """The terms of a curve are the columns that it reads."""
    if both := [name for name in curve.parameters if name in header]:
        detail = f"{quote(*both)} is both a parameter and a column of the table. Give the parameter another name."
        raise Problem("ambiguous_value", detail, column=both[0])
    if mixed := [own for own in [response, *learning_calls([side])] if uses_any(own, curve.parameters)]:
        raise mixed[0].refuse(f"{mixed[0].text} cannot hold a parameter.")
    names = [name for name in columns_of([side], header) if name not in curve.parameters]
    if not names or set(names) & set(mentioned_names([response])):
        raise side.refuse("a curve needs at least one column, and cannot hold its own response.")
    return Terms(response, [(name_node(name),) for name in names], False, [], False, [], curve=curve)


def learn_curve(curve: Curve, scope: Scope) -> None:
    """Lets calls such as mean(x) learn from the rows."""
    for call in learning_calls([parse_again(curve.text)]):
        scope.value(call)


def uses_any(node: Node, names: Collection[str]) -> bool:
    return node.value in names if node.kind == "name" else any(map(uses_any, node.children, repeat(names)))


@lru_cache(32)
def as_arithmetic(text: str) -> Node:
    """The expression with each self-starting curve written out."""
    return _written_out(parse_expression(text, None)).bare()


def with_values(curve: Curve, values: Iterable[float], digits: int = 17) -> Node:
    """The curve's arithmetic with numbers in place of its parameters."""
    by_name = {}
    for name, value in zip(curve.parameters, values, strict=True):
        size = Node("number", text := f"{abs(value):.{digits}g}", 1, text)
        by_name[name] = branch("unary", 1, [size], ["-"]) if value < 0 else size
    return substituted(as_arithmetic(curve.text), by_name)


def _written_out(node: Node) -> Node:
    if function := self_starting(node):
        return _bracketed(substituted(parse_expression(function.arithmetic, None), function.bind(node)))
    return _with_children(node, list(map(_written_out, node.children)))


def substituted(node: Node, by_name: Mapping[str, Node]) -> Node:
    if node.kind == "name" and node.value in by_name:
        return _bracketed(by_name[node.value])
    return _with_children(node, [substituted(child, by_name) for child in node.children]) if node.children else node


def _with_children(node: Node, children: list[Node]) -> Node:
    text = node.spelled_with([child.text for child in children])
    return Node(node.kind, text, node.position, node.value, tuple(children), node.marks)


def _bracketed(node: Node) -> Node:
    return branch("group", node.position, [node]) if node.kind in ("chain", "unary") else node
