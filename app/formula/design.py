"""A design: all that was learnt from the rows fitted, and so all that is needed to code new ones."""

from dataclasses import dataclass, replace
from math import prod

import numpy as np

from app.arrays import Floats, Ints
from app.formula.coding import Factor, Term
from app.formula.evaluate import Scope
from app.formula.functions import Learnt
from app.formula.parser import parse_again
from app.formula.references import columns_of
from app.formula.syntax import Node, name_node
from app.formula.terms import Curve
from app.lazy import lazy
from app.spelling import spell_name
from app.stats.linalg.compact import CompactMatrix
from app.tables.column import Column

INTERCEPT = "(Intercept)"


@dataclass(frozen=True)
class RandomDesign:
    """The columns whose coefficients vary among the levels of a grouping."""

    group: str
    intercept: bool
    terms: tuple[Term, ...]

    @lazy
    def columns(self) -> "Design":
        return Design("", self.intercept, self.terms, (), {})

    @property
    def text(self) -> str:
        return f"({' + '.join([str(int(self.intercept)), *(term.label for term in self.terms)])} | {self.group})"


@dataclass(frozen=True)
class Design:
    response: str
    intercept: bool
    terms: tuple[Term, ...]
    offsets: tuple[str, ...]
    learnt: Learnt
    groupings: tuple[str, ...] = ()  # Terms that divide the rows into groups, and have no columns.
    random: tuple[RandomDesign, ...] = ()
    instruments: tuple[Term, ...] = ()  # The terms of the first stage, the exogenous ones among them.
    curve: Curve | None = None  # A nonlinear model's right side. Its terms are then the columns that it reads.

    @lazy
    def first_stage(self) -> "Design":
        return replace(self, terms=self.instruments, instruments=())

    @property
    def all_terms(self) -> list[Term]:
        """The fixed terms, those of each random block, and the instruments."""
        instruments = (term for term in self.instruments if term not in self.terms)
        return [*self.terms, *(term for own in self.random for term in own.terms), *instruments]

    @lazy
    def factors(self) -> dict[str, Factor]:
        terms = [*(term for block in self.random for term in block.terms), *self.terms]
        order = [factor.text for term in [*self.terms, *terms] for factor in term.factors]
        found = {factor.text: factor for term in terms for factor in term.factors}
        return {text: found[text] for text in order}

    @lazy
    def nodes(self) -> dict[str, Node]:
        """The tree of the response, and of each variable, offset and absorbed effect."""
        texts = (self.response, *self.factors, *self.offsets, *self.groupings, *(own.group for own in self.random))
        texts += (self.curve.text,) if self.curve else ()
        return {text: name_node(text) if spell_name(text) == text else parse_again(text) for text in texts}

    @lazy
    def spans(self) -> list[range]:
        """Each term's columns."""
        spans, start = [], int(self.intercept)
        for term in self.terms:
            spans.append(range(start, start := start + term.width))
        return spans

    @lazy
    def names(self) -> list[str]:
        """Each column's name, which is its coefficient's."""
        return ([INTERCEPT] if self.intercept else []) + [
            ":".join(factor.text + factor.suffixes[at] for factor, at in zip(term.factors, cell, strict=True))
            for term in self.terms
            for cell in term.cells()
        ]

    @lazy
    def plain_columns(self) -> dict[int, str]:
        """The columns that are a table's numbers as they were sent, with that column's name."""
        lone = (
            (term.factors[0], span) for term, span in zip(self.terms, self.spans, strict=True) if len(term.factors) == 1
        )
        numeric = ((self.nodes[factor.text], span) for factor, span in lone if factor.levels is None)
        return {span.start: node.value for node, span in numeric if node.kind == "name"}

    def evaluate(self, scope: Scope, using: str | None = None) -> dict[str, Column]:
        """The predictors and offsets on any rows; or only those that are `using` this column."""
        frame, texts = scope.frame, (*self.factors, *self.offsets)
        wanted = [text for text in texts if using is None or using in columns_of([self.nodes[text]], frame.columns)]
        return {text: scope.variable(self.nodes[text]) for text in wanted}

    def encode(self, variables: dict[str, Column]) -> dict[str, Floats]:
        return {text: factor.encode(variables[text]) for text, factor in self.factors.items()}

    def offset(self, variables: dict[str, Column]) -> Floats | float:
        return sum((variables[text].values for text in self.offsets), 0.0)

    def matrix(
        self, encoded: dict[str, Floats], rows: slice | Ints, height: int, *, sum_to_zero: bool = False
    ) -> Floats:
        """The design's columns on some of the encoded rows: (height, columns)."""
        block = np.empty((len(self.names), height))
        if self.intercept:
            block[0] = 1
        for term, span in zip(self.terms, self.spans, strict=True):
            block[span.start : span.stop] = term.code(encoded, rows, sum_to_zero=sum_to_zero)
        return block.T

    @lazy
    def is_sparse(self) -> bool:
        """Whether most of its columns belong to sparse terms, of which there are not too many."""
        sparse = [term for term in self.terms if term.is_sparse]
        sets = sum(prod(len(own.suffixes) for own in term.factors if not own.levels) for term in sparse)
        return sum(term.width for term in sparse) >= max(16, len(self.names) / 2, 5 * sets)

    def compact(self, encoded: dict[str, Floats], rows: slice | Ints, height: int) -> CompactMatrix:
        """The design matrix of these rows, with each sparse term kept as codes."""
        dense, dense_at, sparse = [np.ones((int(self.intercept), height))], [0] * self.intercept, []
        for term, span in zip(self.terms, self.spans, strict=True):
            if term.is_sparse:
                sparse += term.indicators(encoded, rows, span.start)
            else:
                dense.append(term.code(encoded, rows))
                dense_at += span
        return CompactMatrix(
            np.concatenate(dense), np.array(dense_at, np.intp), tuple(sparse), np.zeros(len(self.names))
        )
