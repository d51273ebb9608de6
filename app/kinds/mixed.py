"""Linear mixed models, as `lme4::lmer` with the degrees of freedom of `lmerTest`."""

from collections.abc import Callable
from dataclasses import replace
from math import sqrt

import numpy as np

from app.arrays import Floats
from app.errors import Problem
from app.formula.design import Design
from app.kinds.linear.intervals import linear_intervals
from app.kinds.linear.solution import fit_linear
from app.kinds.random.effects import RandomPart
from app.kinds.random.errors import prediction_errors
from app.kinds.random.kind import WithRandomEffects, among_all_effects
from app.kinds.random.solution import MixedDetails, RandomProblem
from app.model.estimates import Covariance, estimates_in
from app.model.fitted import Fitted
from app.model.kind import ROW_CHECKS, Fit
from app.model.linearised import Linearised, linear_block
from app.model.measures import Measures
from app.model.model import Model
from app.model.predictor import NewRows
from app.model.units import log_of_response_base
from app.observations.accepts import Accepts
from app.observations.observations import Observations
from app.schemas.base import Notice
from app.stats.influence import Influence, influence
from app.stats.linalg.blocks import Block
from app.stats.mixed.cholesky import Equations
from app.stats.mixed.linear import LinearMixed
from app.stats.moments import QUARTILES, quantiles


class Mixed(WithRandomEffects):
    name, title = "mixed", "Linear mixed model"
    accepts = Accepts(
        methods=("reml", "maximum_likelihood"),
        links={"gaussian": ("identity",)},
        options=("subset", "weights", "frequency", "time"),
        random_effects=True,
    )

    residual_checks = ("normal_residuals", "random_effects", *ROW_CHECKS)

    def fit(self, rows: Observations) -> Fit[MixedDetails]:
        problem, start, n = RandomProblem(rows, needs_replicates=True), fit_linear(rows), len(rows)
        if not start.sigma > 0 or not start.qr.basis.rank:
            raise Problem("too_few_rows", "The fixed terms leave no variation for the random terms to explain.")
        # In the coordinates of least squares, and on its residuals, the cross-products lose no digits.
        basis, weights = start.qr.basis, rows.whole.response.weights
        x = rows.blocks.stack(lambda block: basis.whiten(block.x).T).T
        y = rows.blocks.stack(lambda block: linear_block(start.estimates, block).errors)
        weights, is_restricted = np.ones(n) if weights is None else weights, rows.spec.method == "reml"
        unit = float(weights.mean())  # The search takes weights of about 1, whatever their own unit.
        x *= sqrt(unit)
        criterion = LinearMixed(problem.structure, np.column_stack([x, y]), weights / unit, is_restricted=is_restricted)
        optimum = problem.optimum(criterion.criterion)
        found, theta = criterion.solve(optimum.theta), optimum.theta
        root, sigma = found.information_root, found.scale * sqrt(unit)

        def relative_covariance(theta: Floats) -> Floats:
            return np.asarray(root @ criterion.solve(theta).covariance @ root.T / found.scale**2)

        same = np.eye(basis.rank)
        variations = np.array([*problem.slopes(optimum, relative_covariance, same), same * sqrt(2 / criterion.df)])
        inverse = np.linalg.inv(root)
        centred = start.solution.centred + basis.whitening @ found.beta * sqrt(unit)
        covariance = Covariance(sigma, None, n - basis.rank, variations)
        estimates = estimates_in(basis.transformed(np.triu(inverse)), centred, start.qr.y_center, covariance)
        blocks = problem.effects(theta, found, inverse / sqrt(unit))
        fixed = rows.blocks.stack(lambda block: estimates.linear_predictor(block.matrix))
        details = MixedDetails(
            sigma,
            blocks,
            Equations.of(found.factor),
            fixed_variance=float(fixed.var(ddof=1)),
            random_variance=problem.random_variance(theta, found.scale),
            residual_variance=sigma**2 * float(np.mean(1 / weights)),
        )
        part = RandomPart(rows.design, blocks)
        residuals = rows.blocks.stack(lambda block: linear_block(estimates, block, part.fitted(block)).residuals)
        # The restricted likelihood depends on the scale of the design's columns.
        scaling = is_restricted * float(np.log(np.abs(np.diag(basis.whitening) * sqrt(unit))).sum())
        log_likelihood, parameters = scaling - optimum.criterion / 2, basis.rank + len(theta) + 1
        measures = Measures(n, n - basis.rank, quantiles(residuals, QUARTILES), log_likelihood, parameters)
        return Fit(estimates, measures, details, problem.warnings(theta))

    def log_likelihood(self, fitted: Fitted) -> float:
        if fitted.model.spec.method != "reml":
            return fitted.model.measures.log_likelihood
        return self.fit(
            replace(fitted.rows, spec=replace(fitted.model.spec, method="maximum_likelihood"))
        ).measures.log_likelihood

    def intervals(
        self, model: Model[MixedDetails], rows: NewRows, eta: Floats, std_errors: Floats, critical: Floats | float
    ) -> tuple[dict[str, Floats], list[Notice]]:
        std_errors, of_new_groups, warnings = prediction_errors(model, rows, ~np.isnan(eta))
        numbers, doubts = linear_intervals(model, rows, eta, std_errors, critical, of_new_groups)
        return numbers, warnings + doubts

    def linearise(self, model: Model[MixedDetails], block: Block) -> Linearised:
        return linear_block(model.estimates, block, model.predictor.fitted_group_effects(block))

    def influence(
        self,
        model: Model[MixedDetails],
        rows: Linearised,
        leverage: Floats,
        norm_without: Callable[[int], float] | None,
    ) -> Influence:
        found = influence(rows.residuals, leverage, model.details.sigma, model.shape, None)
        return among_all_effects(found, leverage, model.estimates.rank)

    def log_ratio_per_unit(self, design: Design) -> float:
        return log_of_response_base(design)
