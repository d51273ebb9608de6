"""The correlation of two columns, or of summary statistics."""

from math import isnan, nan, sqrt
from typing import Literal

import numpy as np

from app.arrays import Floats, Ints, Mask
from app.correlation.bootstrap import bootstrap
from app.correlation.rows import as_numbers, read_rows, refuse_with_sampling_weights
from app.engine.stream import Stream
from app.errors import Problem, invalid_field, not_in_pieces, quote, suggest
from app.formula.selection import Selection, Usage
from app.notices import constant_column, overflow
from app.schemas.base import Notice
from app.schemas.correlation import (
    Correlation,
    CorrelationRequest,
    SummaryCorrelation,
    SummaryStatistics,
)
from app.stats.correlation.pair import Association, associate, partial, tie_sizes
from app.stats.correlation.significance import fisher_interval, kendall_test, spearman_test, t_test
from app.stats.correlation.weighted import weighted_pearson
from app.stats.moments import Moments
from app.tables.table import Table

BY_RANKS = suggest("Use Spearman's correlation", method="spearman")


def correlate(table: Table, x_name: str, y_name: str, request: CorrelationRequest) -> Correlation:
    if request.control and request.method == "kendall":
        raise invalid_field("control", "partial correlations are Pearson or Spearman. Change `method`.", BY_RANKS)
    refuse_with_sampling_weights(
        request, request.method, control=request.control, resamples=request.resamples, seed=request.seed is not None
    )
    table.limits.check("max_design_columns", len(request.control), "control columns", "Name fewer.")
    names = [x_name, y_name, *request.control]
    rows = read_rows(table, names, request.subset, request.method, request)
    if rows.sample_size is None:
        return correlate_rows(table, rows.selections, names, request)
    return _correlate_sample(table, rows.selections, names, rows.sample_size, request)


def _correlate_sample(
    table: Table, selections: Stream[Selection], names: list[str], sample_size: int, request: CorrelationRequest
) -> Correlation:
    pieces, usage = complete_columns(selections, names, fewest=3)
    pair = weighted_pearson(pieces, sample_size)
    (statistic, p_value), (low, high) = (
        pair.test(request.alternative),
        pair.interval(request.conf_level, request.alternative),
    )
    doubts = (
        [_constant(names[0], names[1], pieces)]
        if isnan(pair.r)
        else _degenerate(perfect=abs(pair.r) == 1, no_interval=False)
    )
    return Correlation(
        method="pearson",
        n=pair.n,
        n_dropped=usage.dropped.count,
        estimate=pair.r,
        conf_low=low,
        conf_high=high,
        statistic=statistic,
        statistic_name="t",
        df=pair.n - 2,
        p_value=p_value,
        r_squared=pair.r**2,
        covariance=pair.covariance,
        population_covariance=pair.population_covariance,
        source=table.source,
        warnings=table.warnings + usage.warnings() + doubts + overflow(pair.covariance),
    )


def correlate_rows(
    table: Table, selections: Stream[Selection], names: list[str], request: CorrelationRequest
) -> Correlation:
    """`names` are x, y and the controls."""
    method, limits = request.method, table.limits
    if table.is_in_pieces and (method != "pearson" or request.resamples):
        raise not_in_pieces("A rank correlation or a bootstrap")
    pieces, usage = complete_columns(selections, names, fewest=3 + len(request.control))
    n, (x, y, *held) = usage.used, pieces.first()
    controls = np.column_stack(held) if held else None
    float32 = np.array([selections.first().frame.columns[name].float32 for name in request.control], dtype=bool)
    pair = partial(pieces, n, float32) if table.is_in_pieces else associate(method, x, y, controls, float32)
    name, statistic, df, p_value = _test(request, pair, n, x, y)
    low, high = fisher_interval(method, pair.r, n, pair.controls, request.conf_level, request.alternative)
    warnings = usage.warnings()
    if isnan(pair.r):
        warnings.append(_constant(names[0], names[1], pieces))
    else:
        warnings += _degenerate(perfect=np.isinf(statistic), no_interval=isnan(low))

    def estimate(rows: Ints) -> float:
        return associate(method, x[rows], y[rows], None if controls is None else controls[rows], float32).r

    drawn = bootstrap(estimate, n, max(1, len(held)), request, request.alternative, limits, warnings)
    products = pair.products if method == "pearson" else nan
    return Correlation(
        method=method,
        n=n,
        n_dropped=usage.dropped.count,
        estimate=pair.r,
        conf_low=low,
        conf_high=high,
        statistic=statistic,
        statistic_name=name,
        df=df,
        p_value=p_value,
        r_squared=pair.r**2 if method == "pearson" else nan,
        covariance=products / (n - 1),
        population_covariance=products / n,
        bootstrap=drawn,
        source=table.source,
        warnings=table.warnings + warnings + overflow(products),
    )


