"""What to send next: each remedy is an option or a formula of this service, spelled for the model at hand."""

from itertools import combinations, islice
from math import inf, sqrt

import numpy as np

from app.analysis.model import Fitted
from app.arrays import Floats
from app.formula.design import Design
from app.formula.references import columns_of
from app.formula.syntax import spell_name, spell_string
from app.stats.moments import centred
from app.stats.residual_tests import added_terms
from app.tables.column import Column

_MOST_TRIED = 30
_THEN_COMPARE = "and test it against this model with POST /fit/compare."


def for_curvature(fitted: Fitted) -> str:
    """Proposes the one added power or product that explains most of the residuals."""
    design = fitted.model.design
    labels = [term.label for term in design.terms]
    numeric = {text: column.values for text, column in fitted.variables.items() if column.kind in ("number", "date")}
    plain = {text: _unit(values) for text, values in numeric.items() if text in labels and values.ndim == 1}
    gains: list[tuple[float, list[str]]] = []

    def weigh(column: Floats, terms: list[str]) -> None:
        if test := added_terms(fitted.basis, fitted.weighted_residuals, [column * fitted.root_weights]):
            gains.append((test.size, terms))

    for text, x in islice(plain.items(), _MOST_TRIED):
        if not design.nodes[text].is_call("I"):
            power = 3 if f"I({text}^2)" in labels else 2
            weigh(x**power, [*labels, f"I({text}^{power})"])
    for text, values in islice(numeric.items(), _MOST_TRIED):
        if design.nodes[text].is_call("poly") and values.ndim == 2:
            higher = f"poly({design.nodes[text].children[0].text}, {values.shape[1] + 1})"
            weigh(_unit(values[:, 0]) ** (values.shape[1] + 1), [label.replace(text, higher) for label in labels])
    for (a, x), (b, z) in islice(combinations(plain.items(), 2), _MOST_TRIED):
        weigh(x * z, [*labels, f"{a}:{b}"])
    categories = [text for text, factor in design.factors.items() if factor.levels and text in labels]
    crossed = (f"{a}:{b}" for a in categories for b in [*plain, *categories] if a != b)
    missing = [term for term in crossed if not any(own.variables == set(term.split(":")) for own in design.terms)]
    best: tuple[float, list[str]] = max(gains, default=(0, []))
    if missing and best[0] < 0.01:
        best = 0, [*labels, missing[0]]
    if not best[1]:
        return _logged(fitted) or "Add a predictor that the model lacks, or fit each part of the data with `subset`."
    return f"Fit `{_formula(design, best[1])}`, {_THEN_COMPARE} {_logged(fitted, 'Or fit')}".rstrip()


def for_shape(fitted: Fitted, skewness: float) -> str:
    logged = _logged(fitted) if skewness > 0.5 else ""
    if fitted.model.is_robust:
        return logged or "The robust fit already resists these rows. List them with `sort=abs_residual`."
    return f"{logged} {'Or send' if logged else 'Send'} {_robust(fitted, 'huber')} to weigh the tails less.".strip()


def for_spread(fitted: Fitted) -> str:
    summary = fitted.model.summary
    weights = "`weights` inverse to each row's variance"
    if summary.std_errors != "classical":
        return f"{_logged(fitted)} For prediction intervals that follow the spread, send {weights}.".strip()
    method = ' with `method: "least_squares"`' * fitted.model.is_robust
    return f'Send `std_errors: "hc3"`{method}, or {weights}. {_logged(fitted, "Or fit")}'.strip()


def for_dependence(fitted: Fitted) -> str:
    summary = fitted.model.summary
    if summary.std_errors == "newey_west":
        return (
            f"The standard errors allow for this over {summary.lags} rows. Send more `lags` to see if they still grow."
        )
    if summary.std_errors == "cluster":
        return 'The standard errors allow for this within clusters. Across them, send `std_errors: "newey_west"`.'
    method = ' with `method: "least_squares"`' * fitted.model.is_robust
    return (
        f'Send `std_errors: "newey_west"`{method}; or, if rows come in groups, `std_errors: "cluster"` with `cluster`.'
    )


def for_influence(fitted: Fitted, at: int) -> str:
    without = f"Check the row, and fit without it to compare: `subset: {_subset_without(fitted, at)}`."
    return without if fitted.model.summary.method == "bisquare" else f"{without} Or send {_robust(fitted, 'bisquare')}."


def for_lone_rows(fitted: Fitted) -> str:
    subset = _subset_without(fitted, int(np.argmax(fitted.leverage)))
    return f"Merge the rare category with another, or leave its row out: `subset: {subset}`."


def for_overlap(fitted: Fitted, columns: list[int]) -> str:
    design = fitted.model.design
    spans = zip(design.terms, design.spans, strict=True)
    gone = [term.variables for term, span in spans if not set(span).isdisjoint(columns)]
    left = [term.label for term in design.terms if not any(variables <= term.variables for variables in gone)]
    return f"Fit `{_formula(design, left)}`, {_THEN_COMPARE}"


def _formula(design: Design, terms: list[str], response: str | None = None) -> str:
    parts = ["0"] * (not design.intercept and bool(terms)) + terms + list(design.offsets)
    return f"{response or design.response} ~ {' + '.join(parts) or 1}"


def _logged(fitted: Fitted, verb: str = "Fit") -> str:
    """Empty where a log makes no sense."""
    design = fitted.model.design
    node = design.nodes[design.response]
    plain = node.kind == "name" and fitted.model.columns[node.value].kind == "number" and not design.offsets
    if not plain or fitted.observed.min() <= 0 or fitted.observed.max() < 2 * fitted.observed.min():
        return ""
    return f"{verb} `{_formula(design, [term.label for term in design.terms], f'log({design.response})')}`."


def _robust(fitted: Fitted, method: str) -> str:
    return f'`method: "{method}"`' + " without `std_errors`" * (fitted.model.summary.std_errors != "classical")


def _subset_without(fitted: Fitted, at: int) -> str:
    """A condition on as few columns as tell this row from the others."""
    frame, design = fitted.sample.frame, fitted.model.design
    alike, conditions = np.ones(len(frame), dtype=bool), []
    for name in columns_of(design.nodes.values(), frame.columns):
        column = frame.columns[name]
        if alike.sum() > 1 and not np.isnan(column.values[at]):
            alike &= column.values == column.values[at]
            conditions.append(f"{spell_name(name)} != {_literal(column.take(slice(at, at + 1)))}")
    condition, earlier = " | ".join(conditions), fitted.model.summary.subset
    return f"({earlier}) & ({condition})" if earlier else condition


def _literal(column: Column) -> str:
    value = float(column.values[0])
    if column.kind == "category" or (column.kind == "date" and value.is_integer()):
        return spell_string(str(column.cells()[0]))
    return repr(value).removesuffix(".0")


def _unit(values: Floats) -> Floats:
    deviations, _, size = centred(values)
    return deviations * (sqrt(len(values)) / (size or inf))
