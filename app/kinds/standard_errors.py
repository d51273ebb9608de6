"""The sandwich that a request's `std_errors` asks for, for any kind that solves weighted equations."""

from collections.abc import Callable
from dataclasses import replace
from math import nan
from operator import add
from typing import get_args

import numpy as np

from app.arrays import Floats, Ints
from app.errors import Problem, quote, suggest
from app.model.estimates import Covariance, Estimates
from app.notices import about_rows
from app.observations.observations import Observations
from app.observations.piece import Piece, piece_of
from app.observations.spec import Sample
from app.schemas.base import Notice
from app.schemas.fit import StdErrors
from app.stats import sandwich
from app.stats.grouped import Grouping, GroupSums, first_grouping
from app.stats.linalg.basis import Basis
from app.stats.linalg.blocks import Block, Blocks
from app.tables.column import Column

ALL_STD_ERRORS: tuple[StdErrors, ...] = get_args(StdErrors)


def with_sandwich(
    classical: Covariance,
    rows: Observations,
    blocks: Blocks,
    basis: Basis,
    df_residual: int,
    *,
    counts_coefficients: bool = True,
    counts_clusters: bool = True,
) -> Covariance:
    """The sandwich covariance. In `blocks`, y is the working residual over the classical scale, with working weights.

    `counts_coefficients` says whether one-way clustering has the factor (n - 1) / (n - k), which R's `glm` lacks.
    `counts_clusters` says whether it has the factor G / (G - 1) and t tests, which `coxph` lacks.
    """
    n, df, kind = len(rows), classical.df, rows.spec.std_errors
    if rows.spec.sample is not None:
        covariance, df = _design_based(rows, blocks, basis, rows.spec.sample)
    elif rows.spec.cluster is not None:
        covariance, df = _clustered(rows, blocks, basis, df_residual, counts_coefficients)
        if not counts_clusters and len(rows.whole.clusters) == 1:
            covariance, df = covariance * df / (df + 1), classical.df
    elif rows.spec.lags is not None:
        covariance = sandwich.newey_west(blocks.in_order(rows.whole.time_order), basis, rows.spec.lags)
    else:
        covariance = sandwich.heteroscedastic(blocks, basis, power={"hc2": 0.5, "hc3": 1}.get(kind, 0))
        covariance *= n / (df_residual or nan) if kind == "hc1" else 1
    return replace(classical, root=sandwich.root(covariance), df=df)


def sandwich_warnings(estimates: Estimates, *, has_test: bool) -> list[Notice]:
    """A warning if a sandwich leaves undefined some standard errors, or the test of all terms."""
    if estimates.covariance.root is None:
        return []
    if not estimates.covariance.df:
        message = (
            "The survey has too few sampling units for so many coefficients, so there are no tests or intervals. "
            "Use fewer terms."
        )
        return [Notice(code="no_residual_df", message=message)]
    if has_test and not np.isnan(estimates.std_errors[~np.isnan(estimates.coefficients)]).any():
        return []
    message = (
        "The sandwich leaves some standard errors or the test of all terms undefined: a row has leverage 1, or the "
        "clusters are too few for the terms. Merge rare categories, or use other `std_errors`."
    )
    return [Notice(code="undefined_statistic", message=message)]


def undefined_errors(rows: Ints) -> list[Notice]:
    """A warning for the predictions that lack a standard error."""
    message = "the model leaves the standard error undefined, or the numbers overflow. See its summary's warnings."
    return about_rows("undefined_statistic", rows, message)


