"""A model as the API shows it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from app.formula.design import Design
from app.model.contrasts import coefficients, records, tested
from app.model.kind import ProfileIntervals
from app.model.model import Model
from app.model.support import pictures_of, supported
from app.schemas.fit import GroupsRequest
from app.schemas.summary import ModelHeader, Quartiles, ReferenceLevel, Summary


def header_of(model: Model) -> ModelHeader:
    """What a list of models shows."""
    spec, origin = model.spec, model.origin
    where = {"group": origin.group, "dataset_id": origin.recipe and origin.recipe.dataset_id}
    return ModelHeader(**vars(model.identity), formula=spec.formula, method=spec.method, n=model.measures.n, **where)


def summarise(
    model: Model, conf_level: float | None = None, profile: ProfileIntervals | None = None, aliases: Sequence[str] = ()
) -> Summary:
    """The summary, with its intervals at `conf_level` if that is given. They are Wald's without a `profile`."""
    measures, level = model.measures, conf_level or model.spec.conf_level
    recipe = model.origin.recipe
    return Summary(
        **vars(model.identity),
        **vars(model.spec) | {"conf_level": level} | ({} if model.kind.accepts.std_errors else {"std_errors": None}),
        **model.kind.tables_of_estimates(model, _coefficients(model, level, profile)),
        **model.kind.summary_fields(model),
        kind=model.kind.name,
        supports=supported(model),
        equation=model.equation,
        n=measures.n,
        n_dropped=model.origin.n_dropped,
        df_residual=measures.df_residual,
        pictures=pictures_of(model),
        reading=model.kind.reading(model),
        ratio_name=model.kind.ratio_name(model),
        events=measures.events,
        reference_levels=_reference_levels(model.design),
        log_likelihood=measures.log_likelihood,
        aic=measures.aic,
        bic=measures.bic,
        intervals="profile" if profile else "wald",
        residuals=Quartiles(**dict(zip(_QUARTILES, measures.residual_quartiles, strict=True))),
        variables=list(model.variables),
        aliases=list(aliases),
        group=model.origin.group,
        dataset_id=recipe and recipe.dataset_id,
        request=recipe and _without_defaults(recipe.request),
        keep_rows=model.origin.rows_kept,
        source=model.origin.source,
        warnings=[*model.warnings, *(profile.warnings if profile else [])],
    )


def _without_defaults(request: dict[str, Any]) -> dict[str, Any]:
    fields = {field.alias or name: field for name, field in GroupsRequest.model_fields.items()}
    return {name: value for name, value in request.items() if name not in fields or value != fields[name].default}


def _coefficients(model: Model, level: float, profile: ProfileIntervals | None) -> list[dict[str, Any]]:
    found = coefficients(model)
    columns = tested(model, found, found.critical_values(level)) | model.kind.coefficient_columns(model)
    if profile:
        columns |= {"conf_low": profile.low, "conf_high": profile.high}
    if model.kind.ratio_name(model):
        ends = {"ratio": "estimate", "ratio_low": "conf_low", "ratio_high": "conf_high"}
        columns |= {name: np.exp(columns[log]) for name, log in ends.items()}
    return [row | {"term": name} for name, row in zip(model.parameter_names, records(columns), strict=True)]


def _reference_levels(design: Design) -> list[ReferenceLevel]:
    factors = {
        factor.text: factor
        for term in (() if design.curve else design.terms)
        for factor in term.factors
        if factor.omits_reference
    }
    return [
        ReferenceLevel(term=text, level=own.levels[0])
        for text, own in factors.items()
        if own.levels and not own.ordered
    ]


_QUARTILES = tuple(Quartiles.model_fields)
