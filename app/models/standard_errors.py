"""The sandwich that a request's `std_errors` asks for, for any estimator that solves weighted equations."""

from dataclasses import replace
from math import nan

import numpy as np

from app.errors import Problem
from app.models.estimates import Covariance
from app.models.observations import Observations
from app.stats import sandwich
from app.stats.basis import Basis
from app.stats.blocks import Blocks


def with_sandwich(
    classical: Covariance, rows: Observations, blocks: Blocks, basis: Basis, df_residual: int
) -> Covariance:
    """In `blocks`, y is the working residual over the classical scale, and the weights are the working ones."""
    n, df, kind = len(rows), classical.df, rows.spec.std_errors
    if rows.clusters:
        if (count := len(rows.clusters[0].levels)) < 2:
            detail = "Clustered standard errors need at least two clusters, and the rows used form one."
            raise Problem("too_few_rows", detail, column=rows.spec.cluster)
        # As in R's vcovCL, only least squares allows for its coefficients.
        factor = count / (count - 1) * ((n - 1) / df_residual if rows.spec.is_linear else 1)
        covariance, df = factor * sandwich.clustered(blocks, basis, rows.clusters[0].values.astype(np.intp)), count - 1
    elif rows.spec.lags is not None:
        covariance = sandwich.newey_west(blocks.in_order(rows.time_order), basis, rows.spec.lags)
    else:
        covariance = sandwich.heteroscedastic(blocks, basis, power={"hc2": 0.5, "hc3": 1}.get(kind, 0))
        covariance *= n / (df_residual or nan) if kind == "hc1" else 1
    return replace(classical, root=sandwich.root(covariance), df=df)
