"""What to send next: each remedy is an option or a formula of this service, spelled so that it can be pasted."""

from collections.abc import Sequence
from itertools import combinations, islice
from math import inf, sqrt

import numpy as np

from app.arrays import Floats
from app.formula.design import Design
from app.formula.functions import arguments
from app.formula.references import columns_of
from app.models.fitted import Fitted
from app.spelling import option, snippet, spell_name, spell_string
from app.stats.blocks import Rows
from app.stats.moments import centred
from app.stats.residual_tests import gains
from app.tables.column import Column

# A term, as the texts of its variables.
Term = tuple[str, ...]

_MOST_TRIED = 30
_NO_LONGER_A_MEAN = "A robust fit describes the typical row, and no longer estimates the mean."


def for_curvature(fitted: Fitted) -> str:
    """Proposes the one added power or product that explains most of the residuals."""
    design, candidates = fitted.model.design, _richer_models(fitted)
    terms, best, gain = _terms(design), None, 0.0

    def columns(rows: Rows) -> Floats:
        return np.array([np.prod([values[rows] for values in factors], axis=0) for factors, _ in candidates])

    if candidates and not np.isnan(found := gains(fitted.projection, fitted.weighted_residuals, columns)).all():
        gain, best = float(np.nanmax(found)), candidates[np.nanargmax(found)][1]
    alone = [term[0] for term in terms if len(term) == 1 and fitted.rows.variables[term[0]].values.ndim == 1]
    crossed = ((a, b) for a in alone if design.factors[a].levels for b in alone if a != b)
    if gain < 0.01 and (missing := next((pair for pair in crossed if set(pair) not in map(set, terms)), None)):
        best = [*terms, missing]
    if best is None:
        return _logged(fitted) or "Add a predictor that the model lacks, or fit each part of the data with `subset`."
    return f"{_fit_and_compare(fitted, best)} {_logged(fitted, 'Or fit')}".rstrip()


def for_shape(fitted: Fitted, skewness: float) -> str:
    logged = _logged(fitted) if skewness > 0.5 else ""
    if fitted.estimator.is_robust:
        return logged or "The robust fit already resists these rows. List them with `sort=abs_residual`."
    send = f"{logged} Or send" if logged else "Send"
    return f"{send} {_robust(fitted, 'huber')} to weigh the tails less. {_NO_LONGER_A_MEAN}"


def for_spread(fitted: Fitted) -> str:
    weights = "`weights` inverse to each row's variance"
    if fitted.model.spec.std_errors != "classical":
        return f"{_logged(fitted)} For prediction intervals that follow the spread, send {weights}.".strip()
    return f"Send {sandwich_for(fitted)}{_without_method(fitted)}, or {weights}. {_logged(fitted, 'Or fit')}".strip()


def sandwich_for(fitted: Fitted) -> str:
    """HC3, unless a row has leverage 1, which leaves it undefined."""
    return option("std_errors", "hc1" if (fitted.leverage == 1).any() else "hc3")


def for_dependence(fitted: Fitted) -> str:
    spec, newey_west = fitted.model.spec, option("std_errors", "newey_west")
    if spec.std_errors == "newey_west":
        return f"The standard errors allow for this over {spec.lags} rows. Send more `lags` to see if they still grow."
    if spec.std_errors == "cluster":
        return f"The standard errors allow for this within clusters. Across them, send {newey_west} without `cluster`."
    return (
        f"Send {newey_west}{_without_method(fitted)}; or, if rows come in groups, "
        f"{option('std_errors', 'cluster')} with `cluster`."
    )


def for_influence(fitted: Fitted, at: int) -> str:
    without = f"Check the row, and fit without it to compare: {_subset_without(fitted, at)}."
    if fitted.model.spec.method == "bisquare" or not fitted.model.spec.is_linear:
        return without
    return f"{without} Or send {_robust(fitted, 'bisquare')}. {_NO_LONGER_A_MEAN}"


def for_lone_rows(fitted: Fitted) -> str:
    subset = _subset_without(fitted, int(np.argmax(fitted.leverage)))
    return f"Merge the rare category with another, or leave its row out: {subset}."


def for_overlap(fitted: Fitted, columns: list[int]) -> str:
    design = fitted.model.design
    spans = zip(design.terms, design.spans, strict=True)
    gone = [term.variables for term, span in spans if not set(span).isdisjoint(columns)]
    left = [term for term in _terms(design) if not any(variables <= set(term) for variables in gone)]
    return f"{_fit_and_compare(fitted, left)} The terms that stay then also stand for the one that goes."


