"""What the estimators of a generalised linear model share: the way to a solution, and its summary."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from math import inf, isfinite, log10, nan, sqrt

import numpy as np

from app.arrays import Floats, Mask
from app.errors import Problem, first_rows, name_rows, quote
from app.lazy import lazy
from app.models.estimates import Covariance, Estimates
from app.models.estimators.estimator import Estimator, Fit, Linearised
from app.models.estimators.likelihood import measure_likelihood
from app.models.estimators.linear import too_large
from app.models.model import Model
from app.models.observations import Observations
from app.models.standard_errors import with_sandwich
from app.schemas.base import Notice
from app.spelling import option
from app.stats.basis import Basis
from app.stats.blocks import Blocks
from app.stats.glm.family import Family
from app.stats.glm.irls import Likelihood, Maximum, NotConverged, begin
from app.stats.glm.links import Mean
from app.stats.influence import Influence, deviance_influence
from app.stats.projection import Projection


@dataclass(frozen=True)
class Solved:
    rows: Observations
    likelihood: Likelihood
    maximum: Maximum
    theta: float = nan
    separated: Mask | None = None  # The rows that are fitted exactly in the limit.
    full_basis: Basis | None = None  # With those rows.

    @lazy
    def mean(self) -> Mean:
        return self.likelihood.family.link.at(self.likelihood.eta(self.maximum.centred))

    @lazy
    def weights(self) -> Floats | None:
        return self.rows.weights if self.separated is None else self.rows.weights_without(self.separated)

    @lazy
    def residuals(self) -> Floats:
        residuals = self.likelihood.family.distribution.residuals(self.rows.y, self.mean)
        return residuals if self.separated is None else np.where(self.separated, 0.0, residuals)

    @lazy
    def infinite(self) -> list[int]:
        """The columns whose coefficients all the rows determine, but those that are not separated do not."""
        if self.full_basis is None:
            return []
        basis, each = self.likelihood.basis, np.eye(len(self.full_basis.center))
        each -= each[:, :1] * basis.center
        departures = basis.departures(each, each[:, basis.kept] @ basis.whitening)
        lost = np.any(departures[:, np.isin(basis.aliased, self.full_basis.kept)], axis=1)
        return [column for column in self.full_basis.kept.tolist() if lost[column]]


class Generalised(Estimator):
    @abstractmethod
    def maximise(self, likelihood: Likelihood, start: Floats, rows: Observations) -> Maximum:
        """The method's estimates. Raises `NotConverged`."""

    def solve(self, rows: Observations, blocks: Blocks, family: Family, columns: list[int] | None = None) -> Solved:
        """The estimates on these blocks, or on some of their `columns`."""
        provenance, eta = rows.provenance, family.starting_eta(rows.y, rows.weights)
        if columns is not None:
            blocks, provenance = blocks.columns(columns), provenance.columns(columns)
        try:
            likelihood, start = begin(blocks, family, eta, intercept=rows.design.intercept, provenance=provenance)
            if columns is None and not likelihood.basis.rank:
                raise Problem("too_few_rows", "Every term is zero in the rows used, so there is nothing to estimate.")
            return Solved(rows, likelihood, self.maximise(likelihood, start, rows))
        except OverflowError:
            raise too_large() from None
        except NotConverged:
            raise not_converged(rows) from None

    def deviance_of(self, rows: Observations, family: Family, columns: list[int]) -> tuple[float, int]:
        """The deviance and the rank of the fit with only these columns."""
        solved = self.solve(rows, rows.blocks, family, columns)
        return solved.maximum.deviance, solved.likelihood.basis.rank

    def null_deviance(self, rows: Observations, family: Family) -> float:
        """With no terms but any intercept and offset; NaN if there is no such fit."""
        if not rows.design.intercept:
            eta = np.zeros(len(rows)) + rows.offset
        elif self.compares and not rows.design.offsets:
            eta = family.link.apply(np.average(rows.y, weights=rows.weights, keepdims=True))
        else:
            ones = rows.with_design(1, lambda _, count: np.ones((count, 1)))
            try:
                return self.solve(rows, ones, family, [0]).maximum.deviance
            except Problem:
                return nan
        deviance = family.deviance(rows.y, family.link.at(eta), rows.weights)
        return deviance if isfinite(deviance) else nan

    def summarise(self, solved: Solved) -> Fit:
        rows, family, centred = solved.rows, solved.likelihood.family, solved.maximum.centred
        linearised = linearise(family, rows.y, solved.mean, solved.weights)
        assert linearised.weights is not None
        try:
            basis = solved.likelihood.basis_at(linearised.weights)
            effects = basis.coordinates[:, basis.kept] @ centred
        except NotConverged:
            raise not_converged(rows) from None
        except np.linalg.LinAlgError:  # The basis has underflowed.
            raise too_large() from None
        measures, warnings = measure_likelihood(
            rows, family, solved.mean, linearised, (solved.full_basis or basis).rank, self.null_deviance(rows, family)
        )
        measures = replace(measures, theta=solved.theta, iterations=solved.maximum.iterations)
        covariance = Covariance(
            sqrt(measures.dispersion), None, measures.df_residual if family.estimates_dispersion else inf
        )
        if covariance.scale > 0 and rows.spec.std_errors != "classical":
            scaled = np.nan_to_num(family.working_residuals(rows.y, solved.mean)) / covariance.scale
            blocks = rows.blocks.with_rows(scaled, linearised.weights)
            covariance = with_sandwich(covariance, rows, blocks, basis, measures.df_residual)
        coefficients = np.full(rows.blocks.width, nan)
        coefficients[basis.kept] = centred
        coefficients[:1] -= basis.center[basis.kept] @ centred
        cancellation = np.nansum(np.abs(coefficients) * basis.sizes) / (np.abs(effects).sum() or inf)
        coefficients[solved.infinite] = nan
        estimates = Estimates(basis, coefficients, centred, 0.0, effects, covariance, inf, 0.0, tuple(solved.infinite))
        digits = 7 + int(log10(min(cancellation, 1e10))) if cancellation > 1 else 7
        measures = measures if self.compares else replace(measures, lr_test=None)
        return Fit(estimates, measures, solved.residuals, _separation(solved) + warnings, digits)

    def linearise(self, model: Model, rows: Observations, residuals: Floats) -> Linearised:
        weights, eta = rows.weights, rows.blocks.stack(lambda b: model.estimates.linear_predictor(b.x) + b.offset)
        if model.estimates.infinite:
            weights = rows.weights_without(are_separated(model, rows, residuals))
        return linearise(model.family, rows.y, model.family.link.at(eta), weights)

    def influence(self, model: Model, projection: Projection, linearised: Linearised) -> Influence:
        assert linearised.deviance_residuals is not None
        return deviance_influence(
            linearised.residuals,
            linearised.deviance_residuals,
            projection.leverages,
            projection.basis.rank,
            model.measures.dispersion if model.family.estimates_dispersion else None,
        )


