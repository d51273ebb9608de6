"""A design: all that was learnt from the rows fitted, and so all that is needed to code new ones."""

from dataclasses import dataclass, replace
from itertools import product
from math import prod
from types import MappingProxyType

import numpy as np

from app.arrays import Floats, Ints
from app.engine.stream import Whole
from app.engine.supervision import checkpoint
from app.formula.curves import learn_curve
from app.formula.evaluate import Scope
from app.formula.functions import Learnt, arguments
from app.formula.parser import parse_again
from app.formula.references import columns_of
from app.formula.syntax import Node, name_node
from app.formula.terms import Curve, Terms
from app.lazy import lazy
from app.spelling import spell_name
from app.stats.linalg.compact import CompactMatrix, Indicators
from app.stats.polynomials import Orthonormal
from app.tables.column import LOGICAL_LEVELS, Column

INTERCEPT = "(Intercept)"
_MOST_ORDERED = 25
_SMALLER = "Use fewer terms, or categories with fewer levels."


@dataclass(frozen=True)
class Factor:
    """A variable as one term codes it."""

    text: str
    levels: tuple[str, ...] | None  # None for numbers.
    suffixes: tuple[str, ...]  # What follows `text` in each column's name: a level, a degree, or nothing.
    ordered: bool = False  # Whether its contrasts are polynomials in the levels' positions.

    @property
    def omits_reference(self) -> bool:
        return self.levels is not None and len(self.suffixes) < len(self.levels)

    @property
    def is_polynomial(self) -> bool:
        return self.ordered and self.omits_reference

    @property
    def is_valid(self) -> bool:
        """Whether its columns suit its levels."""
        if self.levels is None:
            return not self.ordered
        count = len(self.levels)
        if len(set(self.levels)) < count or (self.ordered and count > _MOST_ORDERED):
            return False
        return (
            len(self.suffixes) == count - 1 if self.is_polynomial else self.suffixes in (self.levels, self.levels[1:])
        )

    @lazy
    def contrasts(self) -> Floats:
        """(columns, levels) The polynomials."""
        positions = np.arange(len(self.suffixes) + 1.0)
        return np.array(Orthonormal.learn(Whole(positions), len(self.suffixes)).at(positions))

    def encode(self, column: Column) -> Floats:
        """Categories become positions among the levels fitted; NaN for any other."""
        return column.values if self.levels is None else column.as_category(self.text).with_levels(self.levels).values

    def code(self, values: Floats, sum_to_zero: bool) -> Floats:
        """(rows,) or (rows, columns) to (columns, rows)."""
        if self.levels is None:
            return values.T if values.ndim == 2 else values[None]
        if self.is_polynomial:
            return np.asarray(self.contrasts @ (np.arange(len(self.levels))[:, None] == values))
        indicators: Floats = (np.arange(self.omits_reference, len(self.levels))[:, None] == values).astype(float)
        return indicators - (values == 0) if sum_to_zero and self.omits_reference else indicators


@dataclass(frozen=True)
class Term:
    factors: tuple[Factor, ...]

    @property
    def label(self) -> str:
        return ":".join(factor.text for factor in self.factors)

    @property
    def width(self) -> int:
        return prod(len(factor.suffixes) for factor in self.factors)

    @property
    def variables(self) -> set[str]:
        return {factor.text for factor in self.factors}

    def code(self, encoded: dict[str, Floats], rows: slice | Ints, *, sum_to_zero: bool = False) -> Floats:
        """(columns, rows)"""
        columns, *others = (factor.code(encoded[factor.text][rows], sum_to_zero) for factor in self.factors)
        for other in others:
            columns = (other[:, None] * columns).reshape(-1, columns.shape[1])
        return columns

    @property
    def is_sparse(self) -> bool:
        """Whether its categories leave most of each row's columns zero."""
        categories = [factor for factor in self.factors if factor.levels]
        return not any(own.is_polynomial for own in categories) and prod(len(own.suffixes) for own in categories) > 3

    def indicators(self, encoded: dict[str, Floats], rows: slice | Ints, start: int) -> list[Indicators]:
        """A sparse term's columns, from `start` on: a set of indicators for each product of its numbers."""
        shape = [len(factor.suffixes) for factor in self.factors]
        places = np.arange(start, start + self.width).reshape(shape, order="F")
        categories = [at for at, factor in enumerate(self.factors) if factor.levels]
        # The last code is for the rows that fill no column.
        codes, is_blank, cells = np.zeros(1), np.zeros(1, dtype=bool), prod(shape[at] for at in categories)
        for at in categories:
            own = encoded[self.factors[at].text][rows] - self.factors[at].omits_reference
            codes, is_blank = codes * shape[at] + own, is_blank | ~(own >= 0)
        codes[is_blank] = cells
        columns = np.moveaxis(places, categories, range(len(categories))).reshape(cells, -1, order="C")
        numbers = Term(tuple(factor for factor in reversed(self.factors) if not factor.levels))
        values = numbers.code(encoded, rows) if numbers.factors else [None]
        whole = codes.astype(np.intp)
        return [Indicators(np.append(own, -1), whole, value) for own, value in zip(columns.T, values, strict=True)]

    def cells(self) -> list[tuple[int, ...]]:
        """Says which column of each factor goes into each of the term's columns. The first factor varies fastest."""
        return [cell[::-1] for cell in product(*(range(len(factor.suffixes)) for factor in self.factors[::-1]))]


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


