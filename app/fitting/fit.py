"""Fitting a model to the rows selected: design, estimates, and what to say about them."""

from collections.abc import Mapping
from dataclasses import replace
from math import nan

import numpy as np

from app.engine.progress import expect_passes
from app.engine.stream import Stream, Whole
from app.errors import quote
from app.fitting.first_pass import make_first_pass
from app.fitting.plan import Plan, make_plan
from app.fitting.row_choice import choose_rows
from app.fitting.row_meaning import check_trials, refuse_lags_over_ties
from app.fitting.sampling_units import count_units
from app.fitting.settling import settle_spec
from app.formula.evaluate import Scope
from app.formula.functions import Learnt
from app.formula.learning import learn_design
from app.formula.references import columns_of
from app.formula.selection import Selection
from app.formula.syntax import Node
from app.model.fitted import Fitted
from app.model.identity import new_identity
from app.model.model import Model, Origin, Recipe
from app.model.variables import counted_means, describe_variables, typical_values
from app.notices import approximate
from app.observations.observations import Observations, in_pieces
from app.observations.piece import Piece
from app.observations.response import settle_response
from app.observations.spec import Sample
from app.observations.weights import weights_of
from app.schemas.base import Notice
from app.schemas.fit import FitRequest
from app.settings import Limits
from app.stats.moments import Moments
from app.tables.column import PLAIN, Frame
from app.tables.source import TableSource
from app.version import FORMAT

_SKETCHED = "the residuals' quartiles, and any knots or quantiles in the formula,"


def fit(source: TableSource, request: FitRequest) -> Fitted:
    """The model that the request asks for, with its rows."""
    plan = make_plan(source, request)
    return fit_selection(plan, selections := plan.select(), count_units(plan, selections))


def fit_selection(
    plan: Plan, selections: Stream[Selection], units: Mapping[str, int], group: str | None = None
) -> Fitted:
    """The plan's model on these rows alone. Its terms learn from them anew.

    `units` are those of each stratum of a survey, and `group` is the rows' value of `by`.
    """
    request, table, limits = plan.request, plan.table, plan.table.limits
    expect_passes(3)
    chosen = choose_rows(plan, selections)
    first_pass = make_first_pass(plan, chosen)
    frame, groups = first_pass.frame, chosen.whole().groups if plan.terms.absorbed else None
    design, values = learn_design(plan.terms, Scope(frame, first_pass.learnt, limits))
    if not plan.kind.accepts.tables_in_parts:  # Such a kind holds its whole design.
        limits.check("max_cells", len(frame) * len(design.names), "cells in the design", "Use fewer terms or levels.")
    variables = describe_variables(design, frame, groups or [])
    frames = Whole(frame) if isinstance(chosen, Whole) else chosen.mapped(lambda own: own.frame)
    spec = settle_spec(plan, frame, variables)
    if plan.sampling_weights:
        spec = replace(spec, sample=Sample(units, _mean_weight(plan.sampling_weights, frames, design.learnt, limits)))
    spec = settle_response(spec, plan.terms.response, values[design.response], is_whole_table=group is None)
    if isinstance(chosen, Whole):
        pieces: Stream[Piece] = Whole(Piece(spec, design, frame, limits, values, groups))
    else:
        pieces = in_pieces(spec, design, frames, first_pass.rows, limits)
    columns = {name: column.type for name, column in frame.columns.items()}
    rows = Observations(spec, design, columns, pieces, first_pass.rows, limits, products=first_pass.products_of(design))
    refuse_lags_over_ties(rows)
    about_trials = check_trials(rows)
    found = plan.kind.fit(rows)
    if spec.sample:  # What was maximised estimates the population's likelihood, and is not that of the rows.
        found = replace(found, measures=replace(found.measures, log_likelihood=nan))
    usage, sketched = first_pass.usage, [] if frames.fits_in_memory else [approximate(_SKETCHED)]
    warnings = (
        table.warnings + usage.warnings() + [doubt for doubt in first_pass.warnings if doubt not in table.warnings]
    )
    model = Model(
        plan.kind,
        new_identity(request.name, request.ttl_seconds, is_stored=request.store),
        spec,
        design,
        columns,
        variables,
        found.estimates,
        found.measures,
        found.details,
        plan.kind.equation(spec, design, found, limits),
        Origin(
            table.source,
            usage.total_rows,
            usage.dropped.count,
            usage.incomplete,
            recipe=_recipe(request, group),
            is_in_parts=table.is_in_pieces,
            header={name: own for name in columns if (own := table.header[table.position(name)]) != name},
            twins=tuple(filter(table.has_twin, columns)),
            group=f"{plan.by.text} = {group}" if plan.by and group is not None else None,
        ),
        warnings + _about_terms(plan) + about_trials + found.warnings + sketched,
    )
    if found.estimates.aliased:
        at = len(warnings) + plan.terms.repeats_response
        model = replace(model, warnings=[*model.warnings[:at], _aliased(model), *model.warnings[at:]])
    if request.store:
        means = counted_means(variables, rows) if rows.has_counts else first_pass.means
        model = replace(model, typical=typical_values(variables, frame, means))
    if smearing := plan.kind.smearing(model, lambda: rows):
        model = replace(model, measures=replace(model.measures, smearing=smearing))
    fitted = Fitted(model, lambda: frames, limits)
    return fitted if request.keep_rows or not request.store else replace(fitted, model=without_rows_kept(fitted))


