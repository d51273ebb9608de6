"""Adjusted means (Searle, Speed and Milliken 1980), and comparisons between them."""

from math import nan, prod, sqrt

import numpy as np

from app.arrays import Floats, Ints
from app.engine.supervision import checkpoint
from app.errors import invalid_field, quote
from app.inference.grid import Axis, averaged_design, cell_positions, make_axis
from app.inference.wald import Numbers, delta_method, explain_nulls, ratios, records, tested
from app.models.fitted import Fitted
from app.models.model import Model, require_own_columns
from app.models.units import own_units
from app.schemas.base import Notice
from app.schemas.questions import Adjustment, InOwnUnits, Mean, Means, MeansComparison, MeansRequest
from app.schemas.table import Cell
from app.stats.multiplicity import adjust_p_values, range_critical, range_p_values
from app.tables.column import number_label


def marginal_means(fitted: Fitted, request: MeansRequest) -> Means:
    model, limits = fitted.model, fitted.limits
    require_own_columns(model, "Adjusted means")
    level, adjust = request.conf_level or model.spec.conf_level, _adjustment(request)
    asked, others = _axes(fitted, request)
    limits.check("max_grid_rows", count := prod(map(len, asked)), "rows in the grid of means", "Ask for fewer.")
    limits.check("max_cells", count * len(model.design.names), "cells in the grid of means", "Ask for fewer.")
    rows, offsets = averaged_design(fitted, asked, others)
    positions = zip(asked, cell_positions(asked), strict=True)
    places = list(zip(*(axis.shown.take(at).cells() for axis, at in positions), strict=True))
    limits.check(
        "max_answer_bytes",
        sum(len(str(cell)) for place in places for cell in place),
        "bytes in the answer",
        "Ask for fewer.",
    )
    eta, errors = delta_method(model, model.estimates.linear_combination(rows).values + offsets, rows)
    names = [axis.name for axis in asked]
    means = _means(model, [dict(zip(names, place, strict=True)) for place in places], eta, errors, level)
    warnings = explain_nulls(model, [_label(place) for place in places], eta, errors) + _extrapolation(
        model, asked + others
    )
    warnings += _impossible(model, means)
    comparisons = []
    if adjust:
        size = prod(map(len, asked[: len(request.of)]))
        earlier, later = _pairs(fitted, request, size, count // size)
        for start in range(0, count, size):
            numbers = _compare(
                model, rows[start : start + size], offsets[start : start + size], (earlier, later), adjust, level
            )
            labels = [_label(place[: len(request.of)]) for place in places[start : start + size]]
            within = dict(zip(names[len(request.of) :], places[start][len(request.of) :], strict=True))
            comparisons += [
                MeansComparison(contrast=f"{labels[b]} - {labels[a]}", at=within, **row)
                for a, b, row in zip(earlier, later, records(numbers), strict=True)
            ]
        found = np.array([[row.estimate, row.std_error] for row in comparisons]).T
        told = {warning.code for warning in warnings}
        warnings += [
            w for w in explain_nulls(model, [row.contrast for row in comparisons], *found) if w.code not in told
        ]
    return Means(conf_level=level, means=means, comparisons=comparisons, adjust=adjust, warnings=warnings)


def _adjustment(request: MeansRequest) -> Adjustment | None:
    if request.compare is None:
        if request.adjust:
            raise invalid_field("adjust", "it has no meaning without `compare`.")
        return None
    if (request.compare, request.adjust) == ("reference", "tukey"):
        raise invalid_field("adjust", "Tukey's is for all pairs. Send holm, or `compare: pairwise`.")
    return request.adjust or ("tukey" if request.compare == "pairwise" else "holm")


def _axes(fitted: Fitted, request: MeansRequest) -> tuple[list[Axis], list[Axis]]:
    """Those of `of` and `by`, and those that are averaged over."""
    listed = {axis.name: axis for axis in (make_axis(fitted, name, values) for name, values in request.at.items())}
    asked = [
        listed.get(axis.name, axis) for axis in (make_axis(fitted, name, None) for name in [*request.of, *request.by])
    ]
    if len(names := {axis.name for axis in asked}) < len(asked):
        raise invalid_field("of", "a variable may stand only once in `of` and `by`.")
    rest = {variable.name: make_axis(fitted, variable.name, None) for variable in fitted.model.variables} | listed
    return asked, [axis for name, axis in rest.items() if name not in names]


def _means(model: Model, places: list[dict[str, Cell]], eta: Floats, errors: Floats, level: float) -> list[Mean]:
    numbers = model.family.link.with_interval(eta, errors, model.estimates.covariance.critical_value(level) * errors)
    numbers["estimate"] = numbers.pop("fit")
    means = [Mean(at=place, **row) for place, row in zip(places, records(numbers), strict=True)]
    if (units := own_units(model.design)).function:
        restored = {name: units.restore(numbers[name]) for name in ("estimate", "conf_low", "conf_high")}
        restored["mean"] = units.mean(numbers["estimate"], model.measures.smearing)
        for mean, row in zip(means, records(restored), strict=True):
            mean.back_transformed = InOwnUnits(**row)
    return means


def _pairs(fitted: Fitted, request: MeansRequest, size: int, families: int) -> tuple[Ints, Ints]:
    """The earlier and the later of each comparison among `size` means."""
    if size < 2:
        raise invalid_field("compare", "there is only one mean. Give a number two or more values with `at`.")
    count = families * (size * (size - 1) // 2 if request.compare == "pairwise" else size - 1)
    advice = "Compare fewer means, or only with the `reference`."
    fitted.limits.check("max_json_rows", count, "comparisons", advice)
    fitted.limits.check("max_cells", count * len(fitted.model.design.names), "cells in the comparisons", advice)
    checkpoint(cells=count * (len(fitted.model.design.names) + 1000))
    if request.compare == "reference":
        return np.zeros(size - 1, np.intp), np.arange(1, size)
    return np.triu_indices(size, 1)


def _compare(
    model: Model, rows: Floats, offsets: Floats, pairs: tuple[Ints, Ints], adjust: Adjustment, level: float
) -> Numbers:
    """One family of comparisons. Those that cannot be estimated do not count towards its adjustment."""
    (earlier, later), covariance = pairs, model.estimates.covariance
    gradients = rows[later] - rows[earlier]
    differences = model.estimates.linear_combination(gradients).values + offsets[later] - offsets[earlier]
    values, errors = delta_method(model, differences, gradients)
    known = ~np.isnan(values)
    count, means = max(int(known.sum()), 1), len({*earlier[known], *later[known]})
    by_range = adjust == "tukey" and means > 2 and covariance.df > 0
    if by_range:
        critical = range_critical(level, means, covariance.df) / sqrt(2)
    else:
        critical = covariance.critical_value(level if adjust == "none" else 1 - (1 - level) / count)
    numbers = tested(model, values, errors, critical)
    if by_range:
        numbers["p_value"] = range_p_values(sqrt(2) * np.abs(numbers["statistic"]), means, covariance.df)
    elif adjust in ("holm", "bonferroni"):
        numbers["p_value"] = adjust_p_values(numbers["p_value"], adjust)
    rate = _log_of_ratio(model)
    return numbers | ratios(rate * values, rate * critical * errors)


def _log_of_ratio(model: Model) -> float:
    """What a difference of 1 is as the log of a ratio; NaN if differences are not ratios."""
    if model.family.link.gives_ratios:
        return 1.0
    units = own_units(model.design)
    is_plain_log = model.spec.is_linear and units.function not in (None, "sqrt") and units.restore(np.zeros(1))[0] == 1
    return units.log_of_base if is_plain_log else nan


def _label(place: tuple[Cell, ...]) -> str:
    return " ".join(number_label(cell) if isinstance(cell, float) else str(cell) for cell in place)


def _extrapolation(model: Model, axes: list[Axis]) -> list[Notice]:
    values = {axis.name: axis.stored.values for axis in axes}
    outside = [
        variable.name
        for variable in model.variables
        if variable.min < variable.max
        and ((values[variable.name] < variable.min) | (values[variable.name] > variable.max)).any()
    ]
    message = f"A value of {quote(*outside)} lies outside the range fitted, where the model was not checked."
    return [Notice(code="extrapolation", message=message, column=outside[0])] if outside else []


def _impossible(model: Model, means: list[Mean]) -> list[Notice]:
    if (
        model.spec.is_linear
        or all(mean.estimate >= model.family.distribution.lowest_mean for mean in means)
        or len(model.estimates.basis.aliased)
    ):
        return []
    message = f"Under the {model.spec.link} link, some of these values give no mean that the response can have."
    return [Notice(code="undefined_statistic", message=message)]
