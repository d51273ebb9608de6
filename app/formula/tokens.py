"""Splitting a formula into tokens that know their position."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from app.errors import quote
from app.formula.syntax import syntax_error
from app.spelling import is_name_part

_NUMBER = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?L?")
_OPERATOR = re.compile(r"%in%|%%|%/%|\*\*|\|\||[<>=!]=|[-+*/^:~()<>&|!,=]")
_PACKAGE = re.compile(r"[A-Za-z][\w.]*::(?=[\w.]+\s*\()")
_QUOTED = re.compile(r"""(["'`])((?:\\.|(?!\1)[^\\])*)\1""", re.DOTALL)


class Token(NamedTuple):
    kind: Literal["word", "name", "number", "string", "operator", "end"]
    value: str
    position: int


def tokenize(text: str) -> Iterator[Token]:
    at = 0
    while at < len(text):
        start, character = at, text[at]
        if character.isspace():
            at += 1
        elif match := _OPERATOR.match(text, at):
            at = match.end()
            yield Token("operator", "^" if match[0] == "**" else match[0], start + 1)
        elif match := _NUMBER.match(text, at):
            at = match.end()
            yield Token("number", match[0].removesuffix("L"), start + 1)
        elif match := _QUOTED.match(text, at):
            at = match.end()
            yield Token("name" if character == "`" else "string", re.sub(r"\\([\\\"'`])", r"\1", match[2]), start + 1)
        elif is_name_part(character):
            at = prefix.end() if (prefix := _PACKAGE.match(text, at)) else at
            while at < len(text) and is_name_part(text[at]):
                at += 1
            yield Token("word", text[start:at], start + 1)
        elif character in "\"'`":
            raise syntax_error(f"this {character} is never closed.", start + 1)
        else:
            raise syntax_error(
                f"{quote(character)} is not part of the formula language. Put a column name that holds it in "
                "backticks, and text in straight quotes.",
                start + 1,
            )
    yield Token("end", "", len(text) + 1)
