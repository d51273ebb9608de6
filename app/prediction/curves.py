"""What a model predicts along one variable, with the others held still."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from math import prod

import numpy as np

from app.arrays import Floats
from app.errors import Problem, invalid_field
from app.model.equation import write_mean
from app.model.fitted import Fitted
from app.model.model import Model, Typical
from app.model.units import own_units
from app.model.variables import find_variable, labels_of
from app.numerals import show
from app.prediction.forecast import Forecast, forecast
from app.schemas.summary import Variable
from app.schemas.table import Kind
from app.tables.cells.raw import Cells
from app.tables.cells.reader import ColumnReader
from app.tables.column import Column, ColumnType, Frame, date_texts

_MOST_GROUPS = 40  # That colours can tell apart.
_MOST_CROSSED_GROUPS = 8
_MOST_LEVELS = 80
_POINTS, _FEWEST_POINTS = 200, 16


@dataclass(frozen=True)
class Curves:
    """A line for each group. Along a category, the positions are its levels' codes."""

    name: str
    x_name: str
    x: Column  # For each row used.
    y_name: str
    y: Column
    group_name: str
    groups: Column  # For each row used; one level if there are none.
    positions: Floats  # (groups, points)
    lines: dict[str, Floats]  # fit and the intervals' ends, each (groups, points)
    held: list[str]
    has_log_x: bool

    @property
    def is_coloured(self) -> bool:
        return len(self.positions) <= _MOST_GROUPS


@dataclass(frozen=True)
class Layout:
    """The rows at which a picture's lines are predicted."""

    x_name: str
    x: Column
    group_name: str
    groups: Column
    positions: Floats  # (groups, points)
    held: list[str]
    frame: Frame

    def forecast(self, fitted: Fitted) -> Forecast:
        try:
            return forecast(fitted.model, self.frame, fitted.model.spec.conf_level, fitted.limits, refuse_unknown=False)
        except Problem as problem:
            if problem.code != "non_finite_value":
                raise
            detail = f"{problem.term} has no finite value somewhere along the line. Narrow `x_min` and `x_max`."
            raise Problem("non_finite_value", detail, term=problem.term) from None


def trace_curves(fitted: Fitted, x_name: str | None = None, low: str | None = None, high: str | None = None) -> Curves:
    model, columns, layout = fitted.model, fitted.frame.columns, lay_out(fitted, x_name, low, high)
    units, numbers = own_units(model.design), layout.forecast(fitted).numbers
    y_kind: Kind = "date" if units.name in columns and columns[units.name].kind == "date" else "number"
    return Curves(
        model.titled(model.identity.name or model.spec.formula),
        layout.x_name,
        layout.x,
        units.name if model.spec.event is None else write_mean(model.spec, model.design),
        Column(y_kind, units.restore(fitted.observed)),
        layout.group_name,
        layout.groups,
        layout.positions,
        {
            name: units.restore(line).reshape(layout.positions.shape)
            for name, line in numbers.items()
            if name != "std_error"
        },
        layout.held,
        _logs(model, layout.x_name) and bool((layout.positions > 0).all()),
    )


def lay_out(fitted: Fitted, x_name: str | None, low: str | None, high: str | None) -> Layout:
    model, frame = fitted.model, fitted.frame
    along = _axis_variable(model.variables, x_name)
    others = [variable for variable in model.variables if variable is not along]
    split = _split_by(others, along_number=along is not None and along.levels is None)
    groups, combinations = _groups(fitted, split)
    x = (
        labels_of(frame, along.name, fitted.typical[along.name])
        if along
        else Column("category", np.zeros(len(frame)), ("All rows",))
    )
    positions = _positions(x, groups, low, high)
    if along and _logs(model, along.name) and (positions[:, -1] > 0).all() and (x.values > 0).any():
        least = np.where(positions[:, 0] > 0, positions[:, 0], np.nanmin(x.values[x.values > 0]) / 4)
        positions = np.geomspace(least, positions[:, -1], positions.shape[1], axis=1)
    count, points = positions.shape
    values = {variable.name: np.repeat(row, points) for variable, row in zip(split, combinations, strict=True)}
    if along:
        values[along.name] = (
            np.take(fitted.typical[along.name].stored, positions.astype(int)) if along.levels else positions
        ).ravel()
    held = []
    for variable in others:
        if variable not in split:
            value, label = held_value(fitted.typical[variable.name], variable)
            values[variable.name] = np.full(count * points, value)
            held.append(f"{variable.name} = {label}")
    columns = {name: frame.columns[name].type.holding(v) for name, v in values.items()}
    group_name, grid = ", ".join(variable.name for variable in split), Frame(np.arange(1, count * points + 1), columns)
    return Layout(along.name if along else "", x, group_name, groups, positions, held, grid)


