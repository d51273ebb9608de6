"""The least-squares solution, and the measures of any linear model's solution."""

from dataclasses import dataclass, replace
from functools import partial
from math import hypot, isnan, log, nan, pi
from operator import add
from typing import Self

import numpy as np

from app.arrays import Floats
from app.errors import Problem, quote
from app.formula.powers import find_powers
from app.lazy import lazy
from app.model.estimates import Covariance, Estimates
from app.model.kind import Fit, digits_needed
from app.model.linearised import linear_block
from app.model.measures import Measures
from app.notices import overflow
from app.observations.advice import with_family
from app.observations.observations import Observations
from app.observations.piece import Piece, counts_of
from app.schemas.base import Notice
from app.spelling import option
from app.stats.linalg.blocks import Block, Blocks
from app.stats.linalg.gram import CrossProducts
from app.stats.linalg.least_squares import Solution, solve
from app.stats.linalg.projection import Projection
from app.stats.linalg.qr import Factorisation, factorise
from app.stats.linalg.refinement import sharpened
from app.stats.moments import EPSILON, QUARTILES, Moments, Range, is_zero_or_one, norm, norms
from app.stats.sketch import Sketch


@dataclass(frozen=True)
class LinearDetails:
    sigma: float
    rss: float
    rmse: float
    std_estimates: Floats  # For each column of the design.
    max_leverage: float  # The largest among the rows fitted, without their weights.


@dataclass(frozen=True)
class _Scan:
    """The sums that one pass over the rows gives for a solution. Two scans can be added."""

    residuals: Sketch  # Weighted.
    leverages: Range  # The range of the rows' unweighted leverages.
    response: Moments
    beyond_offset: Moments
    columns: Moments  # Without precision weights; empty if the factorisation has them.
    not_binary: int
    log_weights: float

    @classmethod
    def of(cls, estimates: Estimates, block: Block, *, exact: bool, needs_columns: bool) -> Self:
        counts = counts_of(block)
        response = Moments.of(block.y, counts)
        return cls(
            Sketch.of(linear_block(estimates, block).residuals, exact=exact),
            Range.of(estimates.basis.leverages(block.matrix)),
            response,
            Moments.of(block.y - block.offset) if isinstance(block.offset, np.ndarray) else response,
            Moments.of(block.x, counts) if needs_columns else Moments(0, 0, 0, 0),
            not (block.y[0] in (0, 1) and is_zero_or_one(block.y)),
            0.0 if block.weights is None else float(np.log(block.weights).sum()),
        )

    def __add__(self, other: "_Scan") -> "_Scan":
        return _Scan(*map(add, vars(self).values(), vars(other).values()))


