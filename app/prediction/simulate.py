"""Responses drawn from a model."""

from dataclasses import dataclass, field

import numpy as np

from app.arrays import Floats
from app.errors import Problem, idle_field, invalid_field, quote
from app.formula.evaluate import Scope
from app.formula.operators import logical, number
from app.formula.references import columns_of
from app.formula.syntax import Node
from app.model.equation import write_mean
from app.model.fitted import Fitted
from app.model.model import Model
from app.model.units import own_units
from app.notices import about_rows
from app.prediction.forecast import Forecast, forecast, load_new_rows, open_new_rows
from app.schemas.base import Notice
from app.schemas.simulate import ResponsesRequest, Simulation
from app.schemas.table import Source
from app.settings import Limits
from app.stats.sampling import generator
from app.tables.column import LARGEST_EXACT, Column, Frame
from app.tables.source import TableSource

_ABOUT_THE_MEANS = ("rows_dropped", "not_estimable", "extrapolation", "weights_needed")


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
    frame = fitted.frame
    positions = frame.locate(np.arange(1, fitted.model.origin.total_rows + 1))
    draw = _simulate(fitted.model, frame, request, fitted.limits)
    dropped = fitted.model.warnings_about("rows")
    if (counts := fitted.model.spec.frequency) is not None:  # Each copy of a row has its own draw.
        return Draw(draw.columns | {counts: number(np.ones(len(frame)))}, draw.seed, dropped + draw.warnings)
    columns = {name: column.at(positions) for name, column in draw.columns.items()}
    return Draw(columns, draw.seed, dropped + draw.warnings)


def simulate_rows(model: Model, source: TableSource, request: ResponsesRequest) -> Draw:
    response = model.design.nodes[model.design.response]
    counts = columns_of([response], model.columns) if response.is_call("cbind") else []
    table, types = open_new_rows(model, source, optional=counts)
    draw = _simulate(model, load_new_rows(source, table, types).read_like(types), request, table.limits)
    return Draw(draw.columns, draw.seed, table.warnings + draw.warnings, table.source)


def _simulate(model: Model, frame: Frame, request: ResponsesRequest, limits: Limits) -> Draw:
    design = model.design
    found = forecast(model, frame, model.spec.conf_level, limits)
    mean = _tried_means(model, found, request.coefficients) if request.coefficients else found.numbers["fit"]
    precision = _precision(model, frame, request.sigma, limits)
    random, seed = generator(request.seed)
    if (effects := model.kind.redrawn_effects(model, found.rows, random)) is not None:
        mean = model.family.link.inverse(model.family.link.apply(mean) + effects)
    values, family = np.full(len(frame), np.nan), model.family
    known = ~np.isnan(mean) & (precision > 0)
    # Counts past 2**53 could not be told apart.
    most = LARGEST_EXACT if family.distribution.is_discrete else np.inf
    possible = known & (mean >= family.distribution.lowest_mean) & (mean < most)
    # Every row draws, so that a gap in one does not change the others.
    drawn = family.distribution.draw(random, np.where(possible, mean, 0.5), np.where(possible, precision, 1.0))
    values[possible] = drawn[possible]
    columns = _as_events(model, values, precision) if family.is_binomial else _in_own_units(model, values)
    name, first = next(iter(columns.items()))
    message = f"the draw has no finite value as {quote(name)} (a negative root or mean, or an overflow), and is null."
    warnings = [warning for warning in found.warnings if warning.code in _ABOUT_THE_MEANS]
    warnings += about_rows("undefined_statistic", frame.rows[known & ~np.isfinite(first.values)], message, name)
    stale = set(columns)
    if not design.nodes[design.response].is_call("cbind"):
        stale |= set(columns_of([design.nodes[design.response]], model.columns)) - {v.name for v in model.variables}
    return Draw(columns | {name: column for name, column in frame.columns.items() if name not in stale}, seed, warnings)


def _tried_means(model: Model, found: Forecast, coefficients: dict[str, float]) -> Floats:
    names = model.design.names
    if unknown := [term for term in coefficients if term not in names]:
        raise invalid_field("coefficients", f"the model has no {quote(*unknown)}. Its terms are {quote(*names)}.")
    tried = np.array(list((dict(zip(names, model.estimates.solution, strict=True)) | coefficients).values()))
    eta = found.eta + found.rows.matrix.stack(lambda block: block.x @ (tried - model.estimates.solution))
    return model.family.link.inverse(np.where(eta > model.family.link.lowest, eta, np.nan))


def _precision(model: Model, frame: Frame, sigma: float | None, limits: Limits) -> Floats:
    """Each row's trials, or its weight over the dispersion."""
    spec, response = model.spec, model.design.nodes[model.design.response]
    if sigma is not None and spec.family != "gaussian":
        raise idle_field("sigma", f"the {spec.family} family's scatter follows from its mean.")

    def needed(node: Node) -> Floats:
        if absent := [name for name in columns_of([node], model.columns) if name not in frame.columns]:
            detail = f"The model's scatter depends on {quote(*absent)}. Add that to the table."
            raise Problem("unknown_column", detail, column=absent[0])
        return Scope(frame, model.design.learnt, limits).variable(node).values

    if response.is_call("cbind"):
        return np.asarray(np.round(needed(response).sum(axis=1)))
    if model.weights and model.family.is_binomial and spec.event is None:
        return np.round(needed(model.weights))
    if model.family.distribution.is_discrete:
        return np.ones(len(frame))
    sigma = model.kind.error_scale(model) if sigma is None else sigma
    if np.isnan(sigma):
        raise invalid_field("sigma", "the model has no residual degrees of freedom to estimate it from.")
    weights = np.ones(len(frame)) if model.weights is None else needed(model.weights)
    return weights / sigma / sigma


def _in_own_units(model: Model, values: Floats) -> dict[str, Column]:
    """The draws in the response column's own units, so that the same formula can be fitted to them."""
    units = own_units(model.design)
    return {units.name: number(np.where((units.function == "sqrt") & (values < 0), np.nan, units.restore(values)))}


def _as_events(model: Model, shares: Floats, trials: Floats) -> dict[str, Column]:
    """The draws in the form that the response had: counts, categories, or shares."""
    node, event = model.design.nodes[model.design.response], model.spec.event
    if node.is_call("cbind"):
        (yes, no), events = node.children, np.round(shares * trials)
        counts = {yes.value if yes.kind == "name" else yes.text: number(events)}
        return counts | ({no.value: number(trials - events)} if no.kind == "name" else {})
    known = model.columns[node.value] if node.kind == "name" else None
    if known and known.kind == "category" and len(known.levels) == 2:
        return {node.value: known.holding(shares if event == known.levels[1] else 1 - shares)}
    if known and (known.kind == "logical" or event in (None, "1")):
        return {node.value: known.holding(1 - shares if event == "FALSE" else shares)}
    condition = write_mean(model.spec, model.design).removeprefix("P(").removesuffix(")")
    return {condition: logical(shares)}
