"""Nonlinear least squares, as R's `nls`."""

from collections.abc import Callable
from dataclasses import replace
from math import inf, nan, sqrt

import numpy as np

from app.arrays import Floats
from app.engine.supervision import checkpoint
from app.errors import Problem, name_rows, quote
from app.formula.curve_values import CurveOnRows
from app.formula.curves import as_arithmetic
from app.formula.design import Design
from app.formula.references import columns_of
from app.formula.terms import Curve
from app.kinds.curvature import curvature_test, linearity_checks, powers_of
from app.kinds.curves.predictor import CurveTerms
from app.kinds.curves.starts import starting_values
from app.kinds.linear.kind import Linear
from app.kinds.linear.solution import LinearDetails, exact_fit_warnings, normal_log_likelihood
from app.kinds.standard_errors import sandwich_warnings, with_sandwich
from app.model.estimates import Covariance, Estimates
from app.model.fitted import Fitted
from app.model.kind import RESIDUAL_PICTURES, Fit, digits_needed
from app.model.linearised import Linearised
from app.model.measures import Measures
from app.model.model import Model
from app.model.predictor import Predictor
from app.model.verdicts import OwnChecks, Remedy, concern
from app.observations.accepts import Accepts
from app.observations.observations import Observations
from app.observations.piece import Piece, piece_of
from app.schemas.diagnostics import Finding
from app.schemas.fit import Question
from app.stats.influence import Influence, influence
from app.stats.linalg.blocks import Block
from app.stats.linalg.projection import Projection
from app.stats.moments import QUARTILES, norm, norms, quantiles
from app.stats.nonlinear import Squares, Stop, least_squares
from app.stats.tests.residual_tests import ResidualTest
from app.stats.tests.tails import f_p_value

_INFLATION = 1e4


class Nonlinear(Linear[LinearDetails]):
    name, title, details_type = "nonlinear", "Nonlinear regression", LinearDetails
    accepts = Accepts(
        methods=("nonlinear",),
        links={"gaussian": ("identity",)},
        std_errors=("classical", "hc0", "hc1", "hc2", "hc3", "cluster", "newey_west"),
        options=("subset", "weights", "frequency", "cluster", "time", "lags", "start"),
    )
    questions = (
        *("predict", "evaluate", "export", "sql"),
        *("test", "covariance", "compare", "diagnostics", "report", "inverse"),
    )
    residual_checks = ("normal_residuals", "independence", "influence")
    pictures = ("fit", "coefficients", *RESIDUAL_PICTURES, "leverage")

    def reason(self, model: Model[LinearDetails], question: Question) -> str:
        return (
            "A curve has parameters, and no terms. Use POST /fit/{id}/test for those, and POST /predict for its values."
        )

    def rules_out(self, model: Model[LinearDetails], question: Question) -> str | None:
        is_sandwich = question == "compare" and model.spec.std_errors != "classical"
        return "Curves are compared by their sums of squares. With a sandwich, use /test." if is_sandwich else None

    def fit(self, rows: Observations) -> Fit[LinearDetails]:
        curve, piece, n = _curve(rows.design), rows.whole, len(rows)
        if (df := n - len(curve.parameters)) < 0:
            raise Problem("too_few_rows", f"The curve has {len(curve.parameters)} parameters, and there are {n} rows.")
        rows.limits.check("max_cells", n * len(curve.parameters), "rows times parameters", "Use fewer rows.")
        checkpoint(cells=200 * n * len(curve.parameters))
        squares, starts = (
            _squares(piece, piece.response.y),
            starting_values(curve, rows.design.nodes[curve.text], piece),
        )
        _require_finite(squares.values(starts[0]), piece, curve)
        if (stop := least_squares(squares, starts)) is None or not stop.is_minimum:
            raise _not_converged(curve, stop)
        residuals, basis = squares.y - squares.values(stop.point), stop.qr.basis
        size = size if (size := norm(residuals)) > squares.rounding / 10 else 0.0
        covariance = Covariance(size / sqrt(df) if df else nan, None, df)
        if covariance.scale > 0 and rows.spec.std_errors != "classical":
            blocks = rows.blocks.changed(lambda block: _tangent(stop.point, block).for_sandwich(size / sqrt(df)))
            covariance = with_sandwich(covariance, rows, blocks, basis, df)
        estimates = Estimates(basis, stop.point, stop.point, 0.0, stop.qr.triangle @ stop.point, covariance)
        details = LinearDetails(covariance.scale, size * size, size / sqrt(n), np.zeros(0), inf)
        log_weights = 0.0 if piece.response.weights is None else float(np.log(piece.response.weights).sum())
        measures = Measures(
            n, df, quantiles(residuals, QUARTILES), normal_log_likelihood(n, size, log_weights), n - df + 1
        )
        warnings = sandwich_warnings(estimates, has_test=True) + exact_fit_warnings(covariance.scale)
        return Fit(estimates, measures, details, warnings, digits_needed(basis.condition))

    def is_consistent(self, model: Model[LinearDetails]) -> bool:
        names, node = _curve(model.design).parameters, model.design.nodes[_curve(model.design).text]
        read = {*columns_of([node], model.columns)} - {*names}
        return model.estimates.rank == len({*names}) and read == {own.name for own in model.variables}

    def parameter_names(self, model: Model[LinearDetails]) -> list[str]:
        return list(_curve(model.design).parameters)

    def coefficient_columns(self, model: Model[LinearDetails]) -> dict[str, Floats]:
        return {}

    def reading(self, model: Model[LinearDetails]) -> str:
        return f"Each estimate is a parameter of the curve {as_arithmetic(_curve(model.design).text).text}."

    def predictor(self, design: Design, estimates: Estimates, details: LinearDetails) -> Predictor:
        return Predictor(CurveTerms(design, estimates, curve=_curve(design)))

    def span(self, fitted: Fitted) -> Projection:
        """The plane that touches the model at its estimates."""
        return fitted.projection

    def contains(self, large: Fitted, small: Fitted) -> bool:
        """Whether the large curve can follow the small model's fitted values exactly."""
        squares = _squares(large.rows.whole, small.each_row.fitted)
        stop = least_squares(squares, [large.model.estimates.coefficients])
        return stop is not None and stop.qr.y_spread <= 1e-7 * norm(squares.y - squares.y.mean())

    def linearise(self, model: Model[LinearDetails], block: Block) -> Linearised:
        return _tangent(model.estimates.coefficients, block)

    def influence(
        self,
        model: Model[LinearDetails],
        rows: Linearised,
        leverage: Floats,
        norm_without: Callable[[int], float] | None,
    ) -> Influence:
        return influence(rows.residuals, leverage, model.details.sigma, model.shape, None)

    def own_checks(self, fitted: Fitted) -> OwnChecks:
        words = "Try a curve with one more parameter, or `weights` if the scatter grows with the response."
        if test := _lack_of_fit(fitted):
            found = linearity_checks(fitted, test, words, "lack_of_fit")
        else:
            rows, basis = fitted.each_row, fitted.model.estimates.basis
            x = fitted.projection.blocks.stack(lambda block: basis.rows_of(block).T).T
            powers = powers_of(rows.fitted, 4) * np.sqrt(fitted.prior_weights)
            found = linearity_checks(
                fitted, curvature_test(x, powers.T, rows.residuals, fitted.model.measures.df_residual), words
            )
        return replace(found, findings=[*found.findings, _overlap(fitted.model)])


