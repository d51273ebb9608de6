"""The reference grid of adjusted means: for each cell, the design's row averaged over all that is not asked about."""

from dataclasses import dataclass
from math import prod

import numpy as np

from app.arrays import Floats, Ints
from app.engine.supervision import checkpoint
from app.errors import Problem, invalid_field, quote
from app.formula.evaluate import Scope
from app.formula.functions import labelled_by
from app.formula.references import columns_of
from app.model.fitted import Fitted
from app.model.model import Nesting
from app.model.variables import find_variable
from app.schemas.summary import Variable
from app.schemas.table import Cell
from app.tables.cells.raw import Cells
from app.tables.cells.reader import ColumnReader
from app.tables.column import Column, ColumnType, Frame, number_label

_FEWER = "Ask for fewer."


@dataclass(frozen=True)
class Axis:
    """A variable, or a term that makes categories, with the values that the grid gives it."""

    name: str
    shown: Column
    stored: Column  # The values as the model's column holds them.
    is_term: bool = False

    def __len__(self) -> int:
        return len(self.shown.values)


@dataclass(frozen=True)
class ReferenceGrid:
    axes: list[Axis]
    places: list[tuple[Cell, ...]]  # Each cell's value along each axis.
    rows: Floats  # The design's row for each cell. Shape (cells, p).
    offsets: Floats


def make_grid(fitted: Fitted, asked: list[Axis], others: list[Axis]) -> ReferenceGrid:
    """A cell for each combination of the `asked` axes, averaged over the `others`."""
    count, limits = prod(map(len, asked)), fitted.limits
    limits.check("max_grid_rows", count, "rows in the grid of means", _FEWER)
    limits.check("max_cells", count * len(fitted.model.design.names), "cells in the grid of means", _FEWER)
    widest = sum(len(axis.name) + max(map(len, axis.shown.levels), default=20) for axis in asked)
    limits.check("max_answer_bytes", count * widest, "bytes in the answer", _FEWER)
    positions = zip(asked, _cell_positions(asked), strict=True)
    places = list(zip(*(axis.shown.take(at).cells() for axis, at in positions), strict=True))
    return ReferenceGrid(asked, places, *_averaged_design(fitted, asked, others))


def cell_shares(fitted: Fitted, asked: list[Axis], others: list[Axis]) -> Floats:
    """The weight of each combination of all the axes, of which the first varies fastest."""
    weights = np.ones([len(axis) for axis in asked + others])
    for nesting in fitted.nestings:
        weights = weights * _shares(nesting, asked + others, asked)
    return weights.ravel(order="F")


def label_of(place: tuple[Cell, ...]) -> str:
    return " ".join(number_label(cell) if isinstance(cell, float) else str(cell) for cell in place)


def make_axis(fitted: Fitted, name: str, listed: list[Cell] | None, *, is_asked: bool = False) -> Axis:
    """An axis with the `listed` values; by default all the levels of a category, or the mean of a number.

    A number that `is_asked` about and has just two values, as a treatment of 0 or 1 has, gets both.
    """
    model = fitted.model
    factor = next((own for text, own in model.design.factors.items() if _bare(text) == _bare(name)), None)
    if factor and factor.levels and not _is_one_category(fitted, factor.text):
        chosen = Column("category", _positions(name, factor.levels, listed).astype(float), factor.levels)
        return Axis(factor.text, chosen, chosen, is_term=True)
    if factor and factor.levels:
        name = columns_of([model.design.nodes[factor.text]], model.columns)[0]
    variable = find_variable(model.variables, name)
    known, typical = model.columns[variable.name], fitted.typical[variable.name]
    if variable.levels is not None:
        levels = typical.levels
        at = _positions(name, levels, listed)
        stored = known.holding(np.take(typical.stored, at))
        return Axis(variable.name, Column("category", at.astype(float), levels), stored)
    if is_asked and typical.has_two_values:
        listed = [variable.min, variable.max]
    column = known.holding(_numbers(fitted, variable, listed))
    return Axis(variable.name, column, column)


def _cell_positions(axes: list[Axis]) -> Ints:
    """(axes, cells) Each cell's place along each axis. The first varies fastest."""
    return np.indices([len(axis) for axis in axes[::-1]]).reshape(len(axes), prod(map(len, axes)))[::-1]


def _averaged_design(fitted: Fitted, asked: list[Axis], others: list[Axis]) -> tuple[Floats, Floats]:
    """The (cells, p) rows of the design, and each cell's offset.

    Each term is averaged over its own variables alone, as the whole grid would grow with the product of all of them.
    """
    design, cells = fitted.model.design, _cell_positions(asked)
    rows, offsets = np.ones((cells.shape[1], len(design.names))), np.zeros(cells.shape[1])
    for term, span in zip(design.terms, design.spans, strict=True):
        grid = _TermGrid(fitted, [factor.text for factor in term.factors], asked, others, term.width)
        encoded = {factor.text: factor.encode(grid.column(factor.text)) for factor in term.factors}
        for factor in term.factors:
            if factor.levels and np.isnan(encoded[factor.text]).any():
                detail = (
                    f"At these values {factor.text} has a level that the model has not seen. Narrow them with `at`."
                )
                raise Problem("unknown_level", detail, term=factor.text)
        rows[:, span.start : span.stop] = grid.averaged(term.code(encoded, slice(None)), cells).T
    for text in design.offsets:
        grid = _TermGrid(fitted, [text], asked, others, 1)
        offsets += grid.averaged(grid.column(text).values[None], cells)[0]
    return rows, offsets


