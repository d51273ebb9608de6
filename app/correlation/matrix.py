"""The correlation matrix of a table's columns."""

from dataclasses import dataclass

import numpy as np

from app.arrays import Floats, Mask
from app.correlation.pair import BY_RANKS, complete_columns
from app.correlation.rows import as_numbers, read_rows, refuse_with_sampling_weights
from app.engine.progress import expect_passes
from app.engine.stream import Stream, Whole
from app.engine.supervision import checkpoint
from app.errors import Problem, WarningCode, idle_field, invalid_field, not_in_pieces, quote, suggest
from app.notices import constant_column, overflow
from app.schemas.base import Notice
from app.schemas.matrix import CorrelationMatrix, MatrixColumns, MatrixRequest
from app.settings import Limits
from app.stats.correlation import matrix as matrices
from app.stats.correlation.pair import Association, associate, partial, pearson, tie_sizes
from app.stats.correlation.significance import fisher_interval, kendall_test, spearman_test, t_test
from app.stats.correlation.weighted import weighted_mean_and_sd, weighted_pearson
from app.stats.linalg.blocks import Blocks
from app.stats.moments import Moments, moments_of_present
from app.stats.tests.multiplicity import adjust_p_values
from app.tables.column import ColumnType
from app.tables.table import Table

# A pair costs about as much to set up as this many rows cost to rank.
_ROWS_A_PAIR = 2000


@dataclass(frozen=True)
class MatrixData:
    names: list[str]
    types: list[ColumnType]
    pieces: Stream[list[Floats]]  # NaN where a value is missing.
    rows: int
    moments: list[Moments]
    warnings: list[Notice]
    sample_size: int | None = None  # With sampling weights, which then follow the columns in each piece.


@dataclass(frozen=True)
class _Cells:
    """What is found for each pair. The squares are (columns, columns), and the rest are for the pairs tested."""

    r: Floats
    covariance: Floats
    p_values: Floats
    low: Floats
    high: Floats
    means_and_sds: list[tuple[float, float]]


def read_matrix(table: Table, request: MatrixColumns) -> MatrixData:
    if request.partial and request.method == "kendall":
        raise invalid_field("partial", "partial correlations are Pearson or Spearman. Change `method`.", BY_RANKS)
    refuse_with_sampling_weights(request, request.method, partial=request.partial)
    if request.partial and request.missing == "pairwise":
        raise idle_field("missing", "partial correlations need complete rows. Leave it out, or send `complete`.")
    if request.columns is not None:
        _check_columns(table, request.columns)
    by_default = request.columns is None
    if table.is_in_pieces and request.method != "pearson":
        raise not_in_pieces("A rank correlation")
    if table.is_in_pieces and request.sampling_weights is not None:
        raise not_in_pieces("A matrix with sampling weights")
    rows = read_rows(table, request.columns, request.subset, request.method, request)
    selections, names, first = rows.selections, rows.names, rows.selections.first().frame
    types = [first.columns[name].type for name in names]
    if by_default:
        _check_default_columns(table, names)
    checkpoint(cells=len(names) * (len(first) + 10 * len(names)))
    expect_passes(4)
    if request.partial or request.missing == "complete":
        pieces, usage = complete_columns(selections, names, fewest=len(names) + 1 if request.partial else 3)
    else:
        usage = selections.total(
            lambda selection: selection.usage(list(selection.sample.columns), ~selection.undecided)
        )
        decided = selections.mapped(lambda selection: selection.frame.take(~selection.undecided)).where(len)
        pieces = decided.mapped(lambda frame: as_numbers(frame, names))
    moments, warnings = (
        pieces.sum(lambda own: tuple(map(moments_of_present, own[: len(names)]))),
        table.warnings + usage.warnings(),
    )
    if gaps := [name for name, own in zip(names, moments, strict=True) if own.weight < usage.used]:
        message = (
            f"Values are missing in {quote(*gaps)}, so pairs rest on different rows (see `n`). "
            "`missing: complete` uses the same rows for all."
        )
        complete = suggest("Use the same rows for all pairs", missing="complete")
        warnings.append(Notice(code="rows_dropped", message=message, column=gaps[0], suggestions=[complete]))
    return MatrixData(names, types, pieces, usage.used, list(moments), warnings, rows.sample_size)