def _richer_models(fitted: Fitted) -> list[tuple[list[Floats], list[Term]]]:
    """For each: the columns whose product it adds, and its terms."""
    design, terms = fitted.model.design, _terms(fitted.model.design)
    numeric = {text: fitted.rows.variables[text].values for text, factor in design.factors.items() if not factor.levels}
    plain = {text: _unit(x) for text, x in islice(numeric.items(), _MOST_TRIED) if (text,) in terms and x.ndim == 1}
    found = []
    for text, x in plain.items():
        if not design.nodes[text].is_call("I"):
            power = 3 if (f"I({text}^2)",) in terms else 2
            found.append(([x] * power, [*terms, (f"I({text}^{power})",)]))
    for text, values in islice(numeric.items(), _MOST_TRIED):
        if design.nodes[text].is_call("poly") and values.shape[1] < 10:
            higher = f"poly({arguments(design.nodes[text])['x'].text}, {values.shape[1] + 1})"
            raised = [tuple(higher if variable == text else variable for variable in term) for term in terms]
            found.append(([_unit(values[:, 0])] * (values.shape[1] + 1), raised))
    found += [([x, z], [*terms, (a, b)]) for (a, x), (b, z) in islice(combinations(plain.items(), 2), _MOST_TRIED)]
    return found


def _terms(design: Design) -> list[Term]:
    return [tuple(factor.text for factor in term.factors) for term in design.terms]


def _formula(design: Design, terms: Sequence[Term], response: str | None = None) -> str:
    """As Markdown code. A condition such as x > 1 needs its brackets back."""
    conditions = {text for text, node in design.nodes.items() if node.kind in ("chain", "unary")}
    parts = [":".join(f"({text})" if text in conditions else text for text in term) for term in terms]
    parts = [*(["0"] if terms and not design.intercept else []), *parts, *design.offsets]
    return snippet(f"{response or design.response} ~ {' + '.join(parts) or 1}")


def _fit_and_compare(fitted: Fitted, terms: Sequence[Term]) -> str:
    then = ", and test it against this model with POST /fit/compare" if fitted.estimator.compares else ""
    return f"Fit {_formula(fitted.model.design, terms)}{then}."


def _logged(fitted: Fitted, verb: str = "Fit") -> str:
    """Empty where a log makes no sense."""
    design, y = fitted.model.design, fitted.rows.y
    node = design.nodes[design.response]
    plain = node.kind == "name" and fitted.model.columns[node.value].kind == "number" and not design.offsets
    if not plain or not fitted.model.spec.is_linear or y.min() <= 0 or y.max() < 2 * y.min():
        return ""
    formula = _formula(design, _terms(design), f"log({design.response})")
    return f"{verb} {formula}, whose effects are ratios of geometric means and not differences."


def _robust(fitted: Fitted, method: str) -> str:
    sandwiched = fitted.model.spec.std_errors != "classical"
    return option("method", method) + (" without `std_errors`" if sandwiched else "")


def _without_method(fitted: Fitted) -> str:
    return f" with {option('method', 'least_squares')}" if fitted.estimator.is_robust else ""


def _subset_without(fitted: Fitted, at: int) -> str:
    """A condition on as few columns as tell this row from the others."""
    frame, design = fitted.sample.frame, fitted.model.design
    alike, conditions = np.ones(len(frame), dtype=bool), []
    for name in columns_of(design.nodes.values(), frame.columns):
        column, spelled = frame.columns[name], spell_name(name)
        if alike.sum() > 1 and not np.isnan(column.values[at]):
            alike &= column.values == column.values[at]
            # A column that the model takes only through factor() may be readable in no other way.
            spelled = f"factor({spelled})" if column.kind == "category" and spelled not in design.factors else spelled
            conditions.append(f"{spelled} != {_literal(column.take(slice(at, at + 1)))}")
    condition, earlier = " | ".join(conditions), fitted.model.spec.subset
    return snippet(f"subset: ({earlier}) & ({condition})" if earlier else f"subset: {condition}")


def _literal(column: Column) -> str:
    value = float(column.values[0])
    if column.kind == "category" or (column.kind == "date" and value.is_integer() and not column.zones):
        return spell_string(str(column.cells()[0]))
    return repr(value).removesuffix(".0")


def _unit(values: Floats) -> Floats:
    """With mean 0 and mean square 1, so that powers stay well conditioned."""
    deviations, _, size = centred(values)
    return deviations * (sqrt(len(values)) / (size or inf))
