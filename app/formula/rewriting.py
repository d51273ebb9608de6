"""Turning the advice of a refusal into fields for the request that was refused."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from pydantic import BaseModel

from app.errors import Problem, Rewrite, Suggestion
from app.formula.tokens import Token, tokenize
from app.spelling import spell_name

_FORMULAS = ("formula", "subset")
_COLUMNS_OR_FORMULAS = ("weights", "sampling_weights", "cluster", "strata", "by", "fold_by", "color_by")
_COLUMNS = ("response", "predictors", "x", "y", "y1", "y2", "control", "columns", "time", "frequency", "keep")
_VARIABLES = ("of", "variables", "types", "at")


@contextmanager
def suggesting(request: BaseModel | None, other_fields: Collection[str] = ()) -> Iterator[None]:
    """Fits the suggestions of any refusal to the request, which also takes the `other_fields`."""
    try:
        yield
    except Problem as problem:
        sent = {} if request is None else vars(request)
        # A data set's rows are settled when it is stored.
        taken = {*(name.removesuffix("_") for name in sent), *other_fields} - (
            {"skip_rows", "totals"} if sent.get("dataset_id") else set()
        )
        found = (
            Suggestion(one.label, _rewritten(sent, one)) if isinstance(one, Rewrite) else one
            for one in problem.suggestions
        )
        problem.suggestions = [one for one in found if one.fields and one.fields.keys() <= taken]
        raise


def formula_of(response: str, predictors: list[str]) -> str:
    return f"{spell_name(response)} ~ {' + '.join(map(spell_name, predictors)) or 1}"


def _rewritten(sent: Mapping[str, Any], rewrite: Rewrite) -> dict[str, Any]:
    """The fields that change."""
    old_name, new_name = _name_in(rewrite.old), _name_in(rewrite.new)
    changes: dict[str, Any] = {}
    if new_name is None and sent.get("response") and sent.get("predictors") is not None:
        changes = {"formula": formula_of(sent["response"], sent["predictors"]), "response": None, "predictors": None}
    for field, value in {**sent, **changes}.items():
        if field == "formula" and value:
            changes[field] = _in_formula(value, rewrite, is_rename=new_name is not None)
        elif not rewrite.new:
            continue
        elif field in _COLUMNS_OR_FORMULAS and value == old_name is not None:
            changes[field] = new_name or rewrite.new
        elif field in _FORMULAS + _COLUMNS_OR_FORMULAS and isinstance(value, str):
            changes[field] = _replaced(value, rewrite)
        elif field in (*_COLUMNS, *_VARIABLES, "by") and old_name and new_name:
            changes[field] = _renamed(value, old_name, new_name)
    return {field: value for field, value in changes.items() if value != sent[field]}


def _in_formula(formula: str, rewrite: Rewrite, *, is_rename: bool) -> str:
    """A term that is dropped, or that only `.` stands for, is changed by more terms before any bar."""
    if rewrite.new and ((replaced := _replaced(formula, rewrite)) != formula or is_rename):
        return replaced
    tokens, depth = _tokens(formula), 0
    if rewrite.new and not any(token[:2] == ("word", ".") for token in tokens):
        return formula
    if not rewrite.new and any(token.kind == "operator" and token.value in ":*/^" for token in tokens):
        return formula  # The term's interactions would stay.
    for token in tokens:
        depth += {("operator", "("): 1, ("operator", ")"): -1}.get(token[:2], 0)
        if token.kind == "end" or (token[:2] == ("operator", "|") and not depth):
            terms, rest = formula[: token.position - 1].rstrip(), formula[token.position - 1 :]
            return " ".join(filter(None, [terms, f"- {rewrite.old}", rewrite.new and f"+ {rewrite.new}", rest]))
    return formula


def _replaced(text: str, rewrite: Rewrite) -> str:
    """The text is compared token by token, so that part of a longer name or of a string stays as it is."""
    tokens, wanted = _tokens(text), list(map(_meaning, _tokens(rewrite.old)[:-1]))
    pieces, done = [], 0
    for first, after in zip(range(len(tokens)), tokens[len(wanted) :] if wanted else (), strict=False):
        start = tokens[first].position - 1
        names_no_column = after.kind == "operator" and after.value in ("(", "=")
        if start >= done and list(map(_meaning, tokens[first : first + len(wanted)])) == wanted and not names_no_column:
            pieces += [text[done:start], rewrite.new]
            done = len(text[: after.position - 1].rstrip())
    return "".join(pieces) + text[done:]


def _renamed(value: Any, old: str, new: str) -> Any:
    if isinstance(value, list):
        return [new if item == old else item for item in value]
    if isinstance(value, dict):
        return {new if key == old else key: item for key, item in value.items()}
    return new if value == old else value


def _name_in(text: str) -> str | None:
    """The column's name, if the text is nothing else."""
    tokens = _tokens(text)
    return tokens[0].value if len(tokens) == 2 and tokens[0].kind in ("word", "name") else None


def _tokens(text: str) -> list[Token]:
    with suppress(Problem):
        return list(tokenize(text))
    return []


def _meaning(token: Token) -> tuple[str, str]:
    return "word" if token.kind == "name" else token.kind, token.value