def _logs(model: Model, name: str) -> bool:
    """Whether the model is a curve in the log of this variable, as a dose-response curve is."""
    parts = model.design.nodes[model.design.curve.text].walk() if model.design.curve else ()
    return any(part.is_call("log", "log2", "log10") and part.children[0].value == name for part in parts)


def _axis_variable(variables: Sequence[Variable], name: str | None) -> Variable | None:
    if name is None:
        numeric = [variable for variable in variables if variable.levels is None and variable.min < variable.max]
        return numeric[0] if numeric else max(variables, key=lambda v: len(v.levels or ()), default=None)
    return find_variable(variables, name)


def _split_by(variables: list[Variable], *, along_number: bool) -> list[Variable]:
    """The first category, and more while their combinations are few.

    A category of very many levels goes before all: the line of any one level would seem to miss the points.
    """
    largest = max(variables, key=lambda variable: len(variable.levels or ()), default=None)
    if along_number and largest and len(largest.levels or ()) > _MOST_GROUPS:
        return [largest]
    split: list[Variable] = []
    for variable in variables:
        count = prod(len(member.levels or ()) for member in [*split, variable])
        if len(variable.levels or ()) > 1 and count <= (_MOST_CROSSED_GROUPS if split else _MOST_GROUPS):
            split.append(variable)
    return split


def _groups(fitted: Fitted, split: list[Variable]) -> tuple[Column, Floats]:
    """Each row's group, and (variables, groups) stored values."""
    labels, codes = (
        [labels_of(fitted.frame, v.name, fitted.typical[v.name]) for v in split],
        np.zeros(len(fitted.frame)),
    )
    for column in labels:
        codes = codes * len(column.levels) + column.values
    names = tuple(", ".join(cell) for cell in product(*(column.levels for column in labels)))
    return Column("category", codes, names), np.array(list(product(*(fitted.typical[v.name].stored for v in split)))).T


def _positions(x: Column, groups: Column, low: str | None, high: str | None) -> Floats:
    if x.kind == "category":
        if low is not None or high is not None:
            raise invalid_field("x_min", "a range has no meaning along categories.")
        if len(x.levels) > _MOST_LEVELS:
            raise Problem(
                "not_supported", f"{len(x.levels):,} levels are too many to draw. The most is {_MOST_LEVELS}."
            )
        return np.tile(np.arange(len(x.levels), dtype=float), (len(groups.levels), 1))
    start, stop = _bound("x_min", low, x, np.nanmin(x.values)), _bound("x_max", high, x, np.nanmax(x.values))
    if (low is not None or high is not None) and not 0 < stop - start < np.inf:
        raise invalid_field("x_min", "it must be less than `x_max`, which by default is the largest value fitted.")
    count = len(groups.levels)
    firsts, lasts = np.full(count, np.inf), np.full(count, -np.inf)
    if low is None and high is None:  # A group's line spans its own rows.
        placed = ~np.isnan(groups.values)
        np.fmin.at(firsts, codes := groups.values[placed].astype(np.intp), x.values[placed])
        np.fmax.at(lasts, codes, x.values[placed])
    spans = firsts <= lasts if count > _MOST_GROUPS else firsts < lasts
    points = _POINTS if count <= _MOST_GROUPS else max(_FEWEST_POINTS, _POINTS * _MOST_GROUPS // count)
    return np.linspace(np.where(spans, firsts, start), np.where(spans, lasts, stop), points, axis=1)


def _bound(field: str, text: str | None, x: Column, default: float) -> float:
    if text is None:
        return default
    try:
        column = ColumnReader(np.array([1]), na_values=[]).read_like(field, Cells.of([text]), ColumnType(x.kind))
    except Problem:
        raise invalid_field(field, f"send a {x.kind}.") from None
    if not np.isfinite(column.values[0]):
        raise invalid_field(field, f"send a {x.kind}.")
    return float(column.values[0])


def held_value(typical: Typical, variable: Variable) -> tuple[float, str]:
    """A number's mean, or a category's reference level."""
    if typical.levels:
        return typical.stored[0], typical.levels[0]
    mean = typical.mean
    return mean, date_texts(np.array([np.floor(mean)]))[0] if variable.type == "date" else show(mean)
