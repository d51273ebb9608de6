"""Several models side by side, as in a paper."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from math import isfinite, nan
from typing import Self

import numpy as np

from app.errors import idle_field
from app.model.equation import write_mean
from app.model.fitted import Fitted
from app.model.model import Model
from app.reporting.summary import summarise
from app.reporting.text import label_of_coefficient
from app.schemas.base import Notice
from app.schemas.model_table import (
    ModelTable,
    ModelTableRequest,
    TabledEstimate,
    TabledMeasure,
    TabledModel,
    TabledTerm,
)
from app.schemas.summary import Summary
from app.tables.column import Frame

_MEASURES = {
    "events": "Events",
    "r_squared": "R²",
    "adj_r_squared": "Adjusted R²",
    "within_r_squared": "Within R²",
    "marginal_r_squared": "Marginal R²",
    "conditional_r_squared": "Conditional R²",
    "pseudo_r_squared": "Pseudo R²",
    "deviance_explained": "Deviance explained",
    "concordance": "Concordance",
    "sigma": "Sigma",
    "tau": "Quantile",
    "log_likelihood": "Log-likelihood",
    "aic": "AIC",
}


def table_of_models(fits: list[Fitted], request: ModelTableRequest) -> ModelTable:
    summaries = [summarise(own.model, request.conf_level) for own in fits]
    if request.ratios and not any(own.ratio_name for own in summaries):
        raise idle_field("ratios", "none of these models has ratios.")
    intervals = request.ratios if request.intervals is None else request.intervals
    if request.ratios and not intervals:
        raise idle_field("intervals", "a ratio has an interval, and no standard error.")
    first = _Fingerprint.of(fits[0])
    models = [
        TabledModel(
            id=own.id,
            label=", ".join(filter(None, [own.name or f"({at})", own.group])),
            formula=own.formula,
            shows=own.ratio_name if request.ratios and own.ratio_name else "estimate",
            different_rows=at > 1 and not first.has_rows_of(_Fingerprint.of(fitted)),
            different_response=_response(fitted.model) != _response(fits[0].model),
        )
        for at, (own, fitted) in enumerate(zip(summaries, fits, strict=True), 1)
    ]
    cells = [dict(_cells(own, model.shows != "estimate")) for own, model in zip(summaries, models, strict=True)]
    measures = [
        dict(_measures(own, fitted.model, model)) for own, fitted, model in zip(summaries, fits, models, strict=True)
    ]
    warnings = _differences(models)
    shown = f"{100 * request.conf_level:g}% confidence intervals" if intervals else "standard errors"
    warnings += [
        Notice(code=own.code, message=f"{model.label}: {own.message}")
        for model, fitted in zip(models, fits, strict=True)
        for own in fitted.model.warnings_about("estimates")
    ]
    return ModelTable(
        models=models,
        terms=[TabledTerm(term=term, cells=[own.get(term) for own in cells]) for term in dict.fromkeys(chain(*cells))],
        measures=[
            TabledMeasure(measure=key[1], cells=[own.get(key) for own in measures])
            for key in sorted(dict.fromkeys(chain(*measures)), key=lambda key: key[0])
        ],
        intervals=intervals,
        notes=[f"The brackets hold {shown}.", *(own.message for own in warnings)],
        warnings=warnings,
    )


@dataclass(frozen=True)
class _Fingerprint:
    """What tells one model's rows from another's. The rows themselves do, where they are at hand."""

    choice: tuple[object, ...]
    frame: Frame | None

    @classmethod
    def of(cls, fitted: Fitted) -> Self:
        origin, spec = fitted.model.origin, fitted.model.spec
        choice = (fitted.model.measures.n, origin.total_rows, spec.subset, origin.group, frozenset(origin.incomplete))
        return cls(choice, fitted.frame if origin.rows_kept and not origin.is_in_parts else None)

    def has_rows_of(self, other: "_Fingerprint") -> bool:
        if self.frame is None or other.frame is None:
            return self.choice == other.choice
        pairs = [
            (own, other.frame.columns[name]) for name, own in self.frame.columns.items() if name in other.frame.columns
        ]
        numbers = [(a.values, b.values) for a, b in pairs if a.kind == b.kind != "category"]
        return all(np.array_equal(a, b, equal_nan=True) for a, b in [(self.frame.rows, other.frame.rows), *numbers])


def _response(model: Model) -> str:
    spec, design = model.spec, model.design
    return write_mean(spec, design) if spec.is_binomial and spec.event is not None else design.response


def _cells(summary: Summary, as_ratios: bool) -> Iterator[tuple[str, TabledEstimate]]:
    for row in summary.coefficients:
        ratios = {"estimate": row.ratio, "std_error": nan, "conf_low": row.ratio_low, "conf_high": row.ratio_high}
        yield label_of_coefficient(row), TabledEstimate(**vars(row) | (ratios if as_ratios else {}))
    for row in summary.thresholds:
        yield f"Threshold {row.term}", TabledEstimate(**vars(row))


def _measures(
    summary: Summary, model: Model, shown: TabledModel
) -> Iterator[tuple[tuple[int, str], int | float | str]]:
    """Each measure comes with its place among the rows, and its name."""
    yield (0, "Response"), _response(model)
    yield (
        (0, "Model"),
        model.kind.title + (f" ({summary.family})" if model.kind.name in ("glm", "generalised_mixed") else ""),
    )
    yield from [((1, "Figures"), shown.shows)] if shown.shows != "estimate" else []
    yield (2, "n"), summary.n
    for place, (field, name) in enumerate(_MEASURES.items(), 3):
        if (value := getattr(summary, field)) is not None and isfinite(value):
            yield (
                (place, f"{name} (REML)" if summary.method == "reml" and field in ("log_likelihood", "aic") else name),
                value,
            )
    yield from (
        ((20, f"First-stage F: {own.term}"), own.statistic) for own in summary.first_stage if isfinite(own.statistic)
    )
    yield from [((21, "Lambda"), summary.penalty.lambda_)] if summary.penalty else []
    for block in summary.random:
        yield from (
            ((22, f"SD of {term} by {block.group}"), own) for term, own in zip(block.terms, block.std_devs, strict=True)
        )
    yield from (
        ((23, f"{'Strata' if summary.family == 'cox' else 'Absorbed'}: {text}"), "yes")
        for text in model.design.groupings
    )
    errors = f"clustered by {summary.cluster}" if summary.std_errors == "cluster" else summary.std_errors
    yield (24, "Standard errors"), errors or "none"


def _differences(models: list[TabledModel]) -> list[Notice]:
    marks = {
        "† Fitted to other rows than the first model": [own.label for own in models if own.different_rows],
        "‡ Has another response than the first model": [own.label for own in models if own.different_response],
    }
    return [
        Notice(
            code="different_rows", message=f"{what}, so the measures of fit cannot be compared: {', '.join(labels)}."
        )
        for what, labels in marks.items()
        if labels
    ]
