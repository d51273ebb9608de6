"""Fixed effects as a part of the predictor."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import nan

import numpy as np

from app.arrays import Floats
from app.formula.design import Design
from app.formula.sql.text import joined
from app.lazy import lazy
from app.model.predictor import Contribution, GroupEffects, NewRows, SqlPart
from app.model.sql_sums import SqlSums, value_by_level
from app.observations.piece import piece_of
from app.settings import Limits
from app.stats.linalg.blocks import Block
from app.tables.column import Column


@dataclass(frozen=True)
class FixedEffect:
    term: str
    levels: tuple[str, ...]
    values: Floats  # For each level.
    null_direction: Floats  # For each level. See `AbsorbedEffects`.

    def positions(self, labels: Column) -> Floats:
        """Each row's position among the levels; NaN for any other."""
        return labels.look_up([self._positions.get(level, nan) for level in labels.levels])

    @lazy
    def _positions(self) -> dict[str, int]:
        return {level: at for at, level in enumerate(self.levels)}


@dataclass(frozen=True)
class AbsorbedEffects(GroupEffects):
    """Fixed effects are determined only in sums. The null direction is a random change to them and to the slopes
    that alters no row fitted, so a new row is estimable if that change does not alter it either.
    """

    effects: tuple[FixedEffect, ...]
    null_slopes: Floats  # For each column of the design.

    why_not_estimable = "the rows fitted do not determine this combination of levels and values."

    @property
    def most_levels(self) -> int:
        return max(len(effect.levels) for effect in self.effects)

    def levels(self) -> Mapping[str, tuple[str, ...]]:
        return {effect.term: effect.levels for effect in self.effects}

    def positions(self, groups: Mapping[str, Column]) -> dict[str, Floats]:
        return {effect.term: effect.positions(groups[effect.term]) for effect in self.effects}

    def fitted(self, block: Block) -> Floats | float:
        pairs = zip(self.effects, piece_of(block).groups, strict=True)
        return sum((effect.values[group.values[block.rows].astype(np.intp)] for effect, group in pairs), 0.0)

    def predict(self, rows: NewRows) -> Contribution:
        total, drift = np.zeros(len(rows.frame)), rows.matrix.stack(lambda block: block.x @ self.null_slopes)
        size = np.abs(drift) + 1
        for effect in self.effects:
            at = np.nan_to_num(effect.positions(rows.variables[effect.term])).astype(np.intp)
            total, drift = total + effect.values[at], drift + effect.null_direction[at]
        return Contribution(total, std_errors=nan, estimable=np.abs(drift) < 1e-6 * size)

    def sql(self, sums: SqlSums) -> SqlPart:
        values = [value_by_level(sums, own.term, own.levels, own.values) for own in self.effects]
        if len(values) == 1 and not self.null_slopes.any():
            return SqlPart(values, [])
        slopes = sums.combination(self.null_slopes)
        drift = joined(
            "+", [slopes, *(value_by_level(sums, own.term, own.levels, own.null_direction) for own in self.effects)]
        )
        return SqlPart(values, [f"ABS({drift}) < 1e-6 * (ABS({slopes}) + 1)"])

    def text(self, digits: int, limits: Limits) -> list[str]:
        return [f"effect({effect.term})" for effect in self.effects]

    def suits(self, design: Design) -> bool:
        """Whether a fit of this design could have given these effects."""
        arrays = [(len(own.levels), array) for own in self.effects for array in (own.values, own.null_direction)]
        arrays.append((len(design.names), self.null_slopes))
        return (
            tuple(self.levels()) == design.groupings
            and len(self.effects) == len(design.groupings)
            and all(0 < len(set(effect.levels)) == len(effect.levels) for effect in self.effects)
            and all(array.shape == (size,) and np.isfinite(array).all() for size, array in arrays)
        )
