"""Quantile regression, as `quantreg::rq` with `se = "nid"`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from math import inf, isnan, nan, sqrt
from typing import Any

import numpy as np

from app.arrays import Floats
from app.engine.supervision import checkpoint
from app.engine.threads import map_partitions
from app.errors import Problem
from app.formula.design import Design
from app.formula.equation import write_response
from app.kinds.curvature import curvature_test, linearity_checks, powers_of
from app.kinds.generalised.measures import wald_test
from app.kinds.generalised.text import tests_of_all_terms
from app.kinds.linear.intervals import confidence_intervals
from app.kinds.linear.solution import factorise_rows, span_of_design
from app.model.charts import Chart, Line, Panel
from app.model.estimates import Covariance, estimates_in
from app.model.fitted import Fitted
from app.model.kind import Fit, Kind, digits_needed
from app.model.linearised import Linearised, linear_block
from app.model.measures import Measures
from app.model.model import Model
from app.model.predictor import NewRows
from app.model.scored import OwnScores, ScoredRows
from app.model.units import log_of_response_base
from app.model.verdicts import OwnChecks, Remedy, concern
from app.numerals import show, show_quartiles
from app.observations.accepts import Accepts
from app.observations.observations import Observations
from app.observations.spec import Spec
from app.schemas.base import Notice
from app.schemas.diagnostics import Finding
from app.schemas.fit import Picture, Question
from app.schemas.summary import Summary
from app.stats.likelihood.newton import NotConverged
from app.stats.linalg.blocks import Block
from app.stats.linalg.projection import Projection
from app.stats.moments import QUARTILES, quantiles
from app.stats.quantile import QuantileSolution, fit_quantile, hall_sheather, pinball_losses
from app.stats.tests.tails import t_critical

_TAUS_DRAWN = np.linspace(0.1, 0.9, 9)
_ENOUGH_BEYOND = 5  # Rows beyond the quantile, for each coefficient.


@dataclass(frozen=True)
class QuantileDetails:
    pseudo_r_squared: float


class QuantileRegression(Kind[QuantileDetails]):
    name, title, details_type = "quantile", "Quantile regression", QuantileDetails
    accepts = Accepts(
        ("quantile",), {"gaussian": ("identity",)}, options=("subset", "weights", "frequency", "time", "tau")
    )
    questions = (
        *("predict", "evaluate", "export", "sql"),
        *("test", "covariance", "means", "effects", "anova", "compare", "diagnostics", "report"),
    )
    pictures = ("fit", "coefficients", "quantiles")
    residual_checks = ("collinearity",)
    predicts_the_mean = False
    tests_only_by_wald = True

    def reason(self, model: Model[QuantileDetails], question: Question) -> str:
        return "It estimates one quantile, and says nothing of how single responses scatter about it."

    def fit(self, rows: Observations) -> Fit[QuantileDetails]:
        tau = rows.spec.tau or nan
        blocks, qr = factorise_rows(rows, rows.blocks.changed(_with_squared_weights))
        if not qr.basis.rank:
            raise Problem("too_few_rows", "Every term is zero in the rows used, so there is nothing to estimate.")
        checkpoint(cells=100 * len(rows) * qr.basis.rank)
        x = blocks.stack(lambda block: qr.basis.rows_of(block).T).T
        y, width = blocks.stack(lambda block: block.weighted(block.y - qr.y_center)), hall_sheather(tau, len(rows))
        try:
            found, below, above = map_partitions(partial(fit_quantile, x, y), [tau, tau - width, tau + width])
        except NotConverged:
            raise Problem("not_converged", "The quantile fit did not converge. Look for extreme values.") from None
        residuals, df = y - x @ found.coefficients, len(rows) - qr.basis.rank
        rounding = 1e-10 * np.abs(y).mean()
        covariance = _covariance(x, x @ (above.coefficients - below.coefficients) / (2 * width), tau, df, rounding)
        estimates = estimates_in(qr.basis, qr.basis.whitening @ found.coefficients, qr.y_center, covariance)
        details = QuantileDetails(1 - pinball_losses(residuals, tau).sum() / (_null_loss(rows, tau) or nan))
        measures = Measures(len(rows), df, quantiles(residuals * (np.abs(residuals) > rounding), QUARTILES))
        cancellation = np.nansum(np.abs(estimates.coefficients) * qr.basis.sizes) / (qr.y_spread or inf)
        return Fit(estimates, measures, details, _warnings(found, covariance), digits_needed(cancellation))

    def is_consistent(self, model: Model[QuantileDetails]) -> bool:
        return 0 < (model.spec.tau or 0) < 1

    def summary_fields(self, model: Model[QuantileDetails]) -> dict[str, Any]:
        return vars(model.details) | {"wald_test": wald_test(model.estimates, model.term_parameters)}

    def text_lines(self, summary: Summary) -> Iterator[str]:
        yield f"Residuals: {show_quartiles(summary.residuals)}"
        yield f"Pseudo R-squared: {show(summary.pseudo_r_squared)}"
        yield from tests_of_all_terms(summary)

    def left_side(self, spec: Spec, design: Design) -> str:
        return f"quantile({write_response(design)}, {spec.tau:g})"

    def estimand(self, model: Model[QuantileDetails]) -> str:
        return f"the quantile {model.spec.tau:g}"

    def intervals(
        self, model: Model[QuantileDetails], rows: NewRows, eta: Floats, std_errors: Floats, critical: Floats | float
    ) -> tuple[dict[str, Floats], list[Notice]]:
        return confidence_intervals(rows, eta, std_errors, critical)

    def log_ratio_per_unit(self, design: Design) -> float:
        return log_of_response_base(design)

    def own_scores(self, model: Model[QuantileDetails], scored: ScoredRows) -> OwnScores:
        residuals, total = scored.y - scored.eta, float(scored.counts.sum())
        losses = {
            "quantile_loss": pinball_losses(residuals, model.spec.tau or nan),
            "share_below": residuals <= 1e-12 * np.abs(scored.y),
            "mae": np.abs(residuals),
        }
        return {name: (float(scored.counts @ own), total) for name, own in losses.items()}

    def span(self, fitted: Fitted) -> Projection:
        return span_of_design(fitted.rows)

    def improvement(self, small: Fitted, large: Fitted, largest: Model[QuantileDetails]) -> tuple[float, float]:
        return nan, nan

    def linearise(self, model: Model[QuantileDetails], block: Block) -> Linearised:
        return linear_block(
            replace(model.estimates, covariance=Covariance(1.0, None, inf)), _with_squared_weights(block)
        )

    def own_checks(self, fitted: Fitted) -> OwnChecks:
        model, rows, tau = fitted.model, fitted.each_row, fitted.model.spec.tau or nan
        x = fitted.rows.blocks.stack(lambda block: model.estimates.basis.whiten(block.x).T).T
        # If the terms are right, whether a row lies under the fit does not depend on where it is.
        sides = np.where(np.abs(rows.errors) > 1e-9 * np.abs(rows.errors).mean(), tau - (rows.errors < 0), 0)
        test = curvature_test(x, powers_of(rows.eta).T, sides, model.measures.df_residual)
        found = linearity_checks(fitted, test, "Let a term bend, as ns(x, 3) does, or add an interaction.")
        return replace(found, findings=[*found.findings, _enough_rows(model, tau)])

    def chart(self, fitted: Fitted, picture: Picture) -> Chart:
        rows, level, panels = fitted.rows, fitted.model.spec.conf_level, []
        fits = [self.fit(replace(rows, spec=replace(rows.spec, tau=tau))).estimates for tau in _TAUS_DRAWN]
        values = np.array([own.coefficients for own in fits]).T
        margins = np.array([own.std_errors * t_critical(level, own.covariance.df) for own in fits]).T
        for at in fitted.model.term_parameters or [0]:
            line = Line(_TAUS_DRAWN, values[at], (values[at] - margins[at], values[at] + margins[at]))
            panels.append(Panel("Quantile", "Estimate", [line], title=rows.design.names[at], x_mark=rows.spec.tau))
        caption = f"Bands are {100 * level:g}% intervals. A flat line means that a term shifts all quantiles alike."
        return Chart(panels, caption)


def _with_squared_weights(block: Block) -> Block:
    """A weight multiplies a row's absolute residual, as the root of a weight does in least squares."""
    return block if block.weights is None else replace(block, weights=block.weights**2)


