"""Adjusted means (Searle, Speed and Milliken 1980)."""

from collections.abc import Iterator
from math import nan, prod

import numpy as np

from app.arrays import Floats
from app.errors import invalid_field, quote
from app.formula.references import columns_of
from app.inference.comparisons import adjustment_of, compare_means
from app.inference.grid import Axis, ReferenceGrid, cell_shares, label_of, make_axis, make_grid
from app.model.contrasts import Contrasts, combinations, explain_nulls, records
from app.model.fitted import Fitted
from app.model.model import Model
from app.model.units import own_units
from app.schemas.base import Notice
from app.schemas.questions import InOwnUnits, Mean, Means, MeansRequest
from app.schemas.table import Cell
from app.stats.likelihood.links import LINKS


def marginal_means(fitted: Fitted, request: MeansRequest) -> Means:
    model = fitted.model
    level, adjust = request.conf_level or model.spec.conf_level, adjustment_of(request)
    asked, others = _axes(fitted, request)
    names, means, comparisons, labels, estimates = [axis.name for axis in asked], [], [], list[str](), []
    for outcome, grid in _grids(fitted, asked, others):
        found = combinations(model, grid.rows, grid.offsets)
        means += _means(model, [dict(zip(names, place, strict=True)) for place in grid.places], found, level, outcome)
        comparisons += compare_means(fitted, grid, request, adjust, level, outcome) if adjust else []
        labels += map(label_of, grid.places)
        estimates.append([found.values, found.std_errors])
    eta, errors = np.hstack(estimates)
    warnings = explain_nulls(
        model,
        [*labels, *(row.contrast for row in comparisons)],
        np.append(eta, [row.estimate for row in comparisons]),
        np.append(errors, [row.std_error for row in comparisons]),
    )
    warnings += _extrapolation(model, asked + others) + _impossible(model, eta) + [*model.kind.warnings_on_averages]
    held = _held(model, asked, others)
    return Means(conf_level=level, means=means, comparisons=comparisons, adjust=adjust, held=held, warnings=warnings)


def _grids(fitted: Fitted, asked: list[Axis], others: list[Axis]) -> Iterator[tuple[str | None, ReferenceGrid]]:
    """One mean is averaged on the link's scale. Chances must add up to 1, so they are averaged as they are.

    Each outcome's grid is then the tangent of its average chance, which gives the same estimates and errors.
    """
    model = fitted.model
    if model.outcome_map.names[0] is None:
        yield None, make_grid(fitted, asked, others)
        return
    every, count = make_grid(fitted, asked + others, []), prod(map(len, asked))
    shares = cell_shares(fitted, asked, others).reshape(-1, count)
    fitted.limits.check("max_cells", count * shares.size, "cells in the grid of means", "Ask for fewer.")
    weights = (np.eye(count)[:, None] * (shares / shares.sum(axis=0))).reshape(count, -1)
    places, exists = [place[: len(asked)] for place in every.places[:count]], shares.sum(axis=0) > 0
    weights, outcomes = (
        np.nan_to_num(weights),
        model.outcome_map.at(np.nan_to_num(every.rows), np.nan_to_num(every.offsets)),
    )
    for name, outcome in zip(model.outcome_map.names, outcomes, strict=True):
        gradients = outcome.summed_gradients(weights)
        rest = weights @ outcome.values - model.estimates.linear_combination(gradients).values
        yield name, ReferenceGrid(asked, places, gradients, np.where(exists, rest, nan))


def _held(model: Model, asked: list[Axis], others: list[Axis]) -> dict[str, Cell]:
    """The one value of each axis that has only one. A variable is not held if all its terms were given values."""
    design, named = model.design, {axis.name for axis in asked + others if axis.is_term}
    texts = [text for text in (*design.factors, *design.offsets) if text not in named]
    in_use = named.union(columns_of([design.nodes[text] for text in texts], model.columns))
    return {axis.name: axis.shown.cells()[0] for axis in others if len(axis) == 1 and axis.name in in_use}


def _axes(fitted: Fitted, request: MeansRequest) -> tuple[list[Axis], list[Axis]]:
    """The axes named in `of` and `by`, and the axes that are averaged over."""
    listed = {axis.name: axis for axis in (make_axis(fitted, name, values) for name, values in request.at.items())}
    named = (make_axis(fitted, name, None, is_asked=True) for name in [*request.of, *request.by])
    asked = [listed.get(axis.name, axis) for axis in named]
    if len(names := {axis.name for axis in asked}) < len(asked):
        raise invalid_field("of", "a variable may stand only once in `of` and `by`.")
    rest = {variable.name: make_axis(fitted, variable.name, None) for variable in fitted.model.variables} | listed
    return asked, [axis for name, axis in rest.items() if name not in names]


def _means(
    model: Model, places: list[dict[str, Cell]], eta: Contrasts, level: float, outcome: str | None
) -> list[Mean]:
    link = model.family.link
    if outcome is not None:  # On the logit's scale, an interval stays between 0 and 1.
        link, chances = LINKS["logit"], eta.values
        eta = Contrasts(link.apply(chances), eta.std_errors / (chances * (1 - chances)), eta.df)
    numbers = link.with_interval(eta.values, eta.std_errors, eta.critical_values(level) * eta.std_errors)
    numbers |= {"estimate": numbers.pop("fit"), "df": np.full(len(places), eta.df)}
    means = [Mean(at=place, outcome=outcome, **row) for place, row in zip(places, records(numbers), strict=True)]
    if outcome is None and (units := own_units(model.design)).function:
        restored = {name: units.restore(numbers[name]) for name in ("estimate", "conf_low", "conf_high")}
        restored["mean"] = units.mean(numbers["estimate"], model.measures.smearing)
        for mean, row in zip(means, records(restored), strict=True):
            mean.back_transformed = InOwnUnits(**row)
    return means


def _extrapolation(model: Model, axes: list[Axis]) -> list[Notice]:
    values = {axis.name: axis.stored.values for axis in axes}
    outside = [
        variable.name
        for variable in model.variables
        if variable.min < variable.max
        and variable.name not in model.exposures
        and ((values[variable.name] < variable.min) | (values[variable.name] > variable.max)).any()
    ]
    message = f"A value of {quote(*outside)} lies outside the range fitted, where the model was not checked."
    return [Notice(code="extrapolation", message=message, column=outside[0])] if outside else []


def _impossible(model: Model, eta: Floats) -> list[Notice]:
    family = model.family
    if not family.link.is_power or family.allows(family.link.at(eta[~np.isnan(eta)]).value):
        return []
    message = f"Under the {model.spec.link} link, some of these values give no mean that the response can have."
    return [Notice(code="undefined_statistic", message=message)]
