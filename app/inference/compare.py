"""Comparing nested models."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from math import inf, isnan, nan

import numpy as np

from app.arrays import Floats
from app.errors import Problem, quote
from app.formula.design import Design
from app.formula.references import columns_of
from app.formula.terms import crossed_parts
from app.inference.significance import SINGULAR, kind_of_test, wald_statistic
from app.model.fitted import Fitted
from app.model.model import Model
from app.observations.response import Response
from app.schemas.anova import ComparedModel, Comparison
from app.schemas.base import Notice
from app.spelling import snippet, spell_name
from app.stats.linalg.blocks import Block
from app.stats.tests.sums_of_squares import marginal
from app.stats.tests.tails import Verdict, chi_squared_or_f


def compare_models(models: list[Model], with_rows: Callable[[Model], Fitted]) -> Comparison:
    """`with_rows` is called as each model's turn comes, so that only two are in memory at once."""
    if any(model.kind.compares_by_likelihood for model in models):
        return _by_likelihood(sorted(models, key=lambda model: model.measures.parameters), with_rows)
    models = sorted(models, key=lambda model: -model.measures.df_residual)
    test, rows = kind_of_test(models[-1]), list(map(_row, models))
    _check_same_kind(models, with_rows)
    steps = [_step(small, large, models) for small, large in pairwise(map(with_rows, models))]
    warnings = models[-1].warnings_about("estimates")
    if None in steps:
        return Comparison(test=None, models=rows, warnings=[*warnings, _not_nested(models, steps.index(None))])
    for (before, row), step in zip(pairwise(rows), steps, strict=True):
        assert step is not None
        row.df, row.sum_sq = before.df_residual - row.df_residual, step.sum_sq
        row.statistic, row.p_value = step.verdict.statistic, step.verdict.p_value
        if isnan(row.statistic) and row.df and models[-1].estimates.covariance.scale > 0:
            warnings.append(SINGULAR)
        elif isnan(row.statistic):
            why = "has no residual variation to be tested against" if row.df else "adds nothing to the model before it"
            warnings.append(Notice(code="undefined_statistic", message=f"{quote(row.formula)} {why}."))
    if not test.startswith("wald") and any(model.spec.std_errors != "classical" for model in models):
        message = "The largest model has classical errors, so these tests do not use the smaller ones' `std_errors`."
        warnings.append(Notice(code="classical_tests", message=message))
    return Comparison(test=test, models=rows, warnings=warnings)


def _by_likelihood(models: list[Model], with_rows: Callable[[Model], Fitted]) -> Comparison:
    """Likelihood-ratio tests. The information criteria are those of maximum likelihood too."""
    if any(isnan(own.measures.log_likelihood) or own.spec.std_errors != "classical" for own in models):
        detail = "These models are compared by likelihood, which needs classical errors. Use POST /fit/{id}/test."
        raise Problem("not_comparable", detail)
    _check_same_kind(models, with_rows)
    if len({own.design.groupings for own in models}) > 1:
        detail = "Models that are compared by likelihood must have the same strata, sets or absorbed effects."
        raise Problem("not_comparable", detail)
    is_nested, measures, small = [], [], None
    for large in map(with_rows, models):
        if small:
            _check_comparable(small, large, models)
            has_random_terms = _has_random_terms_of(small.model.design, large.model.design)
            is_nested.append(has_random_terms and large.model.kind.contains(large, small))
        measures.append(replace(large.model.measures, log_likelihood=large.model.kind.log_likelihood(large)))
        small = large
    rows = [_row(replace(model, measures=own)) for model, own in zip(models, measures, strict=True)]
    warnings = models[-1].warnings_about("estimates")
    if not all(is_nested):
        return Comparison(test=None, models=rows, warnings=[*warnings, _not_nested(models, is_nested.index(False))])
    for row, (fewer, more) in zip(rows[1:], pairwise(measures), strict=True):
        row.df = more.parameters - fewer.parameters
        verdict = chi_squared_or_f(max(2 * (more.log_likelihood - fewer.log_likelihood), 0), row.df, inf)
        row.statistic, row.p_value = verdict.statistic, verdict.p_value
        if not row.df:
            warnings.append(Notice(code="undefined_statistic", message=f"{quote(row.formula)} adds no parameter."))
    return Comparison(test="likelihood_ratio", models=rows, warnings=warnings)


def _has_random_terms_of(small: Design, large: Design) -> bool:
    """Whether each of the small design's random blocks lies within one of the large design's."""

    def effects(design: Design) -> list[tuple[set[str], set[str]]]:
        parts = (crossed_parts(design.nodes[own.group]) for own in design.random)
        return [
            ({part.text for part in group}, set(own.columns.names))
            for group, own in zip(parts, design.random, strict=True)
        ]

    return all(any(group == other and own <= more for other, more in effects(large)) for group, own in effects(small))


def _not_nested(models: list[Model], at: int) -> Notice:
    small, large = models[at].spec.formula, models[at + 1].spec.formula
    instead = "Compare the `aic` here instead." if models[at + 1].design.random else _instead(models)
    return Notice(
        code="not_nested",
        message=f"{quote(small)} is not a special case of {quote(large)}, so there is no test. {instead}",
    )


@dataclass(frozen=True)
class _Step:
    sum_sq: float
    verdict: Verdict


def _row(model: Model) -> ComparedModel:
    measures, own = model.measures, model.kind.summary_fields(model)
    return ComparedModel(
        id=model.identity.id,
        formula=model.spec.formula,
        df_residual=measures.df_residual,
        **{name: own.get(name, nan) for name in ("rss", "deviance", "adj_r_squared")},
        aic=measures.aic,
        bic=measures.bic,
    )


