"""The three tests that some coefficients are zero: by sums of squares, by deviance, and Wald's."""

from math import isinf, nan

from app.arrays import Floats
from app.model.estimates import Covariance
from app.model.model import Model
from app.schemas.anova import TestKind
from app.schemas.base import Notice
from app.stats import sandwich
from app.stats.moments import norm

SINGULAR = Notice(
    code="undefined_statistic",
    message="A test is null, as the covariance of what it tests is singular: the clusters are too few for it, a row "
    "has leverage 1, or separation leaves a coefficient without an estimate.",
)


def kind_of_test(model: Model) -> TestKind:
    is_chi_squared = isinf(model.estimates.covariance.df)
    if model.spec.std_errors != "classical" or model.kind.tests_only_by_wald:
        return "wald_chi_squared" if is_chi_squared else "wald_f"
    return "likelihood_ratio" if is_chi_squared else "f"


def wald_statistic(covariance: Covariance, whitened: Floats, directions: Floats) -> float:
    """The chi-square for the hypothesis that `whitened` are zero along the (k, df) orthonormal directions."""
    if not directions.size:
        return 0.0
    standardised = whitened @ directions / (covariance.scale or nan)
    if covariance.root is None:
        return norm(standardised) ** 2
    return sandwich.wald(standardised, directions.T @ covariance.root)
