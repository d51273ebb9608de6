"""Sums of a design's columns, in SQL."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product

import numpy as np

from app.arrays import Floats
from app.engine.supervision import checkpoint
from app.formula.coding import Factor, Term
from app.formula.design import Design
from app.formula.functions.categories import crossed_in_sql
from app.formula.sql.text import case, joined, literal, within_limit
from app.formula.sql.values import Sql
from app.formula.sql.writer import SqlWriter
from app.formula.terms import crossed_parts
from app.lazy import lazy


@dataclass(frozen=True)
class SqlSums:
    design: Design
    center: Floats
    writer: SqlWriter

    @lazy
    def variables(self) -> dict[str, list[Sql]]:
        return {text: self.writer.terms(self.design.nodes[text]) for text in self.design.factors}

    def combination(self, weights: Floats, constant: float = 0, *, every_term: bool = False) -> str:
        """A weighted sum of the design's centred columns. A term with no weight is there only to pass on a NULL."""
        design, center = self.design, self.center
        parts, constant = [], constant + (weights[0] if design.intercept else 0)
        for term, span in zip(design.terms, design.spans, strict=True):
            own, centers = weights[span.start : span.stop], center[span.start : span.stop]
            if not (every_term or own.any()):
                continue
            if any(factor.levels for factor in term.factors):
                parts.append(self._by_category(term, own))
                constant -= float(own @ centers)
            else:  # Each is centred, so that a large offset costs no digits.
                columns = zip(self._products(term.factors), own, centers, strict=True)
                parts += [
                    self.writer.dialect.scaled(weight, f"({column} - {literal(mean)})")
                    for column, weight, mean in columns
                ]
            within_limit("".join(parts))
        return joined("+", [f"CAST({literal(constant)} AS DOUBLE PRECISION)", *parts])

    def has_level(self, text: str, levels: Iterable[str]) -> str:
        """The condition that a category has one of these levels."""
        return joined("OR", list(map(self.writer.value(self.design.nodes[text]).has, levels)))

    def _products(self, factors: Sequence[Factor]) -> list[str]:
        """The products of these numeric factors' columns. The first varies fastest."""
        columns = [[value.number for value in self.variables[factor.text]] for factor in reversed(factors)]
        return [reduce(self.writer.dialect.times, cell) for cell in product(*columns)] if factors else []

    def _by_category(self, term: Term, weights: Floats) -> str:
        """A choice among the levels of each category in turn, and then a sum over any numbers in the term."""
        categories = [at for at, factor in enumerate(term.factors) if factor.levels]
        products = self._products([factor for factor in term.factors if not factor.levels])
        table = np.moveaxis(
            weights.reshape([len(factor.suffixes) for factor in term.factors], order="F"),
            categories,
            range(len(categories)),
        )

        def choose(factors: list[Factor], table: Floats) -> str:
            checkpoint()
            if not factors:
                return literal(float(table))
            levels, column = factors[0].levels or (), self.variables[factors[0].text][0]
            by_level = np.tensordot(factors[0].code(np.arange(float(len(levels))), sum_to_zero=False).T, table, 1)
            return case(
                (column.has(level), choose(factors[1:], own)) for level, own in zip(levels, by_level, strict=True)
            )

        table = table.reshape((*table.shape[: len(categories)], -1), order="F")
        choices = [choose([term.factors[at] for at in categories], table[..., at]) for at in range(table.shape[-1])]
        return (
            joined(
                "+",
                [self.writer.dialect.times(choice, numbers) for choice, numbers in zip(choices, products, strict=True)],
            )
            if products
            else choices[0]
        )


def value_by_level(sums: SqlSums, grouping: str, levels: tuple[str, ...], values: Floats) -> str:
    """The value of each row's level of a grouping; NULL for any other level."""
    group = crossed_in_sql(list(map(sums.writer.value, crossed_parts(sums.design.nodes[grouping]))), ":")
    return case(zip(map(group.has, levels), map(literal, values), strict=True))
