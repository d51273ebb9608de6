"""The analysis of variance, or of deviance, of one model."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import groupby
from math import hypot, isnan, nan

import numpy as np

from app.arrays import Floats
from app.engine.supervision import checkpoint, declare_heavy
from app.errors import Problem, suggest
from app.formula.design import Design
from app.inference.significance import SINGULAR, kind_of_test, wald_statistic
from app.models.estimates import Estimates
from app.models.estimators.generalised import Generalised
from app.models.fitted import Fitted
from app.models.model import Model
from app.notices import overflow
from app.schemas.anova import Anova, AnovaRow
from app.schemas.base import Notice
from app.stats.basis import Basis
from app.stats.moments import EPSILON, norm
from app.stats.sums_of_squares import marginal, overlaps, sequential
from app.stats.tails import Verdict, chi_squared_or_f

_TYPE_2 = suggest("Test each term after all that do not contain it", type=2)
_EXPLAIN_NULLS = (
    "aliased_terms",
    "constant_column",
    "no_residual_df",
    "perfect_fit",
    "no_intercept",
    "separation",
    "overdispersion",
)


def anova(fitted: Fitted, kind: int) -> Anova:
    """The table of tests of type `kind`."""
    model, test = fitted.model, kind_of_test(fitted.model)
    if kind == 3 and model.estimates.aliased:
        detail = "Type 3 tests have no meaning for a model with aliased terms. Use `type=2`."
        raise Problem("not_supported", detail, suggestions=[_TYPE_2])
    *terms, regression, residuals, total = (_variance_rows if model.spec.is_linear else _deviance_rows)(fitted, kind)
    warnings = model.warnings_of(*_EXPLAIN_NULLS) + overflow(total.sum_sq)
    if test.startswith("wald") and fitted.has_residuals:
        for row, verdict in zip([*terms, regression], _wald_tests(fitted, kind), strict=True):
            row.statistic, row.p_value = verdict.statistic, verdict.p_value
        warnings += [SINGULAR] if any(row.df and isnan(row.statistic) for row in [*terms, regression]) else []
    if kind == 1 and _order_matters(model):
        message = "Each term is tested after those before it, and another order would change that. See `type=2`."
        warnings.append(Notice(code="order_matters", message=message, suggestions=[_TYPE_2]))
    # As in R, a term that adds nothing to those before it has no sequential row.
    terms = [*(term for term in terms if term.df or kind > 1), residuals]
    return Anova(type=kind, test=test, terms=terms, overall=[regression, residuals, total], warnings=warnings)


def _variance_rows(fitted: Fitted, kind: int) -> Iterator[AnovaRow]:
    """Each term's, then the regression's, the residuals' and the total's."""
    model = fitted.model
    estimates, design, df = model.estimates, model.design, model.measures.df_residual
    residual = model.measures.rmse * model.measures.n**0.5
    sigma = model.measures.sigma if fitted.has_residuals else nan
    rounding = 16 * EPSILON * hypot(norm(estimates.effects), residual)

    def row(term: str, size: float, own_df: int, *, tested: bool = True) -> AnovaRow:
        size = size if size > rounding and (size > estimates.noise or residual) else 0.0
        verdict, square = chi_squared_or_f((size / sigma) ** 2, own_df, df) if tested else Verdict(), size * size
        return AnovaRow(term=term, df=own_df, sum_sq=square, mean_sq=square / (own_df or nan), **vars(verdict))

    coded = _coded_for(fitted, kind)
    for at, term in enumerate(design.terms):
        directions = _directions(coded.basis, design, at, kind)
        yield row(term.label, norm(coded.effects @ directions), directions.shape[1])
    explained, model_df = norm(estimates.effects[design.intercept :]), estimates.basis.rank - design.intercept
    yield row("Regression", explained, model_df)
    yield row("Residuals", residual, df, tested=False)
    yield row("Total", hypot(explained, residual), model_df + df, tested=False)


def _deviance_rows(fitted: Fitted, kind: int) -> Iterator[AnovaRow]:
    """The same rows for a generalised model, from fits without each term. A negative binomial keeps its theta."""
    model, design, estimator = fitted.model, fitted.model.design, fitted.estimator
    measures, everything = model.measures, frozenset(range(len(design.names)))
    rows, rank = replace(fitted.rows, sum_to_zero=kind == 3), len(design.names) - len(model.estimates.aliased)
    declare_heavy()

    @cache
    def without(absent: frozenset[int]) -> tuple[float, int]:
        """The deviance and the rank."""
        if not absent:
            return measures.deviance, rank
        if not isinstance(estimator, Generalised):  # Its tests are Wald's, which need only the ranks.
            return nan, len(everything - absent - set(model.estimates.aliased))
        if len(absent) == len(everything) - design.intercept:
            return measures.null_deviance, design.intercept
        return estimator.deviance_of(rows, model.family, sorted(everything - absent))

    def row(term: str, absent: frozenset[int], columns: range) -> AnovaRow:
        (smaller, fewer), (larger, more) = without(absent.union(columns)), without(absent)
        fall = float(np.maximum(smaller - larger, 0)) if more > fewer else 0.0
        df2 = measures.df_residual if model.family.estimates_dispersion else np.inf
        verdict = chi_squared_or_f(fall / (measures.dispersion or nan), more - fewer, df2)
        return AnovaRow(term=term, df=more - fewer, deviance=fall, **vars(verdict))

    for at, (term, span) in enumerate(zip(design.terms, design.spans, strict=True)):
        absent = range(span.stop, len(everything)) if kind == 1 else _containing_columns(design, at, kind)
        yield row(term.label, frozenset(absent), span)
    yield row("Regression", frozenset(), range(design.intercept, len(everything)))
    yield AnovaRow(term="Residuals", df=measures.df_residual, deviance=measures.deviance)
    yield AnovaRow(term="Total", df=measures.df_residual + rank - design.intercept, deviance=measures.null_deviance)


def _wald_tests(fitted: Fitted, kind: int) -> Iterator[Verdict]:
    """Of each term, then of them all, by the model's own covariance."""
    design, estimates = fitted.model.design, _coded_for(fitted, kind)
    basis, covariance = estimates.basis, estimates.covariance

    def statistic(directions: Floats) -> float:
        return nan if estimates.infinite else wald_statistic(covariance, estimates.effects, directions)

    for at, span in enumerate(design.spans):
        directions, containing = _directions(basis, design, at, kind), _containing_columns(design, at, kind)
        found = statistic(directions)
        if containing:  # As in car::Anova: what the term adds to the joint test of those that contain it.
            found = statistic(marginal(basis, [*span, *containing], [])) - statistic(marginal(basis, containing, []))
        yield chi_squared_or_f(found, directions.shape[1], covariance.df)
    yield chi_squared_or_f(
        statistic(np.eye(basis.rank)[:, design.intercept :]), basis.rank - design.intercept, covariance.df
    )


def _coded_for(fitted: Fitted, kind: int) -> Estimates:
    """The same fit, which for type 3 has each category coded to sum to zero."""
    if kind < 3 or all(len(term.factors) == 1 for term in fitted.model.design.terms):
        return fitted.model.estimates
    return fitted.estimator.fit(replace(fitted.rows, sum_to_zero=True)).estimates


def _directions(basis: Basis, design: Design, at: int, kind: int) -> Floats:
    """(k, df) The coordinates that a test of type `kind` gives to the `at`-th term."""
    checkpoint()
    if kind == 1:
        return sequential(basis, design.spans[at])
    return marginal(basis, design.spans[at], _containing_columns(design, at, kind))


def _containing_columns(design: Design, at: int, kind: int) -> list[int]:
    """Those that a type 2 test leaves out: of the terms that contain the `at`-th, as a:b contains a."""
    own, terms = design.terms[at].variables, zip(design.terms, design.spans, strict=True)
    return [column for term, span in terms if kind == 2 and own < term.variables for column in span]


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
