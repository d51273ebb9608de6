"""Comparing nested models."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from app.errors import Problem, quote
from app.inference.anova import classical_tests, require_comparisons
from app.models.fitted import Fitted
from app.models.model import Model
from app.models.summary import information_criteria
from app.schemas.anova import ComparedModel, Comparison
from app.schemas.base import Notice
from app.spelling import snippet, spell_name
from app.stats.moments import norm
from app.stats.tails import f_p_value


def compare_models(models: list[Model], with_rows: Callable[[Model], Fitted]) -> Comparison:
    """`with_rows` is called as each model's turn comes, so that only two are in memory at once."""
    for model in models:
        require_comparisons(model)
    models = sorted(models, key=lambda model: model.estimates.basis.rank)
    steps = [_step(small, large, models) for small, large in pairwise(map(with_rows, models))]
    rows, largest, warnings = list(map(_row, models)), models[-1].measures, classical_tests(models)
    if None in steps:
        small, large = (models[steps.index(None) + at].spec.formula for at in (0, 1))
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


def _row(model: Model) -> ComparedModel:
    measures, (aic, bic) = model.measures, information_criteria(model)
    return ComparedModel(
        id=model.identity.id,
        formula=model.spec.formula,
        df_residual=measures.df_residual,
        rss=measures.rss,
        adj_r_squared=measures.adj_r_squared,
        aic=aic,
        bic=bic,
    )


def _step(small: Fitted, large: Fitted, models: list[Model]) -> float | None:
    """The norm that the larger model explains beyond the smaller; None if it does not contain it."""
    _check_comparable(small, large, models)
    own, other = small.model.estimates, large.model.estimates
    # A random combination of the smaller design lies in the larger's span only if all of it does.
    probe = small.projection.combine(np.random.default_rng(0).normal(size=own.basis.rank))
    offsets = small.rows.weighted(np.broadcast_to(small.rows.offset - large.rows.offset, len(probe)))
    tolerance = 1e-8 + 1e-14 * (own.basis.condition + other.basis.condition)
    vectors = np.array([probe, offsets])
    if any(
        norm(rest) > tolerance * norm(v) for v, rest in zip(vectors, large.projection.residuals(vectors), strict=True)
    ):
        return None
    size = norm(small.weighted_residuals - large.weighted_residuals)
    return size if own.basis.rank < other.basis.rank and size > other.noise else 0.0


def _check_comparable(one: Fitted, other: Fitted, models: list[Model]) -> None:
    a, b = one.model, other.model
    same_table = a.origin.total_rows == b.origin.total_rows
    if a.measures.n != b.measures.n or (same_table and not np.array_equal(one.rows.frame.rows, other.rows.frame.rows)):
        why = f"were fitted to different rows ({a.measures.n:,} and {b.measures.n:,}). {_common_rows(models)}"
    elif not np.allclose(one.rows.y, other.rows.y, rtol=1e-14, atol=0):
        why = "have different responses. Fit the same response, from the same table, in each."
    elif not np.array_equal(one.rows.weighted(ones := np.ones(a.measures.n)), other.rows.weighted(ones)):
        why = "have different weights. Fit each with the same `weights`."
    else:
        return
    raise Problem("not_comparable", f"{quote(a.spec.formula)} and {quote(b.spec.formula)} {why}")


def _common_rows(models: list[Model]) -> str:
    conditions = [f"({model.spec.subset})" for model in models if model.spec.subset]
    conditions += [f"!is.na({spell_name(name)})" for model in models for name in model.origin.incomplete]
    if not conditions:
        return "Fit each to the same table, with the same `subset` and `weights`."
    return f"Fit each with {snippet('subset: ' + ' & '.join(dict.fromkeys(conditions)))}."
