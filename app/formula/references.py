"""Which columns an expression refers to."""

import math
from collections.abc import Collection, Iterable, Iterator

from app.formula.functions import arguments
from app.formula.syntax import Node

CONSTANTS = {"pi": math.pi, "T": 1.0, "F": 0.0}


def columns_of(nodes: Iterable[Node], header: Collection[str]) -> list[str]:
    """`pi`, `T` and `F` are constants inside an expression, unless the table has a column of just that name."""
    return list(dict.fromkeys(name for node in nodes for name in _names(node, header, top=True, needed_only=False)))


def needed_columns(nodes: Iterable[Node], header: Collection[str]) -> list[str]:
    """Those whose missing value surely makes a row's value missing."""
    return list(dict.fromkeys(name for node in nodes for name in _names(node, header, top=True, needed_only=True)))


def _names(node: Node, header: Collection[str], *, top: bool, needed_only: bool) -> Iterator[str]:
    if node.kind == "name" and (top or node.value not in CONSTANTS or node.value in header):
        yield node.value
    if needed_only and (node.is_call("is.na") or (node.kind == "chain" and node.marks[0] in ("%in%", "&", "|"))):
        return
    # A call's other arguments are settings, such as `raw = T`; they may still hold a column's mean.
    settings = [value for name, value in arguments(node).items() if name != "x"] if node.kind == "call" else []
    for child in node.children:
        if not (child.text in ("T", "F") and any(child is setting for setting in settings)):
            yield from _names(child, header, top=False, needed_only=needed_only)
