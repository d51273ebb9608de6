"""The percentile bootstrap of a correlation, or of the difference between two."""

from collections.abc import Callable
from math import nan

import numpy as np

from app.arrays import Ints
from app.engine.supervision import checkpoint
from app.errors import idle_field
from app.schemas.base import Notice
from app.schemas.correlation import Alternative, Bootstrap, Resampled
from app.settings import Limits
from app.stats.moments import mean_and_sd, quantiles
from app.stats.sampling import generator, resample


def bootstrap(
    statistic: Callable[[Ints], float],
    rows: int,
    cost: int,
    request: Resampled,
    alternative: Alternative,
    limits: Limits,
    warnings: list[Notice],
) -> Bootstrap | None:
    """`cost` is how many plain correlations one `statistic` is worth. Adds to `warnings`."""
    if request.resamples is None:
        if request.seed is not None:
            raise idle_field("seed", "it has no meaning without `resamples`.")
        return None
    limits.check("max_resamples", request.resamples, "resamples", "Ask for fewer.")
    limits.check("max_bootstrap_work", request.resamples * rows * cost, "resamples times rows", "Ask for fewer.")
    checkpoint(cells=request.resamples * (rows + 100) * cost)
    random, seed = generator(request.seed)
    values = resample(statistic, rows, request.resamples, random)
    if undefined := int(np.isnan(values).sum()):
        message = (
            f"{undefined:,} of {len(values):,} resamples had a constant column and were left out of the bootstrap."
        )
        warnings.append(Notice(code="undefined_statistic", message=message))
    values = values[~np.isnan(values)]
    outside = (1 - request.conf_level) / (2 if alternative == "two_sided" else 1)
    low, high = quantiles(values, [outside, 1 - outside]) if len(values) else (nan, nan)
    return Bootstrap(
        conf_low=-1 if alternative == "less" else low,
        conf_high=1 if alternative == "greater" else high,
        std_error=mean_and_sd(values)[1],
        resamples=request.resamples,
        seed=seed,
    )
