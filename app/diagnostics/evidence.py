"""The tests of a model's assumptions. A weighted fit is judged on its rows times the roots of their weights."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from math import nan, sqrt
from typing import Any

import numpy as np
from scipy.special import ndtri

from app.arrays import Floats
from app.diagnostics.mixed import curvature_test
from app.engine.stream import Stream, Whole
from app.kinds.generalised.overdispersion import dispersion_test
from app.model.fitted import Fitted
from app.model.linearised import Linearised
from app.model.model import Model
from app.observations.piece import Piece, piece_of, row_numbers, trials_of
from app.schemas.diagnostics import OutlierTest
from app.schemas.table import Cell
from app.stats.classification import area_under_curve, calibrate, hosmer_lemeshow
from app.stats.collinearity import inflation_factors
from app.stats.linalg.basis import Basis
from app.stats.linalg.blocks import Block, Blocks
from app.stats.moments import EPSILON, Range, norm
from app.stats.sampling import scrambled
from app.stats.sketch import Sketch
from app.stats.tests import residual_tests
from app.stats.tests.durbin_watson import durbin_watson
from app.stats.tests.residual_tests import ResidualTest
from app.stats.tests.tails import t_p_value


@dataclass(frozen=True)
class Evidence:
    shape: tuple[float, float] = (nan, nan)  # The skewness and excess kurtosis of what should be normal.
    shapiro_wilk: ResidualTest | None = None
    jarque_bera: ResidualTest | None = None
    breusch_pagan: ResidualTest | None = None
    durbin_watson: ResidualTest | None = None
    reset: ResidualTest | None = None
    outlier: OutlierTest | None = None
    dispersion: ResidualTest | None = None
    hosmer_lemeshow: ResidualTest | None = None
    auc: float = np.nan


def gather_evidence(fitted: Fitted, notable: Fitted) -> Evidence:
    """A generalised model's tests apply to Pearson's residuals, and those of normality to its quantile residuals."""
    checks = set(fitted.model.kind.residual_checks)
    if not fitted.has_testable_residuals or checks.isdisjoint({"normal_residuals", "quantile_residuals"}):
        return Evidence()
    if "random_effects" in checks:
        return _within_groups(fitted)
    if checks.isdisjoint({"reset", "link_test"}):
        return _from_residuals_alone(fitted)
    outcomes = binary_outcomes(fitted) if has_trials(fitted) else None
    auc = area_under_curve(*outcomes) if outcomes else nan
    if fitted.model.spec.sample:  # Each test would take the sampling weights for precisions.
        return Evidence(auc=auc)
    model, blocks = fitted.model, _in_time_order(fitted)
    found = replace(
        _reset_and_spread(fitted) if "reset" in model.kind.residual_checks else _link_test(fitted),
        durbin_watson=durbin_watson(blocks, model.estimates.basis) if blocks else None,
        outlier=_outlier(notable),
        dispersion=dispersion_test(fitted.rows, fitted.linearised, model.measures.df_residual),
        auc=auc,
    )
    if outcomes and is_binary(fitted):
        return replace(found, hosmer_lemeshow=hosmer_lemeshow(calibrate(*outcomes)))
    if model.family.is_quasi:
        return found
    if "normal_residuals" in model.kind.residual_checks:
        normal = fitted.projection.blocks.kept(lambda block: block.y)
    else:
        normal = fitted.linearised.kept(partial(quantile_residuals, model))
    return _with_shape(found, normal, model.measures.n)


def _from_residuals_alone(fitted: Fitted) -> Evidence:
    """For a kind whose design does not span its fitted values. The spread is tested against those values."""
    model, rows = fitted.model, fitted.each_row
    if "quantile_residuals" in model.kind.residual_checks:
        return Evidence(dispersion=dispersion_test(fitted.rows, fitted.linearised, model.measures.df_residual))
    scores = rows.residuals / model.kind.error_scale(model)
    blocks = _in_time_order(fitted) if "independence" in model.kind.residual_checks else None
    found = Evidence(
        breusch_pagan=residual_tests.spread_along(rows.fitted, scores),
        durbin_watson=durbin_watson(blocks, model.estimates.basis) if blocks else None,
        outlier=_outlier(fitted),
    )
    return _with_shape(found, Whole(scores), len(scores))


def _within_groups(fitted: Fitted) -> Evidence:
    """A mixed model's residuals are smaller in small groups, so they are standardized first."""
    found = Evidence(reset=curvature_test(fitted), outlier=_outlier(fitted))
    if "normal_residuals" not in fitted.model.kind.residual_checks:
        measures = fitted.model.measures
        return replace(
            found, dispersion=dispersion_test(fitted.rows, fitted.linearised, measures.n - measures.parameters)
        )
    scores, projection = fitted.influence.standardized, fitted.projection
    ones, squares = projection.embed(lambda block: np.array([np.ones(len(block.y)), scores[block.rows] ** 2]))
    found = replace(found, breusch_pagan=residual_tests.breusch_pagan(projection, ones, squares))
    return _with_shape(found, Whole(scores), len(scores))


