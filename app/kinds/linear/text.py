"""A linear model's measures as lines of text."""

from collections.abc import Iterator
from math import isnan

from app.numerals import show, show_quartiles, state_p
from app.schemas.summary import FTest, Summary


def linear_measures(summary: Summary) -> Iterator[str]:
    yield f"Residuals: {show_quartiles(summary.residuals)}"
    yield f"Sigma: {show(summary.sigma)} on {summary.df_residual:,} degrees of freedom"
    if not isnan(summary.r_squared):
        adjusted = "" if isnan(summary.adj_r_squared) else f", adjusted {show(summary.adj_r_squared)}"
        yield f"R-squared: {show(summary.r_squared)}{adjusted}"
    if not isnan(summary.within_r_squared):
        yield f"R-squared within the absorbed effects: {show(summary.within_r_squared)}"
    if summary.f_test:
        yield f"F: {state_f(summary.f_test).removeprefix('F = ')}"


def state_f(test: FTest) -> str:
    return f"F = {show(test.statistic)} on {test.df1} and {test.df2:,} degrees of freedom, {state_p(test.p_value)}"