def without_rows_kept(fitted: Fitted) -> Model:
    """The model with what its means need of the rows, and without labels that nothing needs, such as its clusters'."""
    model, spec = fitted.model, fitted.model.spec
    needed = {variable.name for variable in model.variables}
    needed.update(columns_of([model.design.nodes[model.design.response]], model.columns), model.weighting_columns)
    needed.update(model.grouping_columns)
    return replace(
        model,
        spec=replace(spec, sample=spec.sample and replace(spec.sample, units={})),
        columns={
            name: known if name in needed else replace(known, levels=(), sent=PLAIN)
            for name, known in model.columns.items()
        },
        origin=replace(model.origin, rows_kept=False, recipe=None),
        typical=fitted.typical,
        nestings=fitted.nestings,
    )


def _mean_weight(node: Node, frames: Stream[Frame], learnt: Learnt, limits: Limits) -> float:
    return frames.where(len).total(lambda frame: Moments.of(weights_of(node, Scope(frame, learnt, limits)))).mean


def _recipe(request: FitRequest, group: str | None) -> Recipe | None:
    return None if request.dataset_id is None else Recipe(request.dataset_id, request.model_dump(), group, FORMAT)


def _about_terms(plan: Plan) -> list[Notice]:
    message = f"The response {quote(plan.terms.response.text)} was left out of the terms."
    return [Notice(code="response_as_predictor", message=message)] if plan.terms.repeats_response else []


def _aliased(model: Model) -> Notice:
    design, estimates, every_name = model.design, model.estimates, model.parameter_names
    basis, names, causes = estimates.basis, [every_name[at] for at in estimates.aliased], []
    of_terms = set(model.term_parameters)
    for at, name in zip(np.searchsorted(basis.aliased, estimates.aliased[:5]).tolist(), names, strict=False):
        others = [every_name[column] for column in basis.determined_by(at) if column in of_terms]
        alone = f"does not vary within {', '.join(design.groupings)}" if design.groupings else "does not vary"
        alone = "follows from the absorbed effects" if len(design.groupings) > 1 else alone
        causes.append(f"{quote(name)} follows from {quote(*others)}" if others else f"{quote(name)} {alone}")
    message = (
        f"Earlier terms determine {quote(*names)} on the rows used, so these have no estimate: {'; '.join(causes)}. "
        "Look for a constant or derived column, or an empty combination of categories."
    )
    return Notice(code="aliased_terms", message=message, term=names[0])
