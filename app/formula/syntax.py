"""The tree of a formula. Each node's `text` is spelled as R would print it, which names the coefficients."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from app.errors import Problem

RESERVED = {"TRUE", "FALSE", "NA", "NULL", "NaN", "Inf", "if", "else", "for", "in", "while", "repeat", "function"}


@dataclass(frozen=True, slots=True)
class Node:
    kind: Literal["name", "dot", "number", "string", "logical", "group", "unary", "chain", "call"]
    text: str
    position: int  # Of its first character, from 1.
    value: str = ""  # A name, a literal's content, or a function's name.
    children: tuple["Node", ...] = ()
    # A unary's operator; a chain's operators, one fewer than its children; a call's argument names, "" for none.
    # A long sum is one flat chain, so that the tree stays shallow.
    marks: tuple[str, ...] = ()

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def is_call(self, *functions: str) -> bool:
        return self.kind == "call" and self.value in functions

    def bare(self) -> "Node":
        """Without outer brackets or `I()`."""
        wrapped = self.kind == "group" or (self.is_call("I") and len(self.children) == 1)
        return self.children[0].bare() if wrapped else self

    def refuse(self, why: str) -> Problem:
        return syntax_error(why, self.position)


def syntax_error(why: str, position: int) -> Problem:
    return Problem("formula_syntax", f"At position {position}: {why}", position=position)


def name_node(name: str, position: int = 1) -> Node:
    return Node("name", spell_name(name), position, name)


def is_name_part(character: str) -> bool:
    """Letters of any script with their marks, digits, dots and underscores."""
    return character.isalnum() or character in "._" or unicodedata.category(character).startswith("M")


def spell_name(name: str) -> str:
    plain = re.match(r"[^\W\d_]|\.[^\d]", name) and all(map(is_name_part, name)) and name not in RESERVED
    return name if plain else "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"


def spell_string(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def spell_number(value: float) -> str:
    """The shorter of fixed and scientific notation, with all the digits that the value needs."""
    digits = next(count for count in range(17) if float(f"{value:.{count}e}") == value)
    scientific = f"{value:.{digits}e}"
    fixed = f"{value:.{max(0, digits - int(scientific.partition('e')[2]))}f}"
    return fixed if len(fixed) <= len(scientific) else scientific
