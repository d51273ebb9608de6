"""What to send next. Each remedy is an option or a formula of this service, in words and as a suggestion."""

from collections.abc import Callable, Sequence
from itertools import combinations, islice

import numpy as np

from app.arrays import Floats, Ints
from app.engine.stream import Whole
from app.formula.design import Design
from app.formula.functions import arguments
from app.formula.references import columns_of
from app.kinds import KINDS
from app.model.fitted import Fitted
from app.model.support import refusal
from app.model.verdicts import Remedy
from app.observations.accepts import USUAL_METHODS
from app.observations.advice import formula_of, refit, terms_of
from app.observations.piece import Piece, piece_of
from app.spelling import option, snippet, spell_name, spell_string
from app.stats.linalg.blocks import Block
from app.stats.moments import Moments
from app.stats.tests.residual_tests import gains
from app.tables.column import Column
from app.tables.joining import join_frames

# A term, as the texts of its variables.
Term = tuple[str, ...]

_MOST_TRIED = 30
_NO_LONGER_A_MEAN = "A robust fit describes the typical row, and no longer estimates the mean."


def for_curvature(fitted: Fitted) -> Remedy:
    """Proposes the one added power or product that explains most of the residuals."""
    design, variables = fitted.model.design, fitted.rows.pieces.first().variables
    candidates = _richer_models(design, variables)
    terms, best, gain = terms_of(design), None, 0.0

    def columns(block: Block) -> Floats:
        units = {text: scale(piece_of(block).variables[text].values[block.rows]) for text, scale in scalings.items()}
        return np.array([np.prod([units[text] for text in texts], axis=0) for texts, _ in candidates])

    scalings = {text: _scaling(variables[text].values) for texts, _ in candidates for text in texts}
    if candidates and not np.isnan(found := gains(fitted.projection, columns)).all():
        gain, best = float(np.nanmax(found)), candidates[np.nanargmax(found)][1]
    alone = [term[0] for term in terms if len(term) == 1 and variables[term[0]].values.ndim == 1]
    crossed = ((a, b) for a in alone if design.factors[a].levels for b in alone if a != b)
    if gain < 0.01 and (missing := next((pair for pair in crossed if set(pair) not in map(set, terms)), None)):
        best = [*terms, missing]
    if best is not None:
        return _fit_and_compare(fitted, best) + _logged(fitted, "Or fit")
    logged = _logged(fitted)
    return (
        logged
        if logged.words
        else Remedy("Add a predictor that the model lacks, or fit each part of the data with `subset`.")
    )


def for_shape(fitted: Fitted, skewness: float) -> Remedy:
    logged = _logged(fitted) if skewness > 0.5 else Remedy()
    remedy = logged + _robust(fitted, "huber", "Or send" if logged.words else "Send")
    resists = "The robust fit already resists these rows. " if fitted.model.kind.is_robust else ""
    return remedy if remedy.words else Remedy(f"{resists}List the furthest rows with `sort=abs_residual`.")


def for_spread(fitted: Fitted) -> Remedy:
    spec, weights = fitted.model.spec, "`weights` inverse to each row's variance"
    if spec.accepts.random_effects:
        return Remedy(f"Send {weights}, or add a random slope.") + _logged(fitted, "Or fit")
    if spec.std_errors != "classical":
        return _logged(fitted) + Remedy(f"For prediction intervals that follow the spread, send {weights}.")
    errors = "hc3" if (fitted.leverage < 1).all() else "hc1"  # A leverage of 1 leaves HC3 undefined.
    words = f"Send {option('std_errors', errors)}{_without_method(fitted)}, or {weights}."
    return Remedy(words, [refit(spec, f"Use {errors.upper()} errors", std_errors=errors)]) + _logged(fitted, "Or fit")


def for_dependence(fitted: Fitted) -> Remedy:
    spec, newey_west = fitted.model.spec, option("std_errors", "newey_west")
    if spec.std_errors == "newey_west":
        return Remedy(
            f"The standard errors allow for this over {spec.lags} rows. Send more `lags` to see if they still grow."
        )
    ways = [refit(spec, "Use Newey-West errors", std_errors="newey_west")] if _is_in_memory(fitted) else []
    if spec.std_errors == "cluster":
        words = f"The standard errors allow for this within clusters. Across them, send {newey_west} without `cluster`."
        return Remedy(words, ways)
    words = f"Send {newey_west}{_without_method(fitted)}; or, if rows come in groups, their `cluster`."
    is_fitted = spec.link in KINDS["mixed"].accepts.links.get(spec.family, ()) and spec.method in USUAL_METHODS
    return Remedy(words + " A random term such as `(1 | g)` also allows for groups." * is_fitted, ways)


def for_influence(fitted: Fitted, at: int) -> Remedy:
    return _without_row(fitted, at, "Check the row, and fit without it to compare") + _robust(
        fitted, "bisquare", "Or send"
    )


def for_lone_rows(fitted: Fitted) -> Remedy:
    words = "Merge the rare category with another, or leave its row out"
    return _without_row(fitted, int(np.argmax(fitted.leverage)), words)


def for_overlap(fitted: Fitted, columns: list[int]) -> Remedy:
    design = fitted.model.design
    spans = zip(design.terms, design.spans, strict=True)
    gone = [term.variables for term, span in spans if not set(span).isdisjoint(columns)]
    left = [term for term in terms_of(design) if not any(variables <= set(term) for variables in gone)]
    if design.groupings and not left:
        return Remedy(f"Use a term that varies within {', '.join(design.groupings)}.")
    return _fit_and_compare(fitted, left) + Remedy("The terms that stay then also stand for the one that goes.")


