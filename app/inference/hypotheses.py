"""Hypotheses about a model's coefficients, and the covariance that they are judged by."""

from math import isinf, isnan, nan

import numpy as np

from app.arrays import Floats
from app.engine.supervision import checkpoint
from app.errors import Problem, invalid_field, quote
from app.formula.derivative import derivative
from app.formula.evaluate import Scope
from app.formula.functions import FUNCTIONS
from app.formula.operators import number
from app.formula.parser import parse_equation
from app.formula.references import columns_of
from app.formula.syntax import Node, branch, name_node
from app.inference.significance import SINGULAR, wald_statistic
from app.model.contrasts import delta_method, explain_nulls, records, tested
from app.model.model import Model
from app.schemas.questions import CovarianceMatrix, Hypotheses, HypothesesRequest, Hypothesis
from app.schemas.summary import JointHypothesis
from app.settings import Limits
from app.spelling import snippet, spell_name
from app.stats.moments import norm, norms
from app.stats.tests.tails import chi_squared_or_f
from app.tables.column import Frame

_REDUNDANT = 1e-9


def covariance_matrix(model: Model) -> CovarianceMatrix:
    checkpoint(cells=10 * len(model.parameter_names) ** 2)
    matrix, warnings = model.estimates.covariance_matrix(), model.warnings_about("estimates", "terms")
    return CovarianceMatrix(terms=model.parameter_names, covariance=matrix.tolist(), warnings=warnings)


def wald_tests(model: Model, request: HypothesesRequest, limits: Limits) -> Hypotheses:
    level = request.conf_level or model.spec.conf_level
    found = [_evaluate(model, text, limits) for text in request.hypotheses]
    gradients = np.array([gradient for _, gradient in found])
    contrasts = delta_method(model, np.array([value for value, _ in found]), gradients)
    numbers, joint = (
        tested(model, contrasts, contrasts.critical_values(level)),
        _joint(model, contrasts.values, gradients),
    )
    warnings = explain_nulls(model, request.hypotheses, contrasts.values, contrasts.std_errors)
    if isnan(joint.statistic) and not np.isnan(numbers["statistic"]).any():
        warnings.append(SINGULAR)
    rows = [Hypothesis(hypothesis=text, **row) for text, row in zip(request.hypotheses, records(numbers), strict=True)]
    return Hypotheses(conf_level=level, hypotheses=rows, joint=joint, warnings=warnings)


def _evaluate(model: Model, text: str, limits: Limits) -> tuple[float, Floats]:
    """The left side less the right, and its gradient. The coefficients stand as the columns of a table of one row."""
    checkpoint()
    names = model.parameter_names
    positions = {name: at for at, name in enumerate(names)}
    node = _with_coefficients(_parsed(text, limits), positions)
    used = columns_of([node], positions)
    if unknown := [name for name in used if name not in positions]:
        known = ", ".join(snippet(spell_name(name)) for name in names[:12]) + (", …" if len(names) > 12 else "")
        detail = f"The model has no coefficient {quote(*unknown)}. Its coefficients are written {known}."
        raise Problem("unknown_column", detail, term=unknown[0])
    if ambiguous := [name for name in used if names.count(name) > 1]:
        raise Problem("ambiguous_value", f"Two coefficients are named {quote(ambiguous[0])}. Rename a column.")
    row = Frame(np.array([1]), {name: number(model.estimates.solution[[positions[name]]]) for name in used})
    scope, gradient = Scope(row, {}, limits), np.zeros(len(names))
    value = float(np.ravel(scope.value(node).numbers(text))[0])
    slopes = [derivative(node, name, scope) for name in used]
    if not used or any(slope is None for slope in slopes):
        raise invalid_field("hypotheses", f"{quote(text)} must be an equation that moves smoothly with a coefficient.")
    gradient[[positions[name] for name in used]] = np.ravel(np.array(slopes))
    if np.isnan(model.estimates.coefficients[[positions[name] for name in used]]).any() and not np.isfinite(value):
        return nan, np.zeros_like(gradient)
    if not np.isfinite([value, *gradient]).all() or not gradient.any():
        detail = f"At the estimates, {quote(text)} has no finite value or no slope, so it cannot be tested."
        raise Problem("non_finite_value", detail)
    return value, gradient


def _parsed(text: str, limits: Limits) -> Node:
    try:
        return parse_equation(text, limits)
    except Problem as problem:
        if problem.code == "formula_syntax":
            problem.detail = f"In the hypothesis {quote(text)}: {problem.detail}"
        raise


def _with_coefficients(node: Node, names: dict[str, int]) -> Node:
    """What is spelled as a coefficient is that one, so (Intercept), log(x) and a:b need no backticks."""
    if node.text in names:
        return name_node(node.text, node.position)
    if node.kind == "call" and (FUNCTIONS[node.value].state or FUNCTIONS[node.value].is_basis or node.value == "I"):
        return name_node(node.text, node.position)
    if node.kind in ("group", "unary", "chain", "call"):
        if ":" in node.marks:
            return name_node(node.text, node.position)
        children = [_with_coefficients(child, names) for child in node.children]
        return branch(node.kind, node.position, children, node.marks, node.value)
    return node


def _joint(model: Model, values: Floats, gradients: Floats) -> JointHypothesis:
    """Wald's test. A hypothesis that follows from the others adds nothing, and one that contradicts them is refused."""
    covariance = model.estimates.covariance
    coordinates = model.estimates.linear_combination(gradients).coordinates
    df2 = None if isinf(covariance.df) else int(covariance.df)
    sizes = norms(coordinates, axis=1)
    if not np.isfinite([sizes, values / sizes]).all() or model.has_warning("constant_column"):
        return JointHypothesis(statistic=nan, df1=len(values), df2=df2, p_value=nan)
    left, singular, right = np.linalg.svd(coordinates / sizes[:, None], full_matrices=False)
    rank, scaled = int((singular > _REDUNDANT).sum()), values / sizes
    along = scaled @ left[:, :rank]
    if norm(scaled - left[:, :rank] @ along) > 1e-6 * max(norm(scaled), np.nan_to_num(covariance.scale)):
        raise invalid_field("hypotheses", "they contradict each other, so they cannot be tested together.")
    statistic = wald_statistic(covariance, along / singular[:rank] @ right[:rank], right[:rank].T)
    df = covariance.joint_df(right[:rank].T)
    return JointHypothesis(
        df1=rank, df2=df2 if df == covariance.df else df, **vars(chi_squared_or_f(statistic, rank, df))
    )
