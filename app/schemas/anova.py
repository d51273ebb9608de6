"""Analysis of variance, within one model and between several."""

from math import nan
from typing import Annotated, Literal

from pydantic import Field

from app.schemas.base import Number, Options, Result, Shape

TestKind = Literal["f", "likelihood_ratio", "wald_f", "wald_chi_squared"]


class AnovaRow(Shape):
    term: str
    """The source of variation."""
    df: int
    """The term's degrees of freedom."""
    sum_sq: Number = nan
    """The term's sum of squares; null in a generalised model."""
    df2: Number = nan
    """The degrees of freedom of F's denominator."""
    mean_sq: Number = nan
    """The sum of squares over the degrees of freedom."""
    deviance: Number = nan
    """In a generalised model, the deviance that it accounts for."""
    statistic: Number = nan
    """F or a chi-square, as `test` says."""
    p_value: Number = nan
    """The p-value of the term's test."""


class Anova(Result):
    type: int
    """The type of the sums of squares."""
    test: TestKind
    """F where the dispersion is estimated, and otherwise the likelihood ratio. With sandwich errors, Wald's."""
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
    """The model's formula."""
    df_residual: int
    """The model's residual degrees of freedom."""
    rss: Number
    """The model's residual sum of squares."""
    deviance: Number
    """A generalised model's deviance."""
    adj_r_squared: Number
    """The model's adjusted R squared."""
    aic: Number
    """Akaike's information criterion; lower is better."""
    bic: Number
    """The Bayesian information criterion; lower is better."""
    df: int | None = None
    """The coefficients that it adds to the model before."""
    sum_sq: Number = nan
    """The sum of squares that the added coefficients explain."""
    statistic: Number = nan
    """F, over the largest model's dispersion, or a chi-square, as `test` says."""
    p_value: Number = nan
    """The p-value of the test against the model before."""


class Comparison(Result):
    test: TestKind | None
    """The kind of test, which is that of the largest model's ANOVA; null if the models are not nested."""
    models: list[ComparedModel]
    """The models, smallest first."""
