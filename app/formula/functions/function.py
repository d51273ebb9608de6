"""What a function of the formula language is, and what it is given when it is called."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Generic, Protocol, TypeVar

import numpy as np
from pydantic import TypeAdapter

from app.arrays import Floats
from app.engine.stream import Stream, Whole
from app.errors import Problem
from app.formula.operators import logical
from app.formula.sql.dialects import SqlDialect
from app.formula.sql.text import no_sql
from app.formula.sql.values import Sql
from app.formula.syntax import Node
from app.lazy import lazy
from app.settings import Limits
from app.tables.column import Column, Frame

State = TypeVar("State")


@dataclass(frozen=True)
class Powers:
    """A term's columns as polynomials in its argument, for the equation."""

    origin: float  # The powers are those of the argument less this.
    coefficients: list[list[float]]  # For each column, from the power 0 up.


class Evaluator(Protocol):
    @property
    def frame(self) -> Frame: ...
    @property
    def limits(self) -> Limits: ...
    def pieces(self) -> Stream[Any] | None: ...
    def showing_levels(self, node: Node) -> "Evaluator": ...
    def value(self, node: Node) -> Column: ...
    def values(self, node: Node) -> list[Column]: ...
    def check_finite(self, node: Node, values: Floats) -> None: ...


class FunctionCall:
    """A call's arguments. Each is evaluated at most once, however often it is asked for."""

    def __init__(self, node: Node, given: dict[str, Node], scope: Evaluator) -> None:
        self.node, self.given, self._scope = node, given, scope
        self.rows, self.limits = len(scope.frame), scope.limits
        self.row_numbers = scope.frame.rows
        self._columns: dict[str, Column] = {}

    def column(self, name: str = "x") -> Column:
        if name not in self._columns:
            self._columns[name] = self._scope.value(self.given[name])
        return self._columns[name]

    def numbers(self, name: str = "x") -> Floats:
        return self.column(name).numbers(self.given[name].text)

    def labels(self, name: str = "x") -> Column:
        return self.column(name).as_category(self.given[name].text)

    def over_rows(self) -> Stream["FunctionCall"]:
        """The call on each piece of the rows that it learns from."""
        self.column()  # So that any call inside `x` has learnt first.
        pieces = self._scope.pieces()
        return Whole(self) if pieces is None else pieces.mapped(partial(FunctionCall, self.node, self.given))

    def sample(self) -> Stream[Floats]:
        """The values of `x` to learn from: finite, and at least one."""
        values = self.over_rows().mapped(FunctionCall._present_values).where(len)
        if not values.partitions:
            raise Problem("too_few_rows", f"{self.node.text} has no value to learn from.", term=self.node.text)
        return values

    def levels(self) -> tuple[str, ...]:
        """The levels that `x` has in the rows that the call learns from."""
        scope = self._scope.showing_levels(self.given["x"])
        call = self if scope is self._scope else FunctionCall(self.node, self.given, scope)
        return call.labels().without_unused_levels().levels

    def _present_values(self) -> Floats:
        x = np.broadcast_to(self.numbers(), self.rows)
        self._scope.check_finite(self.given["x"], x)
        return x[~np.isnan(x)]

    def setting(self, name: str) -> Column:
        """An argument that must be one fixed value."""
        return fixed_value(self.given[name], self._scope)

    def number(self, name: str, default: float) -> float:
        return float(self.setting(name).numbers(self.given[name].text)) if name in self.given else default

    def list_of_numbers(self, name: str, default: list[float]) -> list[float]:
        if name not in self.given:
            return default
        node = self.given[name]
        numbers = [float(item.numbers(node.text)) for item in self._scope.values(node)]
        if np.isnan(numbers).any():
            raise node.refuse(f"{node.text} holds an undefined number.")
        return numbers

    def list_of_labels(self, name: str) -> list[str]:
        return [label_of(item) for item in self._scope.values(self.given[name])]


@dataclass(frozen=True)
class SqlCall:
    """A call's arguments in SQL."""

    call: FunctionCall  # For its settings.
    dialect: SqlDialect
    write: Callable[[Node], Sql]

    def value(self, name: str = "x") -> Sql:
        return self.write(self.call.given[name])

    def number(self, name: str = "x") -> str:
        return self.value(name).number


