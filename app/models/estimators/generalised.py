"""What the estimators of a generalised linear model share: the way to a solution, and its summary."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import inf, isfinite, nan, sqrt

import numpy as np

from app.arrays import Floats
from app.engine.stream import Stream
from app.errors import Problem, Suggestion, first_rows, name_rows, quote
from app.lazy import lazy
from app.models.advice import refit
from app.models.estimates import Covariance, Estimates
from app.models.estimators.estimator import Estimator, Fit, digits_needed
from app.models.estimators.likelihood import measure_likelihood
from app.models.estimators.linear import too_large
from app.models.linearised import Linearised, generalised_block
from app.models.model import Model
from app.models.observations import Observations
from app.models.piece import Piece
from app.models.standard_errors import with_sandwich
from app.notices import FoundRows
from app.schemas.base import Notice
from app.spelling import option
from app.stats.basis import Basis
from app.stats.blocks import Blocks
from app.stats.glm.family import Family
from app.stats.glm.irls import Likelihood, Maximum, NotConverged, begin
from app.stats.influence import Influence, deviance_influence


@dataclass(frozen=True)
class Solved:
    rows: Observations
    likelihood: Likelihood
    maximum: Maximum
    theta: float = nan
    separated: FoundRows | None = None  # Those fitted exactly in the limit. They have no weight in the likelihood.
    full_basis: Basis | None = None  # With those rows.

    def linearised(self) -> Stream[Linearised]:
        likelihood, centred = self.likelihood, self.maximum.centred
        return likelihood.blocks.mapped(lambda b: generalised_block(likelihood.family, b, likelihood.eta(b, centred)))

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
        """With no terms but any intercept and offset; NaN if there is no such fit."""
        if not rows.design.intercept:
            constant = 0.0
        elif self.has_tests and not rows.design.offsets:
            constant = float(family.link.apply(np.array(rows.totals.total / rows.totals.weight)))
        else:
            try:
                return self.solve(rows, rows.constant_blocks(), family, [0]).maximum.deviance
            except Problem:
                return nan
        deviance = rows.pieces.total(partial(_deviance_at, family, constant))
        return deviance if isfinite(deviance) else nan

    def summarise(self, solved: Solved) -> Fit:
        rows, family, centred = solved.rows, solved.likelihood.family, solved.maximum.centred
        try:
            basis = solved.likelihood.basis_at(centred)
            effects = basis.coordinates[:, basis.kept] @ centred
        except NotConverged:
            raise not_converged(rows) from None
        except np.linalg.LinAlgError:  # The basis has underflowed.
            raise too_large() from None
        measures, warnings = measure_likelihood(
            rows, family, solved.linearised(), (solved.full_basis or basis).rank, self.null_deviance(rows, family)
        )
        measures = replace(measures, theta=solved.theta, iterations=solved.maximum.iterations)
        covariance = Covariance(
            sqrt(measures.dispersion), None, measures.df_residual if family.estimates_dispersion else inf
        )
        if covariance.scale > 0 and rows.spec.std_errors != "classical":
            scale = covariance.scale
            blocks = replace(rows.blocks, read=solved.linearised().mapped(lambda own: own.for_sandwich(scale)).read)
            covariance = with_sandwich(covariance, rows, blocks, basis, measures.df_residual)
        coefficients = np.full(rows.blocks.width, nan)
        coefficients[basis.kept] = centred
        coefficients[:1] -= basis.center[basis.kept] @ centred
        cancellation = np.nansum(np.abs(coefficients) * basis.sizes) / (np.abs(effects).sum() or inf)
        coefficients[solved.infinite] = nan
        estimates = Estimates(basis, coefficients, centred, 0.0, effects, covariance, inf, 0.0, tuple(solved.infinite))
        measures = measures if self.has_tests else replace(measures, lr_test=None)
        return Fit(estimates, measures, _separation(solved) + warnings, digits_needed(cancellation))

    def influence(
        self, model: Model, rows: Linearised, leverage: Floats, norm_without: Callable[[int], float] | None
    ) -> Influence:
        dispersion = model.measures.dispersion if model.family.estimates_dispersion else None
        return deviance_influence(
            rows.residuals, rows.deviance_residuals, leverage, model.shape, model.measures.deviance, dispersion
        )


def _deviance_at(family: Family, constant: float, piece: Piece) -> float:
    """With no terms but the constant and any offset."""
    return family.deviance(
        piece.response.y, family.link.at(np.array([constant]) + piece.offset), piece.response.weights
    )


def not_converged(rows: Observations) -> Problem:
    link = rows.spec.link
    advice = (
        f"Under the {link} link the best fit may need a mean of zero or less. Send {option('link', 'log')}."
        if link in ("identity", "sqrt", "inverse")
        else "Look for extreme values, or a category whose responses cannot have a positive mean, or use fewer terms."
    )
    ways = [refit(rows.spec, "Use the log link", link="log")] if link in ("identity", "sqrt", "inverse") else []
    return Problem("not_converged", f"The fit did not converge, even with shorter steps. {advice}", suggestions=ways)


def firth_advice(rows: Observations) -> tuple[str, list[Suggestion]]:
    """What to do about separation, in words and as suggestions."""
    if rows.spec.sample:
        return "Merge rare categories, or drop the term.", []
    family = rows.spec.family.removeprefix("quasi").replace("negative_binomial", "poisson")
    changes = {"method": "firth"} | ({} if family == rows.spec.family else {"family": family})
    send = " with ".join(option(*change) for change in changes.items())
    words = f"For finite estimates, send {send}; or merge rare categories, or drop the term."
    return words, [refit(rows.spec, "Use Firth's method", **changes)]


def _separation(solved: Solved) -> list[Notice]:
    if solved.separated is None:
        return []
    rows, names = solved.separated.first, [solved.rows.design.names[at] for at in solved.infinite]
    advice, ways = firth_advice(solved.rows)
    message = (
        f"The terms foretell {quote(solved.rows.design.response)} exactly in {name_rows(rows)}, so the estimates of "
        f"{quote(*names)} are infinite, and null here. The others are their limits. {advice}"
    )
    return [
        Notice(
            code="separation", message=message, term=next(iter(names), None), rows=first_rows(rows), suggestions=ways
        )
    ]
