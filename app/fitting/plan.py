"""Reading a fit request against a table: its terms and the columns that it needs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache

from app.engine.stream import Stream
from app.errors import Problem, invalid_field, suggest
from app.fitting.ambiguity import refuse_arithmetic_names, refuse_terms_on_both_sides
from app.fitting.choosing import check_in_parts, choose_kind, with_implied_fields
from app.fitting.options import check_options
from app.formula.curves import curve_terms, read_curve
from app.formula.evaluate import learning_calls
from app.formula.functions import makes_labels
from app.formula.parser import parse_formula
from app.formula.parts import FormulaParts, split_formula
from app.formula.references import amounts_in, columns_of, mentioned_names, uses_of
from app.formula.rewriting import formula_of
from app.formula.selection import Selection, column_or_expression, require_columns, select
from app.formula.syntax import Node, name_node
from app.formula.terms import Terms, crossed_parts, summands
from app.lazy import lazy
from app.model.kind import Kind
from app.schemas.base import Notice
from app.schemas.fit import FitRequest
from app.tables.amounts import check_amounts
from app.tables.cells.missing_codes import Tails
from app.tables.cells.use import Use, Uses
from app.tables.column import Frame
from app.tables.source import TableSource
from app.tables.table import Table


@dataclass(frozen=True)
class Plan:
    kind: Kind
    request: FitRequest
    table: Table
    formula: str
    terms: Terms
    weights: Node | None
    clusters: list[Node]
    by: Node | None
    sampling_weights: Node | None
    strata: Node | None
    fold_by: Node | None  # The folds that choose a penalty.
    is_stored_model: bool  # Whether a stored model's rows are being found again. Its fit has settled every doubt.
    is_part: bool = False  # Whether it fits a group or a fold, of rows that were checked as a whole.

    def check_amounts(self, frame: Frame, tails: Mapping[str, Tails] | None = None) -> list[Notice]:
        """Raises if the formula would compute with a code for a missing value."""
        if self.is_part:
            return []
        amounts = amounts_in([self.terms.response, *self.terms.variables, *self.terms.offsets])
        return check_amounts(self.table, frame, self.formula_uses, amounts, self.request.subset, tails)

    @lazy
    def formula_uses(self) -> Uses:
        """What the formula's own terms do with each column."""
        terms = self.terms
        roles = [(node, Use.VALUE) for node in [terms.response, *terms.offsets]]
        return uses_of([*roles, *((node, Use.PREDICTOR) for node in terms.variables)], self.table.header)

    def select(self) -> Stream[Selection]:
        """Reads the rows that meet the subset."""
        design = [*filter(None, [self.sampling_weights, self.strata]), *self.clusters] if self.sampling_weights else []
        counts = [name_node(self.request.frequency)] if design and self.request.frequency else []
        columns = columns_of(design + counts, self.table.header)
        return select(self.table, self.uses, self.request.subset, design_columns=columns)

    @property
    def row_roles(self) -> list[Node]:
        """The expressions that say what a row stands for."""
        return [*filter(None, [self.weights, self.sampling_weights]), *self._groupings]

    @property
    def _groupings(self) -> list[Node]:
        nodes = [*self.clusters, self.strata, self.fold_by, *(own.group for own in self.terms.random)]
        return [part for node in nodes if node for part in crossed_parts(node)]

    @lazy
    def roles(self) -> list[tuple[Node, Use]]:
        """Each expression that a row needs, with the use that it makes of a bare column."""
        terms, request = self.terms, self.request
        named = [name_node(name) for name in (request.time, request.frequency) if name is not None]
        return [
            (terms.response, Use.VALUE),
            *((node, Use.PREDICTOR) for node in terms.variables),
            *((node, Use.VALUE) for node in [*terms.offsets, self.weights, self.sampling_weights, *named] if node),
            *((part, Use.GROUPS) for node in terms.absorbed for part in crossed_parts(node)),
            *((part, Use.GROUPS) for part in self._groupings),
        ]

    @lazy
    def columns(self) -> list[str]:
        """The names of the columns that the model keeps."""
        return list(uses_of(self.roles, self.table.header)) if self.by else list(self.uses)

    @lazy
    def uses(self) -> Uses:
        """The use that the fit makes of each column that it reads."""
        splitting = [(part, Use.GROUPS) for part in crossed_parts(self.by)] if self.by else []
        return uses_of([*self.roles, *splitting], self.table.header)


