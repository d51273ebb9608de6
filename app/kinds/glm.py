"""Generalised linear models by maximum likelihood, as R's `glm` and `MASS::glm.nb`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from math import inf, isinf, log
from typing import Any

import numpy as np

from app.arrays import Floats
from app.engine.progress import expect_passes
from app.errors import Problem, quote
from app.kinds.generalised.anova import deviance_rows
from app.kinds.generalised.by_newton import ByNewton
from app.kinds.generalised.measures import GeneralisedDetails, likelihood_ratio_test, wald_test
from app.kinds.generalised.profile import profile_intervals
from app.kinds.generalised.solution import Solved, firth_advice, not_converged
from app.kinds.standard_errors import ALL_STD_ERRORS, sandwich_warnings
from app.model.fitted import Fitted
from app.model.kind import Fit, ProfileIntervals
from app.model.linearised import without_rows
from app.model.model import Model
from app.notices import FoundRows
from app.observations.accepts import Accepts
from app.observations.advice import with_family
from app.observations.families import family_of, links_of
from app.observations.observations import Observations
from app.observations.piece import row_numbers
from app.schemas.anova import AnovaRow
from app.spelling import option
from app.stats.likelihood.dispersion import CountRows, best_theta
from app.stats.likelihood.family import Family
from app.stats.likelihood.irls import Likelihood
from app.stats.likelihood.newton import Maximum, NotConverged
from app.stats.likelihood.separation import find_separated
from app.stats.linalg.blocks import Block
from app.stats.sketch import quantiles_of

# A last step that gained nothing, and yet moved a row's eta this far, may be on its way to infinity.
_DRIFT = 1e-3
_AT_THE_EDGE = 1e-4
_MOST_THETAS = 100


@dataclass(frozen=True)
class GlmDetails(GeneralisedDetails):
    theta: float  # The negative binomial's shape; NaN for any other family.


class Glm(ByNewton[GlmDetails]):
    name, title, details_type = "glm", "Generalised linear model", GlmDetails
    accepts = Accepts(
        methods=("maximum_likelihood",),
        links={
            "gaussian": ("log",),
            **links_of("binomial", "quasibinomial", "poisson", "quasipoisson", "negative_binomial", "gamma"),
        },
        std_errors=ALL_STD_ERRORS,
        options=("subset", "weights", "frequency", "sampling_weights", "strata", "event", "cluster", "time", "lags"),
        tables_in_parts=True,
    )
    questions = (
        *("predict", "evaluate", "simulate", "export", "sql"),
        *("test", "covariance", "means", "effects", "anova", "compare", "diagnostics", "report", "inverse"),
    )

    def is_consistent(self, model: Model[GlmDetails]) -> bool:
        has_theta = 0 < model.details.theta < inf
        return super().is_consistent(model) and has_theta == (model.spec.family == "negative_binomial")

    def summary_fields(self, model: Model[GlmDetails]) -> dict[str, Any]:
        return super().summary_fields(model) | {"theta": model.details.theta, "lr_test": likelihood_ratio_test(model)}

    def profile_intervals(self, fitted: Fitted, level: float) -> ProfileIntervals | None:
        is_valid = fitted.model.spec.std_errors == "classical"
        return profile_intervals(fitted, level) if is_valid else super().profile_intervals(fitted, level)

    def family(self, model: Model[GlmDetails]) -> Family:
        return family_of(model.spec.family, model.spec.link, model.details.theta)

    def anova_rows(self, fitted: Fitted, type: int) -> Iterator[AnovaRow]:
        rows = replace(fitted.rows, sum_to_zero=type == 3)
        return deviance_rows(fitted.model, type, partial(self.deviance_of, rows, fitted.model.family))

    def fit(self, rows: Observations) -> Fit[GlmDetails]:
        family = family_of(rows.spec.family, rows.spec.link)
        expect_passes(30 if rows.spec.family == "negative_binomial" else 11)
        solved = self.solve(rows, rows.blocks, family)
        if not family.link.is_power and solved.likelihood.largest_change(solved.maximum.last_step) > _DRIFT:
            solved = self._without_separated(rows, solved)
        if rows.spec.family == "negative_binomial":
            try:
                solved = _with_theta(rows, solved)
            except NotConverged:
                raise not_converged(rows) from None
        if family.link.is_power and _touches_zero(solved):
            raise not_converged(rows)
        found = self.summarise(solved)
        estimates, details = found.estimates, GlmDetails(**vars(found.details), theta=solved.theta)
        terms = range(rows.design.intercept, len(rows.design.names))
        needs_test = estimates.rank > rows.design.intercept and not estimates.infinite
        doubts = sandwich_warnings(estimates, has_test=not needs_test or bool(wald_test(estimates, terms)))
        return Fit(estimates, found.measures, details, found.warnings + doubts, found.digits)

    def maximise(self, likelihood: Likelihood, start: Floats) -> Maximum:
        return likelihood.maximise(start)

    def _without_separated(self, rows: Observations, solved: Solved) -> Solved:
        """The limit of the fit: that of the rows which are not separated."""
        family, basis = solved.likelihood.family, solved.likelihood.basis
        if not family.distribution.is_discrete:
            raise not_converged(rows)
        likelihood, centred = solved.likelihood, solved.maximum.point
        near = _AT_THE_EDGE * min(1, rows.totals.weight / len(rows))

        def edges(block: Block) -> Floats:
            gaps = np.abs(family.distribution.residuals(block.y, likelihood.mean(block, centred)))
            return family.distribution.edges(block.y) * (gaps * (1 if block.weights is None else block.weights) < near)

        is_separated = find_separated(rows.blocks, basis, edges, intercept=rows.design.intercept)
        separated = rows.blocks.total(lambda block: FoundRows.of(row_numbers(block)[is_separated(block)]))
        if not separated.count:
            return _finished(solved)
        if separated.count < len(rows):
            others = rows.blocks.changed(lambda block: without_rows(block, is_separated(block)))
            limit = replace(_finished(self.solve(rows, others, family)), separated=separated, full_basis=basis)
            if len(limit.infinite) < basis.rank:
                return limit
        advice, ways = firth_advice(rows)
        detail = (
            f"The terms separate {quote(rows.design.response)}: they predict it exactly in {separated.count:,} of "
            f"{len(rows):,} rows, so no coefficient has a finite estimate. {advice}"
        )
        raise Problem("separation", detail, rows=separated.first, suggestions=ways)


def _touches_zero(solved: Solved) -> bool:
    """Whether some mean is all but zero, beside a usual one."""
    least, usual = quantiles_of(solved.linearised().mapped(lambda own: own.fitted), [0, 0.5])
    return least < 1e-8 * usual


def _finished(solved: Solved) -> Solved:
    """A steep fit that is now known not to be separated, taken all the way."""
    try:
        maximum = solved.likelihood.maximise(solved.maximum.point, is_finite=True)
    except NotConverged:
        raise not_converged(solved.rows) from None
    likelihood = solved.likelihood

    def drifts(block: Block) -> bool:
        drift = np.abs(likelihood.change(block, maximum.last_step))
        return bool((drift > 0.05 + 0.005 * np.abs(likelihood.eta(block, maximum.point))).any())

    if any(likelihood.blocks.map(drifts)):
        raise not_converged(solved.rows)  # Rounding in an ill-conditioned design has hidden some separated rows.
    return replace(solved, maximum=replace(maximum, iterations=solved.maximum.iterations + maximum.iterations))


def _with_theta(rows: Observations, solved: Solved) -> Solved:
    """Theta and the coefficients in turn, each the best for the other. They are orthogonal, so this is quick."""
    theta, iterations = inf, 0
    for _ in range(_MOST_THETAS):
        counts = solved.likelihood.blocks.kept(partial(_counts, solved.likelihood, solved.maximum.point))
        last, theta = theta, best_theta(counts, 1 if isinf(theta) else theta)
        if isinf(theta):
            detail = (
                f"Theta runs to infinity: {quote(rows.design.response)} scatters no more than a Poisson count. "
                f"Send {option('family', 'poisson')}."
            )
            raise Problem("not_converged", detail, suggestions=[with_family(rows.spec, "poisson")])
        likelihood = replace(solved.likelihood, family=family_of(rows.spec.family, rows.spec.link, theta))
        maximum = likelihood.maximise(solved.maximum.point, is_finite=True)
        iterations += maximum.iterations
        solved = replace(solved, likelihood=likelihood, maximum=replace(maximum, iterations=iterations), theta=theta)
        # A large theta is barely determined, and barely matters.
        if abs(log(last / theta)) < 1e-9 * max(1, theta):
            return solved
    raise NotConverged


def _counts(likelihood: Likelihood, centred: Floats, block: Block) -> CountRows:
    weights = np.ones(len(block.y)) if block.weights is None else block.weights
    return CountRows(block.y, likelihood.mean(block, centred).value, weights)
