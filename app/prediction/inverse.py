"""Inverse prediction: the value of a variable whose prediction is a reading, and those whose interval holds it."""

from dataclasses import dataclass
from math import isnan, nan

import numpy as np
from scipy.optimize.elementwise import find_root

from app.arrays import Floats, Ints, Mask
from app.engine.supervision import declare_heavy
from app.errors import Problem, WarningCode, invalid_field, quote, suggest
from app.formula.evaluate import Scope
from app.formula.operators import number
from app.formula.references import columns_of
from app.lazy import lazy
from app.model.model import Model
from app.model.variables import find_variable
from app.notices import about_rows
from app.numerals import show
from app.prediction.forecast import Forecast, forecast
from app.schemas.base import Notice
from app.schemas.questions import Inverse, InverseEstimate, InverseRequest
from app.schemas.summary import Variable
from app.schemas.table import Cell
from app.settings import Limits
from app.tables.cells.raw import Cells
from app.tables.cells.reader import ColumnReader
from app.tables.column import Column, Frame

_INHERITED = ("weights_needed", "constant_variance_assumed")


def invert(model: Model, request: InverseRequest, limits: Limits) -> Inverse:
    variable, level = find_variable(model.variables, request.variable), request.conf_level or model.spec.conf_level
    if variable.type != "number" or not variable.min < variable.max:
        raise invalid_field("variable", f"{quote(variable.name)} must be a number that varies in the rows fitted.")
    declare_heavy()
    readings = np.array(request.responses, dtype=float)
    line = _Line(model, variable, _held(model, variable, request.at), level, limits)
    grid = line.searchable()
    estimates, counts = _solutions(line, grid, readings)
    found, ends = np.flatnonzero(~np.isnan(estimates)), np.full((2, len(readings)), nan)
    if len(found):
        ends[:, found] = _intervals(line, grid, estimates[found], readings[found])
    beyond = (estimates < variable.min) | (estimates > variable.max)
    rows = [
        InverseEstimate(response=y, estimate=x, conf_low=low, conf_high=high, extrapolation=None if isnan(x) else far)
        for y, x, low, high, far in zip(readings, estimates, *ends, beyond.tolist(), strict=True)
    ]
    name, numbers = quote(variable.name), np.arange(1, len(readings) + 1)
    is_open = ~np.isnan(estimates) & np.isnan(ends).any(axis=0)
    causes: list[tuple[WarningCode, Mask, str]] = [
        ("rows_dropped", np.isnan(readings), "the reading is missing."),
        ("no_solution", ~np.isnan(readings) & (counts == 0), f"the model gives this reading at no value of {name}."),
        ("not_unique", counts > 1, f"the model turns or is flat, and gives this reading at several values of {name}."),
        (
            "extrapolation",
            beyond,
            f"{name} lies beyond the range fitted, from {show(variable.min)} to {show(variable.max)}.",
        ),
        ("undefined_statistic", is_open, f"the data leave {name} without a bound, or in no single range."),
    ]
    warnings = [own for code, rows_with, why in causes for own in about_rows(code, numbers[rows_with], why)]
    warnings = model.warnings_about("estimates") + warnings + line.warnings(estimates, readings)
    return Inverse(conf_level=level, variable=variable.name, estimates=rows, warnings=warnings)


@dataclass(frozen=True)
class _Line:
    """The model along one variable."""

    model: Model
    variable: Variable
    held: dict[str, Column]
    level: float
    limits: Limits

    def fit(self, x: Floats) -> Floats:
        return self._forecast(x, np.ones(x.shape)).numbers["fit"].reshape(x.shape)

    def margins(self, x: Floats, readings: Floats) -> Floats:
        """How far inside the interval at x each reading lies. The two are broadcast."""
        if self._response in self.model.weighting_columns:  # The reading's own scatter then depends on it.
            x = np.broadcast_to(x, np.broadcast_shapes(x.shape, readings.shape))
        numbers, band = self._forecast(x, readings).numbers, "conf" if self.model.kind.has_link else "pred"
        low, high, y = *(numbers[f"{band}_{end}"].reshape(x.shape) for end in ("low", "high")), self.on_scale(readings)
        return np.minimum(y - low, high - y)

    def on_scale(self, readings: Floats) -> Floats:
        """The readings as the formula's response has them, such as their logs."""
        if self._response is None:
            return readings
        design, frame = self.model.design, Frame(np.arange(readings.size), {self._response: number(readings.ravel())})
        scope = Scope(frame, design.learnt, self.limits, refuses_non_finite=False)
        return scope.variable(design.nodes[design.response]).values.reshape(readings.shape)

    def searchable(self) -> Floats:
        """Values across the range fitted, and as far beyond it as the fit keeps its direction."""
        low, high = self.variable.min, self.variable.max
        steps = (high - low) * np.geomspace(1e-3, 1e6, 150)
        toward_zero = high * np.geomspace(1e-12, 1, 200) if low >= 0 else np.zeros(0)
        grid = np.unique(np.concatenate([low - steps, np.linspace(low, high, 201), toward_zero, high + steps]))
        rises = np.diff(self.fit(grid))
        if not len(inside := np.flatnonzero((grid[:-1] >= low) & (grid[1:] <= high) & ~np.isnan(rises))):
            raise Problem("not_supported", "The model has no prediction at the values in `at`. See POST /predict.")
        signs = np.sign(rises[inside][rises[inside] != 0]) if rises[inside].any() else np.zeros(1)
        before = np.argmin(np.append(rises[: inside[0]][::-1] * signs[0] >= 0, False))
        after = np.argmin(np.append(rises[inside[-1] + 1 :] * signs[-1] >= 0, False))
        return grid[inside[0] - before : inside[-1] + after + 2]

    def is_fitted(self, x: Floats) -> Mask:
        return (x >= self.variable.min) & (x <= self.variable.max)

    def warnings(self, estimates: Floats, readings: Floats) -> list[Notice]:
        found = [own for own in self._forecast(estimates, readings).warnings if own.code in _INHERITED]
        return [*found, *self.model.kind.warnings_on_averages]

    @lazy
    def _response(self) -> str | None:
        """The response's one column. Without it, a reading is a value of the formula's own response, or its mean."""
        names = columns_of([self.model.design.nodes[self.model.design.response]], self.model.columns)
        is_amount = (
            len(names) == 1 and self.model.columns[names[0]].kind == "number" and not self.model.spec.is_binomial
        )
        return names[0] if is_amount else None

    def _forecast(self, x: Floats, readings: Floats) -> Forecast:
        model, name, count = self.model, self.variable.name, x.size
        columns = {own: column.take(np.zeros(count, np.intp)) for own, column in self.held.items()}
        if self._response in model.weighting_columns:
            columns[self._response] = number(np.broadcast_to(readings, x.shape).ravel())
        frame = Frame(np.arange(1, count + 1), columns | {name: number(x.ravel())})
        if model.weights and set(model.weighting_columns) <= frame.columns.keys() and not model.kind.has_link:
            # Where a weight such as 1 / x is not positive, the model says nothing.
            is_weighted = Scope(frame, model.design.learnt, self.limits).value(model.weights).values > 0
            frame = Frame(
                frame.rows,
                {own: column.at(np.where(is_weighted, frame.rows - 1, -1)) for own, column in frame.columns.items()},
            )
        return forecast(model, frame, self.level, self.limits, refuse_non_finite=False)


