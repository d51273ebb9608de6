"""The checks and the picture of a model with absorbed effects, which work on the columns within the effects."""

from dataclasses import replace
from math import sqrt

import numpy as np

from app.arrays import Floats
from app.kinds.absorbed.within import Within, fit_within
from app.kinds.curvature import curvature_test, linearity_checks, powers_of
from app.model.fitted import Fitted
from app.model.verdicts import OwnChecks, Remedy, concern, not_available
from app.numerals import show
from app.observations.advice import refit
from app.schemas.diagnostics import Finding
from app.spelling import option
from app.stats.grouped import sums_by_code
from app.stats.moments import norms

_FEWEST_CLUSTERS = 10


def within_the_effects(fitted: Fitted) -> Within:
    """The working residuals and the columns, under the working weights."""
    own = fitted.each_row.for_sandwich(1.0)
    return fit_within(fitted.rows, own.y, own.weights)


def check_within(fitted: Fitted) -> OwnChecks:
    model, rows, within = fitted.model, fitted.each_row, within_the_effects(fitted)
    if not fitted.has_testable_residuals:
        return linearity_checks(fitted, None, "")
    x = within.blocks.stack(lambda block: within.qr.basis.rows_of(block).T).T
    powers = powers_of(fitted.rows.blocks.stack(lambda block: model.estimates.linear_predictor(block.matrix)))
    sizes = norms(powers, axis=1)
    within.dummies.absorb(powers)
    powers[norms(powers, axis=1) < 1e-6 * sizes] = 0
    roots = 1.0 if rows.weights is None else np.sqrt(rows.weights)
    test = curvature_test(x, (powers * roots).T, rows.residuals, model.measures.df_residual)
    found = linearity_checks(fitted, test, "Let a term bend, as ns(x, 3) does, or add an interaction.")
    return replace(found, findings=[*found.findings, _independence(fitted, within, x)])


def _independence(fitted: Fitted, within: Within, x: Floats) -> Finding:
    """Compares the model's standard errors with those clustered by its first effect."""
    model, groups, text = fitted.model, fitted.rows.whole.groups[0], fitted.model.design.groupings[0]
    count, basis = len(groups.levels), within.qr.basis
    if model.spec.std_errors in ("cluster", "newey_west"):
        return Finding(check="independence", status="ok", message="The standard errors allow for related rows.")
    if count < _FEWEST_CLUSTERS or not basis.rank:
        return not_available("independence", fitted, f"{text} has too few levels to show whether its rows are related.")
    scores = sums_by_code(fitted.rows.whole.group_codes, x, count, fitted.each_row.residuals)
    ratios = norms(scores @ basis.whitening.T, axis=0) / model.estimates.std_errors[basis.kept]
    ratio = float(np.nan_to_num(ratios).max())
    found = f"Standard errors clustered by {text} are up to {show(ratio, 2)} times the model's"
    if ratio < 1.1 + 3 / sqrt(2 * count):  # The second term is three standard errors of such a ratio.
        return Finding(check="independence", status="ok", message=f"{found}, which is no sign of related rows.")
    ways = [refit(model.spec, f"Cluster the errors by {text}", cluster=text)]
    remedy = Remedy(f"Send {option('cluster', text)}.", ways)
    return concern("independence", f"{found}, so its rows are related, or differ in spread.", remedy)
