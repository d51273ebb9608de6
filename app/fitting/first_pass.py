"""The one pass over a model's rows that comes before its design is known."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from app.arrays import Floats
from app.engine.stream import Stream, Whole
from app.errors import quote
from app.fitting.guess import Guess
from app.fitting.plan import Plan
from app.fitting.row_choice import Chosen
from app.formula.design import Design
from app.formula.evaluate import Scope, learn_ahead, learning_calls
from app.formula.functions import FUNCTIONS, Learnt
from app.formula.references import uses_of
from app.formula.representative_rows import RepresentativeRows
from app.formula.selection import Usage
from app.formula.syntax import Node
from app.schemas.base import Notice
from app.settings import Limits
from app.stats.linalg.gram import CrossProducts
from app.tables.amounts import numbers_in
from app.tables.cells import checks
from app.tables.cells.missing_codes import Tails
from app.tables.cells.use import Use, Uses
from app.tables.column import Column, Frame


@dataclass(frozen=True)
class FirstPass:
    frame: Frame  # The rows used; or, if they come in pieces, a few that represent them.
    rows: int
    usage: Usage
    learnt: Learnt
    means: dict[str, float]  # The means of the numeric columns, unless `frame` has all the rows.
    warnings: list[Notice]
    guessed: tuple[Guess, Floats] | None = None  # A guess at the design, with its cross-products.

    def products_of(self, design: Design) -> CrossProducts | None:
        """The design's cross-products, if this pass has summed them."""
        return self.guessed and self.guessed[0].confirmed(design, self.guessed[1])


def make_first_pass(plan: Plan, chosen: Stream[Chosen]) -> FirstPass:
    limits = plan.table.limits
    if isinstance(chosen, Whole):
        whole: Chosen = chosen.whole()
        whole.usage.require_rows()
        scope = Scope(with_own_levels(whole.frame, limits), dict(whole.learnt), limits)
        # The design learns its own terms, and can learn no more once it is made.
        for node in (node for node in plan.row_roles if learning_calls([node])):
            scope.variable(node)
        doubts = [*whole.warnings, *plan.check_amounts(scope.frame)]
        return FirstPass(scope.frame, len(whole.frame), whole.usage, scope.learnt, {}, doubts)

    nodes = [node for node, _ in plan.roles]
    learnt = learn_ahead(nodes, chosen.mapped(lambda own: own.frame), limits)
    # Clusters may be millions, and nothing needs a list of them.
    uses = uses_of([role for role in plan.roles if role[1] != Use.GROUPS], plan.table.header)
    asked = partial(_to_represent, [plan.terms.response, *plan.terms.variables], uses, learnt, limits)
    formula_uses, guess = plan.formula_uses, _guess(plan, chosen, learnt)

    def look(own: Chosen) -> tuple[Any, ...]:
        frame = Frame(
            own.frame.rows, {name: _unless(name in uses, column) for name, column in own.frame.columns.items()}
        )
        sums = (_count_and_sum(frame.columns[name]) for name in uses if frame.columns[name].kind != "category")
        tails = map(Tails.of, numbers_in(frame, formula_uses).values())
        products = guess.products(own.frame) if guess else 0.0
        return own.usage, RepresentativeRows.of(frame, asked), products, *sums, *tails

    usage, representative, products, *sums = chosen.sum(look)
    usage.require_rows()
    frame = with_own_levels(representative.frame, limits)
    measured = [name for name in uses if frame.columns[name].kind != "category"]
    means = {name: float(total / count) for name, (count, total) in zip(measured, sums, strict=False)}
    tails = sums[len(measured) :]
    doubts = plan.check_amounts(frame, dict(zip(numbers_in(frame, formula_uses), tails, strict=True)))
    doubts += [doubt for name, use in uses.items() for doubt in checks.check_labels(name, frame.columns[name], use)]
    return FirstPass(frame, usage.used, usage, learnt, means, doubts, (guess, products) if guess else None)


def _guess(plan: Plan, chosen: Stream[Chosen], learnt: Learnt) -> Guess | None:
    """Sampling weights are scaled by their mean, so their products must wait for it."""
    if chosen.fits_in_memory or not plan.kind.accepts.starts_from_products or plan.sampling_weights:
        return None
    first, limits = chosen.first().frame, plan.table.limits
    return Guess.of(plan, Scope(first, dict(learnt), limits)) if len(first) else None


def _count_and_sum(column: Column) -> Floats:
    present = column.values if column.is_surely_finite else column.values[~np.isnan(column.values)]
    return np.array([len(present), np.add.reduce(present)])


def _unless(is_needed: bool, column: Column) -> Column:
    """A category whose labels are not needed loses them."""
    return column if is_needed or not column.levels else Column("category", np.full(len(column.values), np.nan))


def _to_represent(
    nodes: list[Node], uses: Uses, learnt: Learnt, limits: Limits, frame: Frame
) -> tuple[list[Column], list[Column]]:
    """The columns and terms that are categories, and those that are numbers."""
    columns = [(frame.columns[name], use == Use.LABELS) for name, use in uses.items()]
    for node in (node for node in nodes if node.kind != "name"):
        is_basis = node.kind == "call" and FUNCTIONS[node.value].is_basis
        columns += [] if is_basis else [(Scope(frame, learnt, limits).variable(node), False)]
    labelled = [column for column, as_labels in columns if as_labels or column.kind in ("category", "logical")]
    return labelled, [column for column, _ in columns if column.kind in ("number", "date")]


def with_own_levels(frame: Frame, limits: Limits) -> Frame:
    """The frame with only the levels that its own rows use."""
    columns = dict(frame.columns)
    for name, column in columns.items():
        if column.kind == "category":
            columns[name] = column = column.without_unused_levels()
            longest = max(map(len, column.levels), default=0)
            limits.check("max_name_length", longest, f"characters in a level of {quote(name)}", "Shorten it.")
    return Frame(frame.rows, columns)