def _richer_models(design: Design, variables: dict[str, Column]) -> list[tuple[list[str], list[Term]]]:
    """The candidate models, each as the variables whose product it adds, and its list of terms."""
    terms = terms_of(design)
    numeric = {text: variables[text].values for text, factor in design.factors.items() if not factor.levels}
    plain = [text for text, x in islice(numeric.items(), _MOST_TRIED) if (text,) in terms and x.ndim == 1]
    found = []
    for text in plain:
        if not design.nodes[text].is_call("I"):
            power = 3 if (f"I({text}^2)",) in terms else 2
            found.append(([text] * power, [*terms, (f"I({text}^{power})",)]))
    for text, values in islice(numeric.items(), _MOST_TRIED):
        if design.nodes[text].is_call("poly") and values.shape[1] < 10:
            higher = f"poly({arguments(design.nodes[text])['x'].text}, {values.shape[1] + 1})"
            raised = [tuple(higher if variable == text else variable for variable in term) for term in terms]
            found.append(([text] * (values.shape[1] + 1), raised))
    found += [([a, b], [*terms, (a, b)]) for a, b in islice(combinations(plain, 2), _MOST_TRIED)]
    return found


def _fit_and_compare(fitted: Fitted, terms: Sequence[Term]) -> Remedy:
    then = ", and test it against this model with POST /fit/compare" if refusal(fitted.model, "compare") is None else ""
    formula = formula_of(fitted.model.spec, fitted.model.design, terms)
    return Remedy(f"Fit {snippet(formula)}{then}.", [refit(fitted.model.spec, f"Fit {formula}", formula=formula)])


def _logged(fitted: Fitted, verb: str = "Fit") -> Remedy:
    """The remedy of a log response. It is empty where a log makes no sense."""
    design = fitted.model.design
    node = design.nodes[design.response]
    plain = node.kind == "name" and fitted.model.columns[node.value].kind == "number" and not design.offsets
    if not plain or fitted.model.kind.has_link or design.curve:
        return Remedy()
    if (y := (fitted.part_of or fitted).rows.totals.values).low <= 0 or y.high < 2 * y.low:
        return Remedy()
    formula = formula_of(fitted.model.spec, design, terms_of(design), f"log({design.response})")
    words = f"{verb} {snippet(formula)}, whose effects are ratios of geometric means and not differences."
    return Remedy(words, [refit(fitted.model.spec, f"Fit {formula}", formula=formula)])


def _robust(fitted: Fitted, method: str, verb: str) -> Remedy:
    """The remedy of a robust fit. It is empty if the model cannot have one, or already discounts as much."""
    spec = fitted.model.spec
    if (
        spec.link not in KINDS["robust"].accepts.links.get(spec.family, ())
        or spec.sample
        or fitted.model.kind.name not in ("ols", "robust")
        or not _is_in_memory(fitted)
        or spec.method in (method, "bisquare")
    ):
        return Remedy()
    without = (
        "" if spec.std_errors == "classical" else " without `cluster`" if spec.cluster else " without `std_errors`"
    )
    words = f"{verb} {option('method', method)}{without}, which weighs far rows less. {_NO_LONGER_A_MEAN}"
    classical = {} if spec.std_errors == "classical" else {"std_errors": None}
    return Remedy(words, [refit(spec, f"Fit by the robust {method} method", method=method, **classical)])


def _is_in_memory(fitted: Fitted) -> bool:
    return isinstance((fitted.part_of or fitted).rows.pieces, Whole)


def _without_method(fitted: Fitted) -> str:
    return f" with {option('method', 'least_squares')}" if fitted.model.kind.is_robust else ""


def _without_row(fitted: Fitted, at: int, words: str) -> Remedy:
    subset = _subset_without(fitted, at)
    leave_out = refit(fitted.model.spec, f"Leave out row {fitted.frame.rows[at]}", subset=subset)
    return Remedy(f"{words}: {snippet(f'subset: {subset}')}.", [leave_out])


def _subset_without(fitted: Fitted, at: int) -> str:
    """A condition on as few columns as tell this row from the others."""
    row, design = fitted.frame.take(slice(at, at + 1)), fitted.model.design
    used = (name for name in columns_of(design.nodes.values(), row.columns) if name in row.columns)
    names = [name for name in used if not np.isnan(row.columns[name].values[0])]

    def count_alike(piece: Piece) -> Ints:
        """Counts the rows that match this one in the first column, in the first two, and so on."""
        both = join_frames(row.only(names), piece.frame.only(names))
        same = [own.values[1:] == own.values[0] for own in both.columns.values()]
        return np.asarray(np.logical_and.accumulate(same).sum(axis=1))

    conditions = []
    for name, alike in zip(names, [2, *(fitted.part_of or fitted).rows.pieces.total(count_alike)], strict=False):
        column, spelled = row.columns[name], spell_name(name)
        if alike > 1:
            # A column that the model takes only through factor() may be readable in no other way.
            spelled = f"factor({spelled})" if column.kind == "category" and spelled not in design.factors else spelled
            conditions.append(f"{spelled} != {_literal(column)}")
    condition, earlier = " | ".join(conditions), fitted.model.spec.subset
    return f"({earlier}) & ({condition})" if earlier else condition


def _literal(column: Column) -> str:
    value = float(column.values[0])
    if column.kind == "category" or (column.kind == "date" and value.is_integer() and not column.zones):
        return spell_string(str(column.cells()[0]))
    return repr(value).removesuffix(".0")


def _scaling(sample: Floats) -> Callable[[Floats], Floats]:
    """A function that standardises values, or a basis's first column, so that powers stay well conditioned."""

    def first(values: Floats) -> Floats:
        return values if values.ndim == 1 else values[:, 0]

    moments = Moments.of(first(sample))
    return lambda values: (first(values) - moments.mean) / (moments.sd or 1)
