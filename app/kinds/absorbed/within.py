"""One weighted least-squares fit with fixed effects.

By the theorem of Frisch, Waugh and Lovell, the slopes are those of the columns with the effects taken out.
"""

from dataclasses import dataclass, replace
from math import nan, sqrt

import numpy as np

from app.arrays import Floats
from app.kinds.absorbed.effects import AbsorbedEffects, FixedEffect
from app.kinds.linear.solution import too_large
from app.kinds.standard_errors import with_sandwich
from app.model.estimates import Covariance, Estimates
from app.observations.observations import Observations
from app.observations.piece import PieceBlock
from app.schemas.base import Notice
from app.stats.linalg.absorb import Dummies
from app.stats.linalg.blocks import Block, Blocks, Rows
from app.stats.linalg.qr import PLAIN_TOLERANCE, Factorisation, Provenance, factorise
from app.stats.moments import DATA_ROUNDING, norm


@dataclass(frozen=True)
class Within:
    """One weighted least-squares fit of the slopes and the effects."""

    blocks: Blocks  # The columns after the fixed effects are subtracted.
    qr: Factorisation
    effects: list[Floats]  # For each effect: (columns + 1, levels), the last being the response's.
    slopes: Floats  # (p,) Zero for an aliased column.
    residuals: Floats
    dummies: Dummies


def fit_within(rows: Observations, y: Floats, weights: Floats | None) -> Within:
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
        raise too_large()
    dummies = Dummies([group.values.astype(np.intp) for group in rows.whole.groups], weights)
    effects = dummies.absorb(columns)
    effects[0] += means[:, None]
    rounding = DATA_ROUNDING * np.abs(means) * sqrt(len(rows)) + spreads * np.append([PLAIN_TOLERANCE] * width, 1e-11)
    explained = np.array([norm(column) for column in columns]) <= rounding
    columns[explained] = 0
    piece = rows.whole

    def build(at: Rows, _: int) -> Block:
        return PieceBlock(
            at, columns[:-1, at].T, columns[-1, at], None if weights is None else weights[at], piece=piece
        )

    blocks = Blocks.built(len(rows), width, build)
    qr = factorise(
        blocks,
        intercept=False,
        provenance=Provenance(np.ones(width, dtype=bool), np.zeros(width, dtype=bool), centred=True),
    )
    slopes = np.zeros(width)
    slopes[qr.basis.kept] = qr.basis.whitening @ qr.whitened
    residuals = columns[-1] - slopes @ columns[:-1]
    return Within(blocks, qr, effects, slopes, residuals * (norm(residuals) > rounding[-1]), dummies)


def count_coefficients(within: Within) -> tuple[int, list[Notice]]:
    """How many coefficients there are in all, and a warning if that is only a bound."""
    rank, is_exact = within.dummies.rank()
    message = (
        "With three or more absorbed effects of so many levels, only the overlap of each pair is counted. The degrees "
        "of freedom may be a little too few, and the standard errors as much too large."
    )
    rank = min(rank + within.qr.basis.rank, len(within.residuals))  # A bound may exceed the number of rows.
    return rank, [] if is_exact else [Notice(code="undefined_statistic", message=message)]


def covariance_asked_for(
    classical: Covariance, rows: Observations, within: Within, residuals: Floats, df: int
) -> Covariance:
    """The covariance that the request asks for."""
    if rows.spec.std_errors == "classical" or not within.qr.basis.rank:
        return classical
    blocks = within.blocks.changed(lambda block: replace(block, y=residuals[block.rows] / classical.scale))
    return with_sandwich(classical, rows, blocks, within.qr.basis, df)


def slopes_of(within: Within, covariance: Covariance) -> Estimates:
    basis = within.qr.basis
    coefficients = np.where(np.isin(np.arange(len(within.slopes)), basis.kept), within.slopes, nan)
    return Estimates(basis, coefficients, within.slopes[basis.kept], 0.0, within.qr.whitened, covariance)


def effects_of(rows: Observations, within: Within) -> AbsorbedEffects:
    basis, random = within.qr.basis, np.random.default_rng(0)
    # The null direction is the sum of one among the effects alone, and one that involves aliased slopes.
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
    effects = tuple(
        FixedEffect(term, group.levels, effect[-1] - within.slopes @ effect[:-1], shift - free @ effect[:-1])
        for term, group, effect, shift in zip(
            rows.design.groupings, rows.whole.groups, within.effects, shifts, strict=True
        )
    )
    return AbsorbedEffects(effects, free)
