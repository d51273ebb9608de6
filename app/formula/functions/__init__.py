"""The registry of the functions that a formula may call. Nothing else can ever run."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from pydantic import TypeAdapter

from app.formula.functions import (
    arithmetic,
    bases,
    categories,
    choices,
    curves,
    dates,
    intervals,
    learnt_values,
    splines,
    survival,
)
from app.formula.functions.function import Function
from app.formula.syntax import Node

FUNCTIONS: dict[str, Function[Any]] = {
    **arithmetic.FUNCTIONS,
    **choices.FUNCTIONS,
    **dates.FUNCTIONS,
    **learnt_values.FUNCTIONS,
    **bases.FUNCTIONS,
    **splines.FUNCTIONS,
    **categories.FUNCTIONS,
    **intervals.FUNCTIONS,
    **survival.FUNCTIONS,
    **curves.FUNCTIONS,
}


def arguments(call: Node) -> dict[str, Node]:
    """A call's arguments, by the names of its function's parameters."""
    return FUNCTIONS[call.value].bind(call)


def makes_labels(node: Node) -> bool:
    """Whether the node is a call that takes its argument as categories, as factor() does."""
    return node.kind == "call" and FUNCTIONS[node.value].makes_labels


def label_arguments(node: Node) -> list[Node]:
    """The arguments that the node takes as categories."""
    given = arguments(node) if makes_labels(node) else {}
    return [value for name, value in given.items() if name == "x" or name.startswith("#")]


def labelled_by(node: Node) -> Node:
    """The expression inside any calls, such as factor(), that keep its labels."""
    while node.kind == "call" and FUNCTIONS[node.value].keeps_labels(arguments(node)):
        node = arguments(node)["x"]
    return node


# What calls such as mean(x) took from the rows fitted, by the call's text. Each is of its function's `state` type.
Learnt = Mapping[str, Any]


def function_of(call_text: str) -> Function[Any] | None:
    return FUNCTIONS.get(call_text.partition("(")[0].rpartition("::")[2])


def _adapter(call_text: str) -> TypeAdapter[Any]:
    function = function_of(call_text)
    if function is None or function.state is None:
        raise ValueError("no such function learns anything")
    return function.state_adapter


def read_states(stored: dict[str, Any]) -> Learnt:
    states = {text: _adapter(text).validate_python(state, extra="forbid") for text, state in stored.items()}
    return MappingProxyType(states)


def write_states(learnt: Learnt) -> dict[str, Any]:
    return {text: _adapter(text).dump_python(state) for text, state in learnt.items()}
