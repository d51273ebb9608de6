"""Generalised linear models by maximum likelihood, as R's `glm` and `MASS::glm.nb`."""

from dataclasses import replace
from functools import partial
from math import inf, isinf, log

import numpy as np

from app.arrays import Floats
from app.engine.progress import expect_passes
from app.errors import Problem, quote
from app.models.advice import with_family
from app.models.estimators.estimator import Fit
from app.models.estimators.generalised import Generalised, Solved, firth_advice, not_converged
from app.models.families import family_of
from app.models.linearised import without_rows
from app.models.observations import Observations
from app.models.piece import row_numbers
from app.notices import FoundRows
from app.spelling import option
from app.stats.blocks import Block
from app.stats.glm.dispersion import CountRows, best_theta
from app.stats.glm.irls import Likelihood, Maximum, NotConverged
from app.stats.glm.separation import find_separated
from app.stats.sketch import quantiles_of

# A last step that gained nothing, and yet moved a row's eta this far, may be on its way to infinity.
_DRIFT = 1e-3
_AT_THE_EDGE = 1e-4
_MOST_THETAS = 100


class MaximumLikelihood(Generalised):
    has_tests = True

    def fit(self, rows: Observations) -> Fit:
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
        return self.summarise(solved)

    def maximise(self, likelihood: Likelihood, start: Floats) -> Maximum:
        return likelihood.maximise(start)

    def _without_separated(self, rows: Observations, solved: Solved) -> Solved:
        """The limit of the fit: that of the rows which are not separated."""
        family, basis = solved.likelihood.family, solved.likelihood.basis
        if not family.distribution.is_discrete:
            raise not_converged(rows)
        likelihood, centred = solved.likelihood, solved.maximum.centred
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
            f"The terms separate {quote(rows.design.response)}: they foretell it exactly in {separated.count:,} of "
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
        maximum = solved.likelihood.maximise(solved.maximum.centred, is_finite=True)
    except NotConverged:
        raise not_converged(solved.rows) from None
    likelihood = solved.likelihood

    def drifts(block: Block) -> bool:
        drift = np.abs(likelihood.change(block, maximum.last_step))
        return bool((drift > 0.05 + 0.005 * np.abs(likelihood.eta(block, maximum.centred))).any())

    if any(likelihood.blocks.map(drifts)):
        raise not_converged(solved.rows)  # Rounding in an ill-conditioned design has hidden some separated rows.
    return replace(solved, maximum=replace(maximum, iterations=solved.maximum.iterations + maximum.iterations))


def _with_theta(rows: Observations, solved: Solved) -> Solved:
    """Theta and the coefficients in turn, each the best for the other. They are orthogonal, so this is quick."""
    theta, iterations = inf, 0
    for _ in range(_MOST_THETAS):
        counts = solved.likelihood.blocks.kept(partial(_counts, solved.likelihood, solved.maximum.centred))
        last, theta = theta, best_theta(counts, 1 if isinf(theta) else theta)
        if isinf(theta):
            detail = (
                f"Theta runs to infinity: {quote(rows.design.response)} scatters no more than a Poisson count. "
                f"Send {option('family', 'poisson')}."
            )
            raise Problem("not_converged", detail, suggestions=[with_family(rows.spec, "poisson")])
        likelihood = replace(solved.likelihood, family=family_of(rows.spec.family, rows.spec.link, theta))
        maximum = likelihood.maximise(solved.maximum.centred, is_finite=True)
        iterations += maximum.iterations
        solved = replace(solved, likelihood=likelihood, maximum=replace(maximum, iterations=iterations), theta=theta)
        # A large theta is barely determined, and barely matters.
        if abs(log(last / theta)) < 1e-9 * max(1, theta):
            return solved
    raise NotConverged


def _counts(likelihood: Likelihood, centred: Floats, block: Block) -> CountRows:
    weights = np.ones(len(block.y)) if block.weights is None else block.weights
    return CountRows(block.y, likelihood.mean(block, centred).value, weights)
