"""A model as the API shows it."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log, nan
from typing import Any

import numpy as np

from app.arrays import Floats
from app.formula.design import Design
from app.models.model import Model
from app.schemas.base import Notice
from app.schemas.fit import (
    Absorbed,
    ChiSquaredTest,
    FTest,
    ModelHeader,
    Quartiles,
    ReferenceLevel,
    Summary,
)
from app.stats.tails import t_p_value


@dataclass(frozen=True)
class Intervals:
    """The ends for each coefficient."""

    low: Floats
    high: Floats
    warnings: list[Notice]


def header_of(model: Model) -> ModelHeader:
    """What a list of models shows."""
    return ModelHeader(**vars(model.identity), formula=model.spec.formula, method=model.spec.method, n=model.measures.n)


def summarise(
    model: Model, conf_level: float | None = None, profile: Intervals | None = None, aliases: Sequence[str] = ()
) -> Summary:
    """The summary, with its intervals at `conf_level` if that is given. They are Wald's without a `profile`."""
    measures, level = model.measures, conf_level or model.spec.conf_level
    (aic, bic), recipe = information_criteria(model), model.origin.recipe
    return Summary(
        **vars(model.identity),
        **vars(model.spec) | {"conf_level": level},
        equation=model.equation,
        n=measures.n,
        n_dropped=model.origin.n_dropped,
        df_residual=measures.df_residual,
        coefficients=_coefficients(model, level, profile),
        reference_levels=_reference_levels(model.design),
        r_squared=measures.r_squared,
        adj_r_squared=measures.adj_r_squared,
        within_r_squared=measures.within_r_squared,
        absorbed=[Absorbed(term=effect.term, levels=len(effect.levels)) for effect in model.estimates.absorbed],
        sigma=measures.sigma,
        rss=measures.rss,
        rmse=measures.rmse,
        log_likelihood=measures.log_likelihood,
        aic=aic,
        bic=bic,
        f_test=measures.f_test and FTest(**vars(measures.f_test)),
        deviance=measures.deviance,
        null_deviance=measures.null_deviance,
        deviance_explained=1 - measures.deviance / (measures.null_deviance or nan),
        dispersion=measures.dispersion,
        theta=measures.theta,
        lr_test=measures.lr_test and ChiSquaredTest(**vars(measures.lr_test))
        if model.spec.std_errors == "classical"
        else None,
        wald_test=model.wald_test,
        iterations=measures.iterations,
        intervals="profile" if profile else "wald",
        residuals=Quartiles(**dict(zip(_QUARTILES, measures.residual_quartiles, strict=True))),
        variables=list(model.variables),
        aliases=list(aliases),
        dataset_id=recipe and recipe.dataset_id,
        request=recipe and recipe.request,
        keep_rows=model.origin.rows_kept,
        source=model.origin.source,
        warnings=[*model.warnings, *(profile.warnings if profile else [])],
    )


def information_criteria(model: Model) -> tuple[float, float]:
    """AIC and BIC."""
    measures = model.measures
    misfit = -2 * measures.log_likelihood
    return misfit + 2 * measures.parameters, misfit + log(measures.n) * measures.parameters


def _reference_levels(design: Design) -> list[ReferenceLevel]:
    factors = {factor.text: factor for term in design.terms for factor in term.factors if factor.omits_reference}
    return [
        ReferenceLevel(term=text, level=own.levels[0])
        for text, own in factors.items()
        if own.levels and not own.ordered
    ]


def _coefficients(model: Model, level: float, profile: Intervals | None) -> list[dict[str, Any]]:
    estimates, covariance = model.estimates, model.estimates.covariance
    values, errors = estimates.coefficients, estimates.std_errors
    testable = covariance.scale > 0 and not model.warnings_of("constant_column")
    statistics = values / errors if testable else np.full(len(values), nan)
    margins = covariance.critical_value(level) * errors
    low, high = (profile.low, profile.high) if profile else (values - margins, values + margins)
    columns = {
        "estimate": values,
        "std_error": errors,
        "statistic": statistics,
        "p_value": t_p_value(statistics, covariance.df),
        "conf_low": low,
        "conf_high": high,
        "std_estimate": model.measures.std_estimates,
    }
    if model.family.link.gives_ratios:
        columns |= {"ratio": np.exp(values), "ratio_low": np.exp(low), "ratio_high": np.exp(high)}
    rows = zip(model.design.names, np.array(list(columns.values())).T.tolist(), strict=True)
    return [dict(zip(columns, numbers, strict=True), term=name, df=covariance.df) for name, numbers in rows]


_QUARTILES = tuple(Quartiles.model_fields)
