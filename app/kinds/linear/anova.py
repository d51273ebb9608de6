"""The analysis of variance."""

from collections.abc import Iterator
from math import hypot, nan

from app.model.fitted import Fitted
from app.model.term_tests import coded_for, directions_of
from app.schemas.anova import AnovaRow
from app.stats.moments import EPSILON, norm
from app.stats.tests.tails import Verdict, chi_squared_or_f


def variance_rows(fitted: Fitted, kind: int) -> Iterator[AnovaRow]:
    """The row of each term, then those of the regression, the residuals and the total."""
    model = fitted.model
    estimates, design, df = model.estimates, model.design, model.measures.df_residual
    residual = model.details.rmse * model.measures.n**0.5
    sigma = model.details.sigma if fitted.has_residuals else nan
    rounding = 16 * EPSILON * hypot(norm(estimates.whitened), residual)

    def row(term: str, size: float, own_df: int, *, tested: bool = True) -> AnovaRow:
        size = size if size > rounding and (size > estimates.noise or residual) else 0.0
        verdict, square = chi_squared_or_f((size / sigma) ** 2, own_df, df) if tested else Verdict(), size * size
        return AnovaRow(term=term, df=own_df, sum_sq=square, mean_sq=square / (own_df or nan), **vars(verdict))

    coded = coded_for(fitted, kind)
    for at, term in enumerate(design.terms):
        directions = directions_of(model, coded.basis, at, kind)
        yield row(term.label, norm(coded.whitened @ directions), directions.shape[1])
    explained, model_df = norm(estimates.whitened[design.intercept :]), estimates.basis.rank - design.intercept
    yield row("Regression", explained, model_df)
    yield row("Residuals", residual, df, tested=False)
    yield row("Total", hypot(explained, residual), model_df + df, tested=False)
