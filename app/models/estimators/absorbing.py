"""Least squares and Poisson with absorbed effects, as `fixest`.

By the theorem of Frisch, Waugh and Lovell, the slopes are those of the columns with the effects taken out.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import inf, nan, sqrt

import numpy as np

from app.arrays import Floats
from app.engine.stream import Whole
from app.errors import Problem, name_rows
from app.models.estimates import AbsorbedEffect, Covariance, Estimates
from app.models.estimators.estimator import Estimator, Fit
from app.models.estimators.generalised import not_converged
from app.models.estimators.least_squares import f_test
from app.models.estimators.likelihood import measure_likelihood
from app.models.estimators.linear import no_residual_df, normal_log_likelihood, too_large
from app.models.families import family_of
from app.models.linearised import Linearised, generalised_block
from app.models.model import Measures, Model
from app.models.observations import Observations
from app.models.standard_errors import with_sandwich
from app.schemas.base import Notice
from app.stats.absorb import Dummies
from app.stats.blocks import Block, Blocks, Rows
from app.stats.glm.irls import NotConverged
from app.stats.influence import Influence
from app.stats.moments import DATA_ROUNDING, QUARTILES, Moments, norm, quantiles
from app.stats.qr import PLAIN_TOLERANCE, Factorisation, Provenance, factorise

_MOST_STEPS, _MOST_HALVINGS = 100, 40


@dataclass(frozen=True)
class _Within:
    """One weighted least-squares fit of the slopes and the effects."""

    blocks: Blocks  # Of the columns with the effects taken out.
    qr: Factorisation
    effects: list[Floats]  # For each effect: (columns + 1, levels), the last being the response's.
    slopes: Floats  # (p,) Zero for an aliased column.
    residuals: Floats
    dummies: Dummies


class Absorbing(Estimator):
    has_tests = True

    def fit(self, rows: Observations) -> Fit:
        try:
            return _least_squares(rows) if rows.spec.is_linear else _poisson(rows)
        except NotConverged:
            raise not_converged(rows) from None
        except OverflowError:
            raise too_large() from None

    def influence(
        self, model: Model, rows: Linearised, leverage: Floats, norm_without: Callable[[int], float] | None
    ) -> Influence:
        raise Problem("not_supported", "Absorbed effects hide each row's leverage.")


def _within(rows: Observations, y: Floats, weights: Floats | None) -> _Within:
    """A column that the effects all but explain becomes zero, and so is aliased."""
    width, columns = rows.blocks.width, np.empty((rows.blocks.width + 1, len(rows)))

    def fill(block: Block) -> None:
        columns[:-1, block.rows] = block.x.T

    list(rows.blocks.map(fill))
    columns[-1] = y
    means = columns.mean(axis=1)
    columns -= means[:, None]
    spreads = np.array([norm(column) for column in columns])
    if not np.isfinite(spreads).all():
        raise OverflowError
    dummies = Dummies([group.values.astype(np.intp) for group in rows.whole.groups], weights)
    effects = dummies.absorb(columns)
    effects[0] += means[:, None]
    rounding = DATA_ROUNDING * np.abs(means) * sqrt(len(rows)) + spreads * np.append([PLAIN_TOLERANCE] * width, 1e-11)
    explained = np.array([norm(column) for column in columns]) <= rounding
    columns[explained] = 0
    piece = rows.whole

    def build(at: Rows, _: int) -> Block:
        return Block(at, columns[:-1, at].T, columns[-1, at], None if weights is None else weights[at], 0.0, piece)

    blocks = Blocks.built(len(rows), width, build)
    qr = factorise(
        blocks,
        intercept=False,
        provenance=Provenance(np.ones(width, dtype=bool), np.zeros(width, dtype=bool), centred=True),
    )
    slopes = np.zeros(width)
    slopes[qr.basis.kept] = qr.basis.whitening @ qr.effects
    residuals = columns[-1] - slopes @ columns[:-1]
    return _Within(blocks, qr, effects, slopes, residuals * (norm(residuals) > rounding[-1]), dummies)


def _least_squares(rows: Observations) -> Fit:
    y, weights, n = rows.whole.response.y - rows.whole.offset, rows.whole.response.weights, len(rows)
    within, roots = _within(rows, y, weights), 1.0 if weights is None else np.sqrt(weights)
    rank, warnings = _rank(within)
    df, weighted = n - rank, within.residuals * roots
    size, total = norm(weighted), float(Moments.of(y, weights).size) or nan
    covariance = Covariance(size / sqrt(df) if df > 0 else nan, None, df)
    if covariance.scale > 0:
        covariance = _settled(covariance, rows, within, within.residuals, df)
    else:
        message = "The terms and the absorbed effects give the response exactly, so there is no error to test against."
        warnings.append(Notice(code="perfect_fit", message=message) if df > 0 else no_residual_df())
    measures = Measures(
        n,
        df,
        quantiles(weighted, QUARTILES),
        np.full(len(within.slopes), nan),
        log_likelihood=normal_log_likelihood(n, size, 2 * float(np.sum(np.log(roots)))),
        parameters=rank + 1,
        sigma=covariance.scale,
        rss=size * size,
        rmse=size / sqrt(n),
        r_squared=1 - (size / total) ** 2,
        adj_r_squared=1 - (size / total) ** 2 * (n - 1) / (df or nan),
        within_r_squared=1 - (size / (within.qr.y_spread or nan)) ** 2,
        f_test=f_test(within.qr.effects, norm(within.qr.effects), covariance, intercept=False),
    )
    return Fit(_estimates(rows, within, covariance), measures, warnings)


def _poisson(rows: Observations) -> Fit:
    family, y, prior = family_of(rows.spec.family, rows.spec.link), rows.whole.response.y, rows.whole.response.weights
    eta, deviance, gain = family.starting_eta(y, rows.totals.total / rows.totals.weight, len(y)), inf, inf
    for iteration in range(1, _MOST_STEPS):
        mean = family.link.at(eta)
        weights, working = family.working_weights(mean, prior), family.working_residuals(y, mean)
        within = _within(rows, eta - rows.whole.offset + working, weights)
        step = working - within.residuals
        gain, last_gain, unit = float(weights @ step**2), gain, min(1, float(weights.mean()))
        # As in any Poisson fit, steps that only creep are those of separated rows.
        if iteration > 1 and gain < (1e-8 if gain > last_gain / 10 else 1e-16) * unit + 1e-21 * (weights @ eta**2):
            break
        for _ in range(_MOST_HALVINGS):
            if (found := family.deviance(y, family.link.at(eta + step), prior)) <= deviance * (1 + 1e-9) + 1e-9:
                break
            step /= 2
        eta, deviance = eta + step, found
    else:
        raise NotConverged
    if (separated := (y == 0) & (step < -0.1)).any():
        numbers = rows.whole.frame.rows[separated]
        detail = (
            f"The terms and the absorbed effects foretell the zeros in {name_rows(numbers)} exactly, so an estimate "
            "is infinite. Leave those rows out with `subset`, or drop the term that singles them out."
        )
        raise Problem("separation", detail, rows=numbers)
    mean, (rank, warnings) = family.link.at(eta + step), _rank(within)
    exposure = np.exp(np.zeros(len(y)) + rows.whole.offset)
    null = family.link.at(np.log(exposure * np.average(y, weights=prior) / np.average(exposure, weights=prior)))
    whole = Block(slice(None), np.empty((len(y), 0)), y, prior, 0.0, rows.whole)
    linearised = Whole(generalised_block(family, whole, eta + step))
    measures, doubts = measure_likelihood(rows, family, linearised, rank, family.deviance(y, null, prior))
    df = measures.df_residual
    covariance = Covariance(sqrt(measures.dispersion), None, df if family.estimates_dispersion else inf)
    if covariance.scale > 0:
        covariance = _settled(covariance, rows, within, family.working_residuals(y, mean), df)
    measures = replace(measures, iterations=iteration, lr_test=None)
    return Fit(_estimates(rows, within, covariance), measures, warnings + doubts)


def _rank(within: _Within) -> tuple[int, list[Notice]]:
    """How many coefficients there are in all, and a warning if that is only a bound."""
    rank, is_exact = within.dummies.rank()
    message = (
        "With three or more absorbed effects of so many levels, only the overlap of each pair is counted. The degrees "
        "of freedom may be a little too few, and the standard errors as much too large."
    )
    rank = min(rank + within.qr.basis.rank, len(within.residuals))  # A bound may exceed the number of rows.
    return rank, [] if is_exact else [Notice(code="undefined_statistic", message=message)]


def _settled(classical: Covariance, rows: Observations, within: _Within, residuals: Floats, df: int) -> Covariance:
    """The covariance that the request asks for."""
    if rows.spec.std_errors == "classical" or not within.qr.basis.rank:
        return classical
    blocks = within.blocks.changed(lambda block: replace(block, y=residuals[block.rows] / classical.scale))
    return with_sandwich(classical, rows, blocks, within.qr.basis, df)


def _estimates(rows: Observations, within: _Within, covariance: Covariance) -> Estimates:
    basis, random = within.qr.basis, np.random.default_rng(0)
    # Two random changes that alter no row fitted: one among the effects alone, and one that involves aliased slopes.
    shifts = [random.normal(size=len(group.levels)) for group in rows.whole.groups]
    if len(shifts) > 1:
        shifted = np.sum([shift[codes] for shift, codes in zip(shifts, within.dummies.codes, strict=True)], axis=0)
        shifts = [shift - found[0] for shift, found in zip(shifts, within.dummies.absorb(shifted[None]), strict=True)]
    else:
        shifts[0][:] = 0
    free = np.zeros(len(within.slopes))
    sizes = np.sum([np.abs(effect[basis.aliased]).max(axis=1) for effect in within.effects], axis=0)
    free[basis.aliased] = random.uniform(1, 2, len(sizes)) / np.where(sizes > 0, sizes, 1)
    free[basis.kept] = -basis.whitening @ basis.dependencies @ free[basis.aliased]
    absorbed = tuple(
        AbsorbedEffect(term, group.levels, effect[-1] - within.slopes @ effect[:-1], shift - free @ effect[:-1])
        for term, group, effect, shift in zip(
            rows.design.absorbed, rows.whole.groups, within.effects, shifts, strict=True
        )
    )
    coefficients = np.where(np.isin(np.arange(len(free)), basis.kept), within.slopes, nan)
    kept = within.slopes[basis.kept]
    return Estimates(basis, coefficients, kept, 0.0, within.qr.effects, covariance, inf, 0.0, (), absorbed, free)
