"""The tree of a formula. Each node's `text` is spelled as R would print it, which names the coefficients."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from app.errors import Problem, Rewrite
from app.spelling import spell_name

Branch = Literal["group", "unary", "chain", "call"]

_PRINTED_TIGHT = ("/", "^", ":", "%%", "%/%")


@dataclass(frozen=True, slots=True)
class Node:
    kind: Literal["name", "dot", "number", "string", "logical"] | Branch
    text: str
    position: int  # The position of its first character, from 1.
    value: str = ""  # A name, a literal's content, or a function's name.
    children: tuple["Node", ...] = ()
    # A unary's operator; a chain's operators, one fewer than its children; a call's argument names, "" for none.
    # A long sum is one flat chain, so that the tree stays shallow.
    marks: tuple[str, ...] = ()

    def walk(self) -> Iterator["Node"]:
        """This node and all below it."""
        yield self
        for child in self.children:
            yield from child.walk()

    def is_call(self, *functions: str) -> bool:
        return self.kind == "call" and self.value in functions

    def bare(self) -> "Node":
        """The node without outer brackets or `I()`."""
        wrapped = self.kind == "group" or (self.is_call("I") and len(self.children) == 1)
        return self.children[0].bare() if wrapped else self

    def spelled_with(self, children: Sequence[str]) -> str:
        """The node's text, with these in place of its children's."""
        return _spell(self.kind, self.value, children, self.marks) if children else self.text

    def refuse(self, why: str, *better: str) -> Problem:
        """`better` are texts to suggest in the node's place."""
        problem = syntax_error(why, self.position)
        problem.suggestions = [Rewrite(f"Write {text}", self.text, text) for text in better]
        return problem


def syntax_error(why: str, position: int) -> Problem:
    return Problem("formula_syntax", f"At position {position}: {why}", position=position)


def name_node(name: str, position: int = 1) -> Node:
    return Node("name", spell_name(name), position, name)


def branch(kind: Branch, position: int, children: Sequence[Node], marks: Sequence[str] = (), value: str = "") -> Node:
    """A node over other nodes."""
    text = _spell(kind, value, [child.text for child in children], marks)
    return Node(kind, text, position, value, tuple(children), tuple(marks))


def spell_number(value: float) -> str:
    """The shorter of fixed and scientific notation, with all the digits that the value needs."""
    digits = next(count for count in range(17) if float(f"{value:.{count}e}") == value)
    scientific = f"{value:.{digits}e}"
    fixed = f"{value:.{max(0, digits - int(scientific.partition('e')[2]))}f}"
    return fixed if len(fixed) <= len(scientific) else scientific


def _spell(kind: str, value: str, children: Sequence[str], marks: Sequence[str]) -> str:
    match kind:
        case "group":
            return f"({children[0]})"
        case "unary":
            return marks[0] + children[0]
        case "call":
            given = (
                f"{spell_name(name)} = {text}" if name else text for name, text in zip(marks, children, strict=True)
            )
            return f"{value}({', '.join(given)})"
    return children[0] + "".join(
        (operator if operator in _PRINTED_TIGHT else f" {operator} ") + operand
        for operator, operand in zip(marks, children[1:], strict=True)
    )
