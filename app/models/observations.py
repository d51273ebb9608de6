"""A model's rows, as its estimator sees them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from app.arrays import Floats, Ints, Mask
from app.engine.supervision import checkpoint
from app.errors import Problem, name_rows, quote
from app.formula.design import Design
from app.formula.evaluate import Scope
from app.formula.selection import column_or_expression, group_labels
from app.formula.syntax import Node
from app.formula.terms import summands
from app.lazy import lazy
from app.models.model import Spec
from app.models.response import Response, read_response
from app.settings import Limits
from app.stats.blocks import Block, Blocks, Rows
from app.stats.qr import Provenance
from app.tables.column import Column, Frame


@dataclass(frozen=True)
class Observations:
    spec: Spec
    design: Design
    frame: Frame  # The rows used.
    variables: dict[str, Column]  # The design's, and its response.
    limits: Limits
    known_groups: list[Column] | None = None  # If `groups` have been found already.
    sum_to_zero: bool = False  # Whether each category is coded so, as type 3 tests need.

    def __len__(self) -> int:
        return len(self.frame)

    @lazy
    def response(self) -> Response:
        text, node = self.design.response, self.spec.weights_node(self.frame.columns)
        weights = None if node is None else weights_of(node, self._scope)
        return read_response(self.spec, self.design.nodes[text], self.variables[text], weights, self.frame.rows)

    @property
    def y(self) -> Floats:
        return self.response.y

    @property
    def weights(self) -> Floats | None:
        return self.response.weights

    @lazy
    def clusters(self) -> list[Column]:
        """Each row's cluster, in each way that the rows are clustered."""
        if self.spec.cluster is None:
            return []
        node = column_or_expression(self.frame.columns.__contains__, self.spec.cluster, None)
        known = dict(zip(self.design.absorbed, self.groups, strict=True))
        return [known.get(way.text) or group_labels(way, self._scope) for way in summands(node)]

    @lazy
    def groups(self) -> list[Column]:
        """Each row's level of each absorbed effect."""
        return self.known_groups or [
            group_labels(self.design.nodes[text], self._scope) for text in self.design.absorbed
        ]

    @property
    def _scope(self) -> Scope:
        return Scope(self.frame, self.design.learnt, self.limits)

    @lazy
    def root_weights(self) -> Floats | None:
        return None if self.weights is None else np.sqrt(self.weights)

    @lazy
    def offset(self) -> Floats | float:
        return self.design.offset(self.variables)

    @lazy
    def blocks(self) -> Blocks:
        """The design with its response, weights and offset."""
        design, encoded, sum_to_zero = self.design, self.design.encode(self.variables), self.sum_to_zero
        return self.with_design(len(design.names), partial(design.matrix, encoded, sum_to_zero=sum_to_zero))

    def with_design(self, width: int, matrix: Callable[[Rows, int], Floats]) -> Blocks:
        """The blocks must not refer to `self`, or the rows would stay in memory until a cycle was collected."""
        y, weights, offset = self.y, self.weights, self.offset

        def build(rows: Rows, count: int) -> Block:
            own_offset = offset[rows] if isinstance(offset, np.ndarray) else offset
            return Block(rows, matrix(rows, count), y[rows], None if weights is None else weights[rows], own_offset)

        return Blocks(len(y), width, build)

    @lazy
    def provenance(self) -> Provenance:
        plain, float32 = np.zeros((2, len(self.design.names)), dtype=bool)
        for at, name in self.design.plain_columns.items():
            plain[at], float32[at] = True, self.frame.columns[name].float32
        return Provenance(plain, float32)

    @lazy
    def time_order(self) -> Ints | None:
        """The rows from earliest to latest; None if that is their own order. Ties keep theirs."""
        if self.spec.time is None:
            return None
        times = self.frame.columns[self.spec.time].values
        return None if (times[1:] >= times[:-1]).all() else np.argsort(times, kind="stable")

    def weights_without(self, left_out: Mask) -> Floats:
        """The rows' weights, with zero for these."""
        return np.where(left_out, 0.0, 1.0 if self.weights is None else self.weights)

    def weighted(self, values: Floats) -> Floats:
        """The values times the roots of the rows' weights."""
        return values if self.root_weights is None else values * self.root_weights


def weights_of(node: Node, scope: Scope) -> Floats:
    """Each row's weight, which is not negative."""
    name = node.value if node.kind == "name" else node.text
    if (weights := scope.variable(node).numbers(name)).ndim > 1:
        raise node.refuse("the weights must be one column.")
    _check_weights(name, weights, scope.frame.rows)
    return weights


def repeats(name: str, frame: Frame, limits: Limits) -> Ints:
    """Each row's position, as often as the column `name` counts it; once where that is missing."""
    counts = np.nan_to_num(frame.columns[name].numbers(name), nan=1)
    _check_weights(name, counts, frame.rows)
    if len(broken := frame.rows[counts % 1 > 0]):
        detail = f"The counts in {quote(name)} are not whole in {name_rows(broken)}. For precisions, send `weights`."
        raise Problem("invalid_weights", detail, column=name, rows=broken)
    cells = int(min(counts.sum(), 1e30)) * len(frame.columns)
    limits.check("max_cells", cells, "cells in the rows repeated", "Send so many as `weights`, or in cbind(yes, no).")
    checkpoint(cells=cells)
    return np.repeat(np.arange(len(counts)), counts.astype(np.intp))


def _check_weights(name: str, weights: Floats, rows: Ints) -> None:
    if len(negative := rows[weights < 0]):
        detail = f"The weights in {quote(name)} are negative in {name_rows(negative)}. Use zero to leave a row out."
        raise Problem("invalid_weights", detail, column=name, rows=negative)
