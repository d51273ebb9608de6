"""The three tests that some coefficients are zero: by sums of squares, by deviance, and Wald's."""

from math import isinf, nan

from app.arrays import Floats
from app.errors import Problem
from app.models.estimates import Covariance
from app.models.estimators import estimator_for
from app.models.model import Model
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
    """Raises if the model's method has no tests of terms."""
    if not estimator_for(model.spec, model.design).has_tests:
        detail = (
            f"A {model.spec.method} fit has no sums of squares or likelihood to test by. Test its coefficients with "
            "POST /fit/{id}/test, or fit without `method`."
        )
        raise Problem("not_supported", detail)
    is_chi_squared = isinf(model.estimates.covariance.df)
    # Fitting absorbed effects again without each term would cost far more than it adds.
    if model.spec.std_errors != "classical" or (model.design.absorbed and not model.spec.is_linear):
        return "wald_chi_squared" if is_chi_squared else "wald_f"
    return "likelihood_ratio" if is_chi_squared else "f"


def wald_statistic(covariance: Covariance, effects: Floats, directions: Floats) -> float:
    """The chi-square for the hypothesis that `effects` are zero along the (k, df) orthonormal directions."""
    if not directions.size:
        return 0.0
    standardised = effects @ directions / (covariance.scale or nan)
    if covariance.root is None:
        return norm(standardised) ** 2
    return sandwich.wald(standardised, directions.T @ covariance.root)