def _step(small: Fitted, large: Fitted, models: list[Model]) -> _Step | None:
    """What the larger model gains on the smaller; None if it does not contain it."""
    _check_comparable(small, large, models)
    # A grouping has no columns whose span could be compared.
    if by_names := bool(small.model.design.groupings or large.model.design.groupings):
        _require_shared_terms(small, large)
    elif not large.model.kind.contains(large, small):
        return None
    df, largest = small.model.measures.df_residual - large.model.measures.df_residual, models[-1]
    sum_sq, statistic = largest.kind.improvement(small, large, largest)
    if kind_of_test(largest).startswith("wald"):
        return _Step(sum_sq, (_wald_test_by_names if by_names else _wald_test)(small, large, df))
    return _Step(sum_sq, chi_squared_or_f(statistic, df, largest.estimates.covariance.df))


def _wald_test(small: Fitted, large: Fitted, df: int) -> Verdict:
    """Wald's test of the added terms by the larger model's covariance, as `lmtest::waldtest`."""
    estimates, projection, own = large.model.estimates, large.projection, small.model.estimates.basis
    if estimates.infinite or not df:
        return Verdict()

    def products(block: Block) -> tuple[Floats]:
        inner = replace(small.rows.whole.builder()(block.rows, len(block.y)), weights=block.weights)
        return (estimates.basis.rows_of(block).T @ own.rows_of(inner),)

    directions = np.linalg.qr(projection.blocks.sum(products)[0], mode="complete")[0][:, own.rank :]
    weights = large.each_row.weights
    gain = projection.coordinates(
        (large.each_row.eta - small.each_row.eta) * (1 if weights is None else np.sqrt(weights))
    )
    return chi_squared_or_f(wald_statistic(estimates.covariance, gain, directions), df, estimates.covariance.df)


def _require_shared_terms(small: Fitted, large: Fitted) -> None:
    """Raises unless the larger model names all of the smaller one's terms and groupings."""
    own, other = small.model.design, large.model.design
    effects_fit = set(own.groupings) == set(other.groupings) or (
        set(own.groupings) < set(other.groupings) and not kind_of_test(large.model).startswith("wald")
    )
    if not (effects_fit and set(own.names[own.intercept :]) <= set(other.names) and own.offsets == other.offsets):
        detail = (
            "With absorbed effects, the larger model must spell out all of the smaller one's terms. For Wald's "
            "test, both must absorb the same effects."
        )
        raise Problem("not_supported", detail)
    shared = columns_of([own.nodes[text] for text in (*own.factors, *own.groupings)], small.model.columns)
    ours, theirs = small.frame.columns, large.frame.columns
    if not all(np.array_equal(ours[name].values, theirs[name].values, equal_nan=True) for name in shared):
        raise Problem("not_comparable", "The models' columns differ. Fit each to the same table.")


def _wald_test_by_names(small: Fitted, large: Fitted, df: int) -> Verdict:
    estimates, shared = large.model.estimates, set(small.model.design.names)
    added = [at for at, name in enumerate(large.model.design.names) if name not in shared]
    statistic = wald_statistic(estimates.covariance, estimates.whitened, marginal(estimates.basis, added, []))
    return chi_squared_or_f(statistic, df, estimates.covariance.df)


def _check_same_kind(models: list[Model], with_rows: Callable[[Model], Fitted]) -> None:
    if len(kinds := dict.fromkeys(model.kind.estimand(model) for model in models)) > 1:
        # Other rows or another response would spoil any comparison, so that is the cause to name.
        for one, other in pairwise(map(with_rows, models)):
            _check_comparable(one, other, models)
        raise Problem(
            "not_comparable", f"The models differ in family, link or method: {quote(*kinds)}. {_instead(models)}"
        )


def _instead(models: list[Model]) -> str:
    """How to choose among models of the same rows without a test. A density cannot be set against a probability."""
    # A partial or conditional likelihood is of other outcomes than a full one.
    is_discrete = {(own.family.distribution.is_discrete, own.measures.events is None) for own in models}
    if len(is_discrete) == 1 and not any(isnan(model.measures.log_likelihood) for model in models):
        return "Compare the `aic` in their summaries instead."
    return "Compare their scores from POST /fit/cross-validate instead."


def _check_comparable(one: Fitted, other: Fitted, models: list[Model]) -> None:
    a, b = one.model, other.model
    same_table = a.origin.total_rows == b.origin.total_rows
    if a.measures.n != b.measures.n or (same_table and not np.array_equal(one.frame.rows, other.frame.rows)):
        why = f"were fitted to different rows ({a.measures.n:,} and {b.measures.n:,}). {_common_rows(models)}"
    elif not _have_one_response(one.rows.whole.response, other.rows.whole.response):
        why = "have different responses. Fit the same response, from the same table, in each."
    elif not np.allclose(one.prior_weights, other.prior_weights, rtol=1e-12, atol=0) or bool(a.spec.sample) != bool(
        b.spec.sample
    ):
        why = "have different weights. Fit each with the same `weights` and `sampling_weights`."
    else:
        return
    raise Problem("not_comparable", f"{quote(a.spec.formula)} and {quote(b.spec.formula)} {why}")


def _have_one_response(one: Response, other: Response) -> bool:
    same_times = one.spans is None or other.spans is None or np.array_equal(one.spans, other.spans)
    return same_times and np.allclose(one.y, other.y, rtol=1e-14, atol=0)


def _common_rows(models: list[Model]) -> str:
    conditions = [f"({model.spec.subset})" for model in models if model.spec.subset]
    conditions += [f"!is.na({spell_name(name)})" for model in models for name in model.origin.incomplete]
    if not conditions:
        return "Fit each to the same table, with the same `subset` and `weights`."
    return f"Fit each with {snippet('subset: ' + ' & '.join(dict.fromkeys(conditions)))}."
