"""Comparing adjusted means, with allowance for making many comparisons."""

from math import prod, sqrt

import numpy as np

from app.arrays import Floats, Ints
from app.engine.supervision import checkpoint
from app.errors import idle_field, invalid_field, suggest
from app.inference.grid import ReferenceGrid, label_of
from app.model.contrasts import Contrasts, Numbers, combinations, ratios, records, tested
from app.model.fitted import Fitted
from app.model.model import Model
from app.schemas.questions import Adjustment, MeansComparison, MeansRequest
from app.stats.tests.multiplicity import adjust_p_values, range_critical, range_p_values


def adjustment_of(request: MeansRequest) -> Adjustment | None:
    """The adjustment for multiple comparisons; None if no comparison is asked for."""
    if request.compare is None:
        if request.adjust:
            pairs = suggest("Compare every two means", compare="pairwise")
            raise idle_field("adjust", "it has no meaning without `compare`.", pairs)
        return None
    if (request.compare, request.adjust) == ("reference", "tukey"):
        raise idle_field("adjust", "Tukey's method needs all pairs. Send holm, or `compare: pairwise`.")
    return request.adjust or ("tukey" if request.compare == "pairwise" else "holm")


def compare_means(
    fitted: Fitted, grid: ReferenceGrid, request: MeansRequest, adjust: Adjustment, level: float, outcome: str | None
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
            comparisons.append(
                MeansComparison(contrast=f"{labels[b]} - {labels[a]}", at=within, outcome=outcome, **row)
            )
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
    earlier, later = pairs
    found = combinations(model, rows[later] - rows[earlier], offsets[later] - offsets[earlier])
    known, df = ~np.isnan(found.values), np.broadcast_to(found.df, len(earlier))
    count, means = max(int(known.sum()), 1), len({*earlier[known], *later[known]})
    if adjust == "tukey" and means > 2 and (df > 0).all():
        numbers = _by_range(model, found, means, level)
    else:
        numbers = tested(model, found, found.critical_values(level if adjust == "none" else 1 - (1 - level) / count))
    if adjust in ("holm", "bonferroni"):
        numbers["p_value"] = adjust_p_values(numbers["p_value"], adjust)
    rate = (
        1.0
        if model.family.link.gives_ratios and not model.spec.outcomes
        else model.kind.log_ratio_per_unit(model.design)
    )
    return numbers | ratios(rate * found.values, rate * (numbers["conf_high"] - found.values))


def _by_range(model: Model, found: Contrasts, means: int, level: float) -> Numbers:
    """Tukey's intervals and p-values, from the studentized range."""
    df = np.broadcast_to(found.df, len(found.values))
    critical, p_values = np.empty((2, len(df)))
    statistics = sqrt(2) * np.abs(tested(model, found, 0)["statistic"])
    for own in np.unique(df):
        critical[df == own] = range_critical(level, means, own) / sqrt(2)
        p_values[df == own] = range_p_values(statistics[df == own], means, own)
    return tested(model, found, critical) | {"p_value": p_values}
