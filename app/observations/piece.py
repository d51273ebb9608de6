"""Some of a model's rows, in memory. Those of an uploaded table are all one piece."""

from dataclasses import dataclass

import numpy as np

from app.arrays import Floats, Ints
from app.formula.design import Design
from app.formula.evaluate import Scope
from app.formula.selection import column_or_expression, group_labels
from app.formula.terms import summands
from app.lazy import lazy
from app.observations.response import Response, read_response
from app.observations.sampling import as_grouping, strata_of
from app.observations.spec import Spec
from app.observations.weights import weights_of
from app.settings import Limits
from app.stats.grouped import Grouping
from app.stats.linalg.blocks import Block, Builder, Rows
from app.stats.linalg.compact import Matrix
from app.tables.column import Column, Frame


@dataclass(frozen=True)
class Piece:
    spec: Spec
    design: Design
    frame: Frame
    limits: Limits
    # If these have been found already:
    known_variables: dict[str, Column] | None = None
    known_groups: list[Column] | None = None

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def scope(self) -> Scope:
        return Scope(self.frame, self.design.learnt, self.limits)

    @lazy
    def variables(self) -> dict[str, Column]:
        """The design's, and its response."""
        design = self.design
        texts = (design.response, *design.factors, *design.offsets)
        return self.known_variables or {text: self.scope.variable(design.nodes[text]) for text in texts}

    @lazy
    def response(self) -> Response:
        spec, text, columns = self.spec, self.design.response, self.frame.columns
        weights, sampling_weights = (
            None if node is None else weights_of(node, self.scope)
            for node in (spec.weights_node(columns), spec.sampling_weights_node(columns))
        )
        node, column = self.design.nodes[text], self.variables[text]
        return read_response(spec, node, column, self.frame.rows, weights, sampling_weights)

    @lazy
    def offset(self) -> Floats | float:
        return self.design.offset(self.variables)

    @lazy
    def encoded(self) -> dict[str, Floats]:
        return self.design.encode(self.variables)

    @lazy
    def groups(self) -> list[Column]:
        """Each row's level of each absorbed effect."""
        return self.known_groups or [
            group_labels(self.design.nodes[text], self.scope) for text in self.design.groupings
        ]

    @lazy
    def group_codes(self) -> Ints:
        """Each row's stratum or matched set, from 0. Without a grouping, all rows have the same."""
        return self.groups[0].values.astype(np.intp) if self.groups else np.zeros(len(self), np.intp)

    @lazy
    def random_groups(self) -> dict[str, Column]:
        """Each row's level of each random term's grouping."""
        return {own.group: group_labels(self.design.nodes[own.group], self.scope) for own in self.design.random}

    @lazy
    def clusters(self) -> list[Grouping]:
        """One grouping for each way that the rows are clustered."""
        node = column_or_expression(self.frame.columns.__contains__, self.spec.cluster or "", None)
        known = dict(zip(self.design.groupings, self.groups, strict=True))
        return [as_grouping(known.get(way.text) or group_labels(way, self.scope)) for way in summands(node)]

    @lazy
    def strata(self) -> Grouping:
        text = self.spec.strata
        node = None if text is None else column_or_expression(self.frame.columns.__contains__, text, None)
        return strata_of(node, self.scope)

    @property
    def repeats_a_time(self) -> bool:
        """Whether two rows share a time, and so have no order. The copies of a row with a `frequency` do."""
        times = self.frame.rows if self.spec.time is None else self.frame.columns[self.spec.time].values
        return not np.diff(times if self.time_order is None else times[self.time_order]).all()

    @lazy
    def time_order(self) -> Ints | None:
        """The rows from earliest to latest; None if that is their own order. Ties keep theirs."""
        if self.spec.time is None:
            return None
        times = self.frame.columns[self.spec.time].values
        return None if (times[1:] >= times[:-1]).all() else np.argsort(times, kind="stable")

    def builder(self, *, sum_to_zero: bool = False, constant_only: bool = False, is_compact: bool = False) -> Builder:
        """The way to the design's rows, with their response, weights and offset."""
        response, offset, encoded = self.response, self.offset, self.encoded

        def build(rows: Rows, count: int) -> Block:
            x: Matrix
            if constant_only:
                x = np.ones((count, 1))
            elif is_compact:
                x = self.design.compact(encoded, rows, count)
            else:
                x = self.design.matrix(encoded, rows, count, sum_to_zero=sum_to_zero)
            weights = None if response.weights is None else response.weights[rows]
            return PieceBlock(
                rows,
                x,
                response.y[rows],
                weights,
                offset[rows] if isinstance(offset, np.ndarray) else offset,
                piece=self,
            )

        return build


@dataclass(frozen=True, kw_only=True)
class PieceBlock(Block):
    piece: Piece  # The piece that the block was built from.


def piece_of(block: Block) -> Piece:
    """The piece that a block of a model's rows was built from."""
    assert isinstance(block, PieceBlock)
    return block.piece


def row_numbers(block: Block) -> Ints:
    """The numbers of the block's rows among the table's data rows."""
    return piece_of(block).frame.rows[block.rows]


def counts_of(block: Block) -> Floats | None:
    """How many observations each of the block's rows stands for; None if they count alike."""
    counts = piece_of(block).response.counts
    return None if counts is None else counts[block.rows]


def trials_of(block: Block) -> Floats | None:
    """Each row's number of trials, for a binomial response in groups."""
    trials = piece_of(block).response.trials
    return None if trials is None else trials[block.rows]
