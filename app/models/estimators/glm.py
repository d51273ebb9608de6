"""Generalised linear models by maximum likelihood, as R's `glm` and `MASS::glm.nb`."""

from dataclasses import replace
from math import inf, isinf, log

import numpy as np

from app.arrays import Floats, Mask
from app.errors import Problem, quote
from app.models.estimators.estimator import Fit
from app.models.estimators.generalised import Generalised, Solved, firth_advice, not_converged
from app.models.families import family_of
from app.models.observations import Observations
from app.spelling import option
from app.stats.blocks import Blocks
from app.stats.glm.dispersion import best_theta
from app.stats.glm.irls import Likelihood, Maximum, NotConverged
from app.stats.glm.separation import find_separated

# A last step that gained nothing, and yet moved a row's eta this far, may be on its way to infinity.
_DRIFT = 1e-3
_AT_THE_EDGE = 1e-4
_MOST_THETAS = 100


class MaximumLikelihood(Generalised):
    compares = "deviance"

    def fit(self, rows: Observations) -> Fit:
        family = family_of(rows.spec.family, rows.spec.link)
        solved = self.solve(rows, rows.blocks, family)
        if not family.link.is_power and np.abs(solved.likelihood.change(solved.maximum.last_step)).max() > _DRIFT:
            solved = self._without_separated(rows, solved)
        if rows.spec.family == "negative_binomial":
            try:
                solved = _with_theta(rows, solved)
            except NotConverged:
                raise not_converged(rows) from None
        if family.link.is_power and solved.mean.value.min() < 1e-8 * np.median(solved.mean.value):
            raise not_converged(rows)
        return self.summarise(solved)

    def maximise(self, likelihood: Likelihood, start: Floats, rows: Observations) -> Maximum:
        return likelihood.maximise(start)

    def _without_separated(self, rows: Observations, solved: Solved) -> Solved:
        """The limit of the fit: that of the rows which are not separated."""
        family, basis = solved.likelihood.family, solved.likelihood.basis
        if not family.distribution.is_discrete:
            raise not_converged(rows)
        weights = np.ones(len(rows)) if rows.weights is None else rows.weights
        close = np.abs(solved.residuals) * weights < _AT_THE_EDGE * min(1, weights.mean())
        edges = family.distribution.edges(rows.y) * close
        separated = find_separated(rows.blocks, basis, edges, intercept=rows.design.intercept)
        if not separated.any():
            return _finished(solved)
        if not separated.all():
            limit = _finished(self.solve(rows, without_rows(rows, separated), family))
            limit = replace(limit, separated=separated, full_basis=basis)
            if len(limit.infinite) < basis.rank:
                return limit
        detail = (
            f"The terms separate {quote(rows.design.response)}: they foretell it exactly in {separated.sum():,} of "
            f"{len(rows):,} rows, so no coefficient has a finite estimate. {firth_advice(rows)}"
        )
        raise Problem("separation", detail, rows=rows.frame.rows[separated])


def without_rows(rows: Observations, separated: Mask) -> Blocks:
    """The model's blocks, in which these rows have no weight."""
    weights = rows.weights_without(separated)
    return rows.blocks.changed(lambda block: replace(block, weights=weights[block.rows]))


def _finished(solved: Solved) -> Solved:
    """A steep fit that is now known not to be separated, taken all the way."""
    try:
        maximum = solved.likelihood.maximise(solved.maximum.centred, is_finite=True)
    except NotConverged:
        raise not_converged(solved.rows) from None
    drift = np.abs(solved.likelihood.change(maximum.last_step))
    if (drift > 0.05 + 0.005 * np.abs(solved.likelihood.eta(maximum.centred))).any():
        raise not_converged(solved.rows)  # Rounding in an ill-conditioned design has hidden some separated rows.
    return replace(solved, maximum=replace(maximum, iterations=solved.maximum.iterations + maximum.iterations))


def _with_theta(rows: Observations, solved: Solved) -> Solved:
    """Theta and the coefficients in turn, each the best for the other. They are orthogonal, so this is quick."""
    weights, theta, iterations = np.ones(len(rows)) if solved.weights is None else solved.weights, inf, 0
    for _ in range(_MOST_THETAS):
        last, theta = theta, best_theta(rows.y, solved.mean.value, weights)
        if isinf(theta):
            detail = (
                f"Theta runs to infinity: {quote(rows.design.response)} scatters no more than a Poisson count. "
                f"Send {option('family', 'poisson')}."
            )
            raise Problem("not_converged", detail)
        likelihood = replace(solved.likelihood, family=family_of(rows.spec.family, rows.spec.link, theta))
        maximum = likelihood.maximise(solved.maximum.centred, is_finite=True)
        iterations += maximum.iterations
        solved = replace(solved, likelihood=likelihood, maximum=replace(maximum, iterations=iterations), theta=theta)
        # A large theta is barely determined, and barely matters.
        if abs(log(last / theta)) < 1e-9 * max(1, theta):
            return solved
    raise NotConverged