def correlate_matrix(table: Table, data: MatrixData, request: MatrixRequest) -> CorrelationMatrix:
    n = np.full((len(data.names),) * 2, float(data.rows))
    if any(own.weight < data.rows for own in data.moments):
        n = matrices.shared_rows(Blocks.of_columns(data.pieces, data.rows))[: len(n), : len(n)]
    upper = np.triu(n >= 3, 1)
    if not upper.any():
        raise Problem("too_few_rows", f"No pair of {quote(*data.names)} has the 3 complete rows that it needs.")
    if data.sample_size is None:
        cells = _plain_cells(data, n, upper, request, table.limits)
    else:
        cells = _sampled_cells(data, data.sample_size, upper, request, table.limits)
    r, covariance = (np.where(n >= 3, square, np.nan) for square in (cells.r, cells.covariance))
    p_values, low, high = cells.p_values, cells.low, cells.high
    order = matrices.cluster_order(r) if request.order == "cluster" else np.arange(len(r))
    means, sds = np.array(cells.means_and_sds).T

    def ordered(square: Floats) -> Floats:
        return square[np.ix_(order, order)]

    def mirrored(values: Floats) -> Floats:
        square = np.full(n.shape, np.nan)
        square[upper] = square.T[upper] = values
        return square

    lows = mirrored(low)
    return CorrelationMatrix(
        method=request.method,
        columns=[data.names[at] for at in order],
        means=means[order].tolist(),
        sds=sds[order].tolist(),
        estimate=ordered(r),
        n=ordered(n).astype(np.intp),
        p_value=ordered(mirrored(p_values)),
        p_adjusted=ordered(mirrored(adjust_p_values(p_values, request.adjust))),
        conf_low=ordered(lows),
        conf_high=ordered(mirrored(high)),
        covariance=ordered(covariance),
        source=table.source,
        warnings=data.warnings
        + _undefined(data.names, sds, r, n, lows)
        + overflow(np.abs(np.nan_to_num(covariance, posinf=np.inf, neginf=np.inf)).max()),
    )


def _check_columns(table: Table, names: list[str]) -> None:
    table.limits.check("max_design_columns", len(names), "columns in the matrix", "Name fewer in `columns`.")
    if len({table.position(name) for name in names}) < max(2, len(names)):
        raise invalid_field("columns", "name at least two columns, each once.")


def _check_default_columns(table: Table, names: list[str]) -> None:
    if len(names) < 2:
        skipped = "".join(f" {warning.message}" for warning in table.warnings if warning.code == "column_skipped")
        raise Problem(
            "non_numeric_column",
            f"A matrix needs two numeric columns, and the table has {len(names)} among {quote(*table.variables)}. "
            f"Name dates or logicals in `columns` to use them.{skipped}",
        )
    _check_columns(table, names)


def _plain_cells(data: MatrixData, n: Floats, upper: Mask, request: MatrixRequest, limits: Limits) -> _Cells:
    pairs, p_values = _correlate_and_test(data, n, upper, request, limits)
    low, high = fisher_interval(request.method, pairs.r[upper], n[upper], pairs.controls[upper], request.conf_level)
    covariance = pairs.products / (n - 1) if request.method == "pearson" else np.full(n.shape, np.nan)
    return _Cells(pairs.r, covariance, p_values, low, high, [(own.mean, own.sd) for own in data.moments])


def _sampled_cells(data: MatrixData, sample_size: int, upper: Mask, request: MatrixRequest, limits: Limits) -> _Cells:
    """Under sampling weights each pair has its own standard error, so the pairs are taken one by one."""
    work = int(upper.sum()) * (data.rows + _ROWS_A_PAIR)
    limits.check("max_rank_work", work, "pairs times weighted rows", "Use fewer columns.")
    *columns, weights = data.pieces.whole()
    means_and_sds = [weighted_mean_and_sd(column, weights) for column in columns]
    sds = np.array(means_and_sds)[:, 1]
    r, covariance, tests = np.diag(np.where(sds > 0, 1, np.nan)), np.diag(sds**2), []
    for i, j in np.argwhere(upper):
        checkpoint(cells=work)
        both = ~np.isnan(columns[i] + columns[j])
        pair = weighted_pearson(Whole([columns[i][both], columns[j][both], weights[both]]), sample_size)
        r[[i, j], [j, i]], covariance[[i, j], [j, i]] = pair.r, pair.covariance
        tests.append((pair.test("two_sided")[1], *pair.interval(request.conf_level, "two_sided")))
    p_values, low, high = np.transpose(tests)
    return _Cells(r, covariance, p_values, low, high, means_and_sds)


