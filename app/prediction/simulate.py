"""Responses drawn from a model."""

from dataclasses import dataclass, field

import numpy as np

from app.errors import Problem, invalid_field, quote
from app.formula.operators import number
from app.formula.references import columns_of
from app.models.fitted import Fitted
from app.models.model import Model
from app.models.units import own_units
from app.notices import about_rows
from app.prediction.forecast import forecast, read_new_rows
from app.schemas.base import Notice
from app.schemas.simulate import ResponsesRequest, Simulation
from app.schemas.table import Source
from app.settings import Limits
from app.stats.sampling import generator
from app.tables.column import Column, Frame
from app.tables.source import TableSource

_INHERITED = ("rows_dropped", "not_estimable", "extrapolation", "weights_needed")


@dataclass(frozen=True)
class Draw:
    columns: dict[str, Column]
    seed: int
    warnings: list[Notice] = field(default_factory=list)
    source: Source | None = None

    def result(self, limits: Limits) -> Simulation:
        limits.check_json_rows(rows := len(next(iter(self.columns.values())).values))
        widest = sum(max(map(len, column.levels), default=20) for column in self.columns.values())
        limits.check("max_answer_bytes", rows * widest, "bytes in the answer", "Ask for fewer rows.")
        data = {name: column.cells() for name, column in self.columns.items()}
        return Simulation(seed=self.seed, data=data, source=self.source, warnings=self.warnings)


def simulate_own_rows(fitted: Fitted, request: ResponsesRequest) -> Draw:
    frame = fitted.sample.frame
    positions = frame.locate(np.arange(1, fitted.model.origin.total_rows + 1))
    draw = _simulate(fitted.model, frame, request, fitted.limits)
    dropped = fitted.model.warnings_of("rows_dropped")
    columns = {name: column.at(positions) for name, column in draw.columns.items()}
    return Draw(columns, draw.seed, dropped + draw.warnings)


def simulate_rows(model: Model, source: TableSource, request: ResponsesRequest) -> Draw:
    table, _, frame = read_new_rows(model, source)
    draw = _simulate(model, frame, request, table.limits)
    return Draw(draw.columns, draw.seed, table.warnings + draw.warnings, table.source)


def _simulate(model: Model, frame: Frame, request: ResponsesRequest, limits: Limits) -> Draw:
    spec, design = model.spec, model.design
    sigma = model.measures.sigma if request.sigma is None else request.sigma
    if np.isnan(sigma):
        raise invalid_field("sigma", "the model has no residual degrees of freedom, so send one.")
    if unknown := [term for term in request.coefficients if term not in design.names]:
        raise invalid_field(
            "coefficients", f"the model has no {quote(*unknown)}. Its terms are {quote(*design.names)}."
        )
    if spec.weights is not None and spec.weights not in frame.columns:
        detail = f"The noise of a weighted model depends on {quote(spec.weights)}. Add that column to the table."
        raise Problem("unknown_column", detail, column=spec.weights)
    found = forecast(model, frame, spec.conf_level, limits)
    mean = found.numbers["fit"]
    if request.coefficients:
        tried = np.nan_to_num(
            list((dict(zip(design.names, model.estimates.coefficients, strict=True)) | request.coefficients).values())
        )
        mean = np.where(np.isnan(mean), np.nan, found.matrix.stack(lambda block: block.x @ tried) + found.offset)
    weights = 1.0 if spec.weights is None else frame.columns[spec.weights].values
    random, seed = generator(request.seed)
    values = mean + sigma * random.standard_normal(len(frame)) / np.sqrt(np.where(weights, weights, np.nan))
    warnings = [warning for warning in found.warnings if warning.code in _INHERITED]
    # In the column's own units, so that the same formula can be fitted to the result.
    units = own_units(design)
    name, drawn = units.name, np.where((units.function == "sqrt") & (values < 0), np.nan, units.restore(values))
    message = f"the draw has no finite value as {quote(name)} (a negative root, or an overflow), and is null."
    warnings += about_rows("undefined_statistic", frame.rows[~np.isfinite(drawn) & ~np.isnan(values)], message, name)
    stale = {name, *columns_of([design.nodes[design.response]], model.columns)}
    stale -= {variable.name for variable in model.variables} - {name}
    others = {other: column for other, column in frame.columns.items() if other not in stale}
    return Draw({name: number(drawn), **others}, seed, warnings)
