"""The sandwich that a request's `std_errors` asks for, for any estimator that solves weighted equations."""

from dataclasses import replace
from math import nan
from operator import add

import numpy as np

from app.arrays import Floats, Ints
from app.errors import Problem
from app.models.estimates import Covariance
from app.models.observations import Observations
from app.stats import sandwich
from app.stats.basis import Basis
from app.stats.blocks import Block, Blocks
from app.stats.grouped import GroupSums
from app.tables.column import Column


def with_sandwich(
    classical: Covariance, rows: Observations, blocks: Blocks, basis: Basis, df_residual: int
) -> Covariance:
    """In `blocks`, y is the working residual over the classical scale, and the weights are the working ones."""
    n, df, kind = len(rows), classical.df, rows.spec.std_errors
    if rows.spec.cluster is not None:
        covariance, df = _clustered(rows, blocks, basis, df_residual)
    elif rows.spec.lags is not None:
        covariance = sandwich.newey_west(blocks.in_order(rows.whole.time_order), basis, rows.spec.lags)
    else:
        covariance = sandwich.heteroscedastic(blocks, basis, power={"hc2": 0.5, "hc3": 1}.get(kind, 0))
        covariance *= n / (df_residual or nan) if kind == "hc1" else 1
    return replace(classical, root=sandwich.root(covariance), df=df)


def _clustered(rows: Observations, blocks: Blocks, basis: Basis, df_residual: int) -> tuple[Floats, int]:
    """The covariance and its degrees of freedom: as `vcovCL`, or as `fixest` with absorbed effects or two ways."""
    limits = rows.limits

    def scores(block: Block) -> tuple[GroupSums, ...]:
        return sandwich.cluster_scores(
            block, basis, [(codes[block.rows], labels) for codes, labels in block.piece.clusters]
        )

    def merge(sums: tuple[GroupSums, ...], more: tuple[GroupSums, ...]) -> tuple[GroupSums, ...]:
        merged = tuple(map(add, sums, more))
        cells = len(merged[-1].parts[0][0]) * basis.rank
        limits.check("max_cells", cells, "clusters times coefficients", "Use larger clusters, or hc1.")
        return merged

    totals = [sums.merged()[1] for sums in blocks.reduce(scores, merge)]
    if (count := min(map(len, totals))) < 2:
        detail = "Clustered standard errors need at least two clusters, and the rows used form one."
        raise Problem("too_few_rows", detail, column=rows.spec.cluster)
    covariance, *others = (total.T @ total for total in totals)
    if others:  # Cameron, Gelbach and Miller (2011).
        covariance = sandwich.without_negative_variances(covariance + others[0] - others[1], basis)
    if rows.design.absorbed:
        # An effect within the clusters uses up nothing that they vary in.
        groups, ways = rows.whole.groups, rows.whole.clusters
        free = [group for group in groups if not any(_is_within(group, codes) for codes, _ in ways)]
        if len(free) < len(groups):
            df_residual = len(rows) - basis.rank - 1 - sum(len(group.levels) - 1 for group in free)
    counts_coefficients = rows.spec.is_linear or rows.design.absorbed or others
    factor = count / (count - 1) * ((len(rows) - 1) / (df_residual or nan) if counts_coefficients else 1)
    return factor * covariance, count - 1


def _is_within(group: Column, clusters: Ints) -> bool:
    """Whether each of its levels lies in one cluster."""
    levels, cluster_of = group.values.astype(np.intp), np.empty(len(group.levels), np.intp)
    cluster_of[levels] = clusters
    return bool((cluster_of[levels] == clusters).all())