class _TermGrid:
    """Every combination of the axes that one term uses."""

    def __init__(self, fitted: Fitted, texts: list[str], asked: list[Axis], others: list[Axis], width: int) -> None:
        self._design, self._limits = design, limits = fitted.model.design, fitted.limits
        named = {axis.name for axis in [*asked, *others] if axis.is_term}.intersection(texts)
        used = {*named, *columns_of([design.nodes[text] for text in texts if text not in named], fitted.model.columns)}
        nestings = _bearing_on(used, fitted.nestings)
        used = used.union(*(nesting.variables for nesting in nestings))
        self._places = [at for at, axis in enumerate(asked) if axis.name in used]
        axes = [*(asked[at] for at in self._places), *(axis for axis in others if axis.name in used)]
        self._lengths, count = [len(asked[at]) for at in self._places], prod(map(len, axes))
        limits.check("max_cells", count * (width + len(axes)), "cells in a term's grid", "Give fewer values with `at`.")
        checkpoint(cells=count * width)
        positions = zip(axes, _cell_positions(axes), strict=True)
        self._frame = Frame(np.arange(1, count + 1), {axis.name: axis.stored.take(at) for axis, at in positions})
        self._named, self._weights = named, np.ones([len(axis) for axis in axes])
        for nesting in nestings:
            self._weights = self._weights * _shares(nesting, axes, asked)

    def column(self, text: str) -> Column:
        if text in self._named:
            return self._frame.columns[text]
        try:
            return Scope(self._frame, self._design.learnt, self._limits).variable(self._design.nodes[text])
        except Problem as problem:
            if problem.code != "non_finite_value":
                raise
            raise Problem(problem.code, f"{text} has no finite value at these values. Give others with `at`.") from None

    def averaged(self, columns: Floats, cells: Ints) -> Floats:
        """Averages columns over this grid's rows. The result has the shape (columns, cells of the whole grid)."""
        weights = self._weights.ravel(order="F").reshape(-1, prod(self._lengths))
        means = (columns.reshape(len(columns), *weights.shape) * weights).sum(axis=1) / weights.sum(axis=0)
        strides = np.cumprod([1, *self._lengths])[:-1]
        return np.asarray(means[:, strides @ cells[self._places]])


def _bearing_on(names: set[str], nestings: tuple[Nesting, ...]) -> list[Nesting]:
    """The nestings that hold any of these variables, or are linked to one that does."""
    found = [nesting for nesting in nestings if not names.isdisjoint(nesting.variables)]
    linked = names.union(*(nesting.variables for nesting in found))
    return found if linked == names else _bearing_on(linked, nestings)


def _shares(nesting: Nesting, axes: list[Axis], asked: list[Axis]) -> Floats:
    """Each cell's weight, with a dimension for each axis. The levels nested in an outer level share its weight."""
    names = [axis.name for axis in axes]
    codes = np.ix_(*(axis.shown.values.astype(np.intp) for axis in axes))
    exists = np.zeros([len(axes[names.index(name)].shown.levels) for name in nesting.variables], dtype=bool)
    exists[tuple(np.transpose(nesting.combinations))] = True
    weights = exists[tuple(codes[names.index(name)] for name in nesting.variables)].astype(float)
    if any(axis.name == nesting.variables[0] for axis in asked):
        return weights
    return np.asarray(weights / np.maximum(weights.sum(axis=names.index(nesting.variables[0]), keepdims=True), 1))


def _bare(text: str) -> str:
    return text.replace(" ", "")


def _is_one_category(fitted: Fitted, text: str) -> bool:
    """Whether the term is made from just one variable that is itself a category, as factor(cyl) is."""
    inner = labelled_by(fitted.model.design.nodes[text])
    return inner.kind == "name" and find_variable(fitted.model.variables, inner.value).levels is not None


def _positions(name: str, levels: tuple[str, ...], listed: list[Cell] | None) -> Ints:
    if listed is None:
        return np.arange(len(levels))
    labels = ColumnReader(np.arange(len(listed)) + 1, na_values=[]).read_like(
        name, Cells.of(listed), ColumnType("category", levels)
    )
    positions = labels.with_levels(levels).values
    if np.isnan(positions).any():
        unknown = [str(cell) for cell, at in zip(listed, positions, strict=True) if np.isnan(at)]
        detail = f"In `at`, {quote(name)} has no level {quote(*unknown)}. Its levels are {quote(*levels)}."
        raise Problem("unknown_level", detail, column=name)
    return np.array(list(dict.fromkeys(positions.astype(np.intp).tolist())))


def _numbers(fitted: Fitted, variable: Variable, listed: list[Cell] | None) -> Floats:
    if listed is None:
        return np.array([fitted.typical[variable.name].mean])
    reader = ColumnReader(np.arange(len(listed)) + 1, na_values=[])
    values = reader.read_like(variable.name, Cells.of(listed), fitted.model.columns[variable.name]).values
    if not np.isfinite(values).all():
        raise invalid_field("at", f"each value of {quote(variable.name)} must be a {variable.type}.")
    return np.array(list(dict.fromkeys(values.tolist())))
