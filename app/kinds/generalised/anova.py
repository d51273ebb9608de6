"""The analysis of deviance."""

from collections.abc import Callable, Iterator
from functools import cache
from math import nan
from typing import Any

import numpy as np

from app.engine.supervision import declare_heavy
from app.model.model import Model
from app.model.term_tests import containing_columns
from app.schemas.anova import AnovaRow
from app.stats.tests.tails import chi_squared_or_f


def deviance_rows(
    model: Model[Any], kind: int, refit: Callable[[list[int]], tuple[float, int]] | None
) -> Iterator[AnovaRow]:
    """The row of each term, then those of the regression, the residuals and the total.

    `refit` gives the deviance and the rank with only some columns. Without it the rows have only their df.
    """
    design, details, df_residual = model.design, model.details, model.measures.df_residual
    everything, rank = frozenset(range(len(design.names))), len(model.parameter_names) - len(model.estimates.aliased)
    constants = len(model.parameter_names) - len(model.term_parameters)
    declare_heavy()

    @cache
    def without(absent: frozenset[int]) -> tuple[float, int]:
        """The deviance and the rank."""
        if not absent:
            return details.deviance, rank
        if refit is None:
            return nan, len(everything - absent - set(model.estimates.aliased))
        if len(absent) == len(everything) - design.intercept:
            return details.null_deviance, constants
        return refit(sorted(everything - absent))

    def row(term: str, absent: frozenset[int], columns: range) -> AnovaRow:
        (smaller, fewer), (larger, more) = without(absent.union(columns)), without(absent)
        fall = float(np.maximum(smaller - larger, 0)) if more > fewer else 0.0
        df2 = df_residual if model.family.estimates_dispersion else np.inf
        verdict = chi_squared_or_f(fall / (details.dispersion or nan), more - fewer, df2)
        return AnovaRow(term=term, df=more - fewer, deviance=fall, **vars(verdict))

    for at, (term, span) in enumerate(zip(design.terms, design.spans, strict=True)):
        absent = range(span.stop, len(everything)) if kind == 1 else containing_columns(design, at, kind)
        yield row(term.label, frozenset(absent), span)
    yield row("Regression", frozenset(), range(design.intercept, len(everything)))
    yield AnovaRow(term="Residuals", df=df_residual, deviance=details.deviance)
    yield AnovaRow(term="Total", df=df_residual + rank - constants, deviance=details.null_deviance)
