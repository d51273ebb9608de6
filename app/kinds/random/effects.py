"""Random effects as a part of the predictor."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import nan
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import sparse

from app.arrays import Floats, Mask
from app.formula.design import Design, RandomDesign
from app.formula.functions.categories import crossed_in_sql
from app.formula.references import mentioned_names
from app.formula.selection import group_labels
from app.formula.sql.text import case, literal
from app.formula.terms import crossed_parts
from app.lazy import lazy
from app.model.predictor import Contribution, GroupEffects, NewRows, SqlPart
from app.model.sql_sums import SqlSums
from app.observations.piece import piece_of
from app.settings import Limits
from app.stats.linalg.blocks import Block
from app.stats.mixed.cholesky import Equations
from app.tables.column import Column


@dataclass(frozen=True)
class BlockEffects:
    """The estimates of one block of d correlated effects, in a model of k fixed coefficients."""

    levels: tuple[str, ...]
    root: Floats  # The effects' covariance is root root'. Shape (d, d).
    modes: Floats  # (levels, d)
    columns: Floats  # Each effect's place in the model's equations. Shape (levels, d).
    sensitivities: Floats  # How far the modes fall as each of the fixed coordinates rises. Shape (levels, d, k).

    def positions(self, labels: Column) -> Floats:
        """Each row's position among the levels; NaN for any other."""
        return labels.look_up([self._positions.get(level, nan) for level in labels.levels])

    def suits(self, size: int, rank: int) -> bool:
        count, arrays = len(self.levels), (self.root, self.modes, self.columns, self.sensitivities)
        shapes = [(size, size), (count, size), (count, size), (count, size, rank)]
        is_finite = all(np.isfinite(array).all() for array in arrays)
        return (
            is_finite and size > 0 and [array.shape for array in arrays] == shapes and 0 < len(self._positions) == count
        )

    def spherical(self, z: Floats, columns: Floats, width: int) -> Any:
        """Each row's combination of one level's effects, as a sparse row over the columns of the equations."""
        starts = np.arange(0, z.size + 1, z.shape[1])
        return sparse.csr_array(((z @ self.root).ravel(), columns.ravel().astype(np.intp), starts), (len(z), width))

    def std_errors(self, equations: Equations) -> Floats:
        """The modes' standard deviations, given the fixed coefficients. Shape (levels, d)."""
        units = (np.tile(unit, (len(self.levels), 1)) for unit in np.eye(len(self.root)))
        forms = equations.factor.inverse_forms([self.spherical(z, self.columns, equations.width) for z in units])
        return np.sqrt(np.diagonal(forms, axis1=1, axis2=2))

    @lazy
    def _positions(self) -> dict[str, int]:
        return {level: at for at, level in enumerate(self.levels)}


@dataclass(frozen=True)
class Membership:
    """Some new rows, as one block of effects sees them."""

    group: str
    effects: BlockEffects
    z: Floats  # (rows, d)
    labels: Column | None  # None if the table lacks the grouping.

    @lazy
    def positions(self) -> Floats:
        return np.full(len(self.z), nan) if self.labels is None else self.effects.positions(self.labels)

    @property
    def is_known(self) -> Mask:
        return ~np.isnan(self.positions)

    def of_known(self, by_level: Floats) -> Floats:
        """Each row's entry of an array by level; zero for a row of a new group."""
        found = by_level[np.nan_to_num(self.positions).astype(np.intp)]
        found[~self.is_known] = 0
        return found

    @property
    def values(self) -> Floats:
        return np.asarray((self.z * self.of_known(self.effects.modes)).sum(axis=1))


@dataclass(frozen=True)
class RandomPart(GroupEffects):
    """A row of a new group, or of none, has effects of zero."""

    design: Design
    blocks: tuple[BlockEffects, ...]

    @property
    def most_levels(self) -> int:
        return max(len(own.levels) for own in self.blocks)

    def memberships(self, rows: NewRows) -> Iterator[Membership]:
        encoded = self.design.encode(rows.variables)
        for design, effects in self._pairs:
            node = self.design.nodes[design.group]
            is_sent = set(mentioned_names([node])) <= rows.frame.columns.keys()
            z = design.columns.matrix(encoded, slice(None), len(rows.frame))
            yield Membership(design.group, effects, z, group_labels(node, rows.scope) if is_sent else None)

    def predict(self, rows: NewRows) -> Contribution:
        return Contribution(np.sum([own.values for own in self.memberships(rows)], axis=0))

    def fitted_memberships(self, block: Block) -> Iterator[Membership]:
        piece = piece_of(block)
        for design, effects in self._pairs:
            z = design.columns.matrix(piece.encoded, block.rows, len(block.y))
            yield Membership(design.group, effects, z, piece.random_groups[design.group].take(block.rows))

    def fitted(self, block: Block) -> Floats:
        return np.asarray(np.sum([own.values for own in self.fitted_memberships(block)], axis=0))

    def redrawn(self, rows: NewRows, random: Generator) -> Floats:
        """New effects for every group, less the fitted ones. A row with no group is a group of its own."""
        change = np.zeros(len(rows.frame))
        for own in self.memberships(rows):
            count = 0 if own.labels is None else len(own.labels.levels)
            codes = np.full(len(change), nan) if own.labels is None else own.labels.values
            codes = np.where(np.isnan(codes), count + np.arange(len(change)), codes).astype(np.intp)
            drawn = random.normal(size=(count + len(change), own.z.shape[1])) @ own.effects.root.T
            change += (own.z * drawn[codes]).sum(axis=1) - own.values
        return change

    def sql(self, sums: SqlSums) -> SqlPart:
        summands = []
        for design, effects in self._pairs:
            group = crossed_in_sql(list(map(sums.writer.value, crossed_parts(self.design.nodes[design.group]))), ":")
            columns = replace(design.columns, response=self.design.response)
            own = SqlSums(columns, np.zeros(len(columns.names)), sums.writer)
            for unit, modes in zip(np.eye(len(columns.names)), effects.modes.T, strict=True):
                by_level = case(zip(map(group.has, effects.levels), map(literal, modes), strict=True), "0e0")
                summands.append(sums.writer.dialect.times(by_level, own.combination(unit)))
        return SqlPart(summands, [])

    def text(self, digits: int, limits: Limits) -> list[str]:
        return [f"random{design.text}" for design in self.design.random]

    @property
    def _pairs(self) -> Iterator[tuple[RandomDesign, BlockEffects]]:
        return zip(self.design.random, self.blocks, strict=True)
