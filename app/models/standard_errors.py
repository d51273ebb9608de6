"""The sandwich that a request's `std_errors` asks for, for any estimator that solves weighted equations."""

from dataclasses import replace
from math import nan

import numpy as np

from app.arrays import Floats, Ints
from app.errors import Problem
from app.models.estimates import Covariance
from app.models.observations import Observations
from app.stats import sandwich
from app.stats.basis import Basis
from app.stats.blocks import Blocks
from app.tables.column import Column


def with_sandwich(
    classical: Covariance, rows: Observations, blocks: Blocks, basis: Basis, df_residual: int
) -> Covariance:
    """In `blocks`, y is the working residual over the classical scale, and the weights are the working ones."""
    n, df, kind = len(rows), classical.df, rows.spec.std_errors
    if rows.clusters:
        covariance, df = _clustered(rows, blocks, basis, df_residual)
    elif rows.spec.lags is not None:
        covariance = sandwich.newey_west(blocks.in_order(rows.time_order), basis, rows.spec.lags)
    else:
        covariance = sandwich.heteroscedastic(blocks, basis, power={"hc2": 0.5, "hc3": 1}.get(kind, 0))
        covariance *= n / (df_residual or nan) if kind == "hc1" else 1
    return replace(classical, root=sandwich.root(covariance), df=df)


def _clustered(rows: Observations, blocks: Blocks, basis: Basis, df_residual: int) -> tuple[Floats, int]:
    """The covariance and its degrees of freedom: as `vcovCL`, or as `fixest` with absorbed effects or two ways."""
    ways = [way.values.astype(np.intp) for way in rows.clusters]
    if (count := min(len(way.levels) for way in rows.clusters)) < 2:
        detail = "Clustered standard errors need at least two clusters, and the rows used form one."
        raise Problem("too_few_rows", detail, column=rows.spec.cluster)
    covariance = np.sum([sandwich.clustered(blocks, basis, way) for way in ways], axis=0)
    if len(ways) == 2:  # Cameron, Gelbach and Miller (2011).
        cells = np.unique(ways[0] + ways[1] * len(rows.clusters[0].levels), return_inverse=True)[1]
        covariance = sandwich.without_negative_variances(covariance - sandwich.clustered(blocks, basis, cells), basis)
    if rows.design.absorbed:
        # An effect within the clusters uses up nothing that they vary in.
        free = [group for group in rows.groups if not any(_is_within(group, way) for way in ways)]
        if len(free) < len(rows.groups):
            df_residual = len(rows) - basis.rank - 1 - sum(len(group.levels) - 1 for group in free)
    counts_coefficients = rows.spec.is_linear or rows.design.absorbed or len(ways) == 2
    factor = count / (count - 1) * ((len(rows) - 1) / (df_residual or nan) if counts_coefficients else 1)
    return factor * covariance, count - 1


def _is_within(group: Column, clusters: Ints) -> bool:
    """Whether each of its levels lies in one cluster."""
    levels, cluster_of = group.values.astype(np.intp), np.empty(len(group.levels), np.intp)
    cluster_of[levels] = clusters
    return bool((cluster_of[levels] == clusters).all())
