"""The rows of a model with instruments, factorised once for both stages and all their tests."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import hypot, inf, sqrt
from typing import Self

import numpy as np

from app.arrays import Floats, Ints
from app.engine.stream import Whole
from app.kinds.absorbed.within import Within, count_coefficients, fit_within
from app.kinds.linear.f_test import FTestResult
from app.kinds.linear.solution import factorise_rows
from app.kinds.standard_errors import with_sandwich
from app.lazy import lazy
from app.model.estimates import Covariance
from app.observations.observations import Observations
from app.schemas.base import Notice
from app.stats import sandwich
from app.stats.linalg.basis import unit_basis
from app.stats.linalg.blocks import Block, Blocks
from app.stats.linalg.qr import Factorisation, factorise_array
from app.stats.moments import norm
from app.stats.tests.tails import f_p_value
from app.stats.two_stage import Regression, TwoStages


@dataclass(frozen=True)
class Stages:
    rows: Observations
    blocks: Blocks  # The instruments, then the other columns.
    qr: Factorisation
    positions: Ints  # The model's own columns among those.
    within: Within | None  # With absorbed effects.

    @classmethod
    def of(cls, rows: Observations) -> Self:
        design, piece = rows.design, rows.whole
        others = (term for term in design.terms if term not in design.instruments)
        every = replace(design, terms=(*design.instruments, *others), instruments=())
        spans = dict(zip(every.terms, every.spans, strict=True))
        positions = np.array([*range(design.intercept), *(at for term in design.terms for at in spans[term])])
        joint = replace(rows, design=every, pieces=Whole(replace(piece, design=every)))
        if design.groupings:
            within = fit_within(joint, piece.response.y - piece.offset, piece.response.weights)
            return cls(rows, within.blocks, within.qr, positions, within)
        return cls(rows, *factorise_rows(joint, joint.blocks), positions, None)

    @lazy
    def both(self) -> TwoStages:
        design, basis = self.rows.design, self.qr.basis
        exogenous, is_listed = [term.variables for term in design.instruments], np.zeros(len(design.names), dtype=bool)
        for term, span in zip(design.terms, design.spans, strict=True):
            is_listed[span] = term.variables not in exogenous
        instruments = int(np.count_nonzero(basis.kept < len(design.first_stage.names)))
        return TwoStages(basis.coordinates[:, self.positions], self.qr.whitened, instruments, is_listed)

    @lazy
    def absorbed(self) -> tuple[int, list[Notice]]:
        """How many coefficients the absorbed effects have, and a warning if that is only a bound."""
        if self.within is None:
            return 0, []
        rank, warnings = count_coefficients(self.within)
        return rank - self.qr.basis.rank, warnings

    def df_after(self, coefficients: int) -> int:
        return max(len(self.rows) - self.absorbed[0] - coefficients, 0)

    def on_rows(self, block: Block, vector: Floats, *, plus_response: bool = False) -> Floats:
        """The block's values of a vector of coordinates."""
        values = self.qr.basis.centre(block.matrix) @ (self.qr.basis.whitening @ vector)
        return np.asarray(values + (block.y - self.qr.y_center) if plus_response else values)

    def covariance(self, classical: Covariance, directions: Floats, residuals: Callable[[Block], Floats]) -> Covariance:
        """The covariance that the request asks for, of a regression on these orthonormal directions."""
        if self.rows.spec.std_errors == "classical" or not classical.scale > 0:
            return classical

        def for_sandwich(block: Block) -> Block:
            return replace(
                block, matrix=self.qr.basis.whiten(block.x) @ directions, y=residuals(block) / classical.scale
            )

        basis = unit_basis(directions.shape[1])
        return with_sandwich(classical, self.rows, self.blocks.changed(for_sandwich), basis, int(classical.df))

    def f_test(self, regression: Regression) -> FTestResult | None:
        """The test of the regression's last columns, by the request's kind of errors."""
        found = factorise_array(regression.columns, regression.target)
        basis, first = found.basis, int(np.count_nonzero(found.basis.kept < regression.untested))
        df1, df2 = basis.rank - first, self.df_after(basis.rank)
        if not (df1 and df2):
            return None
        size = hypot(found.remainder, self.qr.remainder * regression.is_response)
        if size <= 1e-9 * norm(regression.target):
            return None if regression.is_response else FTestResult(inf, df1, df2, 0.0)
        directions = regression.columns[:, basis.kept] @ basis.whitening
        vector = regression.target * (not regression.is_response) - directions @ found.whitened
        residuals = partial(self.on_rows, vector=vector, plus_response=regression.is_response)
        covariance = self.covariance(Covariance(size / sqrt(df2), None, df2), directions, residuals)
        root = np.eye(basis.rank) if covariance.root is None else covariance.root
        f = sandwich.wald(found.whitened[first:] / covariance.scale, root[first:]) / df1
        return FTestResult(f, df1, int(covariance.df), f_p_value(f, df1, covariance.df))
