"""Suggestions to fit a model another way."""

from collections.abc import Sequence
from typing import Any

from app.errors import Suggestion
from app.formula.design import Design
from app.formula.terms import crossed_parts
from app.observations.accepts import USUAL_METHODS
from app.observations.families import FAMILIES
from app.observations.spec import Spec


def refit(spec: Spec, label: str, **changes: Any) -> Suggestion:
    """The changes, with a null for each of the model's options that would no longer go with them."""
    unfit: list[str] = []
    if "formula" in changes:
        unfit += ["response", "predictors"]
    if family := changes.get("family"):
        unfit += [] if spec.link in FAMILIES[family].links else ["link"]
        unfit += [] if spec.method in USUAL_METHODS or family in spec.accepts.links else ["method"]
    if "std_errors" in changes or "cluster" in changes:
        unfit += [name for name in ("cluster", "lags") if getattr(spec, name) is not None]
        unfit += [] if spec.std_errors == "classical" else ["std_errors"]
        wanted = "cluster" if changes.get("cluster") else changes.get("std_errors") or "classical"
        unfit += [] if wanted in spec.accepts.std_errors else ["method"]
    return Suggestion(label, changes | {name: None for name in unfit if name not in changes})


def with_family(spec: Spec, family: str) -> Suggestion:
    name = "a logistic regression" if family == "binomial" else f"the {family.replace('_', ' ')} family"
    return refit(spec, f"Fit {name}", family=family)


def terms_of(design: Design) -> list[tuple[str, ...]]:
    return [tuple(factor.text for factor in term.factors) for term in design.terms]


def formula_of(spec: Spec, design: Design, terms: Sequence[tuple[str, ...]], response: str | None = None) -> str:
    """A condition such as x > 1 needs its brackets back."""
    conditions = {text for text, node in design.nodes.items() if node.kind in ("chain", "unary")}
    parts = [":".join(f"({text})" if text in conditions else text for text in term) for term in terms]
    has_constant = design.intercept or design.groupings or spec.accepts.has_own_constant
    parts = [*(["0"] if terms and not has_constant else []), *parts, *design.offsets]
    parts = [*(parts or ["1"]), *(own.text for own in design.random)]
    formula = f"{response or design.response} ~ {' + '.join(parts)}"
    if design.groupings and spec.family == "cox":
        strata = (part.text for text in design.groupings for part in crossed_parts(design.nodes[text]))
        return f"{formula} + strata({', '.join(strata)})"
    return f"{formula} | {' + '.join(design.groupings)}" if design.groupings else formula
