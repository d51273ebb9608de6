"""The analysis of variance, or of deviance, of one model."""

from collections.abc import Iterator
from itertools import groupby
from math import isnan, nan

import numpy as np

from app.arrays import Floats
from app.errors import Problem, suggest
from app.inference.significance import SINGULAR, kind_of_test, wald_statistic
from app.model.fitted import Fitted
from app.model.model import Model
from app.model.term_tests import coded_for, containing_columns, directions_of
from app.notices import overflow
from app.schemas.anova import Anova
from app.schemas.base import Notice
from app.stats.tests.sums_of_squares import marginal, overlaps
from app.stats.tests.tails import Verdict, chi_squared_or_f

_TYPE_2 = suggest("Test each term after all that do not contain it", type=2)


def anova(fitted: Fitted, kind: int) -> Anova:
    """The table of tests of type `kind`."""
    model, test = fitted.model, kind_of_test(fitted.model)
    if kind == 3 and model.estimates.aliased:
        detail = "Type 3 tests have no meaning for a model with aliased terms. Use `type=2`."
        raise Problem("not_supported", detail, suggestions=[_TYPE_2])
    *terms, regression, residuals, total = model.kind.anova_rows(fitted, kind)
    warnings = model.warnings_about("estimates", "terms") + overflow(total.sum_sq)
    for row in [*terms, regression] if test == "f" else ():
        row.df2 = model.measures.df_residual
    if test.startswith("wald") and fitted.has_residuals:
        for row, (verdict, df2) in zip([*terms, regression], _wald_tests(fitted, kind), strict=True):
            row.statistic, row.p_value = verdict.statistic, verdict.p_value
            row.df2 = df2
        warnings += [SINGULAR] if any(row.df and isnan(row.statistic) for row in [*terms, regression]) else []
    if kind == 1 and _order_matters(model):
        message = "Each term is tested after those before it, and another order would change that. See `type=2`."
        warnings.append(Notice(code="order_matters", message=message, suggestions=[_TYPE_2]))
    # As in R, a term that adds nothing to those before it has no sequential row.
    terms = [*(term for term in terms if term.df or kind > 1), residuals]
    return Anova(type=kind, test=test, terms=terms, overall=[regression, residuals, total], warnings=warnings)


def _wald_tests(fitted: Fitted, kind: int) -> Iterator[tuple[Verdict, float]]:
    """The test of each term, then that of them all, by the model's own covariance."""
    model, design, estimates = fitted.model, fitted.model.design, coded_for(fitted, kind)
    basis, covariance = estimates.basis, estimates.covariance

    def statistic(directions: Floats) -> float:
        return nan if estimates.infinite else wald_statistic(covariance, estimates.whitened, directions)

    for at, span in enumerate(design.spans):
        directions = directions_of(model, basis, at, kind)
        containing = model.parameters_of(containing_columns(design, at, kind))
        found = statistic(directions)
        if containing:  # As in car::Anova: what the term adds to the joint test of those that contain it.
            both = [*model.parameters_of(span), *containing]
            found = statistic(marginal(basis, both, [])) - statistic(marginal(basis, containing, []))
        yield chi_squared_or_f(found, directions.shape[1], df2 := covariance.joint_df(directions)), df2
    is_plain = len(basis.center) == len(design.names)
    directions = np.eye(basis.rank)[:, design.intercept :] if is_plain else marginal(basis, model.term_parameters, [])
    yield chi_squared_or_f(statistic(directions), directions.shape[1], df2 := covariance.joint_df(directions)), df2


def _order_matters(model: Model) -> bool:
    """Terms can change places only with others of as many variables."""
    terms = zip(model.design.terms, model.design.spans, strict=True)
    for _, peers in groupby(terms, key=lambda pair: len(pair[0].factors)):
        earlier: list[int] = []
        for _, span in peers:
            if overlaps(model.estimates.basis, earlier, span):
                return True
            earlier += span
    return False