def _with_shape(found: Evidence, normal: Stream[Floats], n: int) -> Evidence:
    shape = residual_tests.shape_of(normal)
    tests = residual_tests.shapiro_wilk(normal, n), residual_tests.jarque_bera(*shape, n)
    return replace(found, shape=shape, shapiro_wilk=tests[0], jarque_bera=tests[1])


def has_trials(fitted: Fitted) -> bool:
    """Whether the rows are events and non-events, singly or counted, and not mere proportions."""
    spec = fitted.model.spec
    return spec.is_binomial and (spec.event is not None or spec.weights is not None)


def is_binary(fitted: Fitted) -> bool:
    """Whether each row is a single trial."""
    return fitted.model.spec.event is not None and fitted.rows.totals.trials_a_row == Range(1, 1)


def binary_outcomes(fitted: Fitted) -> tuple[Floats, Floats, Floats]:
    """A binomial model's responses, their fitted chances, and how many trials each stands for."""
    totals, exact = fitted.rows.totals, fitted.linearised.fits_in_memory

    def sketch(own: Linearised) -> Sketch:
        weights = piece_of(own.block).response.weights
        weights = np.ones(len(own.eta)) if weights is None else weights[own.block.rows]
        return Sketch.of(own.fitted, weights * own.block.y, weights, exact=exact)

    chances, events, weights = fitted.linearised.total(sketch).points()
    # Only the plain binomial family takes its weights at their word. To the others, their unit means nothing.
    spec = fitted.model.spec
    are_counts = (spec.family, spec.std_errors) == ("binomial", "classical")
    return events / weights, chances, weights * (1 if are_counts else totals.trials / totals.weight)


def quantile_residuals(model: Model, rows: Linearised) -> Floats:
    """Normal if the family is right (Dunn and Smyth 1996). A count's is drawn within its step, always the same way."""
    block, trials, ones = rows.block, trials_of(rows.block), np.ones(len(rows.eta))
    precision = ones if trials is None else trials
    if model.family.estimates_dispersion:
        precision = (ones if block.weights is None else block.weights) / model.kind.error_scale(model) ** 2
    under, up_to = model.family.distribution.chances_below(block.y, rows.fitted, precision)
    chances = under + _draws(block) * (up_to - under)
    return np.asarray(ndtri(np.clip(chances, EPSILON, 1 - EPSILON)))


def _draws(block: Block) -> Floats:
    """A uniform number for each row and each copy of one, however the table is cut up."""
    numbers, all_numbers = row_numbers(block), piece_of(block).frame.rows
    places = np.arange(*block.rows.indices(len(all_numbers))) if isinstance(block.rows, slice) else block.rows
    return scrambled(numbers + ((places - np.searchsorted(all_numbers, numbers)) << 40))