def _curve(design: Design) -> Curve:
    assert design.curve is not None
    return design.curve


def _squares(piece: Piece, y: Floats) -> Squares:
    on_rows = CurveOnRows(_curve(piece.design), piece.scope)
    if piece.response.weights is None:
        return Squares(y, on_rows.values, on_rows.jacobian)
    roots = np.sqrt(piece.response.weights)
    return Squares(
        y * roots, lambda point: on_rows.values(point) * roots, lambda point: on_rows.jacobian(point) * roots
    )


def _tangent(parameters: Floats, block: Block) -> Linearised:
    """The block with the curve's Jacobian for its design."""
    piece = piece_of(block)
    on_rows = CurveOnRows(_curve(piece.design), replace(piece.scope, frame=piece.frame.take(block.rows)))
    fit, own = on_rows.values(parameters), replace(block, matrix=on_rows.jacobian(parameters).T)
    residuals = block.weighted(block.y - fit)
    return Linearised(own, fit, fit, block.y - fit, block.weights, residuals, residuals)


def _require_finite(values: Floats, piece: Piece, curve: Curve) -> None:
    if len(rows := piece.frame.rows[~np.isfinite(values)]):
        advice = "Change `start`, or leave such rows out." if curve.start else "Leave such rows out with `subset`."
        detail = f"At its starting values, the curve has no finite value in {name_rows(rows)}. {advice}"
        raise Problem("non_finite_value", detail, rows=rows)


def _not_converged(curve: Curve, stop: Stop | None) -> Problem:
    advice = "Fix one of them at a number, use a simpler curve, or add rows where the curve levels off."
    advice += " A `start` nearer the answer may also help." if curve.start else ""
    if stop is None:
        return Problem("not_converged", "The curve has no finite derivatives where the fit went. Send another `start`.")
    basis = stop.qr.basis
    if len(basis.aliased):
        loose, cause = [*basis.determined_by(0), basis.aliased[0]], "The data do not determine"
    else:
        moves = np.abs(basis.whitening @ stop.qr.whitened) * basis.spreads
        loose, cause = (
            list(np.flatnonzero(moves > 0.1 * moves.max())),
            "The fit stopped short of a minimum, still moving",
        )
    return Problem("not_converged", f"{cause} {quote(*(curve.parameters[at] for at in sorted(loose)))}. {advice}")


def _lack_of_fit(fitted: Fitted) -> ResidualTest | None:
    """The F test of the curve against a mean for each set of replicates; None without enough of them."""
    values = np.column_stack([fitted.frame.columns[own.name].values for own in fitted.model.variables])
    codes, rows, weights = (
        np.unique(values, axis=0, return_inverse=True)[1].ravel(),
        fitted.each_row,
        fitted.prior_weights,
    )
    means = np.bincount(codes, weights * rows.errors) / np.bincount(codes, weights)
    missed, pure = float(weights @ means[codes] ** 2), float(weights @ (rows.errors - means[codes]) ** 2)
    df1, df2 = len(means) - fitted.model.estimates.rank, len(codes) - len(means)
    if df1 < 1 or df2 < 3 or pure <= 1e-20 * missed:
        return None
    f = missed / df1 / (pure / df2)
    return ResidualTest(f, f_p_value(f, df1, df2), (missed - df1 * pure / df2) / (missed + pure), df1, df2)


def _overlap(model: Model) -> Finding:
    basis = model.estimates.basis
    factors = np.square(norms(basis.whitening, axis=1) * basis.spreads)
    if not (names := [name for name, own in zip(model.parameter_names, factors, strict=True) if own > _INFLATION]):
        return Finding(check="collinearity", status="ok", message="The data tell the parameters apart.")
    message = (
        f"A change in one of {quote(*names)} is nearly undone by the others, so each alone is poorly determined. "
        "Predictions within the range fitted are not harmed."
    )
    return concern(
        "collinearity", message, Remedy("Add rows where the curve levels off, or fix a parameter at a number.")
    )