class Function(ABC, Generic[State]):
    """One entry of the registry. A function that takes something from the rows fitted names its `state`."""

    parameters: ClassVar[tuple[str, ...]] = ("x",)
    required: ClassVar[tuple[str, ...]] = ("x",)
    # How many arguments may go unnamed, where R would take a further one for something else.
    most_unnamed: ClassVar[int | None] = None
    state: ClassVar[Any] = None
    makes_labels: ClassVar[bool] = False  # It takes `x` as categories, whatever doubts its cells leave.
    tolerates_gaps: ClassVar[bool] = False  # It may have a value where an argument is missing.
    is_basis: ClassVar[bool] = False  # It gives several columns, and so stands only as a term.
    is_fixed: ClassVar[bool] = False  # Once it has learnt, it is the same for every row.
    gives_list: ClassVar[bool] = False  # It may give several fixed values, for a setting.
    takes_any_number: ClassVar[bool] = False  # Whether it takes any number of unnamed arguments: #1, #2 and so on.

    @abstractmethod
    def apply(self, call: FunctionCall, state: State) -> Column:
        """The call's value on any rows. It must not depend on which other rows are there."""

    def learn(self, call: FunctionCall) -> State:
        """What the call keeps from the rows fitted."""
        raise NotImplementedError

    def is_valid(self, state: State) -> bool:
        """Whether a state that was imported is one that could have been learnt."""
        return True

    def sql(self, call: SqlCall, state: State) -> list[Sql]:
        """The call's value in SQL, or that of each column of a basis."""
        raise no_sql(f"it has no {call.call.node.value}()")

    def written_out(self, x: str, state: State) -> str | None:
        """The call for the equation, with what it learnt in figures; None to leave it as it stands."""
        return None

    def condition(self, x: str, state: State, level: str) -> str | None:
        """The equation's condition for the call to have this level; None to compare the call itself with the label."""
        return None

    def keeps_labels(self, given: dict[str, Node]) -> bool:
        """Whether each of its categories is the same category of `x`, under the same label."""
        return False

    def derivatives(self, call: FunctionCall, state: State) -> dict[str, Floats]:
        """The call's derivative by each argument in which it is smooth."""
        return {}

    def powers(self, state: State) -> Powers | None:
        """The call's columns as polynomials in `x`, if that is what they are."""
        return None

    def inverse(self, given: dict[str, Node]) -> Callable[[Floats], Floats] | None:
        """The way back from a response under this function, if predictions should be given that way too."""
        return None

    def bind(self, call: Node) -> dict[str, Node]:
        """The arguments by name: the named ones first, then the others in order."""
        given = list(zip(call.marks, call.children, strict=True))
        bound = {name: value for name, value in given if name}
        if self.takes_any_number:
            if len(given) - len(bound) < 2 or not bound.keys() <= set(self.parameters) - {"x"}:
                raise call.refuse(f"{call.value}() takes two or more unnamed arguments.")
            return bound | {f"#{at}": value for at, (name, value) in enumerate(given, 1) if not name}
        free = [name for name in self.parameters[: self.most_unnamed] if name not in bound]
        bound |= dict(zip(free, (value for name, value in given if not name), strict=False))
        if len(bound) < len(given) or not set(self.required) <= bound.keys() <= set(self.parameters):
            usage = ", ".join(name if name in self.required else f"{name} = …" for name in self.parameters)
            raise call.refuse(f"the arguments do not match {call.value}({usage}).")
        return bound

    @lazy
    def state_adapter(self) -> TypeAdapter[State]:
        return TypeAdapter(self.state)


def fixed_value(node: Node, scope: Evaluator) -> Column:
    """The value of an expression that must be the same for every row."""
    value = logical(node.text == "T") if node.text in ("T", "F") else scope.value(node)
    if value.values.ndim or np.isnan(value.values):
        raise node.refuse(f"one fixed value is needed here, not {node.text}.")
    return value


def label_of(value: Column) -> str:
    """A fixed value as a category's label."""
    return value.as_category("").without_unused_levels().levels[0]