def _correlate_and_test(
    columns: MatrixData, n: Floats, upper: Mask, request: MatrixColumns, limits: Limits
) -> tuple[matrices.Associations, Floats]:
    """All pairs' correlations, and the p-values of those in `upper`."""
    one_by_one = np.zeros_like(upper) if request.method == "pearson" else upper
    if request.method == "spearman":
        one_by_one = upper & matrices.differ_in_gaps(n)
    work = int(one_by_one.sum()) * (columns.rows + _ROWS_A_PAIR)
    limits.check("max_rank_work", work, "pairs times rows to rank", "Use fewer columns, or Spearman on complete rows.")
    checkpoint(cells=work)
    float32 = np.array([known.float32 and request.method == "pearson" for known in columns.types])
    scores, moments = columns.pieces, columns.moments
    if request.method != "pearson":
        scores = scores.mapped(matrices.rank_columns)
        moments = list(map(moments_of_present, scores.whole()))

    def alone(i: int, j: int) -> Association:
        pair = scores.mapped(lambda own: list(matrices.complete_pair(own, i, j)))
        return pearson(*pair.whole()) if isinstance(pair, Whole) else partial(pair, int(n[i, j]))

    blocks = Blocks.of_columns(scores, columns.rows)
    pairs = (
        matrices.partial_matrix(blocks, float32)
        if request.partial
        else matrices.pearson_matrix(blocks, moments, n, alone)
    )
    if request.method == "pearson" or request.partial:
        return pairs, t_test(pairs.r[upper], pairs.unexplained[upper], (n - 2 - pairs.controls)[upper], "two_sided")[1]
    data = columns.pieces.whole()
    has_ties = np.array([len(tie_sizes(column[~np.isnan(column)])) > 0 for column in data])
    tied, p_values = has_ties | has_ties[:, None], np.full(n.shape, np.nan)
    for i, j in np.argwhere(one_by_one):
        checkpoint()
        x, y = matrices.complete_pair(data, i, j)
        pair = associate(request.method, x, y)
        pairs.set(i, j, pair)
        x_ties, y_ties = tie_sizes(x), tie_sizes(y)
        tied[i, j] = len(x_ties) + len(y_ties) > 0
        if request.method == "kendall":
            p_values[i, j] = kendall_test(pair.r, len(x), x_ties, y_ties, "two_sided")[2]
    if request.method == "kendall":
        return pairs, p_values[upper]
    return pairs, spearman_test(pairs.r[upper], pairs.unexplained[upper], n[upper], tied[upper], "two_sided")[1]


def _undefined(names: list[str], sds: Floats, r: Floats, n: Floats, low: Floats) -> list[Notice]:
    notices = [constant_column(name) for name, sd in zip(names, sds, strict=True) if sd == 0]
    reasons: list[tuple[WarningCode, Mask, str]] = [
        ("too_few_rows", n < 3, "share under 3 rows, so they have no correlation"),
        ("too_few_rows", ~np.isnan(r) & np.isnan(low), "share too few rows for an interval"),
        (
            "constant_column",
            np.isnan(r) & (n >= 3) & np.outer(sds > 0, sds > 0),
            "have no correlation: one is constant on their shared rows, or the other columns determine it",
        ),
    ]
    for code, where, why in reasons:
        if len(found := np.argwhere(np.triu(where, 1))):
            first, second = (names[at] for at in found[0])
            more = f" So do {len(found) - 1:,} more pairs." if len(found) > 1 else ""
            notices.append(Notice(code=code, message=f"{quote(first)} and {quote(second)} {why}.{more}", column=first))
    return notices
