"""Simulated tables: from a normal distribution, or from a model."""

from dataclasses import dataclass, field

import numpy as np

from app.analysis.back_transform import own_units
from app.analysis.forecast import forecast, read_rows
from app.analysis.model import Fitted, Model
from app.analysis.notices import about_rows
from app.analysis.rows import check_json_rows
from app.arrays import Floats
from app.errors import Problem, invalid_field, quote
from app.formula.operators import number
from app.formula.references import columns_of
from app.schemas.base import Notice
from app.schemas.simulate import NormalRequest, ResponsesRequest, Simulation
from app.schemas.table import Source
from app.settings import Limits
from app.stats.sampling import correlation_root, generator
from app.tables.column import Column, Frame
from app.tables.table import Table

_INHERITED = ("rows_dropped", "not_estimable", "extrapolation", "weights_needed")


@dataclass(frozen=True)
class Draw:
    columns: dict[str, Column]
    seed: int
    warnings: list[Notice] = field(default_factory=list)
    source: Source | None = None

    def result(self, limits: Limits) -> Simulation:
        check_json_rows(len(next(iter(self.columns.values())).values), limits)
        data = {name: column.cells() for name, column in self.columns.items()}
        return Simulation(seed=self.seed, data=data, source=self.source, warnings=self.warnings)


def simulate_normal(request: NormalRequest, limits: Limits) -> Draw:
    count = len(request.means)
    limits.check("max_design_columns", count, "columns to simulate", "Name fewer in `means`.")
    limits.check("max_cells", request.n * count, "cells to simulate", "Lower `n`.")
    sds, correlation = _sds_and_correlation(request)
    root = correlation_root(correlation) if np.allclose(correlation, correlation.T, rtol=0, atol=1e-8) else None
    if root is None:
        raise _not_a_covariance("it is not symmetric, or its entries contradict each other (a negative eigenvalue)")
    random, seed = generator(request.seed)
    draws = root @ random.standard_normal((request.n, count)).T
    draws *= sds[:, None]
    draws += np.array(list(request.means.values()))[:, None]
    if not np.isfinite(draws).all():
        raise Problem("non_finite_value", "The draws overflow. Use smaller means and deviations.")
    return Draw(dict(zip(request.means, map(number, draws), strict=True)), seed)


def simulate_own_rows(fitted: Fitted, request: ResponsesRequest) -> Draw:
    frame = fitted.sample.frame
    positions = frame.locate(np.arange(1, fitted.model.total_rows + 1))
    draw = _simulate(fitted.model, frame, request, fitted.limits)
    dropped = [warning for warning in fitted.model.summary.warnings if warning.code == "rows_dropped"]
    columns = {name: column.at(positions) for name, column in draw.columns.items()}
    return Draw(columns, draw.seed, dropped + draw.warnings)


def simulate_rows(model: Model, table: Table, request: ResponsesRequest) -> Draw:
    draw = _simulate(model, read_rows(model, table), request, table.limits)
    return Draw(draw.columns, draw.seed, table.warnings + draw.warnings, table.source)


def _simulate(model: Model, frame: Frame, request: ResponsesRequest, limits: Limits) -> Draw:
    summary, design = model.summary, model.design
    sigma = summary.sigma if request.sigma is None else request.sigma
    if np.isnan(sigma):
        raise invalid_field("sigma", "the model has no residual degrees of freedom, so send one.")
    if unknown := [term for term in request.coefficients if term not in design.names]:
        raise invalid_field(
            "coefficients", f"the model has no {quote(*unknown)}. Its terms are {quote(*design.names)}."
        )
    if summary.weights is not None and summary.weights not in frame.columns:
        detail = f"The noise of a weighted model depends on {quote(summary.weights)}. Add that column to the table."
        raise Problem("unknown_column", detail, column=summary.weights)
    found = forecast(model, frame, summary.conf_level, limits)
    mean = found.numbers["fit"]
    if request.coefficients:
        tried = np.nan_to_num([request.coefficients.get(row.term, row.estimate) for row in summary.coefficients])
        mean = np.where(np.isnan(mean), np.nan, found.matrix.map(lambda block: block @ tried) + found.offset)
    weights = 1.0 if summary.weights is None else frame.columns[summary.weights].values
    random, seed = generator(request.seed)
    values = mean + sigma * random.standard_normal(len(frame)) / np.sqrt(np.where(weights, weights, np.nan))
    warnings = [warning for warning in found.warnings if warning.code in _INHERITED]
    # In the column's own units, so that the same formula can be fitted to the result.
    units = own_units(design)
    name, drawn = units.name, np.where((units.function == "sqrt") & (values < 0), np.nan, units.restore(values))
    message = f"the draw has no finite value as {quote(name)} (a negative root, or an overflow), and is null."
    warnings += about_rows("undefined_statistic", frame.rows[~np.isfinite(drawn) & ~np.isnan(values)], message, name)
    stale = {name, *columns_of([design.nodes[design.response]], model.columns)}
    stale -= {variable.name for variable in summary.variables} - {name}
    others = {other: column for other, column in frame.columns.items() if other not in stale}
    return Draw({name: number(drawn), **others}, seed, warnings)


def _sds_and_correlation(request: NormalRequest) -> tuple[Floats, Floats]:
    count = len(request.means)
    sent = [field for field in ("covariance", "correlation", "sds") if getattr(request, field) is not None]
    if sent not in (["covariance"], ["correlation", "sds"]):
        raise invalid_field("covariance", "send either this, or `correlation` with `sds`.")
    rows = request.covariance or request.correlation or []
    if len(rows) != count or any(len(row) != count for row in rows):
        raise _not_a_covariance(f"it must be {count} by {count}, to match `means`")
    matrix = np.array(rows)
    if request.sds is not None:
        if len(request.sds) != count:
            raise invalid_field("sds", f"send {count}, one for each of `means`.")
        if not np.allclose(np.diag(matrix), 1, rtol=0, atol=1e-8):
            raise _not_a_covariance("a correlation matrix has ones on its diagonal")
        return np.array(request.sds), matrix
    sds = np.sqrt(np.diag(matrix))
    correlation = np.where(matrix == 0, 0, matrix / sds / sds[:, None])
    if not np.isfinite(correlation).all():
        raise _not_a_covariance("a variance is negative, or a column without variance has a covariance")
    return sds, correlation


def _not_a_covariance(why: str) -> Problem:
    return Problem("invalid_matrix", f"No distribution has this matrix: {why}.")