def learn_design(terms: Terms, scope: Scope) -> tuple[Design, dict[str, Column]]:
    """The design, and its variables and response on the rows that it was learnt from."""
    rows, limits = len(scope.frame), scope.limits
    variables: dict[str, Column] = {}
    cells = 0
    for node in [terms.response, *terms.offsets, *terms.variables]:
        limits.check("max_cells", cells, "cells in the design", _SMALLER)
        checkpoint(cells)
        variables[node.text] = scope.variable(node)
        cells += 0 if node is terms.response else variables[node.text].values.size
    coded = {node.text: _full_coding(node, variables[node.text]) for node in terms.variables}

    if terms.curve:
        learn_curve(terms.curve, scope)

    def choose(own: Terms) -> tuple[Term, ...]:
        return _choose_contrasts([[coded[node.text] for node in term] for term in own.terms], own.intercept)

    design = Design(
        terms.response.text,
        terms.intercept and not (terms.absorbed or terms.has_own_constant),  # Absorbed effects hold it.
        choose(terms),
        tuple(node.text for node in terms.offsets),
        MappingProxyType(dict(scope.learnt)),
        tuple(node.text for node in terms.absorbed),
        tuple(RandomDesign(own.group.text, own.effects.intercept, choose(own.effects)) for own in terms.random),
        choose(terms.first_stage) if terms.first_stage else (),
        terms.curve,
    )
    width = terms.intercept + sum(term.width for term in design.all_terms)
    limits.check("max_design_columns", width, "columns in the design", _SMALLER)
    limits.check_design_work(rows, width, _SMALLER)
    limits.check("max_answer_bytes", size_of_names(design), "characters in the coefficients' names", _SMALLER)
    checkpoint(cells=width * max(rows, width))
    return design, variables


def size_of_names(design: Design) -> int:
    """An upper bound on the characters in the coefficients' names, found without spelling them."""
    longest = {text: len(text) + max(map(len, factor.suffixes), default=0) for text, factor in design.factors.items()}
    return sum(term.width * sum(longest[factor.text] for factor in term.factors) for term in design.terms)


def _full_coding(node: Node, column: Column) -> Factor:
    if column.kind in ("category", "logical"):
        levels = LOGICAL_LEVELS if column.kind == "logical" else column.without_unused_levels().levels
        is_ordered = node.is_call("ordered") or (node.is_call("factor") and _is_set(arguments(node).get("ordered")))
        if is_ordered and len(levels) > _MOST_ORDERED:
            raise node.refuse(f"polynomials lose their digits past {_MOST_ORDERED} levels. Write factor(), or ns().")
        return Factor(node.text, levels, levels, is_ordered)
    width = column.values.shape[1] if column.values.ndim == 2 else 1
    return Factor(node.text, None, tuple(str(at + 1) for at in range(width)) if width > 1 else ("",))


def _is_set(flag: Node | None) -> bool:
    return flag is not None and flag.text not in ("FALSE", "F")


def _choose_contrasts(terms: list[list[Factor]], intercept: bool) -> tuple[Term, ...]:
    """A category omits its reference level where an earlier term spans the rest (Chambers and Hastie 1992)."""
    chosen: list[Term] = []
    earlier: list[set[str]] = [set()]
    # Without an intercept, the first category stands in for it.
    needs_constant = not intercept
    for factors in terms:
        texts = {factor.text for factor in factors}
        coded = []
        for factor in factors:
            # A lone level keeps its column, to be reported as aliased.
            if factor.levels and len(factor.levels) > 1:
                rest = texts - {factor.text}
                if not needs_constant and any(rest <= term for term in earlier):
                    degrees = (".L", ".Q", ".C", *(f"^{degree}" for degree in range(4, _MOST_ORDERED)))
                    suffixes = degrees[: len(factor.levels) - 1] if factor.ordered else factor.levels[1:]
                    factor = replace(factor, suffixes=suffixes)
                needs_constant = False
            coded.append(factor)
        chosen.append(Term(tuple(coded)))
        earlier.append(texts)
    return tuple(chosen)
