"""Logistic and Poisson mixed models by Laplace's approximation, as `lme4::glmer`."""

from collections.abc import Callable
from math import inf, log1p, nan, pi

import numpy as np

from app.arrays import Floats
from app.engine.stream import Whole
from app.errors import Problem, quote
from app.kinds.generalised.measures import log_likelihood_of
from app.kinds.generalised.overdispersion import dispersion_test, explain_overdispersion, is_overdispersed
from app.kinds.generalised.solution import not_converged
from app.kinds.glm import Glm
from app.kinds.random.effects import RandomPart
from app.kinds.random.errors import prediction_errors
from app.kinds.random.kind import WithRandomEffects, among_all_effects
from app.kinds.random.solution import MixedDetails, RandomProblem
from app.model.estimates import Covariance, Estimates, estimates_in
from app.model.kind import ROW_CHECKS, Fit
from app.model.linearised import Linearised, generalised_block
from app.model.measures import Measures
from app.model.model import Model
from app.model.predictor import NewRows
from app.observations.accepts import Accepts
from app.observations.families import family_of
from app.observations.observations import Observations
from app.observations.piece import PieceBlock
from app.schemas.base import Notice
from app.stats.influence import Influence, deviance_influence
from app.stats.likelihood.irls import inverse_root
from app.stats.likelihood.newton import NotConverged
from app.stats.linalg.blocks import Block
from app.stats.mixed.cholesky import Equations
from app.stats.mixed.laplace import Laplace
from app.stats.moments import QUARTILES, quantiles


class GeneralisedMixed(WithRandomEffects):
    name, title = "generalised_mixed", "Generalised linear mixed model"
    accepts = Accepts(
        methods=("maximum_likelihood",),
        links={"binomial": ("logit",), "poisson": ("log",)},
        options=("subset", "weights", "frequency", "event", "time"),
        random_effects=True,
    )
    warnings_on_averages = (
        Notice(
            code="typical_group",
            message="These are for a group whose random effects are zero. An average over the groups would differ.",
        ),
    )

    residual_checks = ("quantile_residuals", "random_effects", *ROW_CHECKS)
    has_working_weights = True

    def linearise(self, model: Model[MixedDetails], block: Block) -> Linearised:
        effects = model.predictor.fitted_group_effects(block)
        return generalised_block(
            model.family, block, model.estimates.linear_predictor(block.matrix) + effects + block.offset
        )

    def influence(
        self,
        model: Model[MixedDetails],
        rows: Linearised,
        leverage: Floats,
        norm_without: Callable[[int], float] | None,
    ) -> Influence:
        deviance = float(rows.deviance_residuals @ rows.deviance_residuals)
        found = deviance_influence(rows.residuals, rows.deviance_residuals, leverage, model.shape, deviance, None)
        return among_all_effects(found, leverage, model.estimates.rank)

    def fit(self, rows: Observations) -> Fit[MixedDetails]:
        piece, family, n = rows.whole, family_of(rows.spec.family, rows.spec.link), len(rows)
        is_binary = family.is_binomial and rows.totals.trials_a_row.high < 2 and piece.response.weights is None
        problem, start = RandomProblem(rows, needs_replicates=is_binary), _without_random_terms(rows)
        basis, y, weights = start.basis, piece.response.y, piece.response.weights
        x = rows.blocks.stack(lambda block: basis.whiten(block.x).T).T
        prior = np.ones(n) if weights is None else weights
        laplace = Laplace(problem.structure, x, y, prior, piece.offset, family, start.whitened)
        theta = (optimum := problem.optimum(laplace.criterion)).theta
        try:
            found = laplace.with_exact_information(theta)
            # The coefficients also move with the variances, whose own errors so add to theirs.
            shifts = problem.slopes(optimum, lambda own: laplace.solve(own).beta, np.sqrt(found.covariance.max()))
            covariance = found.covariance + sum(np.outer(shift, shift) for shift in shifts)
            inverse = inverse_root(np.asarray(np.linalg.inv(covariance), float))
        except (NotConverged, np.linalg.LinAlgError):
            raise not_converged(rows) from None
        estimates = estimates_in(
            basis.transformed(inverse), basis.whitening @ found.beta, 0.0, Covariance(1, None, inf)
        )
        blocks, fixed = problem.effects(theta, found, inverse), x @ found.beta
        rest = pi**2 / 3 if family.is_binomial else log1p(rows.totals.weight / rows.totals.total)
        details = MixedDetails(
            nan, blocks, Equations.of(found.factor), float(fixed.var(ddof=1)), problem.random_variance(theta, 1), rest
        )
        whole = PieceBlock(slice(None), np.empty((n, 0)), y, weights, piece=piece)
        each = generalised_block(family, whole, fixed + piece.offset + RandomPart(rows.design, blocks).fitted(whole))
        # The criterion is a deviance, and so lacks the likelihood of the saturated model.
        saturated = log_likelihood_of(family, 1.0, each) + float(each.deviance_residuals @ each.deviance_residuals) / 2
        quartiles, parameters = quantiles(each.deviance_residuals, QUARTILES), basis.rank + len(theta)
        measures = Measures(n, n - basis.rank, quartiles, saturated - found.criterion / 2, parameters)
        return Fit(estimates, measures, details, problem.warnings(theta) + _overdispersion(rows, each, parameters))

    def intervals(
        self, model: Model[MixedDetails], rows: NewRows, eta: Floats, std_errors: Floats, critical: Floats | float
    ) -> tuple[dict[str, Floats], list[Notice]]:
        std_errors, _, warnings = prediction_errors(model, rows, ~np.isnan(eta))
        numbers = model.family.link.with_interval(eta, std_errors, critical * std_errors)
        return numbers | dict.fromkeys(("pred_low", "pred_high"), np.full(len(eta), nan)), warnings


def _without_random_terms(rows: Observations) -> Estimates:
    """The fit to start from. If the fixed terms separate the response, they do so in the mixed model too."""
    advice = "A mixed model then has no finite estimates. Merge rare categories, or drop the term."
    try:
        estimates = Glm().fit(rows).estimates
    except Problem as problem:
        if problem.code != "separation":
            raise
    else:
        if not estimates.infinite:
            return estimates
    raise Problem("separation", f"The fixed terms predict {quote(rows.design.response)} exactly in some rows. {advice}")


def _overdispersion(rows: Observations, each: Linearised, parameters: int) -> list[Notice]:
    if not is_overdispersed(test := dispersion_test(rows, Whole(each), len(rows) - parameters)) or test is None:
        return []
    return [Notice(code="overdispersion", message=" ".join(explain_overdispersion(rows, test)[:2]))]
