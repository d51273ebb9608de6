"""The analysis of variance of one model."""

from itertools import groupby
from math import hypot, nan

from app.analysis.model import Fitted, Model
from app.analysis.notices import overflow
from app.errors import Problem
from app.schemas.anova import Anova, AnovaRow
from app.schemas.base import Notice
from app.stats.moments import length
from app.stats.qr import Factorisation, factorise
from app.stats.sums_of_squares import marginal, overlaps, sequential
from app.stats.tails import f_p_value

_EXPLAIN_NULLS = ("aliased_terms", "constant_column", "no_residual_df", "perfect_fit", "no_intercept")


def anova(fitted: Fitted, kind: int) -> Anova:
    model, summary = fitted.model, fitted.model.summary
    require_least_squares(model)
    qr, design, df = model.qr, model.design, summary.df_residual
    residual = summary.rmse * summary.n**0.5
    sigma = summary.sigma if fitted.has_residuals else nan

    def row(term: str, size: float, own_df: int, *, tested: bool = True) -> AnovaRow:
        size = size if size > qr.effects_rounding and (size > model.noise or residual) else 0.0
        f = (size / sigma) ** 2 / own_df if tested and own_df else nan
        square = size * size
        mean_square = square / own_df if own_df else nan
        return AnovaRow(
            term=term, df=own_df, sum_sq=square, mean_sq=mean_square, statistic=f, p_value=f_p_value(f, own_df, df)
        )

    terms = [row(term.label, *part) for term, part in zip(design.terms, _parts(fitted, kind), strict=True)]
    residuals = row("Residuals", residual, df, tested=False)
    explained, model_df = length(qr.effects[design.intercept :]), qr.rank - design.intercept
    total = row("Total", hypot(explained, residual), model_df + df, tested=False)
    warnings = [warning for warning in summary.warnings if warning.code in _EXPLAIN_NULLS] + classical_tests([model])
    if kind == 1 and _order_matters(model):
        message = "Each term is tested after those before it, and another order would change that. See `type=2`."
        warnings.append(Notice(code="order_matters", message=message))
    return Anova(
        type=kind,
        # As in R, a term that adds nothing to those before it has no sequential row.
        terms=[*(term for term in terms if term.df or kind > 1), residuals],
        overall=[row("Regression", explained, model_df), residuals, total],
        warnings=warnings + overflow(total.sum_sq),
    )


def require_least_squares(model: Model) -> None:
    if model.is_robust:
        raise Problem(
            "not_supported",
            f"A {model.summary.method} fit has no sums of squares to test. Use its coefficients' tests, "
            'or fit with `method: "least_squares"`.',
        )


def classical_tests(models: list[Model]) -> list[Notice]:
    message = "These F tests assume equal, independent errors; they do not use the model's `std_errors`."
    sandwiched = any(model.summary.std_errors != "classical" for model in models)
    return [Notice(code="classical_tests", message=message)] if sandwiched else []


def _parts(fitted: Fitted, kind: int) -> list[tuple[float, int]]:
    """Each term's explained length and degrees of freedom."""
    qr, design = fitted.model.qr, fitted.model.design
    if kind == 1:
        return [sequential(qr, span) for span in design.spans]
    if kind == 3:
        recoded = _sum_to_zero(fitted)
        return [marginal(recoded, span, []) for span in design.spans]
    spans = [(term.variables, span) for term, span in zip(design.terms, design.spans, strict=True)]
    return [marginal(qr, span, [at for other, theirs in spans if own < other for at in theirs]) for own, span in spans]


def _sum_to_zero(fitted: Fitted) -> Factorisation:
    y, intercept = fitted.observed - fitted.offset, fitted.model.design.intercept
    qr = factorise(fitted.matrix(sum_to_zero=True), y, fitted.root_weights, intercept=intercept)
    if len(qr.aliased):
        raise Problem("not_supported", "Type 3 tests have no meaning for a model with aliased terms. Use `type=2`.")
    return qr


def _order_matters(model: Model) -> bool:
    """Terms can change places only with others of as many variables."""
    terms = zip(model.design.terms, model.design.spans, strict=True)
    for _, peers in groupby(terms, key=lambda pair: len(pair[0].factors)):
        earlier: list[int] = []
        for _, span in peers:
            if overlaps(model.qr, earlier, span):
                return True
            earlier += span
    return False
