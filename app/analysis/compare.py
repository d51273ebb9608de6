"""Comparing nested models by F tests."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from app.analysis.anova import classical_tests, require_least_squares
from app.analysis.model import Fitted, Model
from app.errors import Problem, quote
from app.formula.syntax import spell_name
from app.schemas.anova import ComparedModel, Comparison
from app.schemas.base import Notice
from app.stats.moments import length
from app.stats.tails import f_p_value


def compare_models(models: list[Model], with_rows: Callable[[Model], Fitted]) -> Comparison:
    """`with_rows` is called as each model's turn comes, so that only two are in memory at once."""
    for model in models:
        require_least_squares(model)
    models = sorted(models, key=lambda model: model.qr.rank)
    steps = [_step(small, large, models) for small, large in pairwise(map(with_rows, models))]
    rows = [ComparedModel.model_validate(model.summary, from_attributes=True) for model in models]
    largest, warnings = models[-1].summary, classical_tests(models)
    if None in steps:
        small, large = (models[steps.index(None) + at].summary.formula for at in (0, 1))
        message = f"{quote(small)} is not a special case of {quote(large)}, so there is no test. Compare `aic` instead."
        return Comparison(models=rows, warnings=[*warnings, Notice(code="not_nested", message=message)])
    for (before, row), size in zip(pairwise(rows), steps, strict=True):
        assert size is not None
        row.df, row.sum_sq = before.df_residual - row.df_residual, size * size
        if row.df and largest.sigma > 0:
            row.statistic = (size / largest.sigma) ** 2 / row.df
            row.p_value = f_p_value(row.statistic, row.df, largest.df_residual)
        else:
            why = "has no residual variation to be tested against" if row.df else "adds nothing to the model before it"
            warnings.append(Notice(code="undefined_statistic", message=f"{quote(row.formula)} {why}."))
    return Comparison(models=rows, warnings=warnings)


def _step(small: Fitted, large: Fitted, models: list[Model]) -> float | None:
    """The length that the larger model explains beyond the smaller; None if it does not contain it."""
    _check_comparable(small, large, models)
    # A random combination of the smaller design lies in the larger's span only if all of it does.
    probe = small.basis @ np.random.default_rng(0).normal(size=small.model.qr.rank)
    tolerance = 1e-8 + 1e-14 * (small.model.qr.condition + large.model.qr.condition)
    for vector in (probe, (small.offset - large.offset) * small.root_weights):
        if length(vector - large.basis @ (vector @ large.basis)) > tolerance * length(vector):
            return None
    size = length(small.weighted_residuals - large.weighted_residuals)
    return size if small.model.qr.rank < large.model.qr.rank and size > large.model.noise else 0.0


def _check_comparable(one: Fitted, other: Fitted, models: list[Model]) -> None:
    a, b = one.model.summary, other.model.summary
    same_table = one.model.total_rows == other.model.total_rows
    if a.n != b.n or (same_table and not np.array_equal(one.sample.frame.rows, other.sample.frame.rows)):
        why = f"were fitted to different rows ({a.n:,} and {b.n:,}). {_common_rows(models)}"
    elif not np.allclose(one.observed, other.observed, rtol=1e-14, atol=0):
        why = "have different responses. Fit the same response, from the same table, in each."
    elif not np.array_equal(one.prior_weights, other.prior_weights):
        why = "have different weights. Fit each with the same `weights`."
    else:
        return
    raise Problem("not_comparable", f"{quote(a.formula)} and {quote(b.formula)} {why}")


def _common_rows(models: list[Model]) -> str:
    conditions = [f"({model.summary.subset})" for model in models if model.summary.subset]
    conditions += [f"!is.na({spell_name(name)})" for model in models for name in model.incomplete]
    if not conditions:
        return "Fit each to the same table, with the same `subset` and `weights`."
    return f"Fit each with `subset: {' & '.join(dict.fromkeys(conditions))}`."
