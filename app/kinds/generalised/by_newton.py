"""The way to a generalised model's maximum by Newton's steps over the design's columns, and its summary."""

from abc import abstractmethod
from dataclasses import replace
from functools import partial
from math import inf, isfinite, nan, sqrt
from typing import TypeVar

import numpy as np

from app.arrays import Floats
from app.errors import Problem
from app.kinds.generalised.kind import Generalised
from app.kinds.generalised.measures import GeneralisedDetails, measure_likelihood
from app.kinds.generalised.solution import Solved, deviance_at, not_converged, separation_warnings
from app.kinds.linear.solution import too_large
from app.kinds.standard_errors import with_sandwich
from app.model.estimates import Covariance, Estimates
from app.model.kind import Fit, digits_needed
from app.observations.observations import Observations
from app.stats.likelihood.family import Family
from app.stats.likelihood.irls import Likelihood, begin
from app.stats.likelihood.newton import Maximum, NotConverged
from app.stats.linalg.blocks import Blocks

D = TypeVar("D", bound=GeneralisedDetails)


class ByNewton(Generalised[D]):
    @abstractmethod
    def maximise(self, likelihood: Likelihood, start: Floats) -> Maximum:
        """The method's estimates. Raises `NotConverged`."""

    def solve(self, rows: Observations, blocks: Blocks, family: Family, columns: list[int] | None = None) -> Solved:
        """The estimates on these blocks, or on some of their `columns`."""
        provenance, mean = rows.provenance, rows.totals.positive_total / rows.totals.weight
        if columns is not None:
            blocks, provenance = blocks.columns(columns), provenance.columns(columns)
        try:
            likelihood, start = begin(blocks, family, mean, intercept=rows.design.intercept, provenance=provenance)
            if columns is None and not likelihood.basis.rank:
                raise Problem("too_few_rows", "Every term is zero in the rows used, so there is nothing to estimate.")
            return Solved(rows, likelihood, self.maximise(likelihood, start))
        except OverflowError:
            raise too_large() from None
        except NotConverged:
            raise not_converged(rows) from None

    def deviance_of(self, rows: Observations, family: Family, columns: list[int]) -> tuple[float, int]:
        """The deviance and the rank of the fit with only these columns."""
        solved = self.solve(rows, rows.blocks, family, columns)
        return solved.maximum.deviance, solved.likelihood.basis.rank

    def null_deviance(self, rows: Observations, family: Family) -> float:
        """The deviance with no terms but any intercept and offset; NaN if there is no such fit."""
        if not rows.design.intercept:
            constant = 0.0
        elif rows.spec.method == "maximum_likelihood" and not rows.design.offsets:
            constant = float(family.link.apply(np.array(rows.totals.total / rows.totals.weight)))
        else:
            try:
                return self.solve(rows, rows.constant_blocks(), family, [0]).maximum.deviance
            except Problem:
                return nan
        deviance = rows.pieces.total(partial(deviance_at, family, constant))
        return deviance if isfinite(deviance) else nan

    def summarise(self, solved: Solved) -> Fit[GeneralisedDetails]:
        rows, family, centred = solved.rows, solved.likelihood.family, solved.maximum.point
        try:
            basis = solved.likelihood.basis_at(centred)
            effects = basis.coordinates[:, basis.kept] @ centred
        except NotConverged:
            raise not_converged(rows) from None
        except np.linalg.LinAlgError:  # The basis has underflowed.
            raise too_large() from None
        rank, null_deviance = (solved.full_basis or basis).rank, self.null_deviance(rows, family)
        measures, details, warnings = measure_likelihood(
            rows, family, solved.linearised(), rank, null_deviance, solved.maximum.iterations
        )
        covariance = Covariance(
            sqrt(details.dispersion), None, measures.df_residual if family.estimates_dispersion else inf
        )
        if covariance.scale > 0 and rows.spec.std_errors != "classical":
            scale = covariance.scale
            blocks = replace(rows.blocks, read=solved.linearised().mapped(lambda own: own.for_sandwich(scale)).read)
            covariance = with_sandwich(covariance, rows, blocks, basis, measures.df_residual, counts_coefficients=False)
        coefficients = np.full(rows.blocks.width, nan)
        coefficients[basis.kept] = centred
        coefficients[:1] -= basis.center[basis.kept] @ centred
        cancellation = np.nansum(np.abs(coefficients) * basis.sizes) / (np.abs(effects).sum() or inf)
        coefficients[solved.infinite] = nan
        estimates = Estimates(basis, coefficients, centred, 0.0, effects, covariance, 0.0, tuple(solved.infinite))
        return Fit(estimates, measures, details, separation_warnings(solved) + warnings, digits_needed(cancellation))
