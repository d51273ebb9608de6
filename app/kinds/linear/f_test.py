"""The F test of all terms."""

from dataclasses import dataclass
from math import isnan

from app.kinds.standard_errors import sandwich_warnings
from app.model.estimates import Estimates
from app.schemas.base import Notice
from app.stats import sandwich
from app.stats.tests.tails import f_p_value


@dataclass(frozen=True)
class FTestResult:
    statistic: float
    df1: int
    df2: int
    p_value: float


def f_test(estimates: Estimates, explained: float, intercept: bool) -> tuple[FTestResult | None, list[Notice]]:
    """The test that every coefficient but the intercept is zero, and a warning if a sandwich leaves it undefined.

    `explained` is the root of the regression's sum of squares.
    """
    covariance, whitened = estimates.covariance, estimates.whitened[intercept:]
    if not covariance.scale > 0 or not (df1 := len(whitened)):
        return None, sandwich_warnings(estimates, has_test=True)
    if covariance.root is None:
        f = (explained / covariance.scale) ** 2 / df1
    else:
        f = sandwich.wald(whitened / covariance.scale, covariance.root[intercept:]) / df1
    test = FTestResult(f, df1, int(covariance.df), f_p_value(f, df1, covariance.df))
    is_defined = covariance.root is None or (covariance.df > 0 and not isnan(f))
    return test if is_defined else None, sandwich_warnings(estimates, has_test=is_defined)