def _held(model: Model, variable: Variable, at: dict[str, Cell]) -> dict[str, Column]:
    optional = [name for name in (*model.weighting_columns, *model.grouping_columns) if name in at]
    cells = {name if name in optional else find_variable(model.variables, name).name: cell for name, cell in at.items()}
    if variable.name in cells:
        raise invalid_field("at", f"{quote(variable.name)} is the variable to solve for.")
    if absent := [own for own in model.variables if own is not variable and cells.get(own.name) is None]:
        typical = model.typical or {}
        usual = {
            own.name: own.levels[0] if own.levels else typical[own.name].mean
            for own in absent
            if own.name in typical and own.type != "date"
        }
        ways = (
            [suggest("Hold them at their means and reference levels", at=at | usual)]
            if len(usual) == len(absent)
            else []
        )
        raise invalid_field(
            "at", f"the answer depends on {quote(*(own.name for own in absent))}, so give each a value.", *ways
        )
    reader = ColumnReader(np.array([1]), na_values=[])
    return {name: reader.read_like(name, Cells.of([cell]), model.columns[name]) for name, cell in cells.items()}


def _solutions(line: _Line, grid: Floats, readings: Floats) -> tuple[Floats, Ints]:
    """Each reading's solution, and how many it has. One within the range fitted goes before any beyond it."""
    targets, fit = line.on_scale(readings), line.fit(grid)
    gaps, estimates = fit - targets[:, None], np.full(len(readings), nan)
    crosses = np.diff(gaps >= 0, axis=1) & ~np.isnan(np.diff(gaps, axis=1))
    within = crosses & (line.is_fitted(grid[1:]) | line.is_fitted(grid[:-1]))
    crosses = np.where(within.any(axis=1, keepdims=True), within, crosses)
    touches = ((gaps == 0) & line.is_fitted(grid)).sum(axis=1)
    counts = np.maximum(crosses.sum(axis=1), touches * (touches > 2))
    if len(single := np.flatnonzero(counts == 1)):
        at = crosses[single].argmax(axis=1)
        found = find_root(lambda x, y: line.fit(x) - y, (grid[at], grid[at + 1]), args=(targets[single],))
        # The fit may jump over a reading, or reach its plateau only by rounding.
        is_met = np.abs(found.f_x) <= 1e-6 * np.abs(fit[at + 1] - fit[at]) + 1e-14 * np.abs(targets[single])
        is_met &= np.abs(fit[at + 1] - fit[at]) > 1e-13 * np.abs(targets[single])
        estimates[single], counts[single] = np.where(is_met, found.x, nan), is_met
    return estimates, counts


def _intervals(line: _Line, grid: Floats, estimates: Floats, readings: Floats) -> Floats:
    """The ends of the stretch about each estimate in which the interval holds the reading. Shape (2, readings)."""
    margins, ends = line.margins(grid[None], readings[:, None]), np.full((2, len(readings)), nan)
    for side, sign in enumerate((-1, 1)):
        outward, own = grid[::sign], margins[:, ::sign]
        has_left = (sign * (outward - estimates[:, None]) > 0) & (own < 0)
        if len(rows := np.flatnonzero(has_left.any(axis=1))):
            at = has_left[rows].argmax(axis=1)
            inner = sign * np.maximum(sign * outward[np.maximum(at - 1, 0)], sign * estimates[rows])
            bracket = np.minimum(inner, outward[at]), np.maximum(inner, outward[at])
            ends[side, rows] = find_root(line.margins, bracket, args=(readings[rows],)).x
    # The reading may be held again elsewhere: in the range fitted, or, as in Fieller's case, on a second ray.
    elsewhere = (margins >= 0) & ((grid < ends[0, :, None]) | (grid > ends[1, :, None]))
    is_far = np.abs(grid - line.variable.min) > 1e5 * (line.variable.max - line.variable.min)
    is_split = (elsewhere & (line.is_fitted(grid) | (is_far & np.isnan(ends.sum(axis=0))[:, None]))).any(axis=1)
    return np.where(is_split, nan, ends)
