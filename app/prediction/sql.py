"""A model's prediction as one SQL expression over its variables' columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product

import numpy as np

from app.arrays import Floats
from app.engine.supervision import checkpoint
from app.errors import quote
from app.formula.design import Factor, Term
from app.formula.evaluate import Scope
from app.formula.functions.categories import crossed_in_sql
from app.formula.sql.dialects import DIALECTS, Dialect
from app.formula.sql.text import case, joined, literal, no_sql, within_limit
from app.formula.sql.values import Sql, exp_of, logistic_of
from app.formula.sql.writer import SqlWriter
from app.formula.terms import crossed_parts
from app.models.model import Model
from app.schemas.fit import LinkName
from app.settings import Limits
from app.tables.column import Frame


def prediction_sql(model: Model, dialect_name: str, limits: Limits) -> str:
    """It is NULL wherever `fit` would be null."""
    design, estimates, basis = model.design, model.estimates, model.estimates.basis
    scope = Scope(Frame(np.zeros(0, np.intp), {}), design.learnt, limits)
    dialect, folded = DIALECTS[dialect_name], [name.lower() for name in model.columns]
    twins = [
        own.name for own in model.variables if own.name in model.origin.twins or folded.count(own.name.lower()) > 1
    ]
    if twins and dialect.folds_names:
        raise no_sql(
            f"another column's name differs from {quote(*twins)} only in letter case, which {dialect.name} ignores"
        )
    writer = SqlWriter(dialect, model.columns, scope, model.origin.header)
    sums = _Sums(model, dialect, {text: writer.terms(design.nodes[text]) for text in design.factors})
    groups = [
        crossed_in_sql(list(map(writer.value, crossed_parts(design.nodes[text]))), ":") for text in design.absorbed
    ]
    weights = np.zeros(len(design.names))
    weights[basis.kept] = estimates.centred
    parts = [
        sums.combination(weights, estimates.origin, every_term=True),
        *(dialect.summand(writer.value(design.nodes[text]).number) for text in design.offsets),
        *(
            _by_level(group, effect.levels, effect.values)
            for group, effect in zip(groups, estimates.absorbed, strict=True)
        ),
    ]
    fit = _mean(model.spec.link, dialect.checked(joined("+", parts)), dialect)
    conditions = _determined_by_effects(sums, groups) if design.absorbed else list(_estimable(sums))
    return case([(joined("AND", conditions), fit)]) if conditions else fit


@dataclass(frozen=True)
class _Sums:
    model: Model
    dialect: Dialect
    variables: dict[str, list[Sql]]

    def combination(self, weights: Floats, constant: float = 0, *, every_term: bool = False) -> str:
        """Of the design's centred columns. A term with no weight is there only to pass on a NULL."""
        design, center = self.model.design, self.model.estimates.basis.center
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
                    self.dialect.scaled(weight, f"({column} - {literal(mean)})") for column, weight, mean in columns
                ]
            within_limit("".join(parts))
        return joined("+", [f"CAST({literal(constant)} AS DOUBLE PRECISION)", *parts])

    def _products(self, factors: Sequence[Factor]) -> list[str]:
        """Of these numeric factors' columns. The first varies fastest."""
        columns = [[value.number for value in self.variables[factor.text]] for factor in reversed(factors)]
        return [reduce(self.dialect.times, cell) for cell in product(*columns)] if factors else []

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
                "+", [self.dialect.times(choice, numbers) for choice, numbers in zip(choices, products, strict=True)]
            )
            if products
            else choices[0]
        )


def _estimable(sums: _Sums) -> Iterator[str]:
    """That each aliased column follows from the others, as it did in the rows fitted."""
    basis = sums.model.estimates.basis
    for column, dependency, tolerance in zip(basis.aliased, basis.dependencies.T, basis.tolerances, strict=True):
        weights = np.zeros(len(basis.center))
        weights[basis.kept] = -basis.whitening @ dependency
        weights[np.abs(weights) * basis.spreads < tolerance / 100] = 0
        weights[column] = 1
        yield f"ABS({sums.combination(weights)}) <= {literal(10 * tolerance)}"


def _determined_by_effects(sums: _Sums, groups: list[Sql]) -> list[str]:
    """That the row's effects and slopes add up to the same under any solution."""
    estimates = sums.model.estimates
    if len(groups) == 1 and not len(estimates.basis.aliased):
        return []
    slopes = sums.combination(
        np.zeros(len(estimates.coefficients)) if estimates.free_slopes is None else estimates.free_slopes
    )
    shifts = [
        _by_level(group, effect.levels, effect.freedom)
        for group, effect in zip(groups, estimates.absorbed, strict=True)
    ]
    return [f"ABS({joined('+', [slopes, *shifts])}) < 1e-6 * (ABS({slopes}) + 1)"]


def _by_level(group: Sql, levels: tuple[str, ...], values: Floats) -> str:
    if len(levels) > 20_000:
        raise no_sql(f"an absorbed effect has {len(levels):,} levels")
    return case(zip(map(group.has, levels), map(literal, values), strict=True))


def _mean(link: LinkName, eta: str, dialect: Dialect) -> str:
    """No step overflows, however far out eta is."""
    match link:
        case "identity":
            return eta
        case "log":
            return exp_of(eta)
        case "sqrt" | "inverse":
            return case([(f"{eta} > 0", dialect.power(eta, literal(2 if link == "sqrt" else -1)))])
        case "logit":
            return logistic_of(eta)
        case "cloglog":
            tail = f"EXP({eta}) * (1 - EXP({eta}) / 2)"
            return case(
                [(f"{eta} < -700", "0e0"), (f"{eta} < -12", tail), (f"{eta} > 6", "1e0")], f"1 - EXP(-EXP({eta}))"
            )
    raise no_sql("it has no normal distribution function, which the probit link needs")
