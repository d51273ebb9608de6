"""A model's rows, as its estimator sees them."""

from dataclasses import dataclass

import numpy as np

from app.arrays import Floats, Ints
from app.errors import Problem, name_rows, quote
from app.formula.design import Design
from app.formula.evaluate import Scope
from app.formula.selection import group_labels, grouping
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
    sum_to_zero: bool = False  # Whether each category is coded so, as type 3 tests need.

    def __len__(self) -> int:
        return len(self.frame)

    @lazy
    def response(self) -> Response:
        text, weights = self.design.response, None
        if self.spec.weights is not None:
            weights = self.frame.columns[self.spec.weights].values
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
        node = grouping(self.frame.columns.__contains__, self.spec.cluster, self.limits)
        return [group_labels(node, Scope(self.frame, {}, self.limits))]

    @lazy
    def root_weights(self) -> Floats | None:
        return None if self.weights is None else np.sqrt(self.weights)

    @lazy
    def offset(self) -> Floats | float:
        return self.design.offset(self.variables)

    @lazy
    def blocks(self) -> Blocks:
        """The design with its response, weights and offset."""
        design, encoded = self.design, self.design.encode(self.variables)

        def build(rows: Rows, count: int) -> Block:
            return self.block(rows, design.matrix(encoded, rows, count, sum_to_zero=self.sum_to_zero))

        return Blocks(len(self), len(design.names), build)

    def block(self, rows: Rows, x: Floats) -> Block:
        """These rows, with `x` for their design."""
        weights, offset = self.weights, self.offset
        own_offset = offset[rows] if isinstance(offset, np.ndarray) else offset
        return Block(rows, x, self.y[rows], None if weights is None else weights[rows], own_offset)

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

    def weighted(self, values: Floats) -> Floats:
        """The values times the roots of the rows' weights."""
        return values if self.root_weights is None else values * self.root_weights


def check_weights(name: str, weights: Floats, rows: Ints) -> None:
    if len(negative := rows[weights < 0]):
        detail = f"The weights in {quote(name)} are negative in {name_rows(negative)}. Use zero to leave a row out."
        raise Problem("invalid_weights", detail, column=name, rows=negative)
