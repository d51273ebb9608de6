"""The analysis of variance of one model."""

from itertools import groupby
from math import hypot, nan

from app.arrays import Floats
from app.engine.supervision import checkpoint
from app.errors import Problem
from app.formula.design import Design
from app.models.estimators import estimator_for
from app.models.fitted import Fitted
from app.models.model import Model
from app.notices import overflow
from app.schemas.anova import Anova, AnovaRow
from app.schemas.base import Notice
from app.stats.basis import Basis
from app.stats.moments import EPSILON, norm
from app.stats.sums_of_squares import marginal, overlaps, sequential
from app.stats.tails import f_p_value

_EXPLAIN_NULLS = ("aliased_terms", "constant_column", "no_residual_df", "perfect_fit", "no_intercept")


def anova(fitted: Fitted, kind: int) -> Anova:
    """The table of tests of type `kind`."""
    model = fitted.model
    require_comparisons(model)
    estimates, design, df = model.estimates, model.design, model.measures.df_residual
    residual = model.measures.rmse * model.measures.n**0.5
    sigma = model.measures.sigma if fitted.has_residuals else nan
    rounding = 16 * EPSILON * hypot(norm(estimates.effects), residual)

    def row(term: str, size: float, own_df: int, *, tested: bool = True) -> AnovaRow:
        size = size if size > rounding and (size > estimates.noise or residual) else 0.0
        f = (size / sigma) ** 2 / own_df if tested and own_df else nan
        square = size * size
        mean_square = square / own_df if own_df else nan
        return AnovaRow(
            term=term, df=own_df, sum_sq=square, mean_sq=mean_square, statistic=f, p_value=f_p_value(f, own_df, df)
        )

    basis, effects = _sum_to_zero(fitted) if kind == 3 else (estimates.basis, estimates.effects)
    terms = []
    for at, term in enumerate(design.terms):
        directions = term_directions(basis, design, at, kind)
        terms.append(row(term.label, norm(effects @ directions), directions.shape[1]))
    residuals = row("Residuals", residual, df, tested=False)
    explained, model_df = norm(estimates.effects[design.intercept :]), estimates.basis.rank - design.intercept
    total = row("Total", hypot(explained, residual), model_df + df, tested=False)
    warnings = model.warnings_of(*_EXPLAIN_NULLS) + classical_tests([model])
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


def term_directions(basis: Basis, design: Design, at: int, kind: int) -> Floats:
    """(k, df) The coordinates that a test of type `kind` gives to the `at`-th term."""
    checkpoint()
    if kind == 1:
        return sequential(basis, design.spans[at])
    return marginal(basis, design.spans[at], containing_columns(design, at) if kind == 2 else [])


def containing_columns(design: Design, at: int) -> list[int]:
    """The columns of the terms that contain the `at`-th, as a:b contains a."""
    own = design.terms[at].variables
    return [
        column for term, span in zip(design.terms, design.spans, strict=True) if own < term.variables for column in span
    ]


def require_comparisons(model: Model) -> None:
    if estimator_for(model.spec).compares is None:
        raise Problem(
            "not_supported",
            f"A {model.spec.method} fit has no sums of squares to test. Use its coefficients' tests, "
            "or fit without `method`.",
        )


def classical_tests(models: list[Model]) -> list[Notice]:
    """A warning if any of the models has sandwich errors."""
    message = "These F tests assume equal, independent errors; they do not use the model's `std_errors`."
    sandwiched = any(model.spec.std_errors != "classical" for model in models)
    return [Notice(code="classical_tests", message=message)] if sandwiched else []


def _sum_to_zero(fitted: Fitted) -> tuple[Basis, Floats]:
    basis, effects = fitted.estimator.in_sum_to_zero_coding(fitted.rows)
    if len(basis.aliased):
        raise Problem("not_supported", "Type 3 tests have no meaning for a model with aliased terms. Use `type=2`.")
    return basis, effects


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
