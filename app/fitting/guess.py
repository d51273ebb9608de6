"""Saving a pass over a large table, by guessing the design from its first piece.

The first pass then sums that design's cross-products too. They are used only if the design turns out to be the same,
as it does unless a later piece has a new level.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.arrays import Floats
from app.engine.stream import Whole
from app.errors import Problem
from app.fitting.plan import Plan
from app.fitting.settling import settle_spec
from app.formula.design import Design
from app.formula.evaluate import Scope
from app.formula.learning import learn_design
from app.observations.observations import Observations
from app.observations.piece import Piece
from app.observations.spec import Spec
from app.settings import Limits
from app.stats.linalg.gram import CrossProducts, center_of, centred_products
from app.tables.column import Frame


@dataclass(frozen=True)
class Guess:
    spec: Spec
    design: Design
    limits: Limits
    center: Floats

    @classmethod
    def of(cls, plan: Plan, first: Scope) -> Self | None:
        """The guess from the first rows; None if they give no design. The fit itself will then say why."""
        try:
            spec, design = settle_spec(plan, first.frame, []), learn_design(plan.terms, first)[0]
            block = _alone(Piece(spec, design, first.frame, first.limits)).blocks_less_offset.first()
        except Problem:
            return None
        return cls(spec, design, first.limits, center_of(block, intercept=design.intercept))

    def products(self, frame: Frame) -> Floats | float:
        """These rows' share of the cross-products; NaN if the design does not suit them."""
        if not len(frame):
            return 0.0
        piece = Piece(self.spec, self.design, frame, self.limits)
        try:
            if any(own.levels and np.isnan(piece.encoded[text]).any() for text, own in self.design.factors.items()):
                return np.nan
            return _alone(piece).blocks_less_offset.total(lambda block: centred_products(self.center, block))
        except Problem:
            return np.nan

    def confirmed(self, design: Design, products: Floats) -> CrossProducts | None:
        """The sum of all the rows' products, if this is the design that was guessed."""
        # What the terms learnt ahead is shared by both designs, and so is the same object.
        same_learning = design.learnt.keys() == self.design.learnt.keys() and all(
            state is self.design.learnt[text] for text, state in design.learnt.items()
        )
        is_right = same_learning and design.terms == self.design.terms and np.isfinite(products).all()
        return CrossProducts(self.center, products) if is_right else None


def _alone(piece: Piece) -> Observations:
    return Observations(piece.spec, piece.design, {}, Whole(piece), len(piece), piece.limits)