def linearise(family: Family, y: Floats, mean: Mean, weights: Floats | None) -> Linearised:
    """The working weights, with Pearson's residuals and the deviance's."""
    distribution, prior = family.distribution, 1.0 if weights is None else weights
    residuals = distribution.residuals(y, mean)
    pearson = residuals * np.sqrt(prior / distribution.variance(mean))
    deviance = np.copysign(np.sqrt(prior * np.maximum(distribution.deviances(y, mean), 0)), residuals)
    return Linearised(family.working_weights(mean, weights), pearson, deviance)


def are_separated(model: Model, rows: Observations, residuals: Floats) -> Mask:
    """Only a separated row meets the edge of its range exactly."""
    return np.asarray((residuals == 0) & (model.family.distribution.edges(rows.y) != 0))


def not_converged(rows: Observations) -> Problem:
    link = rows.spec.link
    advice = (
        f"Under the {link} link the best fit may need a mean of zero or less. Send {option('link', 'log')}."
        if link in ("identity", "sqrt", "inverse")
        else "Look for extreme values, or a category whose responses cannot have a positive mean, or use fewer terms."
    )
    return Problem("not_converged", f"The fit did not converge, even with shorter steps. {advice}")


def firth_advice(rows: Observations) -> str:
    family = rows.spec.family.removeprefix("quasi").replace("negative_binomial", "poisson")
    also = "" if family == rows.spec.family else f" with {option('family', family)}"
    return f"For finite estimates, send {option('method', 'firth')}{also}; or merge rare categories, or drop the term."


def _separation(solved: Solved) -> list[Notice]:
    if solved.separated is None:
        return []
    rows, names = solved.rows.frame.rows[solved.separated], [solved.rows.design.names[at] for at in solved.infinite]
    message = (
        f"The terms foretell {quote(solved.rows.design.response)} exactly in {name_rows(rows)}, so the estimates of "
        f"{quote(*names)} are infinite, and null here. The others are their limits. {firth_advice(solved.rows)}"
    )
    return [Notice(code="separation", message=message, term=next(iter(names), None), rows=first_rows(rows))]
