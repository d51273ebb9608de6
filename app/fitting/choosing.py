"""Choosing the kind of model for a request, and refusing whatever that kind does not declare."""

from app.errors import Problem, Suggestion, invalid_field, not_in_pieces, suggest
from app.formula.syntax import Node
from app.formula.terms import as_columns
from app.kinds import KINDS
from app.model.kind import Kind
from app.observations.accepts import USUAL_METHODS
from app.observations.families import FAMILIES
from app.schemas.fit import FitRequest
from app.schemas.table import TableRequest
from app.spelling import snippet

_USUAL_METHOD = suggest("Fit by the usual method", method=None)
# Every kind takes these. Any other field of a fit must be among a kind's `options`.
_ABOUT_ANY_MODEL = {
    *TableRequest.model_fields,
    *("formula", "response", "predictors", "family", "link", "method", "std_errors"),
    *("name", "conf_level", "store", "keep_rows", "ttl_seconds"),
}


def choose_kind(request: FitRequest, response: Node, side: Node, absorbed: list[Node], *, has_random: bool) -> Kind:
    """`side` has the terms before any bar, and `absorbed` those after it."""
    family, link = request.family, request.link or FAMILIES[request.family].links[0]
    by_method = [kind for kind in KINDS.values() if kind.accepts.method_for(request.method)]
    by_method = [kind for kind in by_method if kind.accepts.random_effects == has_random]
    if has_random and (absorbed or not any(link in kind.accepts.links.get(family, ()) for kind in by_method)):
        mixed = [kind for kind in KINDS.values() if kind.accepts.random_effects]
        detail = f"Random terms go with the usual fit of {_families(mixed)}, and with no absorbed effects."
        is_method_alone = not absorbed and any(link in kind.accepts.links.get(family, ()) for kind in mixed)
        raise Problem("not_supported", detail, suggestions=[_USUAL_METHOD] * is_method_alone)
    if not by_method:
        detail = f"The {request.method} method is for a formula with random terms, such as (1 | g)."
        raise Problem("not_supported", detail, suggestions=[_USUAL_METHOD])
    by_family = [kind for kind in by_method if link in kind.accepts.links.get(family, ())]
    if not by_family:
        detail = f"The {request.method} method is for {_families(by_method)}. Change `method` or `family`."
        raise Problem("not_supported", detail, suggestions=[_USUAL_METHOD])
    formula = f"{response.text} ~ {side.text} {as_columns(absorbed)}" if absorbed else ""
    other_way = f" Or give each level a column: {snippet(formula)}." if absorbed else ""
    ways = [suggest("Give each level a column", formula=formula)] if absorbed else []
    kind = next((own for own in by_family if own.accepts.fixed_effects == bool(absorbed)), None)
    if kind is None:
        absorbing = [own for own in KINDS.values() if own.accepts.fixed_effects]
        detail = f"Effects can be absorbed in the usual fit of {_families(absorbing)}."
        if "binomial" in family:
            # With few rows in a level, as in matched sets, a column for each level makes odds ratios far too large.
            raise Problem("not_supported", f"{detail} Conditional logistic regression is not supported.")
        raise Problem("not_supported", detail + other_way, suggestions=ways)
    _check_options(kind, request, other_way, ways if request.method in USUAL_METHODS or has_random else [_USUAL_METHOD])
    return kind


def check_in_parts(kind: Kind, request: FitRequest) -> None:
    """Refuses at once what would be refused after a pass over the rows."""
    if not kind.accepts.tables_in_parts:
        raise not_in_pieces(kind.title)
    if request.std_errors == "newey_west":
        raise not_in_pieces("Newey and West's method")


def _check_options(kind: Kind, request: FitRequest, other_way: str, ways: list[Suggestion]) -> None:
    accepts, errors = kind.accepts, request.implied_std_errors
    if accepts.std_errors == ("classical",) and errors not in ("classical", "design"):
        own = suggest("Use the fit's own errors", std_errors=None, cluster=None, lags=None)
        why = f"{kind.title.lower()} has no sandwich errors. Leave out this{' or `method`' if ways else ' field'}."
        raise invalid_field("std_errors" if request.std_errors else "cluster", why, *ways, own)
    for name, field in FitRequest.model_fields.items():
        if name not in _ABOUT_ANY_MODEL and name not in accepts.options and getattr(request, name) != field.default:
            detail = f"{kind.title} does not take `{name}`. Leave out this{' or `method`' * (not other_way)}."
            raise Problem("not_supported", detail + other_way, suggestions=ways)
    if errors not in accepts.std_errors:
        detail = f"{kind.title} has no {errors} errors. It has {', '.join(accepts.std_errors)}.{other_way}"
        nearest = [suggest("Use HC1 errors", std_errors="hc1")] if "hc1" in accepts.std_errors else []
        raise Problem("not_supported", detail, suggestions=[*nearest, *ways])


def _families(kinds: list[Kind]) -> str:
    pairs = (pair for kind in kinds for pair in kind.accepts.links.items())
    return ", ".join(
        f"the {family} family" + ("" if links == FAMILIES[family].links else f" with the {' or '.join(links)} link")
        for family, links in pairs
    )
