"""What the estimators of a linear model share: the least-squares solution, and the summary of any solution."""

from dataclasses import dataclass, replace
from math import isnan, log, log10, nan, pi
from typing import Any

import numpy as np

from app.arrays import Floats
from app.errors import Problem, quote
from app.lazy import lazy
from app.models.estimates import Covariance, Estimates
from app.models.estimators.estimator import Fit
from app.models.model import Measures
from app.models.observations import Observations
from app.notices import overflow
from app.schemas.base import Notice
from app.spelling import option
from app.stats.basis import Basis
from app.stats.blocks import Blocks
from app.stats.least_squares import Solution, solve
from app.stats.moments import EPSILON, centred, norm, norms, quantiles
from app.stats.qr import Factorisation, factorise, spreads_about_means

QUARTILES = [0, 0.25, 0.5, 0.75, 1]


@dataclass(frozen=True)
class LinearFit:
    rows: Observations
    qr: Factorisation
    solution: Solution
    effects: Floats  # The solution's coordinates.
    sigma: float

    @property
    def df(self) -> int:
        return len(self.rows) - self.qr.basis.rank

    @lazy
    def weighted_residuals(self) -> Floats:
        return self.rows.weighted(self.solution.residuals)

    @lazy
    def residual_norm(self) -> float:
        return norm(self.weighted_residuals)

    @lazy
    def constant_response(self) -> bool:
        """With an offset, it is the response less the offset that must vary."""
        if not self.rows.design.offsets:
            return self._response_spread == 0 and len(self.rows) > 1
        return centred(self.rows.y - self.rows.offset)[2] <= 10 * EPSILON * norm(self.rows.y)

    def finished(self, covariance: Covariance, *, exact_where: str = "", **measures: Any) -> Fit:
        """The fit, with the method's own `measures`. `exact_where` words the warning of a perfect fit."""
        rows, basis, size = self.rows, self.qr.basis, self.residual_norm
        coefficients = np.full(rows.blocks.width, nan)
        coefficients[basis.kept] = self.solution.estimates
        estimates = Estimates(
            basis,
            coefficients,
            self.solution.centred,
            self.qr.y_center,
            self.effects,
            covariance,
            largest_leverage(rows.blocks, basis),
            self.solution.noise,
        )
        standardised = coefficients * self._column_spreads() / (self._response_spread or nan)
        standardised[: int(rows.design.intercept)] = nan
        quartiles, n = quantiles(self.weighted_residuals, QUARTILES), len(rows)
        measures |= {"parameters": basis.rank + 1, "sigma": self.sigma, "rss": size * size, "rmse": size / n**0.5}
        warnings = self._warnings(exact_where) + overflow(size * size)
        found = Measures(n, self.df, quartiles, standardised, **measures)
        return Fit(estimates, found, self.solution.residuals, warnings, self._digits())

    @lazy
    def _response_spread(self) -> float:
        return centred(self.rows.y)[2]

    @property
    def _is_binary(self) -> bool:
        y = self.rows.y
        return y[0] in (0, 1) and len(y) > 2 and bool(((y == 0) | (y == 1)).all())

    def _column_spreads(self) -> Floats:
        """Their unweighted norms about their means. The factorisation has them, given an intercept and no weights."""
        rows, basis = self.rows, self.qr.basis
        if not rows.design.intercept or rows.weights is not None:
            return spreads_about_means(rows.blocks.with_rows(rows.y, None))
        spreads = np.full(rows.blocks.width, nan)
        spreads[basis.kept] = norms(self.qr.triangle[1:], axis=0)
        return spreads

    def _digits(self) -> int:
        """Seven, and one more for each that cancels between the terms."""
        qr = self.qr
        cancellation = np.abs(self.solution.estimates) @ qr.basis.sizes[qr.basis.kept] / (qr.y_spread or qr.y_size or 1)
        return 7 + int(log10(min(float(cancellation), 1e10))) if cancellation > 1 else 7

    def _warnings(self, exact_where: str) -> list[Notice]:
        response = self.rows.design.response
        warnings = []
        if self.constant_response:
            message = f"The response {quote(response)} does not vary, so it has no R² or tests."
            warnings.append(Notice(code="constant_column", message=message, column=response))
        elif self._is_binary:
            message = (
                f"{quote(response)} is 0 or 1, and a line through it can predict chances under 0 or over 1. "
                f"For a logistic regression, send {option('family', 'binomial')}."
            )
            warnings.append(Notice(code="binary_response", message=message, column=response))
        if isnan(self.sigma):
            warnings.append(no_residual_df())
        elif self.sigma == 0 and not self.constant_response:
            message = (
                f"The terms give {quote(response)} exactly{exact_where}, so there is no error to test against. "
                "Check that the response is not made from them."
            )
            warnings.append(Notice(code="perfect_fit", message=message))
        return warnings


def fit_linear(rows: Observations) -> LinearFit:
    """The least-squares solution."""
    blocks, qr = factorise_rows(rows, rows.blocks)
    hidden_size = norm(rows.weighted(rows.offset)) if isinstance(rows.offset, np.ndarray) else 0.0
    try:
        solution = solve(blocks, qr, rows.root_weights, hidden_size)
    except OverflowError:
        raise too_large() from None
    df = len(rows) - qr.basis.rank
    return LinearFit(rows, qr, solution, qr.effects, norm(rows.weighted(solution.residuals)) / df**0.5 if df else nan)


def factorise_rows(rows: Observations, blocks: Blocks) -> tuple[Blocks, Factorisation]:
    """The blocks with any offset taken from the response, and their factorisation."""
    if rows.design.offsets:
        blocks = blocks.changed(lambda block: replace(block, y=block.y - block.offset, offset=0.0))
    try:
        return blocks, factorise(blocks, intercept=rows.design.intercept, provenance=rows.provenance)
    except OverflowError:
        raise too_large() from None


def largest_leverage(blocks: Blocks, basis: Basis) -> float:
    """Of the rows without their weights."""

    def largest(x: Floats) -> float:
        return float(np.einsum("ij,ij->i", x, x).max())

    return max(blocks.map(lambda block: largest(basis.whiten(block.x))))


def normal_log_likelihood(rows: Observations, size: float) -> float:
    """From the norm of the weighted residuals; NaN for a perfect fit."""
    n, log_weights = len(rows), 0 if rows.weights is None else float(np.log(rows.weights).sum())
    return (log_weights - n * (log(2 * pi / n) + 1 + 2 * log(size))) / 2 if size > 0 else nan


def no_residual_df() -> Notice:
    message = "There are as many coefficients as rows, so there are no standard errors. Add rows or drop terms."
    return Notice(code="no_residual_df", message=message)


def too_large() -> Problem:
    return Problem("non_finite_value", "The terms' values are too large or too small to compute with. Rescale them.")
