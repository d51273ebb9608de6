"""Functions that make categories, or order their levels."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from app.errors import Problem, Rewrite, quote
from app.formula.functions.function import Function, FunctionCall, SqlCall, label_of
from app.formula.sql.text import case, joined, no_sql
from app.formula.sql.values import Sql
from app.formula.syntax import Node
from app.settings import Limits
from app.spelling import snippet, spell_string
from app.tables.cells.labels import categories, lower_case
from app.tables.column import Column, distinct_values


@dataclass(frozen=True)
class FirstLevels:
    """The levels to put first. New rows need not hold them all, and may hold others."""

    levels: tuple[str, ...]
    labels: tuple[str, ...] = ()  # New names for them, if any.


class FactorFunction(Function[FirstLevels]):
    parameters: ClassVar[tuple[str, ...]] = ("x", "levels", "labels", "ordered")
    most_unnamed = 3
    state = FirstLevels
    makes_labels = True

    def learn(self, call: FunctionCall) -> FirstLevels:
        if not call.given.keys() & {"levels", "labels"}:
            return FirstLevels(())
        present, text = call.levels(), call.node.text
        listed = tuple(call.list_of_labels("levels")) if "levels" in call.given else present
        if unlisted := sorted(set(present) - set(listed)):
            detail = f"{text} does not list {quote(*unlisted)}. List every level, or use `subset`."
            raise Problem("unknown_level", detail, term=text)
        labels = tuple(call.list_of_labels("labels")) if "labels" in call.given else ()
        if "labels" in call.given and len(labels) != len(listed):
            detail = f"{text} has {len(labels)} labels for the levels {quote(*listed)}. Give `levels` to match them."
            raise Problem("unknown_level", detail, term=text)
        return FirstLevels(listed, labels)

    def apply(self, call: FunctionCall, state: FirstLevels) -> Column:
        column = call.labels()
        if state.levels:
            column = column.with_levels(list(dict.fromkeys(state.levels + column.levels)))
        if not state.labels:
            return column
        # A new value must not pass for a label that happens to be spelled like it.
        renamed = dict(zip(state.levels, state.labels, strict=True))
        labels = tuple(renamed.get(level, f"{level}, which has no label") for level in column.levels)
        return Column("category", column.values, labels).with_levels(list(dict.fromkeys(labels)))

    def keeps_labels(self, given: dict[str, Node]) -> bool:
        return "labels" not in given

    def is_valid(self, state: FirstLevels) -> bool:
        return len(state.labels) in (0, len(state.levels))

    def sql(self, call: SqlCall, state: FirstLevels) -> list[Sql]:
        x = call.value()

        def has(label: str) -> str:
            own = [x.has(level) for level, new in zip(state.levels, state.labels, strict=True) if new == label]
            return joined("OR", own or [f"({x.has(label)} <> {x.has(label)})"])

        return [Sql.of_labels(has if state.labels else x.has)]


class Ordered(FactorFunction):
    """An ordered category, whose design columns are polynomials in the levels' positions."""

    parameters = ("x", "levels", "labels")


class AsFactor(FactorFunction):
    parameters = ("x",)


class Relevel(FactorFunction):
    parameters = required = ("x", "ref")

    def learn(self, call: FunctionCall) -> FirstLevels:
        """As in R, a number counts the levels. One that is beyond them can only be a label."""
        text, reference = call.node.text, call.setting("ref")
        present, label = call.levels(), label_of(reference)
        if reference.kind == "number" and float(reference.values) in range(1, len(present) + 1):
            counted = present[int(reference.values) - 1]
            if label in present and label != counted:
                inner = call.given["x"].text
                by_label, by_place = (f"relevel({inner}, ref = {spell_string(name)})" for name in (label, counted))
                detail = (
                    f"In {text}, R would count to level {label}, which is {quote(counted)}, but another level is "
                    f"labelled {label}. Write {snippet(by_label)} or {snippet(by_place)}."
                )
                ways = [Rewrite(f"Write {new}", text, new) for new in (by_label, by_place)]
                raise Problem("ambiguous_value", detail, term=text, suggestions=ways)
            return FirstLevels((counted,))
        if label not in present:
            detail = f"{text}: `ref` must name one level of the rows used, which are {quote(*present)}."
            raise Problem("unknown_level", detail, term=text)
        return FirstLevels((label,))