def _covariance(x: Floats, sparsities: Floats, tau: float, df: int, rounding: float) -> Covariance:
    """Hendricks and Koenker's (1992) sandwich. A row's sparsity is one over the response's density at its quantile."""
    is_known = sparsities > 100 * rounding
    sizes, axes = np.linalg.eigh((x.T * np.where(is_known, 1 / sparsities, 0)) @ x)
    if not df or sizes[0] <= 1e-12 * sizes[-1]:
        return Covariance(nan, None, df)
    scale = 1 / float(sizes[-1])
    return Covariance(scale * sqrt(tau * (1 - tau)), axes / (sizes * scale), df)


def _null_loss(rows: Observations, tau: float) -> float:
    y, weights = rows.whole.response.y - rows.whole.offset, rows.whole.response.weights
    constant = np.quantile(y, tau, weights=weights, method="inverted_cdf") if rows.design.intercept else 0
    return float(np.sum(pinball_losses(y - constant, tau) * (1 if weights is None else weights)))


def _warnings(found: QuantileSolution, covariance: Covariance) -> list[Notice]:
    warnings = []
    if not found.is_unique:
        message = (
            "Other coefficients fit exactly as well, as any number between the middle two is a median. These lie in "
            "the midst of them, and R's are at one edge."
        )
        warnings.append(Notice(code="not_unique", message=message))
    if isnan(covariance.scale):
        message = (
            "The response has too many ties, or too few rows near this quantile, for its density to be estimated, so "
            "there are no standard errors. Use fewer terms, or a `tau` nearer 0.5."
        )
        warnings.append(Notice(code="undefined_statistic", message=message))
    return warnings


def _enough_rows(model: Model, tau: float) -> Finding:
    beyond, rank = model.measures.n * min(tau, 1 - tau), model.estimates.rank
    message = f"About {beyond:,.0f} rows lie beyond this quantile, for {rank} coefficient{'s' * (rank != 1)}."
    if beyond >= _ENOUGH_BEYOND * rank:
        return Finding(check="information", status="ok", message=message)
    message += f" With under {_ENOUGH_BEYOND} for each, the standard errors are rough."
    return concern("information", message, Remedy("Use fewer terms, or a `tau` nearer 0.5."))
