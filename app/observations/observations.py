"""A model's rows, as its estimator sees them: blocks to pass over, wherever the table lies."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from operator import add
from typing import Self

import numpy as np

from app.engine.stream import Stream, fits_in_memory
from app.formula.design import Design
from app.lazy import lazy
from app.observations.piece import Piece
from app.observations.spec import Spec
from app.settings import Limits
from app.stats.linalg import gram
from app.stats.linalg.blocks import Blocks, block_height
from app.stats.linalg.gram import CrossProducts
from app.stats.linalg.qr import Provenance
from app.stats.moments import Range
from app.tables.column import ColumnType, Frame


@dataclass(frozen=True)
class ResponseTotals:
    """Weighted sums of the response. The totals of two pieces can be added."""

    weight: float
    total: float
    positive_total: float  # With zero for a negative response.
    values: Range
    trials: float  # Not weighted; one for a row without any.
    trials_a_row: Range

    @classmethod
    def of(cls, piece: Piece) -> Self:
        y, weights, trials = piece.response.y, piece.response.weights, piece.response.trials
        weights, trials = (np.ones(len(y)) if own is None else own for own in (weights, trials))
        sums = float(weights.sum()), float(weights @ y), float(weights @ np.maximum(y, 0))
        return cls(*sums, Range.of(y), trials.sum(), Range.of(trials))

    def __add__(self, other: "ResponseTotals") -> "ResponseTotals":
        return ResponseTotals(*map(add, vars(self).values(), vars(other).values()))


@dataclass(frozen=True)
class Observations:
    spec: Spec
    design: Design
    columns: Mapping[str, ColumnType]
    pieces: Stream[Piece]  # None is empty.
    count: int
    limits: Limits
    sum_to_zero: bool = False  # Whether each category is coded so, as type 3 tests need.
    products: CrossProducts | None = None  # The first pass may have summed these, for a kind that starts from them.

    def __len__(self) -> int:
        return self.count

    @property
    def whole(self) -> Piece:
        """All the rows. Raises unless they are in memory."""
        return self.pieces.whole()

    @property
    def is_weighted(self) -> bool:
        return self.spec.weights is not None or self.has_counts

    @property
    def has_counts(self) -> bool:
        """Whether rows stand for different numbers of observations, by their trials or their sampling weights."""
        spec, is_cbind = self.spec, self.design.nodes[self.design.response].is_call("cbind")
        return spec.sample is not None or is_cbind or (spec.is_binomial and spec.weights is not None)

    @lazy
    def blocks(self) -> Blocks:
        """The design with its response, weights and offset."""
        return self._blocks(len(self.design.names), sum_to_zero=self.sum_to_zero, is_compact=self.is_compact)

    @property
    def blocks_less_offset(self) -> Blocks:
        return self.less_offset(self.blocks)

    def less_offset(self, blocks: Blocks) -> Blocks:
        """The blocks with any offset taken from the response."""
        if not self.design.offsets:
            return blocks
        return blocks.changed(lambda block: replace(block, y=block.y - block.offset, offset=0.0))

    @property
    def is_compact(self) -> bool:
        """Whether its blocks hold their categories as codes."""
        return len(self) > gram.MANY_ROWS and self.design.is_sparse and not self.sum_to_zero

    def constant_blocks(self) -> Blocks:
        """The blocks with a column of ones in place of the design."""
        return self._blocks(1, constant_only=True)

    @lazy
    def totals(self) -> ResponseTotals:
        return self.pieces.total(ResponseTotals.of)

    @lazy
    def provenance(self) -> Provenance:
        plain, float32 = np.zeros((2, len(self.design.names)), dtype=bool)
        for at, name in self.design.plain_columns.items():
            plain[at], float32[at] = True, self.columns[name].float32
        return Provenance(plain, float32)

    def _blocks(self, width: int, **coding: bool) -> Blocks:
        builders = self.pieces.mapped(lambda piece: (len(piece), piece.builder(**coding)))
        step = block_height(width, is_compact=coding.get("is_compact", False))
        return Blocks.of_pieces(builders, len(self), width, step=step)


def in_pieces(spec: Spec, design: Design, frames: Stream[Frame], count: int, limits: Limits) -> Stream[Piece]:
    """`count` is that of the rows in all the frames."""
    pieces = frames.where(len).mapped(partial(Piece, spec, design, limits=limits))
    return pieces if pieces.fits_in_memory else replace(pieces, fits_in_memory=fits_in_memory(count))
