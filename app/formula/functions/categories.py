"""Functions that make categories, or order their levels."""

from dataclasses import dataclass
from typing import Any, ClassVar

from app.errors import Problem, quote
from app.formula.functions.function import Call, Function
from app.spelling import snippet, spell_string
from app.tables.cells.labels import lower_case
from app.tables.column import Column


@dataclass(frozen=True)
class FirstLevels:
    """The levels to put first. New rows need not hold them all, and may hold others."""

    levels: tuple[str, ...]


class Factor(Function[FirstLevels]):
    parameters: ClassVar[tuple[str, ...]] = ("x", "levels")
    state = FirstLevels
    makes_labels = True

    def learn(self, call: Call) -> FirstLevels:
        if "levels" not in call.given:
            return FirstLevels(())
        listed, text = [_label(item) for item in call.settings("levels")], call.node.text
        present = call.labels().without_unused_levels().levels
        if unlisted := [level for level in present if level not in set(listed)]:
            detail = f"{text} does not list {quote(*unlisted)}. List every level, or use `subset`."
            raise Problem("unknown_level", detail, term=text)
        return FirstLevels(tuple(listed))

    def apply(self, call: Call, state: FirstLevels) -> Column:
        labels = call.labels()
        return labels.with_levels(list(dict.fromkeys(state.levels + labels.levels))) if state.levels else labels


class AsFactor(Factor):
    parameters = ("x",)


class Relevel(Factor):
    parameters = required = ("x", "ref")

    def learn(self, call: Call) -> FirstLevels:
        """As in R, a number counts the levels. One that is beyond them can only be a label."""
        text, reference = call.node.text, call.setting("ref")
        present, label = call.labels().without_unused_levels().levels, _label(reference)
        if reference.kind == "number" and float(reference.values) in range(1, len(present) + 1):
            counted = present[int(reference.values) - 1]
            if label in present and label != counted:
                inner = call.given["x"].text
                by_label, by_place = (
                    snippet(f"relevel({inner}, ref = {spell_string(name)})") for name in (label, counted)
                )
                detail = (
                    f"In {text}, R would count to level {label}, which is {quote(counted)}, but another level is "
                    f"labelled {label}. Write {by_label} or {by_place}."
                )
                raise Problem("ambiguous_value", detail, term=text)
            return FirstLevels((counted,))
        if label not in present:
            detail = f"{text}: `ref` must name one level of the rows used, which are {quote(*present)}."
            raise Problem("unknown_level", detail, term=text)
        return FirstLevels((label,))


class ToLower(Function[None]):
    makes_labels = True

    def apply(self, call: Call, state: None) -> Column:
        return lower_case(call.labels())


def _label(value: Column) -> str:
    return value.as_category("").without_unused_levels().levels[0]


FUNCTIONS: dict[str, Function[Any]] = {
    "factor": Factor(),
    "as.factor": AsFactor(),
    "relevel": Relevel(),
    "tolower": ToLower(),
}
