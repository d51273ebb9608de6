"""Analysis of variance, within one model and between several."""

from math import nan
from typing import Annotated

from pydantic import Field

from app.schemas.base import Number, Options, Result, Shape


class AnovaRow(Shape):
    term: str
    """The source of variation."""
    df: int
    """Its degrees of freedom."""
    sum_sq: Number
    """Its sum of squares."""
    mean_sq: Number
    """The sum of squares over the degrees of freedom."""
    statistic: Number = nan
    """F."""
    p_value: Number = nan
    """The upper tail of F."""


class Anova(Result):
    type: int
    """The type of the sums of squares."""
    terms: list[AnovaRow]
    """Each term, then `Residuals`."""
    overall: list[AnovaRow]
    """`Regression`, `Residuals` and `Total`."""


class ComparisonRequest(Options):
    model_ids: Annotated[list[str], Field(min_length=2, max_length=20)]
    """Ids or aliases of models fitted to the same rows, in any order."""


class ComparedModel(Shape):
    id: str | None
    """The model's id."""
    formula: str
    """Its formula."""
    df_residual: int
    """Its residual degrees of freedom."""
    rss: Number
    """Its residual sum of squares."""
    adj_r_squared: Number
    """Its adjusted R squared."""
    aic: Number
    """Akaike's information criterion; lower is better."""
    bic: Number
    """The Bayesian information criterion; lower is better."""
    df: int | None = None
    """The coefficients that it adds to the model before."""
    sum_sq: Number = nan
    """The sum of squares that they explain."""
    statistic: Number = nan
    """F, over the largest model's residual mean square."""
    p_value: Number = nan
    """The upper tail of F."""


class Comparison(Result):
    models: list[ComparedModel]
    """Smallest first."""