def make_plan(
    source: TableSource, request: FitRequest, by: str | None = None, *, is_stored_model: bool = False
) -> Plan:
    """Opens the table, but reads none of its rows. `by` names a column that splits them."""
    if request.lags is not None:
        source.limits.check("max_lags", request.lags, "lags", "Ask for fewer.")
    source.limits.check("max_folds", request.folds or 0, "folds", "Ask for fewer.")
    formula = _formula(request)
    response, whole_side = parse_formula(formula, source.limits)
    check_options(request := with_implied_fields(request, response, whole_side))
    curve = read_curve(whole_side, request.start) if request.method == "nonlinear" else None
    parts = FormulaParts(response, whole_side, [], []) if curve else split_formula(response, whole_side)
    kind = choose_kind(request, parts)
    named = [name for name in mentioned_names([whole_side]) if not curve or name not in curve.parameters]
    table = source.open([*mentioned_names([response]), *named])
    if table.is_in_pieces:
        check_in_parts(kind, request)
    own_folds = request.fold_by if "fold_by" in kind.accepts.options else None
    weights, cluster, groups, sampling_weights, strata, fold_by = (
        None if text is None else column_or_expression(table.has, text, table.limits)
        for text in (request.weights, request.cluster, by, request.sampling_weights, request.strata, own_folds)
    )
    clusters = summands(cluster) if cluster else []
    if len(clusters) > 2:
        raise invalid_field("cluster", "rows may be clustered in one way or two, as in firm + year.")
    if sampling_weights:
        _check_design(clusters, strata)
    if request.formula is not None and not is_stored_model:
        refuse_arithmetic_names(formula, table.header)
        refuse_terms_on_both_sides(response, parts.side, parts.absorbed if parts.has_fixed_effects else [])

    @cache
    def dot() -> list[Node]:
        others = [name_node(name) for name in (request.frequency, request.time) if name is not None]
        others += filter(None, [weights, cluster, groups, sampling_weights, strata, fold_by])
        roles = [*others, *parts.apart_from_the_terms]
        taken = {table.position(name) for name in columns_of(roles, table.header)}
        spelling = {table.position(name): name for name in named}
        positions = [table.position(name) for name in table.variables]
        return [
            name_node(spelling.get(at, table.header[at]), whole_side.position) for at in positions if at not in taken
        ]

    require_columns(response, table)
    if curve:
        terms = curve_terms(response, whole_side, curve, table.header)
        _require_columns_of_curve(terms, table)
    else:
        terms = parts.expand(dot, table.limits)
        require_columns(whole_side, table)  # Even one that is only removed, or a typing slip would leave it in.
    if kind.accepts.has_own_constant:
        terms = replace(terms, intercept=True, has_own_constant=True)
    return Plan(
        kind,
        request,
        table,
        formula,
        terms,
        weights,
        clusters,
        groups,
        sampling_weights,
        strata,
        fold_by,
        is_stored_model,
    )


def _require_columns_of_curve(terms: Terms, table: Table) -> None:
    try:
        for node in terms.variables:
            require_columns(node, table)
    except Problem as problem:
        problem.detail += " If it is a parameter, give it a value in `start`."
        raise


def _check_design(clusters: list[Node], strata: Node | None) -> None:
    if len(clusters) > 1:
        first = suggest(f"Take {clusters[0].text} for the sampling units", cluster=clusters[0].text)
        raise invalid_field("cluster", "a survey's errors need only the units of its first stage of sampling.", first)
    if strata and len(parts := summands(strata)) > 1:
        crossed = suggest("Take their combinations", strata=":".join(part.text for part in parts))
        raise invalid_field("strata", "name one column, or the combinations of several as in a:b.", crossed)
    for field, nodes in {"cluster": clusters, "strata": [strata] if strata else []}.items():
        if learners := [call.text for call in learning_calls(nodes) if not makes_labels(call)]:
            raise invalid_field(field, f"a survey's design cannot depend on the rows used, as {learners[0]} does.")


def _formula(request: FitRequest) -> str:
    if request.formula is not None:
        if request.response is not None or request.predictors is not None:
            raise invalid_field("formula", "send either this, or `response` with `predictors`, not both.")
        return request.formula
    if request.response is None or request.predictors is None:
        raise invalid_field("formula", "send one such as y ~ x, or else `response` with `predictors`.")
    return formula_of(request.response, request.predictors)
