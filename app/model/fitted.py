"""A model together with the rows that it was fitted to."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from math import hypot, isnan, nan

import numpy as np

from app.arrays import Floats, Mask
from app.engine.stream import Stream
from app.lazy import lazy
from app.model.linearised import Linearised
from app.model.model import Model, Nesting, Typical
from app.model.nesting import find_nestings
from app.model.variables import counted_means, typical_values
from app.model.verdicts import OwnChecks
from app.observations.observations import Observations, in_pieces
from app.observations.piece import row_numbers
from app.settings import Limits
from app.stats.influence import Influence
from app.stats.linalg.projection import Projection
from app.stats.moments import norm
from app.tables.column import Frame

_NEED_LEVERAGE = ("studentized", "cooks_distance", "dffits")


@dataclass(frozen=True)
class Fitted:
    """The rows are fetched when they are first needed, which raises if they were not kept.

    `linearised` and `projection` pass over them wherever they lie. The arrays, with one entry for each row used, need
    them in memory.
    """

    model: Model
    fetch: Callable[[], Stream[Frame]]
    limits: Limits
    part_of: "Fitted | None" = None  # If the rows are only some of the model's.

    @lazy
    def rows(self) -> Observations:
        model, frames = self.model, self.fetch()
        count = len(frames.whole()) if self.part_of else model.measures.n
        pieces = in_pieces(model.spec, model.design, frames, count, self.limits)
        return Observations(model.spec, model.design, model.columns, pieces, count, self.limits)

    @lazy
    def typical(self) -> Mapping[str, Typical]:
        """A model stored by an earlier release has to work these out, or the means among them."""
        variables, known = self.model.variables, self.model.typical
        if known is None:
            return typical_values(variables, self.frame, counted_means(variables, self.rows))
        if not any(isnan(known[own.name].mean) for own in variables if own.levels is None):
            return known
        means = counted_means(variables, self.rows)
        return {name: replace(own, mean=means[name]) if name in means else own for name, own in known.items()}

    @lazy
    def nestings(self) -> tuple[Nesting, ...]:
        """A nesting matters only if some combination of levels is absent, which leaves a column aliased."""
        model = self.model
        if model.origin.rows_kept and model.estimates.aliased and "means" in model.kind.questions:
            return find_nestings(self.rows, self.typical)
        return model.nestings

    @lazy
    def linearised(self) -> Stream[Linearised]:
        # On a cluster the model travels with each task, so it leaves behind what the task does not need.
        model = replace(self.model, warnings=(), typical=None, equation="")
        return self.rows.blocks.mapped(partial(model.kind.linearise, model))

    @lazy
    def projection(self) -> Projection:
        """The design under the working weights, with the weighted residual over the model's scale as its y."""
        model = self.model
        scale = model.kind.error_scale(model)
        scale = scale if scale > 0 else 1.0
        scaled = self.linearised.mapped(lambda own: replace(own.block, y=own.residuals / scale, weights=own.weights))
        has_constant = model.design.intercept and not (model.kind.has_working_weights or self.rows.is_weighted)
        blocks = replace(self.rows.blocks, read=scaled.read)
        return Projection(blocks, model.kind.working_basis(self, blocks), has_constant)

    @property
    def frame(self) -> Frame:
        return self.rows.whole.frame

    @property
    def observed(self) -> Floats:
        return self.rows.whole.response.y

    @property
    def prior_weights(self) -> Floats:
        weights = self.rows.whole.response.weights
        return np.ones(len(self.rows)) if weights is None else weights

    @lazy
    def each_row(self) -> Linearised:
        return Linearised.joined(self.rows.whole, self.linearised)

    @lazy
    def leverage(self) -> Floats:
        return self.model.kind.leverages(self) if self.has_leverages else np.full(len(self.rows), nan)

    @property
    def has_leverages(self) -> bool:
        return "influence" in self.model.kind.residual_checks

    @lazy
    def influence(self) -> Influence:
        if not self.has_leverages:  # The residuals can only be set against their common scale.
            standardized = self.each_row.deviance_residuals / (self.model.kind.error_scale(self.model) or nan)
            return Influence(standardized=standardized, **dict.fromkeys(_NEED_LEVERAGE, self.leverage))
        return self.model.kind.influence(self.model, self.each_row, self.leverage, self._norm_without)

    @lazy
    def row_measures(self) -> dict[str, Floats]:
        return self.model.kind.row_measures(self)

    @lazy
    def own_checks(self) -> OwnChecks:
        return self.model.kind.own_checks(self)

    @lazy
    def robust_weights(self) -> Floats | None:
        """The share of its weight that each row kept; None unless the method discounts rows."""
        kind = self.model.kind
        return kind.robust_weights(self.model, self.each_row.residuals) if kind.is_robust else None

    @property
    def set_aside(self) -> Mask:
        """The rows to which a robust fit gives under half weight."""
        return np.zeros(len(self.frame), dtype=bool) if self.robust_weights is None else self.robust_weights < 0.5

    @property
    def has_residuals(self) -> bool:
        return self.model.kind.has_residuals(self.model)

    @property
    def has_testable_residuals(self) -> bool:
        """Whether tests apply. With one degree of freedom, the design alone fixes the residuals' pattern."""
        return self.has_residuals and self.model.measures.df_residual >= 2

    def _norm_without(self, at: int) -> float:
        """The norm of the weighted residuals of least squares without this row; zero if they are mere rounding."""
        basis, number = self.model.estimates.basis, self.frame.rows[at]
        row = basis.rows_of(self.rows.whole.builder()(np.array([at]), 1)).ravel()
        shift = row * (self.each_row.residuals[at] / (1 - self.leverage[at]))

        def others(own: Linearised) -> float:
            return norm((own.residuals + basis.rows_of(own.block) @ shift)[row_numbers(own.block) != number])

        size = (self.part_of or self).linearised.reduce(others, hypot)
        return size if size > self.model.estimates.noise else 0.0
