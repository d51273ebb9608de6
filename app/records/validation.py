"""Whether a model that came from outside is one that a fit could have given, and within the limits."""

import re
from itertools import chain
from math import inf, isfinite, isinf, isnan

import numpy as np
from pydantic import TypeAdapter

from app.formula.design import Design
from app.formula.functions import function_of
from app.formula.learning import size_of_names
from app.formula.parser import parse_expression, parse_formula
from app.formula.references import columns_of
from app.formula.selection import column_or_expression
from app.model.estimates import Estimates
from app.model.model import Model
from app.observations.outcomes import MOST_OUTCOMES
from app.schemas.base import Label
from app.schemas.export import invalid_model
from app.settings import Limits
from app.spelling import spell_name
from app.tables.cells.dates import END_OF_DAYS, FIRST_DAY, in_zone


def validate_model(model: Model, limits: Limits) -> None:
    """Sizes come first, so that nothing large is built from a record that only claims to be large."""
    _check_design(model, limits)
    _check_variables(model, limits)
    _require(len(model.spec.outcomes) <= MOST_OUTCOMES, "its outcomes")
    _check_estimates(model.estimates, len(model.parameter_names), model.design)
    spec, measures, accepts = model.spec, model.measures, model.kind.accepts
    TypeAdapter(Label | None).validate_python(model.identity.name)
    _require(0 < spec.conf_level < 1 and spec.link in accepts.links.get(spec.family, ()), "its options")
    _require(
        spec.method in accepts.methods and spec.std_errors in (accepts.std_errors or [spec.std_errors]), "its options"
    )
    _require(bool(model.design.groupings) == accepts.fixed_effects or spec.family == "cox", "its terms")
    _require(bool(model.design.instruments) == accepts.instruments, "its terms")
    _require(bool(model.design.curve) == (spec.method == "nonlinear"), "its terms")
    _require(len(set(spec.outcomes)) == len(spec.outcomes), "its outcomes")
    _require((len(spec.outcomes) > 1) == (spec.family in ("ordinal", "multinomial")), "its outcomes")
    _require(bool(model.design.random) == accepts.random_effects, "its terms")
    _require((spec.sampling_weights is None) == (spec.sample is None) == (spec.std_errors != "design"), "its options")
    _require(spec.sample is None or 0 < spec.sample.mean_weight < inf, "its options")
    counts = measures.df_residual, model.estimates.rank, model.origin.n_dropped, measures.parameters
    _require(
        min(counts) >= 0 and max(*counts, measures.n) < 2**53 and 0 < (measures.events or 1) <= measures.n >= counts[0],
        "its counts",
    )
    _require("test" not in model.kind.questions or not isnan(model.estimates.covariance.df), "its covariance")
    _require(len(measures.residual_quartiles) == 5 and model.kind.is_consistent(model), "its measures")


