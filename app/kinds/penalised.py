"""The lasso, ridge and the elastic net, as `glmnet` and `cv.glmnet`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from math import nan
from typing import Any

import numpy as np

from app.arrays import Floats, Ints
from app.engine.supervision import checkpoint
from app.engine.threads import map_partitions
from app.errors import Problem, invalid_field
from app.formula.design import Design
from app.formula.selection import column_or_expression
from app.kinds.linear.kind import smearing_of
from app.kinds.linear.solution import too_large
from app.model.charts import Chart, Line, Panel
from app.model.contrasts import records
from app.model.equation import write_left_side
from app.model.estimates import NO_COVARIANCE, estimates_in
from app.model.fitted import Fitted
from app.model.kind import Fit, Kind, only_the_fit
from app.model.linearised import Linearised, generalised_block
from app.model.measures import Measures
from app.model.model import Model
from app.model.predictor import NewRows
from app.model.units import Smearing
from app.model.verdicts import OwnChecks, Remedy, concern
from app.numerals import show
from app.observations.accepts import Accepts
from app.observations.families import family_of
from app.observations.folds import Folds, default_scheme, folds_by, make_folds
from app.observations.observations import Observations
from app.observations.spec import Spec
from app.schemas.base import Notice
from app.schemas.diagnostics import Finding
from app.schemas.fit import FOLD_FIELDS, Picture, Question
from app.schemas.summary import Summary
from app.stats.likelihood.newton import NotConverged
from app.stats.linalg.basis import unit_basis
from app.stats.linalg.blocks import Block
from app.stats.moments import QUARTILES, quantiles
from app.stats.penalised.gaussian import PenalisedGaussian
from app.stats.penalised.logistic import PenalisedLogistic
from app.stats.penalised.path import NO_ROWS, Penalised

_SEED = 1
_ALPHAS = {"lasso": 1.0, "ridge": 0.0, "elastic_net": 0.5}
_NO_INFERENCE = (
    "The penalty shrinks the coefficients, and may choose among them, so the usual standard errors, tests and "
    "intervals would be wrong."
)


@dataclass(frozen=True)
class PenalisedDetails:
    penalty: float
    alpha: float
    explained: float
    lambdas: Floats  # This and the rest are for each step of the path.
    slopes: Floats  # Each is for a standard deviation of its column.
    cv_errors: Floats
    cv_std_errors: Floats


class PenalisedRegression(Kind[PenalisedDetails]):
    name, title, details_type = "penalised", "Penalised regression", PenalisedDetails
    accepts = Accepts(
        methods=("lasso", "ridge", "elastic_net"),
        links={"gaussian": ("identity",), "binomial": ("logit",)},
        std_errors=(),
        options=(
            *("subset", "weights", "frequency", "sampling_weights", "event", "cluster", "time"),
            *("alpha", "lambda", *FOLD_FIELDS),
        ),
    )
    questions = ("predict", "evaluate", "export", "sql", "diagnostics", "report")
    pictures = ("fit", "coefficients", "path", "cross-validation")

    def reason(self, model: Model[PenalisedDetails], question: Question) -> str:
        return f"{_NO_INFERENCE} Judge it by POST /fit/cross-validate."

    def fit(self, rows: Observations) -> Fit[PenalisedDetails]:
        problem, means, spreads = _problem(rows)
        rule = rows.spec.lambda_ or "min"
        try:
            lambdas, coefficients = problem.whole_path()
            if not lambdas[0] > 0:
                raise Problem("too_few_rows", "No term varies with the response, so there is nothing to shrink.")
            errors = np.full((2, len(lambdas)), nan)
            if isinstance(rule, str):
                errors = _cross_validated(problem, lambdas, _folds(rows))
            penalty = _chosen(lambdas, errors, rule) if isinstance(rule, str) else rule
            *_, found = problem.without(NO_ROWS).path(np.append(lambdas[lambdas > penalty][::5], penalty), exactly=True)
        except NotConverged:
            detail = (
                "The penalised fit did not converge. An outcome may be too rare for the folds, or `lambda` too small."
            )
            raise Problem("not_converged", detail) from None
        basis = replace(unit_basis(len(means)), center=means)
        estimates = estimates_in(basis, found.coefficients + 0.0, 0.0, NO_COVARIANCE)
        slopes = coefficients[:, 1:] * spreads[1:]
        details = PenalisedDetails(penalty, problem.alpha, found.explained, lambdas, slopes, *errors)
        family, eta = family_of(rows.spec.family, rows.spec.link), problem.x @ found.coefficients + problem.offset
        residuals = generalised_block(family, Block(slice(None), problem.x, problem.y, problem.weights), eta)
        df = max(len(rows) - int(np.count_nonzero(found.coefficients)), 0)
        warnings = [Notice(code="penalised", message=f"{_NO_INFERENCE} They are null.")]
        return Fit(
            estimates, Measures(len(rows), df, quantiles(residuals.deviance_residuals, QUARTILES)), details, warnings
        )

    def is_consistent(self, model: Model[PenalisedDetails]) -> bool:
        own, steps = model.details, model.details.lambdas.size
        shapes = [array.shape for array in (own.lambdas, own.cv_errors, own.cv_std_errors, own.slopes)]
        return shapes == [(steps,)] * 3 + [(steps, len(model.design.names) - 1)] and bool((own.lambdas > 0).all())

    def summary_fields(self, model: Model[PenalisedDetails]) -> dict[str, Any]:
        own, rule = model.details, model.spec.lambda_ or "min"
        steps = {"lambda": own.lambdas, "nonzero": np.count_nonzero(own.slopes, axis=1)}
        path = list(records(steps | {"cv_error": own.cv_errors, "cv_std_error": own.cv_std_errors}))
        penalty = {
            "lambda": own.penalty,
            "alpha": own.alpha,
            "rule": rule if isinstance(rule, str) else None,
            "path": path,
        }
        return {"penalty": penalty, "deviance_explained" if model.spec.is_binomial else "r_squared": own.explained}

    def text_lines(self, summary: Summary) -> Iterator[str]:
        assert summary.penalty is not None
        penalty, kept = summary.penalty, sum(row.estimate != 0 for row in summary.coefficients[1:])
        chosen = f", chosen by the rule {penalty.rule}" if penalty.rule else ""
        yield f"Lambda: {show(penalty.lambda_, 6)}{chosen}, with alpha {show(penalty.alpha)}"
        yield f"Coefficients that are not zero: {kept} of {len(summary.coefficients) - 1}"
        yield f"Share explained in the rows fitted: {show(np.fmax(summary.r_squared, summary.deviance_explained))}"

    def left_side(self, spec: Spec, design: Design) -> str:
        return write_left_side(spec, design, has_link=spec.is_binomial)

    def reading(self, model: Model[PenalisedDetails]) -> str:
        return f"{super().reading(model)} Each is shrunk toward zero, and a zero does not show that there is no effect."

    def intervals(
        self, model: Model[PenalisedDetails], rows: NewRows, eta: Floats, std_errors: Floats, critical: Floats | float
    ) -> tuple[dict[str, Floats], list[Notice]]:
        message = "A penalised fit has no standard errors, so these predictions have no intervals."
        return only_the_fit(model.family.link.inverse(eta)), [Notice(code="penalised", message=message)]

    def smearing(self, model: Model[PenalisedDetails], rows: Callable[[], Observations]) -> Smearing | None:
        return None if model.spec.is_binomial else smearing_of(model, rows)

    def linearise(self, model: Model[PenalisedDetails], block: Block) -> Linearised:
        return generalised_block(model.family, block, model.estimates.linear_predictor(block.matrix) + block.offset)

    def own_checks(self, fitted: Fitted) -> OwnChecks:
        return OwnChecks([_penalty_finding(fitted.model.details)])

    def chart(self, fitted: Fitted, picture: Picture) -> Chart:
        own, names = fitted.model.details, fitted.model.design.names[1:]
        panel = partial(Panel, "Lambda", x_mark=own.penalty, has_log_x=True)
        if picture == "cross-validation":
            line = Line(
                own.lambdas, own.cv_errors, (own.cv_errors - own.cv_std_errors, own.cv_errors + own.cv_std_errors)
            )
            loss = "Deviance" if fitted.model.spec.is_binomial else "Mean squared error"
            return Chart(
                [panel(loss, [line])], "The band is one standard error. The dashed line is the chosen penalty."
            )
        order = np.argsort(-np.abs(own.slopes).sum(axis=0), kind="stable")
        lines = [
            Line(own.lambdas, own.slopes[:, at], name=names[at] if rank < 8 else "") for rank, at in enumerate(order)
        ]
        caption = "Each coefficient is for a standard deviation of its column. The dashed line is the chosen penalty."
        return Chart([panel("Coefficient", lines[:200], y_mark=0)], caption)


def _problem(rows: Observations) -> tuple[Penalised, Floats, Floats]:
    """The problem, and the means and spreads of its columns."""
    spec, piece, design = rows.spec, rows.whole, rows.design
    if not (design.intercept and design.terms):
        raise invalid_field(
            "formula", "a penalised fit needs an intercept, which is not shrunk, and at least one term."
        )
    checkpoint(cells=1e6 + 100 * len(rows) * len(design.names))
    x, weights = np.empty((len(rows), len(design.names))), piece.response.weights
    list(rows.blocks.map(lambda block: np.copyto(x[block.rows], block.x)))
    weights = np.ones(len(rows)) if weights is None else weights
    means = np.append(0, (weights @ x)[1:] / weights.sum())
    x -= means
    spreads = np.sqrt(np.einsum("i,ij,ij->j", weights / weights.sum(), x, x))
    if not np.isfinite(spreads).all():
        raise too_large()
    x[:, spreads <= 1e-13 * np.abs(means)] = 0
    alpha, offset = _ALPHAS[spec.method] if spec.alpha is None else spec.alpha, np.zeros(len(rows)) + piece.offset
    family = PenalisedLogistic if spec.is_binomial else PenalisedGaussian
    return family(x, piece.response.y, weights, offset, alpha), means, spreads


def _folds(rows: Observations) -> Folds:
    spec, piece = rows.spec, rows.whole
    if spec.fold_by is not None:
        return folds_by(column_or_expression(piece.frame.columns.__contains__, spec.fold_by, None), piece.scope)
    if len(rows) < 4:
        raise Problem("too_few_rows", "The rows are too few to choose a penalty by. Send `lambda` as a number.")
    needs_seed = spec.seed is None and (spec.scheme or default_scheme(spec)) != "forward"
    return make_folds(rows, spec.scheme, spec.folds, _SEED if needs_seed else spec.seed)


def _cross_validated(problem: Penalised, lambdas: Floats, folds: Folds) -> Floats:
    """Each penalty's error and its standard error, which is from the folds' means unless they have under three rows."""
    members = list(folds.members.values())
    is_grouped = sum(map(len, members)) >= 3 * len(members)

    def losses(held_out: Ints) -> tuple[Floats, Floats]:
        left_out = np.delete(np.arange(len(problem.y)), folds.rows_to_fit(held_out))
        found, weights = problem.held_out_losses(lambdas, left_out, held_out), problem.weights[held_out]
        return ((weights @ found / weights.sum())[None], weights.sum(keepdims=True)) if is_grouped else (found, weights)

    found, weights = map(np.concatenate, zip(*map_partitions(losses, members), strict=True))
    errors = np.average(found, 0, weights)
    return np.array([errors, np.sqrt(np.average((found - errors) ** 2, 0, weights) / (len(weights) - 1 or nan))])


def _chosen(lambdas: Floats, errors: Floats, rule: str) -> float:
    best = int(errors[0].argmin())
    bound = errors[0, best] + (np.nan_to_num(errors[1, best]) if rule == "1se" else 0)
    return float(lambdas[errors[0] <= bound][0])


def _penalty_finding(own: PenalisedDetails) -> Finding:
    if np.isnan(own.cv_errors).all():
        message = "`lambda` was sent as a number, so no cross-validation checked it."
        return Finding(check="penalty", status="not_available", message=message)
    best = int(own.cv_errors.argmin())
    if own.cv_errors[0] <= own.cv_errors[best] + own.cv_std_errors[best]:
        message = "No penalty predicts better than a model with no terms, by more than a standard error."
        return concern("penalty", message, Remedy("Do not read anything into which coefficients are kept."))
    message = (
        f"The best penalty lowers the held-out error from {show(own.cv_errors[0])} to {show(own.cv_errors[best])}."
    )
    if best == len(own.lambdas) - 1:
        message += " It is the smallest that was tried, so these rows hardly need one."
    return Finding(check="penalty", status="ok", message=message)
