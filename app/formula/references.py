"""Which columns an expression refers to, and what it does with them."""

import math
from collections.abc import Collection, Iterable, Iterator

from app.formula.functions import FUNCTIONS, arguments, label_arguments
from app.formula.syntax import Node
from app.tables.cells.use import Use

CONSTANTS = {"pi": math.pi, "Inf": math.inf, "T": 1.0, "F": 0.0}


def mentioned_names(nodes: Iterable[Node]) -> list[str]:
    """The names that are sure to be columns, before any table is known."""
    return [part.value for node in nodes for part in node.walk() if part.kind == "name" and part.value not in CONSTANTS]


def columns_of(nodes: Iterable[Node], header: Collection[str]) -> list[str]:
    """The columns that the nodes use.

    `pi`, `Inf`, `T` and `F` are constants inside an expression, unless the table has a column of just that name.
    """
    return list(uses_of(((node, Use.VALUE) for node in nodes), header))


def uses_of(roles: Iterable[tuple[Node, Use]], header: Collection[str]) -> dict[str, Use]:
    """What is done with each column. Each node comes with the use that it has if it is a bare name."""
    uses: dict[str, Use] = {}
    for node, role in roles:
        for name, use in [(node.value, role)] if node.kind == "name" else _inner_uses(node, header, strict_only=False):
            uses[name] = uses[name] | use if name in uses else use
    return uses


def needed_columns(nodes: Iterable[Node], header: Collection[str]) -> list[str]:
    """The columns in which a missing value is sure to make the expressions missing."""
    found = (
        [(node.value, None)] if node.kind == "name" else _inner_uses(node, header, strict_only=True) for node in nodes
    )
    return list(dict.fromkeys(name for uses in found for name, _ in uses))


def amounts_in(nodes: Iterable[Node]) -> set[str]:
    """The names whose size enters the value: not those that are only compared, tested, or taken as categories."""
    found: set[str] = set()
    for node in nodes:
        if node.kind == "name":
            found.add(node.value)
        elif node.is_call("ifelse"):  # A column that the test looks at may well have its codes dealt with there.
            given = arguments(node)
            found |= amounts_in([given["yes"], given["no"]]) - set(mentioned_names([given["test"]]))
        elif not (node.is_call("is.na") or label_arguments(node) or (node.kind == "chain" and _is_test(node))):
            found |= amounts_in(node.children)
    return found


def _is_test(chain: Node) -> bool:
    return not {"==", "!=", "<", "<=", ">", ">=", "%in%"}.isdisjoint(chain.marks)


def _inner_uses(node: Node, header: Collection[str], *, strict_only: bool) -> Iterator[tuple[str, Use]]:
    if strict_only and _tolerates_gaps(node):
        return
    given = arguments(node) if node.kind == "call" else {}
    for child in node.children:
        if child.kind != "name":
            yield from _inner_uses(child, header, strict_only=strict_only)
        elif child.value not in CONSTANTS or (child.value in header and not _is_flag(child, given)):
            yield child.value, Use.LABELS if any(child is own for own in label_arguments(node)) else Use.VALUE


def _tolerates_gaps(node: Node) -> bool:
    if node.kind == "call":
        return FUNCTIONS[node.value].tolerates_gaps
    return node.kind == "chain" and not {"%in%", "&", "|"}.isdisjoint(node.marks)


def _is_flag(name: Node, given: dict[str, Node]) -> bool:
    """Whether this is the T or F of a setting such as `raw = T`."""
    settings = (value for parameter, value in given.items() if parameter not in ("x", "test") and parameter[0] != "#")
    return name.text in ("T", "F") and any(name is value for value in settings)