def _check_design(model: Model, limits: Limits) -> None:
    design, spec, advice = model.design, model.spec, "Raise the limit to import it."
    limits.check(
        "max_design_columns", max(len(design.terms), len(design.offsets) + len(design.groupings)), "terms", advice
    )
    terms = design.all_terms
    _require(all(term.factors and len(term.variables) == len(term.factors) for term in terms), "its terms")
    _require(all(factor.suffixes for term in terms for factor in term.factors), "its terms")
    width = design.intercept + len(design.random) + sum(term.width for term in terms)
    limits.check("max_design_columns", width, "columns in the design", advice)
    limits.check("max_answer_bytes", size_of_names(design), "characters in the coefficients' names", advice)
    _require(
        (width > 0 or model.kind.accepts.has_own_constant) and not (design.groupings and design.intercept), "its terms"
    )
    parse_formula(spec.formula, limits)
    texts = [
        design.response,
        *design.factors,
        *design.offsets,
        *design.groupings,
        *(own.group for own in design.random),
        *design.first_stage.factors,
        *([design.curve.text] if design.curve else []),
    ]
    expressions = [text for text in texts if spell_name(text) != text and not re.fullmatch("`[^`]*`", text)]
    limits.check("max_formula_length", sum(map(len, expressions)) // 2, "characters in the formula", advice)
    for text in expressions:
        parse_expression(text, limits)
    for weights in filter(None, [spec.weights, spec.sampling_weights]):
        column_or_expression(model.columns.__contains__, weights, limits)
    _require(all(node.text == text for text, node in design.nodes.items()), "its terms")

    for text, state in design.learnt.items():
        function = function_of(text)
        _require(function is not None and function.is_valid(state), "what its terms have learnt")
    for factor in (factor for term in terms for factor in term.factors):
        _require(factor.levels == design.factors.get(factor.text, factor).levels and factor.is_valid, "its categories")


def _check_variables(model: Model, limits: Limits) -> None:
    design, typical = model.design, model.typical
    names = [variable.name for variable in model.variables]
    predictors = columns_of(
        (design.nodes[text] for text in (*design.factors, *design.offsets, *design.groupings)), model.columns
    )
    others = columns_of([design.nodes[design.response]], model.columns) + model.weighting_columns
    _require(sorted(names) == sorted(predictors) and {*names, *others} <= model.columns.keys(), "its variables")
    labels = chain(model.columns, *(known.levels for known in model.columns.values()))
    limits.check(
        "max_name_length", max(map(len, labels), default=0), "characters in a name", "Raise the limit to import it."
    )
    for known in model.columns.values():
        _require(known.kind == "category" or not known.levels, "its variables")
        _require(len(known.zones) <= 100 and (known.kind == "date" or not known.zones), "its variables")
        for zone in known.zones:
            in_zone(np.zeros(1), zone)
    assert typical is not None
    for nesting in model.nestings:
        sizes = [len(typical[name].levels) for name in nesting.variables]
        codes = np.array(nesting.combinations).reshape(-1, len(sizes))
        _require(len(set(nesting.variables)) == len(sizes) > 1 and set(nesting.variables) <= set(names), "its nesting")
        _require(len(codes) == len(nesting.combinations) > 0 and ((codes >= 0) & (codes < sizes)).all(), "its nesting")
    for variable in model.variables:
        known = model.columns[variable.name]
        _require(variable.type in (known.kind, "category"), "its variables")
        _require((variable.levels is None) == (variable.type in ("number", "date")), "its variables")
        if variable.levels == []:
            _require(bool(design.groupings), "its variables")
            continue
        own = typical[variable.name]
        _require(len(own.levels) == len(own.stored) and bool(own.levels) == bool(variable.levels), "its variables")
        _require(known.kind != "category" or set(own.stored) <= set(range(len(known.levels))), "its variables")
        values = np.array(own.stored or [variable.min, own.mean, variable.max])
        _require(own.has_gaps or np.isfinite(values).all(), "its variables")
        _require(known.kind != "date" or not ((values < FIRST_DAY) | (values > END_OF_DAYS)).any(), "its variables")


def _check_estimates(estimates: Estimates, width: int, design: Design) -> None:
    basis, covariance = estimates.basis, estimates.covariance
    rank, kept = basis.kept.size, basis.kept
    _require(kept.ndim == 1 and (np.diff(kept, prepend=-1, append=width) > 0).all(), "its columns")
    shapes = [
        ((width,), [basis.center, basis.spreads, basis.sizes]),
        ((rank,), [estimates.centred, estimates.whitened]),
        ((rank, rank), [basis.whitening]),
        ((rank, width - rank), [basis.dependencies]),
        ((width - rank,), [basis.tolerances]),
    ]
    _require(
        all(array.shape == shape and np.isfinite(array).all() for shape, arrays in shapes for array in arrays),
        "its arrays",
    )
    _require(estimates.coefficients.shape == (width,) and isfinite(estimates.origin), "its arrays")
    _require(covariance.root is None or covariance.root.shape == (rank, rank), "its covariance")
    _require(covariance.variations is None or covariance.variations.shape[1:] == (rank, rank), "its covariance")
    _require(np.diag(basis.whitening).all() and not np.tril(basis.whitening, -1).any(), "its covariance")
    _require(not covariance.df < 0 and not covariance.scale < 0 and not isinf(covariance.scale), "its covariance")
    _require(isnan(covariance.scale) or not isnan(covariance.df), "its covariance")
    _require(
        not basis.center[:1].any() and (design.intercept or not (basis.center.any() or estimates.origin)), "its columns"
    )
    # The coefficients that are shown must be the ones that predict.
    has_value = np.isin(np.arange(width), kept) & ~np.isin(np.arange(width), estimates.infinite)
    _require(
        set(estimates.infinite) <= set(range(width)) and (np.isfinite(estimates.coefficients) == has_value).all(),
        "its coefficients",
    )
    used = estimates.centred.copy()
    used[:1] += estimates.origin - basis.center[kept] @ estimates.centred
    size = np.abs(estimates.centred) @ basis.sizes[kept] + abs(estimates.origin) * basis.sizes[:1].sum()
    gaps = np.nan_to_num(np.abs(used - estimates.coefficients[kept])) * basis.spreads[kept]
    _require((gaps <= 1e-9 * size + 100 * estimates.noise).all(), "its coefficients")


def _require(holds: object, what: str) -> None:
    if not holds:
        raise invalid_model(f"{what} cannot be those of a fit")