@dataclass(frozen=True)
class LinearFit:
    rows: Observations
    qr: Factorisation
    solution: Solution
    whitened: Floats  # The solution's coordinates.
    sigma: float

    @property
    def df(self) -> int:
        return len(self.rows) - self.qr.basis.rank

    @lazy
    def estimates(self) -> Estimates:
        """The estimates with their classical covariance."""
        basis, solution, coefficients = self.qr.basis, self.solution, np.full(self.rows.blocks.width, nan)
        coefficients[basis.kept] = solution.estimates
        covariance = Covariance(self.sigma, None, self.df)
        return Estimates(
            basis, coefficients, solution.centred, self.qr.y_center, self.whitened, covariance, solution.noise
        )

    @lazy
    def scan(self) -> _Scan:
        rows, blocks = self.rows, self.rows.blocks
        needs_columns = rows.is_weighted or not rows.design.intercept
        return blocks.total(partial(_Scan.of, self.estimates, exact=blocks.fits_in_memory, needs_columns=needs_columns))

    @lazy
    def constant_response(self) -> bool:
        """Whether the response, less any offset, is constant."""
        if not self.rows.design.offsets:
            return self.scan.response.spread == 0 and len(self.rows) > 1
        return self.scan.beyond_offset.spread <= 10 * EPSILON * self.scan.response.norm

    def finished(self, covariance: Covariance, *, exact_where: str = "") -> Fit[LinearDetails]:
        """The fit with this covariance. `exact_where` words the warning of a perfect fit."""
        qr, size, n, scan = self.qr, self.solution.residual_norm, len(self.rows), self.scan
        is_classical = covariance is self.estimates.covariance
        estimates = self.estimates if is_classical else replace(self.estimates, covariance=covariance)
        standardised = estimates.coefficients * self._column_spreads() / (scan.response.spread or nan)
        standardised[: int(self.rows.design.intercept)] = nan
        measures = Measures(n, self.df, scan.residuals.quantiles(QUARTILES), parameters=qr.basis.rank + 1)
        details = LinearDetails(self.sigma, size * size, size / n**0.5, standardised, scan.leverages.high)
        cancellation = np.abs(self.solution.estimates) @ qr.basis.sizes[qr.basis.kept] / (qr.y_spread or qr.y_size or 1)
        warnings = self._warnings(exact_where) + overflow(size * size)
        return Fit(estimates, measures, details, warnings, digits_needed(float(cancellation)))

    def _column_spreads(self) -> Floats:
        """The columns' unweighted norms about their means."""
        if self.scan.columns.weight:
            return np.asarray(self.scan.columns.size)
        spreads = np.full(self.rows.blocks.width, nan)
        spreads[self.qr.basis.kept] = norms(self.qr.triangle[1:], axis=0)
        return spreads

    def _warnings(self, exact_where: str) -> list[Notice]:
        response = self.rows.design.response
        warnings = []
        if not self.rows.design.intercept:
            message = (
                "Without an intercept, R² and F measure variation from zero. Do not compare them with other models'."
            )
            warnings.append(Notice(code="no_intercept", message=message))
        if self.constant_response:
            message = f"The response {quote(response)} does not vary, so it has no R² or tests."
            warnings.append(Notice(code="constant_column", message=message, column=response))
        elif not self.scan.not_binary and len(self.rows) > 2:
            message = (
                f"{quote(response)} is 0 or 1, and a line through it can predict chances under 0 or over 1. "
                f"For a logistic regression, send {option('family', 'binomial')}."
            )
            warnings.append(
                Notice(
                    code="binary_response",
                    message=message,
                    column=response,
                    suggestions=[with_family(self.rows.spec, "binomial")],
                )
            )
        if isnan(self.sigma):
            warnings.append(no_residual_df())
        elif self.sigma == 0 and not self.constant_response:
            message = (
                f"The terms give {quote(response)} exactly{exact_where}, so there is no error to test against. "
                "Check that the response is not made from them."
            )
            warnings.append(Notice(code="perfect_fit", message=message))
        return warnings


def fit_linear(rows: Observations, known: CrossProducts | None = None) -> LinearFit:
    """The least-squares solution."""
    blocks, qr = factorise_rows(rows, rows.blocks, known)
    hidden_size = rows.pieces.reduce(_size_of_offset, hypot) if rows.design.offsets else 0.0
    qr = sharpened(blocks, qr, powers := find_powers(rows.design))
    try:
        solution = solve(blocks, qr, hidden_size, powers)
    except OverflowError:
        raise too_large() from None
    df = len(rows) - qr.basis.rank
    return LinearFit(rows, qr, solution, qr.whitened, solution.residual_norm / df**0.5 if df else nan)


def _size_of_offset(piece: Piece) -> float:
    weights = piece.response.weights
    return norm(np.asarray(piece.offset if weights is None else piece.offset * np.sqrt(weights)))


def factorise_rows(
    rows: Observations, blocks: Blocks, known: CrossProducts | None = None
) -> tuple[Blocks, Factorisation]:
    """The blocks with any offset taken from the response, and their factorisation."""
    blocks = rows.less_offset(blocks)
    try:
        return blocks, factorise(blocks, intercept=rows.design.intercept, provenance=rows.provenance, known=known)
    except OverflowError:
        raise too_large() from None


def span_of_design(rows: Observations) -> Projection:
    return Projection(rows.blocks, factorise_rows(rows, rows.blocks)[1].basis, has_constant=False)


def normal_log_likelihood(n: int, size: float, log_weights: float) -> float:
    """The Gaussian log-likelihood, from the norm of the weighted residuals; NaN for a perfect fit."""
    return (log_weights - n * (log(2 * pi / n) + 1 + 2 * log(size))) / 2 if size > 0 else nan


def no_residual_df() -> Notice:
    message = "There are as many coefficients as rows, so there are no standard errors. Add rows or drop terms."
    return Notice(code="no_residual_df", message=message)


def exact_fit_warnings(sigma: float) -> list[Notice]:
    if isnan(sigma):
        return [no_residual_df()]
    message = "The model gives the response exactly, so there is no error to test against."
    return [] if sigma else [Notice(code="perfect_fit", message=message)]


def too_large() -> Problem:
    return Problem("non_finite_value", "The terms' values are too large or too small to compute with. Rescale them.")