def _design_based(rows: Observations, blocks: Blocks, basis: Basis, sample: Sample) -> tuple[Floats, int]:
    """The covariance and its degrees of freedom, as `survey::svyglm`."""
    units = sample.units

    def rows_as_units(block: Block) -> tuple[Floats, GroupSums]:
        codes, labels = piece_of(block).strata
        return sandwich.stratified_sums(sandwich.scores_of(block, basis), (codes[block.rows], labels), units)

    if rows.spec.cluster is None:
        products, by_stratum = blocks.sum(rows_as_units)
    else:  # Surveys number their units anew in each stratum, so a unit is a combination of the two.
        labels, scores = _cluster_totals(rows, blocks, basis, lambda piece: [[piece.strata, *piece.clusters]])[
            0
        ].merged()
        products, by_stratum = sandwich.stratified_sums(scores, first_grouping(labels), units)
    if lonely := [label for label in by_stratum.merged()[0].to_pylist() if units[label] < 2]:
        where = f"The stratum {quote(*lonely)} has" if rows.spec.strata else "The survey has"
        detail = f"{where} only one sampling unit, which shows nothing of how units vary."
        ways = [suggest("Ignore the strata", strata=None)] if rows.spec.strata else []
        advice = " Merge it with a stratum like it." if ways else ""
        raise Problem("too_few_rows", detail + advice, column=rows.spec.strata, suggestions=ways)
    covariance, design_df = sandwich.stratified(products, by_stratum, units)
    return covariance, max(design_df + 1 - basis.rank, 0)


def _cluster_totals(
    rows: Observations, blocks: Blocks, basis: Basis, ways: Callable[[Piece], list[list[Grouping]]]
) -> tuple[GroupSums, ...]:
    """The clusters' scores, for each way of clustering. A way may be the combinations of several groupings."""
    limits = rows.limits

    def totals(block: Block) -> tuple[GroupSums, ...]:
        scores = sandwich.scores_of(block, basis)
        return tuple(
            GroupSums.of([(codes[block.rows], labels) for codes, labels in way], scores)
            for way in ways(piece_of(block))
        )

    def merge(sums: tuple[GroupSums, ...], more: tuple[GroupSums, ...]) -> tuple[GroupSums, ...]:
        merged = tuple(map(add, sums, more))
        cells = len(merged[-1].parts[0][0]) * basis.rank
        limits.check("max_cells", cells, "clusters times coefficients", "Use larger clusters, or hc1.")
        return merged

    return blocks.reduce(totals, merge)


def _each_way_and_both(piece: Piece) -> list[list[Grouping]]:
    return [*([way] for way in piece.clusters), *([piece.clusters] if len(piece.clusters) > 1 else [])]


def _clustered(
    rows: Observations, blocks: Blocks, basis: Basis, df_residual: int, counts_coefficients: bool
) -> tuple[Floats, int]:
    """Liang and Zeger's (1986) covariance, and its degrees of freedom.

    Its factor is that of `vcovCL`, or that of `fixest` with absorbed effects or two ways.
    """
    totals = [sums.merged()[1] for sums in _cluster_totals(rows, blocks, basis, _each_way_and_both)]
    if (count := min(map(len, totals))) < 2:
        detail = "Clustered standard errors need at least two clusters, and the rows used form one."
        raise Problem("too_few_rows", detail, column=rows.spec.cluster)
    covariance, *others = (total.T @ total for total in totals)
    if others:  # Cameron, Gelbach and Miller (2011).
        covariance = sandwich.without_negative_variances(covariance + others[0] - others[1], basis)
    if rows.design.groupings:
        # Fixed effects nested in the clusters cost no degrees of freedom.
        groups, ways = rows.whole.groups, rows.whole.clusters
        free = [group for group in groups if not any(_is_within(group, codes) for codes, _ in ways)]
        if len(free) < len(groups):
            df_residual = max(len(rows) - basis.rank - 1 - sum(len(group.levels) - 1 for group in free), 0)
    factor = count / (count - 1) * ((len(rows) - 1) / (df_residual or nan) if counts_coefficients or others else 1)
    return factor * covariance, count - 1


def _is_within(group: Column, clusters: Ints) -> bool:
    """Whether each of its levels lies in one cluster."""
    levels, cluster_of = group.values.astype(np.intp), np.empty(len(group.levels), np.intp)
    cluster_of[levels] = clusters
    return bool((cluster_of[levels] == clusters).all())
