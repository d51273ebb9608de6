"""Reading a fit request against a table: its terms, the columns that it needs, and the rows that it can use."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from app.arrays import Mask
from app.errors import Problem, invalid_field, quote
from app.formula.evaluate import Scope
from app.formula.parser import parse_formula
from app.formula.references import columns_of, mentioned_names, needed_columns, uses_of
from app.formula.selection import Selection, column_or_expression
from app.formula.syntax import Node, name_node
from app.formula.terms import Terms, crossed_parts, expand_terms, split_absorbed, summands
from app.lazy import lazy
from app.models.observations import repeats, weights_of
from app.models.options import check_absorbed, check_options
from app.schemas.fit import FitRequest
from app.spelling import spell_name
from app.tables.cells.reader import Use
from app.tables.source import TableSource
from app.tables.table import Table, Uses


@dataclass(frozen=True)
class Plan:
    request: FitRequest
    table: Table
    formula: str
    terms: Terms
    weights: Node | None
    clusters: list[Node]
    by: Node | None

    @lazy
    def roles(self) -> list[tuple[Node, Use]]:
        """Each expression that a row needs, with the use that it makes of a bare column."""
        terms, request = self.terms, self.request
        named = [name_node(name) for name in (request.time, request.frequency) if name is not None]
        return [
            (terms.response, Use.VALUE),
            *((node, Use.PREDICTOR) for node in terms.variables),
            *((node, Use.VALUE) for node in [*terms.offsets, self.weights, *named] if node),
            *((part, Use.GROUPS) for node in [*terms.absorbed, *self.clusters] for part in crossed_parts(node)),
        ]

    @lazy
    def columns(self) -> list[str]:
        """Those that the model keeps."""
        return list(uses_of(self.roles, self.table.header)) if self.by else list(self.uses)

    @lazy
    def uses(self) -> Uses:
        """Of every column that is read."""
        splitting = [(part, Use.GROUPS) for part in crossed_parts(self.by)] if self.by else []
        return uses_of([*self.roles, *splitting], self.table.header)

    def weighted_rows(self, selection: Selection) -> Selection:
        """The selection without the rows of weight zero or with no trials, which are as good as absent.

        A row with a `frequency` is there that many times.
        """
        limits = self.table.limits
        if (name := self.request.frequency) is not None:
            selection = selection.take(repeats(name, selection.frame, limits))
        if (response := self.terms.response).is_call("cbind"):
            selection = selection.take(
                np.any(Scope(selection.frame, {}, limits).variable(response).values != 0, axis=1)
            )
        if self.weights is None or not len(selection.frame):
            return selection
        weights = weights_of(self.weights, Scope(selection.frame, {}, limits))
        return selection.take(weights != 0)

    def usable_rows(self, selection: Selection) -> Mask:
        """Which rows give every expression a value. Raises if none does."""
        needed = self._needed
        used = selection.complete(needed)
        # Terms such as is.na(x) or a | b may have a value although a column has none.
        if len(needed) < len(self.columns) and used.any():
            scope = Scope(selection.frame.take(used), {}, self.table.limits)
            gaps = np.zeros(len(scope.frame), dtype=bool)
            for node, _ in self.roles:
                if not set(columns_of([node], self.table.header)) <= set(needed):
                    gaps |= np.isnan(scope.variable(node).values.reshape(len(gaps), -1)).any(axis=1)
            used[used] = ~gaps
        if not used.any():
            gaps_in = selection.with_gaps(needed, used)
            empty = [name for name in gaps_in if np.isnan(selection.frame.columns[name].values).all()] or gaps_in
            why = (
                f"values are missing in {quote(*empty)}" if empty else "every weight is zero, or the subset is missing"
            )
            raise Problem("too_few_rows", f"No row can be used: {why}.", column=next(iter(empty), None))
        return used

    @lazy
    def _needed(self) -> list[str]:
        return needed_columns((node for node, _ in self.roles), self.table.header)


def make_plan(source: TableSource, request: FitRequest, by: str | None = None) -> Plan:
    """Opens the table, but reads none of its rows. `by` names a column that splits them."""
    check_options(request)
    if request.lags is not None:
        source.limits.check("max_lags", request.lags, "lags", "Ask for fewer.")
    formula = _formula(request)
    response, whole_side = parse_formula(formula, source.limits)
    side, absorbed = split_absorbed(whole_side)
    named = mentioned_names([whole_side])
    table = source.open([*mentioned_names([response]), *named])
    weights, cluster, groups = (
        None if text is None else column_or_expression(table.has, text, table.limits)
        for text in (request.weights, request.cluster, by)
    )
    clusters = summands(cluster) if cluster else []
    if len(clusters) > 2:
        raise invalid_field("cluster", "rows may be clustered in one way or two, as in firm + year.")
    if absorbed:
        check_absorbed(request)

    @cache
    def dot() -> list[Node]:
        others = [name_node(name) for name in (request.frequency, request.time) if name is not None]
        roles = [node for node in (response, weights, cluster, groups, *others, *absorbed) if node]
        taken = {table.position(name) for name in columns_of(roles, table.header)}
        spelling = {table.position(name): name for name in named}
        positions = [table.position(name) for name in table.variables]
        return [name_node(spelling.get(at, table.header[at]), side.position) for at in positions if at not in taken]

    terms = expand_terms(response, side, absorbed, dot, table.limits)
    for name in named:  # Even a column that is only removed must exist, or a typing slip would leave it in.
        table.position(name)
    return Plan(request, table, formula, terms, weights, clusters, groups)


def _formula(request: FitRequest) -> str:
    if request.formula is not None:
        if request.response is not None or request.predictors is not None:
            raise invalid_field("formula", "send either this, or `response` with `predictors`, not both.")
        return request.formula
    if request.response is None or request.predictors is None:
        raise invalid_field("formula", "send one such as y ~ x, or else `response` with `predictors`.")
    return f"{spell_name(request.response)} ~ {' + '.join(map(spell_name, request.predictors)) or 1}"