def correlate_summary(given: SummaryStatistics) -> SummaryCorrelation:
    r, n, intercept, slope = given.r, given.n, nan, nan
    if given.mean_x is not None and given.mean_y is not None and given.sd_x and given.sd_y:
        slope = r * given.sd_y / given.sd_x
        intercept = given.mean_y - slope * given.mean_x
    elif len(absent := [name for name in ("mean_x", "mean_y", "sd_x", "sd_y") if getattr(given, name) is None]) < 4:
        raise invalid_field(absent[0], "the line needs both means and both deviations. Send all four, or none.")
    statistic, p_value = t_test(r, sqrt((1 - r) * (1 + r)), n - 2, "two_sided")
    low, high = fisher_interval("pearson", r, n, 0, given.conf_level)
    return SummaryCorrelation(
        estimate=r,
        conf_low=low,
        conf_high=high,
        statistic=statistic,
        df=n - 2,
        p_value=p_value,
        intercept=intercept,
        slope=slope,
        warnings=_degenerate(perfect=abs(r) == 1, no_interval=n == 3) + overflow(intercept, slope),
    )


def complete_columns(
    selections: Stream[Selection], names: list[str], fewest: int
) -> tuple[Stream[list[Floats]], Usage]:
    """The columns as numbers, then any sampling weights, on the rows that have them all; and an account of the rest."""

    def numbers(selection: Selection, used: Mask) -> list[Floats]:
        return as_numbers(selection.frame.take(used), names)

    marked = selections.mapped(lambda selection: (selection, selection.complete(names)))
    pieces, usage = (
        marked.mapped(lambda own: numbers(*own)),
        marked.total(lambda own: own[0].usage([*names, *own[0].sample.columns], own[1])),
    )
    if (count := usage.used) < fewest:
        detail = f"At least {fewest} rows with a value in each of {quote(*names)} are needed, and there are {count}."
        raise Problem("too_few_rows", detail)
    return pieces.where(lambda own: len(own[0])), usage


def _degenerate(*, perfect: bool, no_interval: bool) -> list[Notice]:
    notices = []
    if perfect:
        message = "The correlation is perfect, so t is infinite. Check that one column is not made from the other."
        notices.append(Notice(code="perfect_fit", message=message))
    if no_interval:
        notices.append(Notice(code="too_few_rows", message="There are too few rows for an interval. Add more."))
    return notices


def _test(
    request: CorrelationRequest, pair: Association, n: int, x: Floats, y: Floats
) -> tuple[Literal["t", "S", "T", "z"], float, int | None, float]:
    if request.method == "pearson" or request.control:
        df = n - 2 - pair.controls
        statistic, p_value = t_test(pair.r, pair.unexplained, df, request.alternative)
        return "t", statistic, df, p_value
    x_ties, y_ties = tie_sizes(x), tie_sizes(y)
    if request.method == "kendall":
        name, statistic, p_value = kendall_test(pair.r, n, x_ties, y_ties, request.alternative)
        return name, statistic, None, p_value
    s, p_values = spearman_test(pair.r, pair.unexplained, n, len(x_ties) + len(y_ties) > 0, request.alternative)
    return "S", s[0], None, p_values[0]


def _constant(x_name: str, y_name: str, pieces: Stream[list[Floats]]) -> Notice:
    for name, moments in zip((x_name, y_name), pieces.sum(lambda own: tuple(map(Moments.of, own[:2]))), strict=True):
        if moments.spread == 0:
            return constant_column(name)
    message = f"The controls determine {quote(x_name)} or {quote(y_name)}, so nothing is left to correlate. Drop one."
    return Notice(code="constant_column", message=message)
