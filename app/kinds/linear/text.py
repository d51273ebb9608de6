"""A linear model's measures as lines of text."""

from collections.abc import Iterator
from math import isnan

from app.numerals import show, show_quartiles, state_p
from app.schemas.fit import Summary


def linear_measures(summary: Summary) -> Iterator[str]:
    yield f"Residuals: {show_quartiles(summary.residuals)}"
    yield f"Sigma: {show(summary.sigma)} on {summary.df_residual:,} degrees of freedom"
    yield f"R-squared: {show(summary.r_squared)}, adjusted {show(summary.adj_r_squared)}"
    if not isnan(summary.within_r_squared):
        yield f"R-squared within the absorbed effects: {show(summary.within_r_squared)}"
    if f := summary.f_test:
        yield f"F: {show(f.statistic)} on {f.df1} and {f.df2:,} degrees of freedom, {state_p(f.p_value)}"
