"""From a design matrix to estimates and their uncertainty, by the method that the request names."""

from dataclasses import dataclass
from math import nan

import numpy as np

from app.analysis.model import Uncertainty
from app.analysis.plan import Plan
from app.analysis.rows import group_labels
from app.arrays import Floats
from app.errors import Problem, invalid_field
from app.formula.evaluate import Scope
from app.stats import sandwich
from app.stats.blocks import Blocks
from app.stats.influence import leverages
from app.stats.least_squares import Solution, solve, uncentre, without_noise
from app.stats.moments import length
from app.stats.qr import Factorisation, factorise
from app.stats.robust import fit_robust


@dataclass(frozen=True)
class Estimate:
    qr: Factorisation
    solution: Solution
    weighted_residuals: Floats
    sigma: float
    uncertainty: Uncertainty
    lags: int | None = None
    converged: bool = True


def estimate(plan: Plan, scope: Scope, x: Blocks, y: Floats, offset: Floats | float, roots: Floats | None) -> Estimate:
    """`roots` are those of the weights."""
    request, scale = plan.request, 1.0 if roots is None else roots
    y, hidden_size = (y - offset, length(offset * scale)) if isinstance(offset, np.ndarray) else (y, 0.0)
    try:
        qr = factorise(x, y, roots, intercept=plan.terms.intercept)
        solution = solve(x, y, roots, qr, hidden_size)
    except OverflowError:
        detail = "The terms' values are too large or too small to compute with. Rescale the columns."
        raise Problem("non_finite_value", detail) from None
    df, residuals = x.height - qr.rank, solution.residuals * scale
    sigma = length(residuals) / df**0.5 if df else nan
    if request.method != "least_squares" and sigma > 0:
        steps = scope.limits.max_robust_iterations
        robust = fit_robust(qr.basis(x, roots), residuals, request.method, solution.noise, steps)
        centred = solution.centred + qr.inverse @ robust.move
        estimates = without_noise(qr, uncentre(qr, centred), 0 if robust.scale else 100 * solution.noise)
        solution = Solution(estimates, centred, robust.residuals / scale, solution.noise)
        uncertainty = Uncertainty(robust.spread, None, df)
        return Estimate(qr, solution, robust.residuals, robust.scale, uncertainty, converged=robust.converged)
    if request.std_errors == "classical" or not sigma > 0:
        return Estimate(qr, solution, residuals, sigma, Uncertainty(sigma, None, df), request.lags)
    covariance, df, lags = _sandwich(plan, scope, qr, qr.basis(x, roots), residuals / sigma)
    return Estimate(qr, solution, residuals, sigma, Uncertainty(sigma, sandwich.root(covariance), df), lags)


def _sandwich(
    plan: Plan, scope: Scope, qr: Factorisation, basis: Floats, residuals: Floats
) -> tuple[Floats, int, int | None]:
    """The covariance, the degrees of freedom of t, and the lags used."""
    rows, kind = len(basis), plan.request.std_errors
    if plan.cluster is not None:
        clusters = group_labels(plan.cluster, scope)
        if len(clusters.levels) < 2:
            detail = "Clustered standard errors need at least two clusters, and the rows used form one."
            raise Problem("too_few_rows", detail, column=plan.request.cluster)
        return sandwich.clustered(basis, residuals, clusters.values.astype(np.intp)), len(clusters.levels) - 1, None
    if kind == "newey_west":
        lags = sandwich.default_lags(rows) if plan.request.lags is None else plan.request.lags
        if lags >= rows:
            raise invalid_field("lags", f"it must be less than the number of rows used, {rows}.")
        return sandwich.newey_west(basis, residuals, lags), rows - qr.rank, lags
    leverage = leverages(basis, qr.condition)
    return sandwich.heteroscedastic(basis, residuals, leverage, int(kind[2])), rows - qr.rank, None