def _reset_and_spread(fitted: Fitted) -> Evidence:
    """Ramsey's RESET and the Breusch-Pagan test. One pass over the rows serves both."""
    model, projection, estimates = fitted.model, fitted.projection, fitted.model.estimates
    first, spread = projection.blocks.first(), _explained(model)
    unit = spread / sqrt(model.measures.n) or 1
    # Where the design spans a constant, taking one off leaves the test as it is, and conditions it better.
    shift = first.weighted(estimates.linear_predictor(first.x)).mean() if projection.spans_constant() else 0
    unexplained = model.kind.error_scale(model) * sqrt(model.measures.df_residual)
    is_flat = spread <= 1e-12 * np.hypot(norm(estimates.whitened), unexplained)

    def vectors(block: Block) -> Floats:
        scaled = (block.weighted(estimates.linear_predictor(block.x)) - shift) / unit
        return np.array([block.y, scaled * scaled, scaled * scaled * scaled, np.ones(len(scaled)), block.y * block.y])

    residuals, *others = projection.embed(vectors)
    return Evidence(
        reset=None if is_flat else residual_tests.added_terms(projection, residuals, np.array(others[:2])),
        breusch_pagan=residual_tests.breusch_pagan(projection, *others[2:]),
    )


def _link_test(fitted: Fitted) -> Evidence:
    """Pregibon's test of whether the square of the linear predictor adds anything."""
    model, projection, estimates = fitted.model, fitted.projection, fitted.model.estimates
    if (spread := _explained(model)) <= 1e-9 * norm(estimates.whitened):
        return Evidence()
    unit = spread / sqrt(fitted.rows.totals.weight)
    shift = np.median(estimates.linear_predictor(projection.blocks.first().x)) if model.design.intercept else 0

    def vectors(block: Block) -> Floats:
        return np.array([block.y, block.weighted(((estimates.linear_predictor(block.x) - shift) / unit) ** 2)])

    residuals, squares = projection.embed(vectors)
    return Evidence(reset=residual_tests.added_terms(projection, residuals, squares[None]))


def _explained(model: Model) -> float:
    """The root of the regression's weighted sum of squares."""
    return norm(model.estimates.whitened[model.design.intercept :])


def _in_time_order(fitted: Fitted) -> Blocks | None:
    """The blocks in time order; None if the rows have no such order, or need sorting and are not in memory."""
    blocks, pieces, time = fitted.projection.blocks, fitted.rows.pieces, fitted.model.spec.time
    if (time or fitted.model.spec.frequency) and any(pieces.map(lambda piece: piece.repeats_a_time)):
        return None
    if time is None:
        return blocks
    if isinstance(pieces, Whole):
        return blocks.in_order(pieces.whole().time_order)

    def ends(piece: Piece) -> list[Cell]:
        column = piece.frame.columns[time]
        own = column.take(np.array([0, -1]))
        return [] if piece.time_order is not None else own.cells() if column.levels else own.values.tolist()

    found = list(pieces.map(ends))
    in_turn: list[Any] = [end for own in found for end in own]
    return (
        blocks if all(found) and in_turn == sorted(in_turn) and all(a[1] != b[0] for a, b in pairwise(found)) else None
    )


def basis_of_columns(fitted: Fitted) -> Basis:
    """The basis in which the overlap of the design's columns is judged."""
    model = fitted.model
    return model.estimates.basis if model.kind.predicts_the_mean else model.kind.span(fitted).basis


def inflation(fitted: Fitted, groups: list[list[int]]) -> list[tuple[float, int]]:
    """The generalised variance inflation factor of each group of columns, with its count of estimated columns."""
    basis = basis_of_columns(fitted)
    kept = set(basis.kept.tolist())
    groups = [[column for column in group if column in kept] for group in groups]
    position = {column: at for at, column in enumerate(column for group in groups for column in group)}
    if not position:
        return [(np.nan, 0)] * len(groups)
    centred = basis.coordinates[fitted.model.design.intercept :, list(position)]
    factors = inflation_factors(centred, [[position[column] for column in group] for group in groups])
    return list(zip(factors, map(len, groups), strict=True))


def _outlier(fitted: Fitted) -> OutlierTest | None:
    scores = fitted.influence.standardized if fitted.model.kind.is_robust else fitted.influence.studentized
    if not (tested := fitted.model.measures.n - np.count_nonzero(np.isnan(scores))) or np.isnan(scores).all():
        return None
    at = np.nanargmax(np.abs(scores))
    df = fitted.model.measures.df_residual - 1 if fitted.model.family.estimates_dispersion else np.inf
    p_value = min(1, tested * t_p_value(scores[at], df))
    return OutlierTest(row=fitted.frame.rows[at], statistic=scores[at], p_value=p_value)
