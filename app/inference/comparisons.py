"""Comparing adjusted means, with allowance for making many comparisons."""

from math import nan, prod, sqrt

import numpy as np

from app.arrays import Floats, Ints
from app.engine.supervision import checkpoint
from app.errors import idle_field, invalid_field, suggest
from app.inference.grid import Grid, label_of
from app.inference.wald import Numbers, combinations, ratios, records, tested
from app.models.fitted import Fitted
from app.models.model import Model
from app.models.units import log_of_response_base
from app.schemas.questions import Adjustment, MeansComparison, MeansRequest
from app.stats.multiplicity import adjust_p_values, range_critical, range_p_values


def adjustment_of(request: MeansRequest) -> Adjustment | None:
    """None if no comparison is asked for."""
    if request.compare is None:
        if request.adjust:
            pairs = suggest("Compare every two means", compare="pairwise")
            raise idle_field("adjust", "it has no meaning without `compare`.", pairs)
        return None
    if (request.compare, request.adjust) == ("reference", "tukey"):
        raise idle_field("adjust", "Tukey's is for all pairs. Send holm, or `compare: pairwise`.")
    return request.adjust or ("tukey" if request.compare == "pairwise" else "holm")


def compare_means(
    fitted: Fitted, grid: Grid, request: MeansRequest, adjust: Adjustment, level: float
) -> list[MeansComparison]:
    """One family of comparisons for each value of `by`."""
    compared = len(request.of)
    size, by = prod(map(len, grid.axes[:compared])), [axis.name for axis in grid.axes[compared:]]
    earlier, later = pairs = _pairs(fitted, request, size, len(grid.places) // size)
    labels = [label_of(place[:compared]) for place in grid.places[:size]]
    comparisons = []
    for start in range(0, len(grid.places), size):
        family, within = slice(start, start + size), dict(zip(by, grid.places[start][compared:], strict=True))
        numbers = _compare(fitted.model, grid.rows[family], grid.offsets[family], pairs, adjust, level)
        for a, b, row in zip(earlier, later, records(numbers), strict=True):
            comparisons.append(MeansComparison(contrast=f"{labels[b]} - {labels[a]}", at=within, **row))
    return comparisons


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
    values, errors = combinations(model, rows[later] - rows[earlier], offsets[later] - offsets[earlier])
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
    return log_of_response_base(model.design) if model.spec.is_linear else nan