class ToLower(Function[None]):
    makes_labels = True

    def apply(self, call: FunctionCall, state: None) -> Column:
        return lower_case(call.labels())

    def sql(self, call: SqlCall, state: None) -> list[Sql]:
        x = call.value()

        def has(label: str) -> str:
            if x.type.kind != "category" or x.code is None or not label.isascii():
                raise no_sql(f"databases differ on what {call.call.node.text} is")
            return f"(LOWER({x.code}) = {call.dialect.string(label)})"

        return [Sql.of_labels(has)]


class AsCharacter(Function[None]):
    makes_labels = True

    def apply(self, call: FunctionCall, state: None) -> Column:
        """Orders the levels as text, in which 10 comes before 2."""
        column = call.labels()
        return column.with_levels(categories(pa.array(column.levels, pa.string())).levels)

    def keeps_labels(self, given: dict[str, Node]) -> bool:
        return True

    def sql(self, call: SqlCall, state: None) -> list[Sql]:
        return [Sql.of_labels(call.value().has)]


class Interaction(Function[None]):
    parameters = ("sep", "drop")
    makes_labels = takes_any_number = True

    def apply(self, call: FunctionCall, state: None) -> Column:
        columns = [call.labels(name) for name in call.given if name.startswith("#")]
        return crossed(columns, _separator(call), call.node.text, call.limits)

    def sql(self, call: SqlCall, state: None) -> list[Sql]:
        return [
            crossed_in_sql(
                [call.value(name) for name in call.call.given if name.startswith("#")], _separator(call.call)
            )
        ]


def _separator(call: FunctionCall) -> str:
    return label_of(call.setting("sep")) if "sep" in call.given else "."


def crossed_in_sql(parts: list[Sql], separator: str) -> Sql:
    """The parts' own labels may hold the separator, so each way to split a label is tried."""
    first, *others = parts
    if not others:
        return first
    rest = crossed_in_sql(others, separator)

    def has(label: str) -> str:
        cuts = [at for at in range(len(label) + 1) if label.startswith(separator, at)]
        ways = [f"({first.has(label[:at])} AND {rest.has(label[at + len(separator) :])})" for at in cuts]
        return case([(f"NOT ({first.is_missing} OR {rest.is_missing})", joined("OR", ways or ["FALSE"]))])

    return Sql.of_labels(has)


def crossed(columns: list[Column], separator: str, text: str, limits: Limits) -> Column:
    """The combinations that occur, with the first column varying fastest."""
    result = columns[0]
    for column in columns[1:]:
        cells, codes = distinct_values(result.values + len(result.levels) * column.values)
        later, earlier = np.divmod(cells.astype(np.intp), len(result.levels) or 1)
        widest = max(map(len, result.levels), default=0) + len(separator) + max(map(len, column.levels), default=0)
        limits.check("max_answer_bytes", widest * len(later), f"characters in the levels of {text}", "Use fewer.")
        labels = tuple(f"{result.levels[a]}{separator}{column.levels[b]}" for a, b in zip(earlier, later, strict=True))
        if len(set(labels)) < len(labels):
            detail = f'Two combinations in {text} have the same label. Write interaction(…, sep = "_") or the like.'
            raise Problem("ambiguous_value", detail, term=text)
        result = Column("category", codes, labels)
    return result


FUNCTIONS: dict[str, Function[Any]] = {
    "factor": FactorFunction(),
    "as.factor": AsFactor(),
    "ordered": Ordered(),
    "relevel": Relevel(),
    "tolower": ToLower(),
    "as.character": AsCharacter(),
    "interaction": Interaction(),
}
