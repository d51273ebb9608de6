"""The sandwich that a request's `std_errors` asks for, for any estimator that solves weighted equations."""

from dataclasses import replace

import numpy as np

from app.errors import Problem
from app.models.estimates import Covariance
from app.models.observations import Observations
from app.stats import sandwich
from app.stats.basis import Basis
from app.stats.blocks import Blocks


def with_sandwich(
    classical: Covariance, rows: Observations, blocks: Blocks, basis: Basis, *, estimates_variance: bool
) -> Covariance:
    """In `blocks`, y is the working residual over the classical scale, and the weights are the working ones.

    As in R's `vcovCL`, only least squares, which `estimates_variance`, allows for its coefficients when clustered.
    """
    n, df, kind = len(rows), classical.df, rows.spec.std_errors
    if rows.clusters is not None:
        if (count := len(rows.clusters.levels)) < 2:
            detail = "Clustered standard errors need at least two clusters, and the rows used form one."
            raise Problem("too_few_rows", detail, column=rows.spec.cluster)
        factor = count / (count - 1) * ((n - 1) / (n - basis.rank) if estimates_variance else 1)
        covariance, df = factor * sandwich.clustered(blocks, basis, rows.clusters.values.astype(np.intp)), count - 1
    elif rows.spec.lags is not None:
        covariance = sandwich.newey_west(blocks.in_order(rows.time_order), basis, rows.spec.lags)
    else:
        covariance = sandwich.heteroscedastic(blocks, basis, power={"hc2": 0.5, "hc3": 1}.get(kind, 0))
        covariance *= n / (n - basis.rank) if kind == "hc1" else 1
    return replace(classical, root=sandwich.root(covariance), df=df)
